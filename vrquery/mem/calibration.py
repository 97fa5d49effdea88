"""The calibrated scale: 0 at a marker's negative cells, 5 at the boundary, 10 at its positives."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from vrquery.arrays import Floats

Kind: TypeAlias = Literal["mixed", "negative", "positive"]

BOUNDARY_SCORE = 5.0
# Where the upper part of the positives starts, and the top of the scale.
HIGH_SCORE, TOP_SCORE = 12.0, 20.0
# A boundary with more confidence than this lies in a real gap between two populations.
CLEAR_GAP = 0.2

_OWN_SHARE = 0.4
_BOUNDARY_SHARE = 0.46
_FEWEST_POSITIVES = 20
# In arcsinh units. Populations closer than this are one, which keeps noise from being split.
# Ion counts have a long tail of strays above zero.
_LEAST_SEPARATION = {"mass": 2.0, "flow": 1.5, "imaging": 1.5, "cite": 1.5}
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
    fits = [fit_levels(values, platform, unit) for values in ranked]
    usual = float(np.quantile([fit.negative for fit in fits], 0.25))
    if zero_is_known:
        usual = min(usual, 0.0 if platform == "mass" else unit)
    for n, fit in enumerate(fits):
        is_split = fit.positive - fit.negative > 1.001 * _LEAST_SEPARATION[platform] * unit
        is_bright = fit.negative - usual > _SURELY_POSITIVE[platform] * unit
        # In mass cytometry, even the lower side of a clear split is positive if it is not dark.
        if is_bright and (not is_split or (platform == "mass" and zero_is_known)):
            fits[n] = _mostly_positive(ranked[n], usual)
    return fits


def fit_levels(ranked: Floats, platform: str, unit: float = 1.0) -> Levels:
    """Starts once between the extremes, to find a rare population, and once at the mean."""
    separation = _LEAST_SEPARATION[platform] * unit
    brightest = min(max(_FEWEST_POSITIVES, len(ranked) // 5000), len(ranked) // 10 + 1)
    midrange = (float(ranked[len(ranked) // 50]) + float(ranked[-brightest])) / 2
    rare, common = (_settle(ranked, at, separation) for at in (midrange, float(ranked.mean())))
    # Outliers can draw the first start past a split that holds for far more cells.
    is_outliers = _share_above(ranked, rare.boundary) < _share_above(ranked, common.boundary) / 20
    is_clear = common.kind == "mixed" and common.confidence > 0.5
    return common if is_outliers and is_clear else rare


def with_boundary(ranked: Floats, boundary: float, unit: float) -> Levels:
    """Levels around a boundary that the user chose."""
    negative, positive = _sides(ranked, boundary)
    negative, positive = min(negative, boundary - unit / 5), max(positive, boundary + unit / 5)
    return _levels(ranked, negative, boundary, positive)


def has_drifted(values: Floats, levels: Levels) -> bool:
    """Whether one sample's negative cells sit well away from the calibrated ones."""
    negatives = values[values < levels.boundary]
    if levels.kind == "positive" or len(negatives) < max(100, len(values) / 10):
        return False
    shift = abs(float(np.median(negatives)) - levels.negative)
    return shift > 0.6 * (levels.boundary - levels.negative)


def _settle(ranked: Floats, boundary: float, separation: float) -> Levels:
    for _ in range(100):
        negative, positive = _sides(ranked, boundary)
        positive = max(positive, negative + separation)
        previous, boundary = boundary, negative + _BOUNDARY_SHARE * (positive - negative)
        if boundary == previous:
            break
    return _levels(ranked, negative, boundary, positive)


def _mostly_positive(ranked: Floats, negative: float) -> Levels:
    """There are too few negative cells to measure, so the panel's level stands in."""
    positive = _median(ranked)
    return _levels(ranked, negative, negative + _BOUNDARY_SHARE * (positive - negative), positive)


def _levels(ranked: Floats, negative: float, boundary: float, positive: float) -> Levels:
    """Confidence is how much thinner the cells lie at the boundary than at the lower peak."""

    def most_near(*levels: float) -> int:
        reach = (positive - negative) / 10
        return max(_rank(ranked, at + reach) - _rank(ranked, at - reach) for at in levels)

    def peak(level: float) -> int:
        return max(most_near(*(boundary + (level - boundary) * np.linspace(0.5, 2, 7))), 1)

    valley, dark, bright = most_near(boundary), peak(negative), peak(positive)
    confidence = max(1 - valley / min(dark, bright), 0)
    kind: Kind = "mixed"
    # Without a gap or many cells, those on the far side are only the one population's tail.
    share = _share_above(ranked, boundary)
    if min(dark, bright) < _FEWEST_POSITIVES / 4 or (
        confidence <= CLEAR_GAP and not 0.02 < share < 0.98
    ):
        kind, confidence = "negative" if share < 0.5 else "positive", 1 - valley / max(dark, bright)
    high = _upper_split(ranked[_rank(ranked, boundary) :])
    high = max(high, positive + (positive - boundary) / 10)
    return Levels(negative, boundary, positive, high, kind, round(max(confidence, 0), 2))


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
