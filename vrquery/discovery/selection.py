"""What VR-Claw and RAPID have in common: cells in, tested populations out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compute import Progress, checkpoint, in_parallel, one_blas_thread, slices
from vrquery.discovery.outcomes import Effects, Outcome

SMALLEST_POPULATION = 25


class Cells(NamedTuple):
    """Equally many from each patient. `points` is the space to work in, `values` the markers."""

    points: Floats
    values: Floats
    owners: Integers
    patients: int

    def take(self, rows: Integers) -> "Cells":
        kept, owners = np.unique(self.owners[rows], return_inverse=True)
        return Cells(self.points[rows], self.values[rows], owners, len(kept))


@dataclass(frozen=True)
class Selection:
    """Each cell's population, or -1; and each population's class and cells per patient."""

    codes: Integers
    classes: Integers
    counts: Integers
    effects: Effects

    @property
    def strengths(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1) * np.nan_to_num(abs(self.effects.z)))

    @property
    def kept(self) -> Mask:
        return np.asarray(self.effects.passes & (self.counts.sum(axis=1) >= SMALLEST_POPULATION))


# A method, readied on some cells, that selects populations for an outcome.
Selector = Callable[[Outcome], Selection]


def count_cells(codes: Integers, owners: Integers, populations: int, patients: int) -> Integers:
    members = np.flatnonzero(codes >= 0)
    keys = codes[members].astype(np.intp) * patients + owners[members]
    return np.bincount(keys, minlength=populations * patients).reshape(populations, patients)


def permutation_p(
    select: Selector,
    outcome: Outcome,
    found: Selection,
    shuffles: int,
    seed: int,
    progress: Progress,
) -> Floats:
    """Family-wise: how often shuffled patients give any population as strong as each found one."""
    if not shuffles or not len(found.counts):
        return np.full(len(found.counts), np.nan)
    generator, strongest = np.random.default_rng(seed), []
    for part in slices(shuffles, 50):
        checkpoint()
        progress("Shuffling", part.start, shuffles)
        orders = [generator.permutation(found.counts.shape[1]) for _ in range(shuffles)[part]]
        with one_blas_thread:
            strongest += in_parallel(
                lambda order: select(outcome[order]).strengths.max(initial=0), orders
            )
    as_strong = (np.array(strongest) >= found.strengths[:, None] * (1 - 1e-9)).sum(axis=1)
    return np.asarray((1 + as_strong) / (1 + shuffles))
