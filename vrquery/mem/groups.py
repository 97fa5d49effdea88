"""Medians and IQRs of many groups of cells, and of everything outside each, from one sort."""

import numpy as np

from vrquery.arrays import Floats, Integers

_QUARTILES = np.array([0.25, 0.5, 0.75])


def group_statistics(values: Floats, codes: Integers, groups: int) -> Floats:
    """Rows: median, IQR, the other cells' median, their IQR. NaN where there are no cells."""
    order = np.argsort(values)
    ranked, codes = values[order], codes[order]
    by_group = np.argsort(codes, kind="stable")
    ends = np.searchsorted(codes[by_group], np.arange(-1, groups), side="right")
    found = np.full((4, groups), np.nan)
    for group in range(groups):
        places = by_group[ends[group] : ends[group + 1]]
        if len(places):
            ranks, shares = _ranks(len(places))
            found[:2, group] = _summary(ranked[places[ranks]], shares)
        if len(places) < len(values):
            ranks, shares = _ranks(len(values) - len(places))
            # The nth outsider stands n places in, plus one for each member before it.
            members_before = np.searchsorted(places - np.arange(len(places)), ranks, side="right")
            found[2:, group] = _summary(ranked[ranks + members_before], shares)
    return found


def _ranks(count: int) -> tuple[Integers, Floats]:
    positions = _QUARTILES * (count - 1)
    return np.array([np.floor(positions), np.ceil(positions)], np.int64), positions % 1


def _summary(brackets: Floats, shares: Floats) -> tuple[float, float]:
    low, median, high = brackets[0] + shares * (brackets[1] - brackets[0])
    return median, high - low
