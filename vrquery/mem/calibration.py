"""The calibrated scale: 0 at a marker's negative cells, 5 at the boundary, 10 at its positives."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from vrquery.arrays import Floats

Kind: TypeAlias = Literal["mixed", "negative", "positive"]

BOUNDARY_SCORE = 5.0
# Where the upper part of the positives starts, and the top of the scale.
HIGH_SCORE, TOP_SCORE = 12.0, 20.0

_OWN_SHARE = 0.4
_BOUNDARY_SHARE = 0.46
# In arcsinh units. Populations closer than this are one, which keeps noise from being split.
_LEAST_SEPARATION = 1.5
_FEWEST_POSITIVES = 20
# How far above the panel's usual negative level a lone population must sit to be positive.
# CITE-seq backgrounds differ most from one antibody to the next.
_SURELY_POSITIVE = {"mass": 1.5, "flow": 1.5, "imaging": 1.5, "cite": 3.0}


class Levels(NamedTuple):
    """One marker's landmarks, in transformed units."""

    negative: float
    boundary: float
    positive: float
    high: float
    kind: Kind
    confidence: float


def cell_value(own: Floats, median: Floats) -> Floats:
    """A cell's own value, steadied by its neighborhood's median."""
    return _OWN_SHARE * own + (1 - _OWN_SHARE) * median


def calibrated(values: Floats, levels: Levels) -> Floats:
    top = levels.high + (levels.positive - levels.boundary) * (TOP_SCORE - HIGH_SCORE) / 5
    scores = [0, BOUNDARY_SCORE, 10, HIGH_SCORE, TOP_SCORE]
    return np.interp(values, [*levels[:4], top], scores).astype(np.float32)


def fit_panel(
    ranked: Sequence[Floats], platform: str, unit: float, *, zero_is_known: bool
) -> list[Levels]:
    """Levels for each marker's sorted values. The panel shows what no signal reads as."""
    fits = [fit_levels(values, unit) for values in ranked]
    usual = float(np.quantile([fit.negative for fit in fits], 0.25))
    if zero_is_known:
        usual = min(usual, 0.0 if platform == "mass" else unit)
    return [
        _all_positive(values, usual)
        if fit.negative - usual > _SURELY_POSITIVE[platform] * unit
        and (fit.kind == "negative" or (platform == "mass" and zero_is_known))
        else fit
        for values, fit in zip(ranked, fits, strict=True)
    ]


def fit_levels(ranked: Floats, unit: float = 1.0) -> Levels:
    """Starts once between the extremes, to find a rare population, and once at the mean."""
    brightest = min(max(_FEWEST_POSITIVES, len(ranked) // 5000), len(ranked) // 10 + 1)
    midrange = (float(ranked[len(ranked) // 50]) + float(ranked[-brightest])) / 2
    rare, common = (_settle(ranked, start, unit) for start in (midrange, float(ranked.mean())))
    # Outliers can draw the first start past a split that holds for far more cells.
    is_outliers = _share_above(ranked, rare.boundary) < _share_above(ranked, common.boundary) / 20
    return common if is_outliers and common.kind == "mixed" and common.confidence > 0.5 else rare


def with_boundary(ranked: Floats, boundary: float, unit: float) -> Levels:
    """Levels around a boundary that the user chose."""
    negative, positive = _sides(ranked, boundary)
    margin = _LEAST_SEPARATION * unit / 10
    return _levels(
        ranked,
        min(negative, boundary - margin),
        boundary,
        max(positive, boundary + margin),
        "mixed",
    )


def has_drifted(values: Floats, levels: Levels) -> bool:
    """Whether one sample's negative cells sit well away from the calibrated ones."""
    negatives = values[values < levels.boundary]
    if levels.kind == "positive" or len(negatives) < max(100, len(values) / 10):
        return False
    return abs(float(np.median(negatives)) - levels.negative) > 0.6 * (
        levels.boundary - levels.negative
    )


def _settle(ranked: Floats, boundary: float, unit: float) -> Levels:
    for _ in range(100):
        negative, found = _sides(ranked, boundary)
        positive = max(found, negative + _LEAST_SEPARATION * unit)
        previous, boundary = boundary, negative + _BOUNDARY_SHARE * (positive - negative)
        if boundary == previous:
            break
    return _levels(
        ranked, negative, boundary, positive, "mixed" if found == positive else "negative"
    )


def _all_positive(ranked: Floats, negative: float) -> Levels:
    positive = _median(ranked)
    boundary = negative + _BOUNDARY_SHARE * (positive - negative)
    return _levels(ranked, negative, boundary, positive, "positive")


def _levels(
    ranked: Floats, negative: float, boundary: float, positive: float, kind: Kind
) -> Levels:
    def cells_near(level: float) -> int:
        reach = (positive - negative) / 10
        return _rank(ranked, level + reach) - _rank(ranked, level - reach)

    peaks = {"negative": [negative], "positive": [positive], "mixed": [negative, positive]}[kind]
    confidence = max(1 - cells_near(boundary) / max(min(map(cells_near, peaks)), 1), 0)
    if kind == "negative" and cells_near(positive) >= max(_FEWEST_POSITIVES, len(ranked) / 200):
        kind, confidence = "mixed", 0.0  # a smear: some cells are positive, but no gap says which
    high = _upper_split(ranked[_rank(ranked, boundary) :])
    high = max(high, positive + (positive - boundary) / 10)
    return Levels(negative, boundary, positive, high, kind, round(confidence, 2))


def _upper_split(positives: Floats) -> float:
    """Midway between the medians of the dimmer and the brighter positives."""
    if len(positives) < _FEWEST_POSITIVES:
        return -np.inf
    split = float(positives[len(positives) * 97 // 100])
    for _ in range(100):
        previous, split = split, sum(_sides(positives, split)) / 2
        if split == previous:
            break
    return split


def _rank(ranked: Floats, level: float) -> int:
    return int(np.searchsorted(ranked, ranked.dtype.type(level)))


def _share_above(ranked: Floats, level: float) -> float:
    return 1 - _rank(ranked, level) / len(ranked)


def _median(ranked: Floats) -> float:
    return float(ranked[len(ranked) // 2])


def _sides(ranked: Floats, boundary: float) -> tuple[float, float]:
    """The medians below and above a boundary. An empty side takes the other's."""
    at = _rank(ranked, boundary)
    if 0 < at < len(ranked):
        return _median(ranked[:at]), _median(ranked[at:])
    return _median(ranked), _median(ranked)
