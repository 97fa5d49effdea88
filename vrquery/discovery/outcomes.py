"""What abundance is tested against: survival, a category or a number.

Each outcome sorts neighborhoods into classes, which never share a population, and then tests
whole populations. Indexing an outcome with patients reorders or subsets it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from vrquery.arrays import Array, Floats, Integers, Mask
from vrquery.discovery.cox import fit_cox, two_sided_p
from vrquery.discovery.results import SIGNIFICANT
from vrquery.discovery.survival import fit_high_low, is_high

UNREMARKABLE = -1
TIERS = (0.01, 0.05)

# Far enough under 1.96 that no Wald test passes where the score test falls short of it.
_LEAST_SCORE_Z = 1.4
_ENRICHED_SHARE = 0.95


class Effects(NamedTuple):
    """Per population. `estimates` has the fields of a Finding that this outcome gives."""

    z: Floats
    p: Floats
    passes: Mask
    directions: list[str]
    estimates: dict[str, Floats]


class Outcome(ABC):
    description: str

    @abstractmethod
    def __getitem__(self, patients: Integers) -> Self: ...

    @abstractmethod
    def classifier(self, counts: Integers) -> Callable[[Self], Integers]:
        """Prepares neighborhoods' counts per patient, to be classed under any shuffle."""

    @abstractmethod
    def test(self, abundances: Floats, classes: Integers) -> Effects: ...

    def tier(self, kind: int) -> float | None:
        return TIERS[kind // 2]


def _tiered(z: Floats) -> Integers:
    """Classes 0 and 1 are the stricter tier, and odd classes the positive direction."""
    strict, loose = -special.ndtri(np.array(TIERS) / 2)
    return np.where(abs(z) >= loose, 2 * (abs(z) < strict) + (z > 0), UNREMARKABLE).astype(np.int8)


def _standard_ranks(values: Array) -> Floats:
    """Along the last axis, with mean 0 and length 1, so that a dot product is Spearman's rho."""
    from scipy.stats import rankdata

    ranks = rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=-1, keepdims=True), 1e-9))


@dataclass(frozen=True)
class Survival(Outcome):
    description: str
    times: Floats
    events: Mask

    def __getitem__(self, patients: Integers) -> Self:
        return replace(self, times=self.times[patients], events=self.events[patients])

    def classifier(self, counts: Integers) -> Callable[[Self], Integers]:
        high = is_high(counts)
        packed = np.packbits(high, axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, pattern_of = np.unique(keys, return_index=True, return_inverse=True)
        designs = high[firsts, :, None].astype(np.float64)

        def classify(outcome: Survival) -> Integers:
            fits = fit_cox(designs, outcome.times, outcome.events, _LEAST_SCORE_Z)
            return np.asarray(_tiered(fits.z[:, 0])[pattern_of])

        return classify

    def test(self, abundances: Floats, classes: Integers) -> Effects:
        fits = fit_high_low(is_high(abundances), self.times, self.events)
        z, p = fits.z[:, 0], two_sided_p(fits.z[:, 0])
        directions = ["harmful" if one > 0 else "protective" if one < 0 else "none" for one in z]
        names = ("hazard_ratio", "ci_low", "ci_high")
        ratios = dict(zip(names, fits.hazard_ratios()[:, :, 0], strict=True))
        return Effects(z, p, p <= SIGNIFICANT, directions, ratios)


@dataclass(frozen=True)
class Number(Outcome):
    description: str
    values: Floats

    def __getitem__(self, patients: Integers) -> Self:
        return replace(self, values=self.values[patients])

    def classifier(self, counts: Integers) -> Callable[[Self], Integers]:
        ranks = _standard_ranks(counts).astype(np.float32)
        return lambda outcome: _tiered(outcome._correlate(ranks)[1])

    def test(self, abundances: Floats, classes: Integers) -> Effects:
        rho, z = self._correlate(_standard_ranks(abundances))
        directions = ["rises" if one > 0 else "falls" for one in z]
        return Effects(
            z, two_sided_p(z), two_sided_p(z) <= SIGNIFICANT, directions, {"effect": rho}
        )

    def _correlate(self, ranks: Floats) -> tuple[Floats, Floats]:
        """Spearman's rho, and its z by Fieller's approximation."""
        rho = ranks @ _standard_ranks(self.values).astype(ranks.dtype)
        return rho, np.arctanh(rho.clip(-0.9999, 0.9999)) * ((len(self.values) - 3) / 1.06) ** 0.5


@dataclass(frozen=True)
class Category(Outcome):
    """Class 2n is enriched for category n, against `reference` or the rest; 2n + 1 lacks it."""

    description: str
    names: list[str]
    codes: Integers
    reference: int | None

    def __getitem__(self, patients: Integers) -> Self:
        return replace(self, codes=self.codes[patients])

    def tier(self, kind: int) -> None:
        return None

    def classifier(self, counts: Integers) -> Callable[[Self], Integers]:
        by_patient = np.ascontiguousarray(counts.T, np.float32)

        def classify(outcome: Category) -> Integers:
            classes = np.full(len(counts), UNREMARKABLE, np.int16)
            margins = np.full(len(counts), _ENRICHED_SHARE - 0.5, np.float32)
            for n in outcome._tested():
                share = outcome._share(by_patient, n)
                # Enrichment says more than the lack of the others that it implies.
                margin = np.where(share > _ENRICHED_SHARE, share, 0.5 - share)
                wins = margin > margins
                classes[wins], margins[wins] = 2 * n + (share[wins] < 0.5), margin[wins]
            return classes

        return classify

    def test(self, abundances: Floats, classes: Integers) -> Effects:
        z, shares, holds = (
            np.zeros(len(classes)),
            np.zeros(len(classes)),
            np.zeros(len(classes), bool),
        )
        directions, has_replicates = [], np.zeros(len(classes), bool)
        for row, (kind, found) in enumerate(zip(classes.tolist(), abundances, strict=True)):
            inside, outside = self._sides(kind // 2)
            both, sign = inside | outside, -1 if kind % 2 else 1
            # The rank-sum test, as a correlation.
            z[row] = (
                _standard_ranks(found[both])
                @ _standard_ranks(inside[both])
                * (both.sum() - 1) ** 0.5
            )
            shares[row] = self._share(found[:, None], kind // 2)[0]
            holds[row] = (sign * found[inside]).min() > (sign * found[outside]).max()
            has_replicates[row] = min(inside.sum(), outside.sum()) > 1
            directions.append(f"{'lacking' if kind % 2 else 'enriched'} in {self.names[kind // 2]}")
        p = np.where(has_replicates, two_sided_p(z), np.nan)
        return Effects(z, p, holds, directions, {"effect": shares})

    def _tested(self) -> list[int]:
        present = (n for n in range(len(self.names)) if n != self.reference)
        return [n for n in present if all(side.any() for side in self._sides(n))]

    def _sides(self, n: int) -> tuple[Mask, Mask]:
        others = self.codes != n if self.reference is None else self.codes == self.reference
        return self.codes == n, others

    def _share(self, by_patient: Floats, n: int) -> Floats:
        """Of mean abundances, so that equal ones give 0.5 whatever the groups' sizes."""
        weights = np.array([side / side.sum() for side in self._sides(n)], by_patient.dtype)
        inside, outside = weights @ by_patient
        return np.asarray((inside + 1e-6) / (inside + outside + 2e-6))
