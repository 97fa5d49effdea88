"""Reads one stored dataset's cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from vrquery.arrays import Array, Floats, Integers
from vrquery.compute import in_parallel
from vrquery.datasets import Column, Dataset
from vrquery.errors import InputError, NotFoundError, listing
from vrquery.markers.vocabulary import identify, marker_key
from vrquery.store.segments import (
    ROW_KEY,
    STATISTICS,
    Origin,
    Segment,
    damaged,
    read_arrays,
    read_origin,
)


@dataclass(frozen=True, eq=False)
class StoredDataset:
    """Samples and markers are addressed by position. Arrays are in stored, not source, order."""

    folder: Path
    info: Dataset
    segments: tuple[Segment, ...]

    def changed(self, **fields: object) -> Self:
        return replace(self, info=self.info.model_copy(update=fields))

    def slot(self, marker: str) -> int:
        keys = [marker_key(name) for name in self.info.marker_names]
        for key in (marker_key(marker), marker_key(identify(marker).name)):
            if key in keys:
                return keys.index(key)
        markers = listing(self.info.marker_names)
        raise NotFoundError(f"{self.info.name} has no marker '{marker}'. It has: {markers}.")

    def samples_with(self, slot: int) -> list[int]:
        name = self.info.markers[slot].name
        return [n for n, one in enumerate(self.info.samples) if name not in one.markers_missing]

    def shared_slots(self, markers: Sequence[str] = ()) -> list[int]:
        """The named markers, or by default all that every sample has."""
        partial = {name for sample in self.info.samples for name in sample.markers_missing}
        shared = [n for n, name in enumerate(self.info.marker_names) if name not in partial]
        chosen = list(dict.fromkeys(map(self.slot, markers))) or shared
        if not chosen or not set(chosen) <= set(shared):
            raise InputError(
                f"Not every sample of {self.info.name} has {listing(sorted(partial))}."
            )
        return chosen

    def statistics(self, sample: int, names: Sequence[str]) -> list[Array]:
        path = self.folder / self.segments[sample].statistics
        arrays = read_arrays(path, self.info.samples[sample].cells, names)
        if not arrays.keys() >= set(names):
            raise damaged(path, "it lacks some of this sample's markers")
        return [arrays[name] for name in names]

    def by_marker(
        self, sample: int, slots: Sequence[int], kinds: Sequence[str]
    ) -> dict[int, list[Floats]]:
        """These statistics, for those of the markers that the sample has."""
        missing = self.info.samples[sample].markers_missing
        slots = [slot for slot in slots if self.info.markers[slot].name not in missing]
        arrays = iter(self.statistics(sample, [f"{kind}_{n}" for n in slots for kind in kinds]))
        return {slot: [next(arrays) for _ in kinds] for slot in slots}

    def rows(self, sample: int) -> Integers:
        """Each cell's row in its source file."""
        return self.statistics(sample, ["cell"])[0]

    def values(self, sample: int, slots: Sequence[int]) -> Floats:
        """Transformed values, cells by markers."""
        return np.array(self.statistics(sample, [f"value_{slot}" for slot in slots])).T

    def check(self, sample: int) -> None:
        """Reads all of a sample's files against their checksums."""
        slots = range(len(self.info.markers))
        self.by_marker(sample, slots, STATISTICS)
        self.origin(sample)
        path = self.folder / self.segments[sample].columns
        cells = read_arrays(path, self.info.samples[sample].cells).get(ROW_KEY)
        if cells is None or not np.array_equal(cells, self.rows(sample)):
            raise damaged(path, "it does not list this sample's cells")

    def origin(self, sample: int) -> Origin:
        return read_origin(self.folder / self.segments[sample].statistics)

    @property
    def column_names(self) -> list[str]:
        return ["sample", *self.info.sample_columns, *(one.name for one in self.info.columns)]

    def find_column(self, name: str) -> Column | None:
        """A per-cell or per-sample metadata column, whatever the letter case."""
        per_sample = [
            Column(name=key, numeric=False) for key in ("sample", *self.info.sample_columns)
        ]
        columns = [*per_sample, *self.info.columns]
        return next((one for one in columns if one.name.casefold() == name.casefold()), None)

    def column(self, name: str, samples: Sequence[int] | None = None) -> list[Array]:
        """A metadata column's value for every cell, one array per sample."""
        column = self.find_column(name)
        if column is None:
            known = listing(self.column_names)
            raise NotFoundError(f"{self.info.name} has no column '{name}'. It has: {known}.")
        chosen = range(len(self.segments)) if samples is None else samples
        return in_parallel(lambda sample: self._column(sample, column), chosen)

    def sample_value(self, sample: int, column: str) -> str | None:
        one = self.info.samples[sample]
        return one.name if column == "sample" else one.metadata.get(column) or None

    def _column(self, sample: int, column: Column) -> Array:
        cells = self.info.samples[sample].cells
        if column not in self.info.columns:
            return np.full(cells, self.sample_value(sample, column.name), dtype=object)
        path = self.folder / self.segments[sample].columns
        values = read_arrays(path, cells, [column.name]).get(column.name)
        if values is None:
            return np.full(cells, np.nan) if column.numeric else np.full(cells, None)
        if values.dtype != object and not column.numeric:  # other samples have text here
            return np.array([None if value != value else f"{value:.15g}" for value in values])
        return values
