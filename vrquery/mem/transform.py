"""From measured values to the arcsinh scale that MEM works on."""

import numpy as np

from vrquery.arrays import Floats

COUNT_COFACTOR = 5.0
IMAGING_MASS_COFACTOR = 1.0

_FEWEST_NEGATIVE_VALUES = 20
_BRIGHTEST_SHARE = 0.01
_WIDEST_ARCSINH_RANGE = 7.0


def arcsinh(values: Floats, cofactor: float) -> Floats:
    """A cofactor of 0 marks values that came transformed."""
    values = values.astype(np.float32, copy=False)
    return np.arcsinh(values / np.float32(cofactor)) if cofactor else values


def flow_cofactors(channels: list[Floats]) -> list[float]:
    """A few widths of each channel's unstained population, which then stays in the linear range.

    Values below zero are pure noise and show that width. A channel without any borrows the
    others' width or, on instruments that never go below zero, uses its dimmest cells.
    """
    widths = [
        -1.2 * float(np.quantile(below, 0.05)) if len(below) >= _FEWEST_NEGATIVE_VALUES else None
        for below in (values[values < 0] for values in channels)
    ]
    if measured := [width for width in widths if width]:
        return [width or float(np.median(measured)) for width in widths]
    dimmest = np.array([_positive_quantile(values, 0.1) for values in channels])
    return [float(cofactor) for cofactor in np.minimum(2 * dimmest, 4 * np.median(dimmest))]


def imaging_cofactor(values: Floats) -> float:
    """Near-linear up to a twentieth of the brightest cells: signal leaks in from next door."""
    level = max(float(np.quantile(values, 0.1)), float(np.quantile(values, 0.998)) / 20)
    return level if level > 0 else _positive_quantile(values, 0.5)


def arcsinh_unit(brightest: float) -> float:
    """How much of an already transformed scale equals one arcsinh unit."""
    return 1.0 if 3 <= brightest <= 15 or brightest <= 0 else brightest / _WIDEST_ARCSINH_RANGE


def compensate(observed: Floats, spillover: Floats) -> Floats:
    """Both have one row per channel; `spillover[i, j]` is the share of dye i seen by channel j."""
    return np.linalg.inv(spillover).T.astype(observed.dtype) @ observed


def spill_evidence(observed: Floats, spillover: Floats) -> tuple[int, int]:
    """How many channel pairs still show their spill, and how many have lost it.

    Before compensation, the cells brightest in one channel read at least their spill in another.
    A pair can tell if that spill is well above the target channel's noise.
    """
    present = removed = 0
    low, middle = np.quantile(observed, [0.02, 0.2], axis=1)
    count = max(int(observed.shape[1] * _BRIGHTEST_SHARE), 10)
    for source, shares in enumerate(spillover):
        bright = observed[:, np.argsort(observed[source])[-count:]]
        for target in np.flatnonzero(shares > 0.02):
            spill = shares[target] * bright[source]
            noise = abs(middle[target]) + middle[target] - low[target]
            if target != source and spill.min() > noise:
                is_present = bool(np.quantile(bright[target] / spill, 0.25) > 0.4)
                present, removed = present + is_present, removed + (not is_present)
    return present, removed


def _positive_quantile(values: Floats, q: float) -> float:
    positive = values[values > 0]
    return float(np.quantile(positive, q)) if len(positive) else 1.0
