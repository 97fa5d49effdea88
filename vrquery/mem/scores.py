"""Marker Enrichment Modeling: the formulas, for neighborhoods and populations alike.

Raw values are scaled to scores by the largest one, which is the caller's to find.
"""

import numpy as np

from vrquery.arrays import Floats, Integers

NEIGHBORHOOD_SIZE = 60
IQR_FLOOR = 0.5
# The authors' software gives no credit for a tight spread below this magnitude.
_DIMMEST_TIGHT_MARKER = 1.44
# Similarity points lost per unit of RMSD: 100 over the width of the scale.
POINTS_PER_UNIT = {"absolute": 10.0, "relative": 5.0, "calibrated": 10.0}


def median_and_iqr(values: Floats) -> tuple[Floats, Floats]:
    """Of each column."""
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
    return median, high - low


def quartile_ranks(counts: Integers | int) -> tuple[Integers, Floats]:
    """The ranks below and above each quartile of so many values, and how far between it lies."""
    positions = np.multiply.outer([0.25, 0.5, 0.75], np.asarray(counts) - 1)
    return np.array([np.floor(positions), np.ceil(positions)], np.int64), positions % 1


def quartile_summary(brackets: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The median and IQR, from the values at `quartile_ranks`."""
    low, median, high = brackets[0] + shares * (brackets[1] - brackets[0])
    return median, high - low


def sorted_iqr(ranked: Floats) -> Floats:
    """Along the last axis, which is sorted."""
    ranks, shares = quartile_ranks(ranked.shape[-1])
    brackets = np.moveaxis(ranked, -1, 0)[ranks]
    return quartile_summary(brackets, shares.reshape(3, *[1] * (ranked.ndim - 1)))[1]


def magnitude(median: Floats, background: Floats | float | None) -> Floats:
    """Signal above background. Mass cytometry has none (None), and takes the authors' |median|."""
    return np.abs(median) if background is None else np.maximum(median - background, 0)


def absolute_raw(signal: Floats, iqr: Floats, iqr_ref: float, floor: float = IQR_FLOOR) -> Floats:
    return signal + _spread(iqr, iqr_ref, floor) * (signal >= _DIMMEST_TIGHT_MARKER)


def relative_raw(
    signal: Floats,
    iqr: Floats,
    signal_ref: Floats | float,
    iqr_ref: Floats | float,
    floor: float = IQR_FLOOR,
) -> Floats:
    raw = np.abs(signal - signal_ref) + _spread(iqr, iqr_ref, floor)
    return np.asarray(np.where(signal < signal_ref, -raw, raw))


def scaled(raw: Floats, largest: float) -> Floats:
    """Scores, with 10 at the `largest` raw value. Without any signal they are all zero."""
    return raw * (10 / largest if largest > 0 else 0.0)


def automatic_iqr_floor(medians: Floats, iqrs: Floats) -> float:
    """The mean IQR among the lowest quartile of medians."""
    return float(iqrs[medians <= np.quantile(medians, 0.25)].mean())


def similarity(mean_square: Floats, scale: str) -> Floats:
    """From the mean squared difference between two labels' scores."""
    return 100 - POINTS_PER_UNIT[scale] * np.sqrt(mean_square, dtype=np.float64)


def mean_square_at(threshold: float, scale: str) -> float:
    """The inverse of `similarity`."""
    return ((100 - threshold) / POINTS_PER_UNIT[scale]) ** 2


def _spread(iqr: Floats, iqr_ref: Floats | float, floor: float) -> Floats:
    reference = np.maximum(iqr_ref, floor).astype(iqr.dtype)
    return np.maximum(reference / np.maximum(iqr, floor) - 1, 0)
