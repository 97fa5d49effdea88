"""Fits a dataset's constants from its stored cells: calibration, `iqr_ref` and the scales."""

from collections import defaultdict

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import in_parallel, slices
from vrquery.datasets import Calibration, Dataset
from vrquery.errors import InputError, listing
from vrquery.markers.vocabulary import marker_key
from vrquery.mem.calibration import Levels, cell_value, fit_panel, has_drifted
from vrquery.mem.scores import magnitude, median_and_iqr
from vrquery.store.scores import background, levels_of, raw_scores
from vrquery.store.stored import StoredDataset

_CALIBRATION_CELLS = 500_000
_VALUES_IN_MEMORY = 50_000_000


def fit_constants(dataset: StoredDataset) -> StoredDataset:
    """All of them anew, but for the boundaries that a user set."""
    measured = [bool(dataset.samples_with(slot)) for slot in range(len(dataset.info.markers))]
    markers = [
        marker.model_copy(
            update={"calibration": tuple(c for c in marker.calibration if c.set_by_user)}
        )
        if is_measured
        else marker
        for marker, is_measured in zip(dataset.info.markers, measured, strict=True)
    ]
    slots = [slot for slot, is_measured in enumerate(measured) if is_measured]
    dataset = _with_references(
        _calibrated(dataset.changed(markers=tuple(markers), scale_from="")), slots
    )
    dataset = dataset.changed(
        iqr_ref=float(np.median([dataset.info.markers[s].iqr for s in slots]))
    )
    dataset, absolute, relative = _reviewed(dataset, 0)
    return dataset.changed(largest_absolute=absolute, largest_relative=relative)


def borrow_constants(dataset: StoredDataset, cohort: Dataset) -> StoredDataset:
    lent = {marker_key(marker.name): marker for marker in cohort.markers}
    # A new staining batch has its own calibration, whichever of the cohort's it resembles.
    has_batches = cohort.batch_column or dataset.info.batch_column
    fields = ("signal", "iqr") if has_batches else ("signal", "iqr", "calibration")
    markers = tuple(
        marker.model_copy(update={name: getattr(lent[key], name) for name in fields})
        if (key := marker_key(marker.name)) in lent
        else marker
        for marker in dataset.info.markers
    )
    scales = {
        name: getattr(cohort, name) for name in ("iqr_ref", "largest_absolute", "largest_relative")
    }
    return complete_constants(dataset.changed(markers=markers, **scales), 0)


def complete_constants(dataset: StoredDataset, first_new_sample: int) -> StoredDataset:
    """Fits only what is lacking: new markers, and new staining batches."""
    unfitted = [n for n, one in enumerate(dataset.info.markers) if not (one.calibration or one.iqr)]
    return _reviewed(_with_references(_calibrated(dataset), unfitted), first_new_sample)[0]


def check_cohort(dataset: Dataset, cohort: Dataset) -> None:
    shared = set(map(marker_key, dataset.marker_names)) & set(map(marker_key, cohort.marker_names))
    problem = ""
    if dataset.platform != cohort.platform:
        problem = f"it is {cohort.platform} data, and these files are {dataset.platform} data"
    elif dataset.transformed != cohort.transformed:
        problem = "only one of the two came already transformed"
    elif 2 * len(shared) < len(dataset.markers):
        problem = f"it has only {len(shared)} of these files' {len(dataset.markers)} markers"
    if problem:
        raise InputError(f"The scale of {cohort.name} does not apply: {problem}.")


