"""Indexes surveyed files: neighborhoods for every sample, then the dataset's constants."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from vrquery.compute import Progress, checkpoint
from vrquery.datasets import Column, Dataset, Sample
from vrquery.errors import InputError, listing
from vrquery.indexing import detect
from vrquery.indexing.constants import (
    borrow_constants,
    check_cohort,
    complete_constants,
    fit_constants,
)
from vrquery.indexing.roles import find_role, metadata_titles
from vrquery.indexing.samples import SampleLoader
from vrquery.indexing.survey import Survey
from vrquery.indexing.workers import WrittenSample, index_each, index_together
from vrquery.markers.vocabulary import species_of
from vrquery.mem.scores import NEIGHBORHOOD_SIZE
from vrquery.store.stored import StoredDataset


def build_dataset(name: str, survey: Survey, folder: Path, progress: Progress) -> StoredDataset:
    """Writes the segments into `folder`. Nothing is visible until the result is published."""
    survey.check_files()
    options, base, neighbors_on = survey.options, survey.base, _neighbor_names(survey)
    loader = SampleLoader(survey, neighbors_on)
    info = _describe(name, survey, neighbors_on)
    if survey.cohort:
        check_cohort(info, survey.cohort)
    written: list[WrittenSample] = []
    progress("Indexing", 0, len(loader.identities))
    if options.pooled:
        indexed = index_together(list(loader), folder)
    else:
        indexed = index_each(loader, folder, options.scheduler)
    with closing(indexed) as steps:
        for sample in steps:
            checkpoint()
            written.append(sample)
            progress("Indexing", len(written), len(loader.identities))
    if not written:
        raise InputError("No cell is left to index. Check --keep and the files' missing values.")
    per_cell = {
        *info.map,
        *info.position,
        *(one.name for one in (base.info.columns if base else ())),
    }
    samples, columns = _with_sample_columns(written, per_cell)
    samples, batch_column = _with_batches(samples, options.batch)
    progress("Calibrating", 0, 1)
    resumed = sum(one.resumed for one in written)
    dataset = StoredDataset(folder.parent.parent, info, tuple(one.segment for one in written))
    dataset = dataset.changed(
        samples=samples,
        columns=columns,
        batch_column=batch_column,
        notes=(*loader.notes, *_small_sample_notes(samples, options.pooled)),
        advice=(f"Resumed: an interrupted add had finished {resumed} of the samples.",)
        * bool(resumed),
    )
    if base:
        return complete_constants(_appended(base, dataset), len(base.segments))
    return borrow_constants(dataset, survey.cohort) if survey.cohort else fit_constants(dataset)


def _appended(base: StoredDataset, more: StoredDataset) -> StoredDataset:
    old, new = base.info, more.info
    added = new.markers[len(old.markers) :]
    lacking = tuple(marker.name for marker in added)
    samples = [
        s.model_copy(update={"markers_missing": s.markers_missing + lacking}) for s in old.samples
    ]
    columns: dict[str, bool] = {}
    for column in (*old.columns, *new.columns):
        columns[column.name] = column.numeric and columns.get(column.name, True)
    return replace(base, segments=base.segments + more.segments).changed(
        markers=old.markers + added,
        samples=(*samples, *new.samples),
        columns=tuple(Column(name=name, numeric=numeric) for name, numeric in columns.items()),
        map_is_shared=False,
        notes=old.notes + new.notes,
        advice=new.advice,
    )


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
