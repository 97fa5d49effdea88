"""One method on one cohort: the main run, and reruns on parts of its cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compute import Progress, checkpoint, slices
from vrquery.discovery import rapid
from vrquery.discovery.claw import claw_selector, default_eps
from vrquery.discovery.cohort import Cohort
from vrquery.discovery.options import DiscoveryOptions
from vrquery.discovery.outcomes import Outcome
from vrquery.discovery.phenotypes import Phenotypes, same_phenotype
from vrquery.discovery.selection import Cells, Selection, Selector
from vrquery.errors import InputError
from vrquery.mem.embedding import embed
from vrquery.mem.neighbors import nearest_among

Method = Literal["claw", "rapid"]

FOLDS, SUBSAMPLES = 5, 10
_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Rerun:
    """The method on `rows` of the main run's cells. `found_again` is per main population."""

    name: str
    rows: Integers
    selection: Selection
    found_again: Mask


class Study:
    def __init__(
        self, method: Method, cohort: Cohort, options: DiscoveryOptions, progress: Progress
    ) -> None:
        self.method, self.cohort, self.options, self.progress = method, cohort, options, progress
        self.outcome = options.outcome(cohort.patients)
        info = cohort.info
        if options.map and options.markers:
            raise InputError("Give --map or --markers, not both.")
        self._map = options.map or (info.map if info.map_is_shared and not options.markers else ())
        inherited = [name for name in info.neighbors_on if name in info.marker_names]
        self._slots = cohort.dataset.shared_slots(options.markers or inherited)
        self.rows = cohort.equal_sample(options.cells_per_patient, [options.seed])
        progress("Finding neighborhoods" if method == "claw" else "Clustering", 0, 1)
        self._places = points = self._places_of(self.rows)
        self.space = (
            f"the map {', '.join(self._map)}" if self._map else f"{len(self._slots)} markers"
        )
        if method == "rapid" and not self._map:
            points = embed(points, options.embedding, options.seed)
            self.space = f"a new {options.embedding} map of {self.space}"
        self.cells = cohort.cells(self.rows, points)
        self._eps = options.eps or default_eps(points) if self._map else None
        self._clusters = options.clusters
        self.select = self._selector(self.cells, self.outcome, 0)
        self.found = self.select(self.outcome)

    @cached_property
    def phenotypes(self) -> Phenotypes:
        return Phenotypes(self.cells.values, self.cohort.info)

    def plane(self) -> Floats:
        """The map, or without one the first two principal components."""
        points = self.cells.points - self.cells.points.mean(axis=0) * (
            self.cells.points.shape[1] != 2
        )
        if points.shape[1] > 2:
            return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1])
        return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))

    def all_codes(self) -> Integers:
        """Every cohort cell's population: a cell that was not sampled takes its nearest one's."""
        codes = np.empty(len(self.cohort.owners), np.int32)
        codes[self.rows] = self.found.codes
        rest = np.setdiff1d(np.arange(len(codes)), self.rows, assume_unique=True)
        for part in slices(len(rest), _CELLS_AT_ONCE):
            checkpoint()
            codes[rest[part]] = self.found.codes[
                nearest_among(self._places, self._places_of(rest[part]))
            ]
        return codes

    def reruns(self, kind: str) -> Iterator[Rerun]:
        """Populations are matched by label. A kept one must also be kept, in the same direction."""
        labels = self.phenotypes.labels(self.found.codes, len(self.found.counts))
        parts = self._parts(kind)
        for n, (name, rows) in enumerate(parts):
            checkpoint()
            self.progress("Resampling", n, len(parts))
            outcome = self.outcome[np.unique(self.cells.owners[rows])]
            again = self._selector(self.cells.take(rows), outcome, n + 1)(outcome)
            codes = np.full(len(self.rows), -1)
            codes[rows] = again.codes
            same = same_phenotype(labels, self.phenotypes.labels(codes, len(again.counts)))
            directions = (np.array(one.effects.directions, object) for one in (self.found, again))
            confirms = np.equal.outer(*directions).astype(bool) & again.kept
            yield Rerun(
                name, rows, again, (same & (confirms | ~self.found.kept[:, None])).any(axis=1)
            )

    def _parts(self, kind: str) -> list[tuple[str, Integers]]:
        owners, generator = self.cells.owners, np.random.default_rng([self.options.seed, 2])
        if kind == "patients":
            names = self.cohort.patients.names
            return [
                (f"without {name}", np.flatnonzero(owners != n)) for n, name in enumerate(names)
            ]

        def turns() -> Floats:
            """Each cell's place, from 0 to 1, in a shuffle of its own patient's cells."""
            each, places = len(owners) // self.cells.patients, np.empty(len(owners))
            places[np.lexsort((generator.random(len(owners)), owners))] = (
                np.arange(len(owners)) % each
            )
            return places / each

        if kind == "cells":
            folds = (turns() * FOLDS).astype(int)
            return [(f"fold {n + 1}", np.flatnonzero(folds != n)) for n in range(FOLDS)]
        return [(f"subsample {n + 1}", np.flatnonzero(turns() < 0.5)) for n in range(SUBSAMPLES)]

    def _places_of(self, rows: Integers) -> Floats:
        return (
            self.cohort.coordinates(rows, self._map)
            if self._map
            else self.cohort.values(rows, self._slots)
        )

    def _selector(self, cells: Cells, outcome: Outcome, run: int) -> Selector:
        if self.method == "claw":
            return claw_selector(cells, outcome, self._eps)
        if self._clusters is None:  # chosen once, so that reruns are comparable
            codes = rapid.best_clustering(cells.points, self.phenotypes, self.options.seed)
            self._clusters = int(codes.max()) + 1
        else:
            (codes,) = rapid.clusterings(
                cells.points, [self._clusters], [self.options.seed, 3, run]
            )
        return rapid.rapid_selector(cells, codes)