def ranked_cell_values(dataset: StoredDataset, batch: str, slots: list[int]) -> dict[int, Floats]:
    """Each marker's sorted values in one batch, evenly thinned if the batch is large."""
    samples = [n for n, sample in enumerate(dataset.info.samples) if sample.batch == batch]
    if not samples:
        batches = listing({sample.batch: 0 for sample in dataset.info.samples if sample.batch})
        raise InputError(f"There is no batch '{batch}'. There are: {batches}.")
    step = -(-sum(dataset.info.samples[n].cells for n in samples) // _CALIBRATION_CELLS)

    def thinned(n: int) -> dict[int, Floats]:
        statistics = dataset.by_marker(n, slots, ("value", "median")).items()
        return {slot: cell_value(own[::step], median[::step]) for slot, (own, median) in statistics}

    pieces = defaultdict(list)
    for by_slot in in_parallel(thinned, samples):
        for slot, values in by_slot.items():
            pieces[slot].append(values)
    return {slot: np.sort(np.concatenate(values)) for slot, values in pieces.items()}


def as_calibration(levels: Levels, batch: str, **fields: object) -> Calibration:
    return Calibration.model_validate(
        levels._asdict() | {"batch": batch, "background": levels.negative} | fields
    )


def _calibrated(dataset: StoredDataset) -> StoredDataset:
    info = dataset.info
    batches = dict.fromkeys(sample.batch for sample in info.samples)
    fitted = [{one.batch: one for one in marker.calibration} for marker in info.markers]
    # Batches are given because they are shifted, so in them no signal need not read as zero.
    is_raw = not info.transformed and info.platform != "cite"
    zero_is_known = (info.platform == "mass" or is_raw) and len(batches) == 1
    for batch in batches:
        absent = set.intersection(
            *(set(s.markers_missing) for s in info.samples if s.batch == batch)
        )
        slots = [slot for slot, name in enumerate(info.marker_names) if name not in absent]
        if any(batch not in fitted[slot] for slot in slots):
            ranked = ranked_cell_values(dataset, batch, slots)
            panel = fit_panel(
                list(ranked.values()), info.platform, info.unit, zero_is_known=zero_is_known
            )
            for slot, levels in zip(ranked, panel, strict=True):
                fitted[slot].setdefault(batch, as_calibration(levels, batch))
    pairs = list(zip(info.markers, fitted, strict=True))
    if empty := [marker.name for marker, own in pairs if not own]:
        raise InputError(f"No kept cell has a value for {listing(empty)}. Exclude it with --panel.")
    return dataset.changed(
        markers=tuple(m.model_copy(update={"calibration": tuple(own.values())}) for m, own in pairs)
    )


def _with_references(dataset: StoredDataset, slots: list[int]) -> StoredDataset:
    """These markers' exact median and IQR over all cells, a few markers at a time."""
    info, markers = dataset.info, list(dataset.info.markers)
    for group in slices(len(slots), max(_VALUES_IN_MEMORY // info.cells, 1)):
        pieces = defaultdict(list)
        for n, sample in enumerate(info.samples):
            for slot, (values,) in dataset.by_marker(n, slots[group], ("value",)).items():
                pieces[slot].append(values - (background(info, slot, sample.batch) or 0))
        found = in_parallel(lambda parts: median_and_iqr(np.concatenate(parts)), pieces.values())
        for slot, (median, iqr) in zip(pieces, found, strict=True):
            signal = magnitude(median, None if info.platform == "mass" else 0.0)
            markers[slot] = markers[slot].model_copy(
                update={"signal": float(signal), "iqr": float(iqr)}
            )
    return dataset.changed(markers=tuple(markers))


def _reviewed(dataset: StoredDataset, first: int) -> tuple[StoredDataset, float, float]:
    """Flags drift in the samples from `first` on, and gives their largest raw values."""
    samples = dataset.info.samples
    reviews = in_parallel(lambda n: _review(dataset, n), range(first, len(samples)))
    absolute, relative, drifted = zip(*reviews, strict=True)
    flagged = (
        s.model_copy(update={"drifted": d}) for s, d in zip(samples[first:], drifted, strict=True)
    )
    return dataset.changed(samples=(*samples[:first], *flagged)), max(absolute), max(relative)


def _review(dataset: StoredDataset, sample: int) -> tuple[float, float, tuple[str, ...]]:
    """One sample's largest raw absolute and relative values, and its drifted markers."""
    info, batch = dataset.info, dataset.info.samples[sample].batch
    absolute, relative, drifted = 0.0, 0.0, []
    slots = list(range(len(info.markers)))
    for slot, (own, median, iqr) in dataset.by_marker(
        sample, slots, ("value", "median", "iqr")
    ).items():
        absolute = max(absolute, raw_scores(info, "absolute", slot, batch, median, iqr).max())
        relative = max(relative, abs(raw_scores(info, "relative", slot, batch, median, iqr)).max())
        levels = levels_of(info.markers[slot].calibration_in(batch))
        if has_drifted(cell_value(own, median), levels):
            drifted.append(info.markers[slot].name)
    return float(absolute), float(relative), tuple(drifted)
