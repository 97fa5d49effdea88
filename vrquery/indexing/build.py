"""Indexes surveyed files: neighborhoods for every sample, then the dataset's constants."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vrquery.arrays import Floats
from vrquery.compute import Progress, checkpoint
from vrquery.datasets import Column, Dataset, Sample
from vrquery.errors import InputError, listing
from vrquery.indexing import detect
from vrquery.indexing.constants import check_cohort, fit_constants
from vrquery.indexing.roles import find_role, metadata_titles
from vrquery.indexing.samples import LoadedSample, SampleLoader
from vrquery.indexing.survey import Survey
from vrquery.io.sheets import as_text
from vrquery.markers.vocabulary import species_of
from vrquery.mem.neighbors import find_neighbors
from vrquery.mem.ordering import similar_together
from vrquery.mem.quartiles import neighborhood_statistics
from vrquery.mem.scores import NEIGHBORHOOD_SIZE
from vrquery.store.segments import BLOCK, Segment, write_columns, write_statistics
from vrquery.store.stored import StoredDataset


@dataclass
class WrittenSample:
    info: Sample
    segment: Segment
    # Whether each metadata column is numeric, and the value of those that never vary.
    columns: dict[str, bool]
    constants: dict[str, str]


def build_dataset(name: str, survey: Survey, folder: Path, progress: Progress) -> StoredDataset:
    """Writes the segments into `folder`. Nothing is visible until the result is published."""
    survey.check_files()
    options, neighbors_on = survey.options, _neighbor_names(survey)
    loader = SampleLoader(survey, neighbors_on)
    info = _describe(name, survey, neighbors_on)
    if survey.cohort:
        check_cohort(info, survey.cohort)
    written: list[WrittenSample] = []
    progress("Indexing", 0, len(loader.identities))
    for group in [list(loader)] if options.pooled else ([one] for one in loader):
        for sample, medians, iqrs in _neighborhoods(group):
            checkpoint()
            written.append(write_sample(sample, medians, iqrs, folder / str(len(written))))
            progress("Indexing", len(written), len(loader.identities))
    if not written:
        raise InputError("No cell is left to index. Check --keep and the files' missing values.")
    samples, columns = _with_sample_columns(written, kept={*info.map, *info.position})
    samples, batch_column = _with_batches(samples, options.batch)
    progress("Calibrating", 0, 1)
    dataset = StoredDataset(folder.parent.parent, info, tuple(one.segment for one in written))
    dataset = dataset.changed(
        samples=samples,
        columns=columns,
        batch_column=batch_column,
        notes=(*loader.notes, *_small_sample_notes(samples, options.pooled)),
    )
    return fit_constants(dataset, survey.cohort)


def write_sample(sample: LoadedSample, medians: Floats, iqrs: Floats, stem: Path) -> WrittenSample:
    order = similar_together(medians, BLOCK)
    by_kind = [matrix[order].T.copy() for matrix in (sample.values, medians, iqrs)]
    by_slot = {slot: [kind[n] for kind in by_kind] for n, slot in enumerate(sample.slots)}
    paths = stem.with_suffix(".parquet"), stem.with_suffix(".columns.parquet")
    write_statistics(paths[0], sample.rows[order], by_slot, sample.origin)
    write_columns(paths[1], sample.rows[order], {k: v[order] for k, v in sample.columns.items()})
    statistics, columns = ("/".join(path.parts[-3:]) for path in paths)
    return WrittenSample(
        sample.info,
        Segment(statistics=statistics, columns=columns),
        {title: values.dtype != object for title, values in sample.columns.items()},
        {k: as_text(v[0]) for k, v in sample.columns.items() if (v == v[0]).all()},
    )


def _neighborhoods(group: Sequence[LoadedSample]) -> Iterator[tuple[LoadedSample, Floats, Floats]]:
    """Neighbors are found across the group, which is one sample unless the dataset is pooled."""
    if not group:
        return
    if odd := [one.info.name for one in group if one.slots != group[0].slots]:
        raise InputError(
            f"--pooled needs the same markers in every sample, but {listing(odd)} and "
            f"{group[0].info.name} differ. Exclude the unshared markers with --panel."
        )
    values = np.concatenate([one.values for one in group]) if group[1:] else group[0].values
    points = [one.points for one in group if one.points is not None]
    neighbors = find_neighbors(np.concatenate(points) if points else values)
    ends = np.cumsum([len(one.rows) for one in group])[:-1]
    medians, iqrs = (np.split(one, ends) for one in neighborhood_statistics(values, neighbors))
    yield from zip(group, medians, iqrs, strict=True)


def _neighbor_names(survey: Survey) -> tuple[str, ...]:
    """As asked, or as the cohort's were. An AnnData map's name stands for its columns."""

    def everywhere(name: str) -> bool:
        return all(find_role(one.roles, name) is not None for one in survey.glimpses)

    names = survey.options.neighbors_on
    if not names and survey.cohort and all(map(everywhere, survey.cohort.neighbors_on)):
        names = survey.cohort.neighbors_on
    if len(names) == 1 and not everywhere(names[0]):
        axes = "xy" if names[0] == "spatial" else [f"{names[0]}_{n}" for n in (1, 2, 3)]
        names = tuple(filter(everywhere, axes)) or names
    return names


def _describe(name: str, survey: Survey, neighbors_on: Sequence[str]) -> Dataset:
    roles = survey.glimpses[0].roles
    titles = metadata_titles(roles)
    numeric = {n: title for n, title in titles.items() if survey.glimpses[0].table.is_numeric(n)}
    axes = [n for name in neighbors_on if (n := find_role(roles, name)) is not None]
    position = detect.position_columns(list(numeric.values()))
    coordinates = [
        title for n, title in numeric.items() if roles[n].reading.reason.startswith("map")
    ]
    given_map = tuple(titles[n] for n in axes if n in titles)
    cohort = survey.cohort
    return Dataset.model_validate(
        {
            "name": name,
            "platform": survey.platform,
            "species": survey.options.species or species_of(one.name for one in survey.markers),
            "transformed": survey.transformed,
            "markers": survey.markers,
            "samples": (),
            "neighbors_on": [roles[n].marker or titles[n] for n in axes],
            "pooled": survey.options.pooled,
            "map": given_map if len(given_map) == 2 else detect.map_columns(coordinates),
            "map_is_shared": len(given_map) == 2
            and (survey.options.pooled or len(survey.glimpses) == 1),
            "position": position if survey.platform == "imaging" else (),
            "pregate": [str(condition) for condition in survey.pregate],
            "scale_from": cohort.name if cohort else "",
            "unit": cohort.unit if cohort else survey.unit,
        }
    )


def _with_sample_columns(
    written: Sequence[WrittenSample], kept: set[str]
) -> tuple[tuple[Sample, ...], tuple[Column, ...]]:
    """A column that never varies within a sample is that sample's metadata."""
    titles = dict.fromkeys(title for one in written for title in one.columns)
    taken = {key.casefold() for one in written for key in one.info.metadata} | {"sample"}
    constant = [
        title
        for title in titles
        if title not in kept and all(title in one.constants for one in written)
    ]
    promoted = [title for title in constant if title.casefold() not in taken]
    samples = tuple(
        one.info.model_copy(
            update={
                "metadata": {title: one.constants[title] for title in promoted} | one.info.metadata
            }
        )
        for one in written
    )
    return samples, tuple(
        Column(name=title, numeric=all(one.columns.get(title, True) for one in written))
        for title in titles
        if title not in constant
    )


def _with_batches(
    samples: tuple[Sample, ...], wanted: str | None
) -> tuple[tuple[Sample, ...], str]:
    if not wanted:
        return samples, ""
    rows = [
        {k.casefold(): v for k, v in one.metadata.items()} | {"sample": one.name} for one in samples
    ]
    batches = [row.get(wanted.casefold(), "") for row in rows]
    if lacking := [one.name for one, batch in zip(samples, batches, strict=True) if not batch]:
        raise InputError(f"--batch needs one value of '{wanted}' for each of {listing(lacking)}.")
    pairs = zip(samples, batches, strict=True)
    return tuple(one.model_copy(update={"batch": batch}) for one, batch in pairs), wanted


def _small_sample_notes(samples: Iterable[Sample], pooled: bool) -> list[str]:
    small = [one for one in samples if one.cells <= NEIGHBORHOOD_SIZE]
    if not small or (pooled and sum(one.cells for one in samples) > NEIGHBORHOOD_SIZE):
        return []
    return [
        f"With {NEIGHBORHOOD_SIZE} cells or fewer, a sample is one neighborhood, and a numeric "
        f"label matches all of it or none: {listing(one.name for one in small)}."
    ]
