"""A dataset's cells, arranged by patient for discovery."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compute import in_parallel
from vrquery.discovery.patients import Patients
from vrquery.discovery.selection import Cells
from vrquery.errors import InputError
from vrquery.search.populations import Populations
from vrquery.store.scores import background

FEWEST_CELLS_PER_PATIENT = 50
_USUAL_CAP, _USUAL_TOTAL = 5000, 200_000
MOST_CELLS = 2_000_000


class Cohort:
    """`scope` has one population: the cells to use. They are numbered in source order."""

    def __init__(self, scope: Populations, patient_column: str | None) -> None:
        self.dataset, self.info = scope.dataset, scope.dataset.info
        # For each sample that has any, the stored places of its cells.
        self.places = {
            n: places[np.argsort(self.dataset.rows(n)[places])]
            for n, codes in enumerate(scope.codes)
            if len(places := np.flatnonzero(codes == 0))
        }
        self.patients = Patients(self.info, list(self.places), patient_column)
        sizes = [len(places) for places in self.places.values()]
        numbers = [self.patients.names.index(self.patients.of_sample[n]) for n in self.places]
        self.owners = np.repeat(np.array(numbers, np.int32), sizes)
        self.totals = np.bincount(self.owners)
        self._starts = dict(zip(self.places, np.cumsum([0, *sizes]).tolist(), strict=False))

    @cached_property
    def slots(self) -> list[int]:
        return self.dataset.shared_slots()

    def equal_sample(self, cap: int | None, seed: Sequence[int]) -> Integers:
        """As many cells from each patient as the smallest has, up to the cap."""
        smallest, patients = int(self.totals.min()), len(self.totals)
        each = min(smallest, min(_USUAL_CAP, _USUAL_TOTAL // patients) if cap is None else cap)
        if each < FEWEST_CELLS_PER_PATIENT:
            raise InputError(
                f"Each patient must give {FEWEST_CELLS_PER_PATIENT} cells or more, but the cap is "
                f"{cap} and {self.patients.names[self.totals.argmin()]} has {smallest}. "
                "--where can leave a patient out."
            )
        if each * patients > MOST_CELLS:
            raise InputError(f"That is over {MOST_CELLS:,} cells. Lower --cells-per-patient.")
        generator = np.random.default_rng(seed)
        by_patient = np.split(np.argsort(self.owners, kind="stable"), np.cumsum(self.totals)[:-1])
        return np.sort(
            np.concatenate([generator.choice(rows, each, replace=False) for rows in by_patient])
        )

    def cells(self, rows: Integers, points: Floats) -> Cells:
        return Cells(points, self.values(rows, self.slots), self.owners[rows], len(self.totals))

    def values(self, rows: Integers, slots: Sequence[int]) -> Floats:
        """Above background, which evens out staining batches."""

        def read(sample: int, places: Integers) -> Floats:
            shifts = [background(self.info, s, self.info.samples[sample].batch) or 0 for s in slots]
            return self.dataset.values(sample, slots)[places] - np.array(shifts, np.float32)

        return np.concatenate(in_parallel(lambda part: read(*part), self._by_sample(rows)))

    def coordinates(self, rows: Integers, columns: Sequence[str]) -> Floats:
        parts = [
            np.column_stack([self.dataset.column(name, [sample])[0][places] for name in columns])
            for sample, places in self._by_sample(rows)
        ]
        points = np.concatenate(parts)
        if len(columns) != 2 or points.dtype == object or not np.isfinite(points).all():
            raise InputError("A map is two columns with a number for every cell.")
        return points.astype(np.float64)

    def by_stored_place(self, codes: Integers, elsewhere: int) -> list[Integers]:
        """From one code per cohort cell to one array per sample of the dataset."""
        found = [np.full(sample.cells, elsewhere, np.int16) for sample in self.info.samples]
        for sample, places in self.places.items():
            found[sample][places] = codes[self._starts[sample] :][: len(places)]
        return list(found)

    def _by_sample(self, rows: Integers) -> list[tuple[int, Integers]]:
        """`rows` must be sorted."""
        parts = np.split(rows, np.searchsorted(rows, list(self._starts.values())[1:]))
        pairs = zip(self._starts.items(), parts, strict=True)
        return [(n, self.places[n][part - start]) for (n, start), part in pairs if len(part)]
