"""What it takes for a cell to match a label. docs/methods.md gives the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vrquery.arrays import Floats
from vrquery.datasets import Dataset
from vrquery.language.query import Level, Scale, Term
from vrquery.mem import scores
from vrquery.mem.calibration import HIGH_SCORE
from vrquery.search.kernel import UNBOUNDED
from vrquery.search.scan import Probe
from vrquery.store.scores import ScoreKind

LONGEST_SHORT_LABEL = 6
DEFINING_SCORE = 3

_DECISIVE = 1e4
# The range at distance zero, then the range outside which a cell contradicts the term.
_LEVELS: dict[Level, tuple[float, float, float, float]] = {
    "+": (10, UNBOUNDED, 4, UNBOUNDED),
    "-": (-UNBOUNDED, 0, -UNBOUNDED, 6),
    "hi": (HIGH_SCORE + 1, UNBOUNDED, HIGH_SCORE, UNBOUNDED),
    "int": (6, 10, 4.5, HIGH_SCORE),
    "dim": (6, 10, 4.5, HIGH_SCORE),
    "lo": (4, 8, 2.5, 10),
    "lo/-": (-UNBOUNDED, 5, -UNBOUNDED, 8),
}
# For numeric labels, when short and when long.
_DEFAULT_THRESHOLDS = {
    "absolute": (75.0, 70.0),
    "relative": (70.0, 70.0),
    "calibrated": (65.0, 60.0),
}


@dataclass(frozen=True)
class Rule:
    """The scan's inputs. The first probes are the terms'; any after them only contradict."""

    scale: Scale
    threshold: float
    is_default: bool
    columns: tuple[tuple[ScoreKind, int], ...]
    probes: Floats
    total_weight: float
    allowance: int

    @property
    def limit(self) -> float:
        if self.threshold <= 0:
            return UNBOUNDED
        return scores.mean_square_at(self.threshold, self.scale) * self.total_weight

    def similarity(self, sums_of_squares: Floats) -> Floats:
        mean_squares = sums_of_squares.astype(np.float64) / self.total_weight
        return np.maximum(scores.similarity(mean_squares, self.scale), 0)


def is_negative(term: Term, scale: Scale) -> bool:
    """Whether the term only asks for a marker's absence."""
    return term.level in ("-", "lo/-") if term.level else term.score == 0 and scale != "relative"


def make_rule(
    terms: Sequence[tuple[Term, int]], scale: Scale, threshold: float | None, info: Dataset
) -> Rule:
    """`terms` come with their marker slots. An explicit threshold leaves only required terms."""
    numeric = [term for term, _ in terms if not term.level]
    is_long = len(numeric) > LONGEST_SHORT_LABEL
    positives = sum(term.score >= DEFINING_SCORE for term in numeric)
    columns: list[tuple[ScoreKind, int]] = []
    probes, guards = [], []
    for term, slot in terms:
        columns.append(("cell" if term.level else scale, slot))
        probe = Probe(
            *_target(term, scale), term.weight, 10 if scale == "calibrated" else UNBOUNDED
        )
        if threshold is None or term.required:
            floor, ceiling = _consistent_range(term, scale, is_long, info, slot)
            # A long label lists markers that merely happen to be there, so a few may be absent.
            floor_cost = _DECISIVE if term.level or term.required else 1
            limits = floor, floor_cost, ceiling, _DECISIVE
            if scale == "relative":
                guards.append((slot, Probe(0, 0, 0, 0, *limits)))
            else:
                probe = Probe(*probe[:4], *limits)
        probes.append(probe)
    if threshold is None and numeric:
        default = _DEFAULT_THRESHOLDS[scale][is_long]
    else:
        # One term right at its boundary, and the others 3 points short of their level.
        default = float(scores.similarity(np.array(9 + 16 / len(terms)), scale).round(1))
    return Rule(
        scale=scale,
        threshold=default if threshold is None else threshold,
        is_default=threshold is None,
        columns=(*columns, *(("absolute", slot) for slot, _ in guards)),
        probes=np.array([*probes, *(guard for _, guard in guards)], np.float32),
        total_weight=sum(term.weight for term, _ in terms),
        allowance=min(positives // 3, (len(numeric) + 3) // 10),
    )


def _target(term: Term, scale: Scale) -> tuple[float, float]:
    if term.level:
        return _LEVELS[term.level][:2]
    return term.score, UNBOUNDED if scale == "calibrated" and term.score == 10 else term.score


def _consistent_range(
    term: Term, scale: Scale, is_long: bool, info: Dataset, slot: int
) -> tuple[float, float]:
    if term.level:
        return _LEVELS[term.level][2:]
    score, is_defining = term.score, term.score >= DEFINING_SCORE
    if scale == "calibrated":
        floor = score * (0.15 if is_long else 0.4)
        ceiling = score + (8.5 if is_long else 6)
        return floor if is_defining else -UNBOUNDED, ceiling if ceiling < 10 else UNBOUNDED
    if scale == "absolute":
        return score * (0.3 if is_long else 0.5) if is_defining else -UNBOUNDED, 4 + 2 * score
    # A relative score swings from + to - around the reference, so it cannot tell a contradiction.
    # These limits apply to the absolute score.
    marker = info.markers[slot]
    usual = float(scores.scaled(np.array(marker.signal), info.largest_absolute))
    if score <= -DEFINING_SCORE:
        return -UNBOUNDED, max(4, usual + 0.3 * score)
    if is_defining and usual < 1:
        # Where most cells are dark, tightly dark ones score above zero for their spread alone.
        no_signal = scores.relative_raw(np.zeros(1), np.zeros(1), 0, marker.iqr)
        is_defining = score - scores.scaled(no_signal, info.largest_relative)[0] >= 2
    return 0.5 * score if is_defining else -UNBOUNDED, usual + 4 + 2 * max(score, 0)
