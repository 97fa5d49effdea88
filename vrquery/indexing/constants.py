"""Fits a dataset's constants from its stored cells: calibration, `iqr_ref` and the scales."""

from collections import defaultdict

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import in_parallel, slices
from vrquery.datasets import Calibration, Dataset, Marker
from vrquery.errors import InputError, listing
from vrquery.markers.vocabulary import marker_key
from vrquery.mem.calibration import Levels, cell_value, fit_panel, has_drifted
from vrquery.mem.scores import magnitude, median_and_iqr
from vrquery.store.scores import background, levels_of, raw_scores
from vrquery.store.stored import StoredDataset

_CALIBRATION_CELLS = 500_000
_VALUES_IN_MEMORY = 50_000_000


def fit_constants(dataset: StoredDataset, cohort: Dataset | None = None) -> StoredDataset:
    """With a cohort, its constants are used for every marker that it has."""
    dataset = dataset.changed(markers=_calibrated_markers(dataset))
    if cohort:
        dataset = dataset.changed(markers=_borrowed(dataset, cohort, references=False))
    dataset = dataset.changed(markers=_with_references(dataset))
    if cohort:
        constants = ("iqr_ref", "largest_absolute", "largest_relative")
        dataset = dataset.changed(
            markers=_borrowed(dataset, cohort, references=True),
            **{name: getattr(cohort, name) for name in constants},
        )
    else:
        dataset = dataset.changed(iqr_ref=float(np.median([m.iqr for m in dataset.info.markers])))
    reviews = in_parallel(lambda n: _review(dataset, n), range(len(dataset.segments)))
    absolute, relative, drifted = zip(*reviews, strict=True)
    if not cohort:
        dataset = dataset.changed(largest_absolute=max(absolute), largest_relative=max(relative))
    pairs = zip(dataset.info.samples, drifted, strict=True)
    return dataset.changed(samples=tuple(s.model_copy(update={"drifted": d}) for s, d in pairs))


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


def _calibrated_markers(dataset: StoredDataset) -> tuple[Marker, ...]:
    info = dataset.info
    batches = dict.fromkeys(sample.batch for sample in info.samples)
    fitted = defaultdict(list)
    for batch in batches:
        ranked = ranked_cell_values(dataset, batch, list(range(len(info.markers))))
        # Batches are given because they are shifted, so in them no signal need not read as zero.
        is_raw = not info.transformed and info.platform != "cite"
        zero_is_known = (info.platform == "mass" or is_raw) and len(batches) == 1
        panel = fit_panel(
            list(ranked.values()), info.platform, info.unit, zero_is_known=zero_is_known
        )
        for slot, levels in zip(ranked, panel, strict=True):
            fitted[slot].append(as_calibration(levels, batch))
    if len(fitted) < len(info.markers):
        empty = next(marker for slot, marker in enumerate(info.markers) if slot not in fitted)
        raise InputError(f"No kept cell has a value for {empty.name}. Exclude it with --panel.")
    return tuple(
        marker.model_copy(update={"calibration": tuple(fitted[slot])})
        for slot, marker in enumerate(info.markers)
    )


def _with_references(dataset: StoredDataset) -> tuple[Marker, ...]:
    """Each marker's exact median and IQR over all cells, a few markers at a time."""
    info, markers = dataset.info, []
    for group in slices(len(info.markers), max(_VALUES_IN_MEMORY // info.cells, 1)):
        slots = list(range(len(info.markers))[group])
        pieces = defaultdict(list)
        for n, sample in enumerate(info.samples):
            for slot, (values,) in dataset.by_marker(n, slots, ("value",)).items():
                pieces[slot].append(values - (background(info, slot, sample.batch) or 0))
        for slot, (median, iqr) in zip(
            slots,
            in_parallel(
                lambda parts: median_and_iqr(np.concatenate(parts)), map(pieces.pop, slots)
            ),
            strict=True,
        ):
            signal = magnitude(median, None if info.platform == "mass" else 0.0)
            update = {"signal": float(signal), "iqr": float(iqr)}
            markers.append(info.markers[slot].model_copy(update=update))
    return tuple(markers)


def _borrowed(dataset: StoredDataset, cohort: Dataset, references: bool) -> tuple[Marker, ...]:
    lent = {marker_key(marker.name): marker for marker in cohort.markers}
    # A new staining batch has its own calibration, whichever of the cohort's it resembles.
    has_batches = cohort.batch_column or dataset.info.batch_column
    fields = ("signal", "iqr") if references else () if has_batches else ("calibration",)
    return tuple(
        marker.model_copy(update={name: getattr(lent[key], name) for name in fields})
        if (key := marker_key(marker.name)) in lent
        else marker
        for marker in dataset.info.markers
    )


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
