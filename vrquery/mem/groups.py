"""Medians and IQRs of many groups of cells, and of everything outside each, from one sort."""

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.mem.scores import quartile_ranks, quartile_summary


def ranked_statistics(ranked: Floats, codes: Integers, groups: int, others: bool = False) -> Floats:
    """Rows: median and IQR, then with `others` those of all other cells. NaN without cells.

    `ranked` is sorted, and `codes` gives each value's group, or is negative for none.
    """
    found = np.full((2 + 2 * others, groups), np.nan)
    by_group = np.argsort(codes, kind="stable")
    ends = np.searchsorted(codes[by_group], np.arange(-1, groups, dtype=codes.dtype), side="right")
    filled = np.flatnonzero(np.diff(ends))
    ranks, shares = quartile_ranks(np.diff(ends)[filled])
    found[:2, filled] = quartile_summary(ranked[by_group[ends[filled] + ranks]], shares)
    for group in range(groups if others else 0):
        places = by_group[ends[group] : ends[group + 1]]
        if len(places) < len(ranked):
            ranks, shares = quartile_ranks(len(ranked) - len(places))
            # The nth outsider stands n places in, plus one for each member before it.
            members_before = np.searchsorted(places - np.arange(len(places)), ranks, side="right")
            found[2:, group] = quartile_summary(ranked[ranks + members_before], shares)
    return found


def group_statistics(values: Floats, codes: Integers, groups: int, others: bool = False) -> Floats:
    """`ranked_statistics` for values in any order."""
    if not others:
        values, codes = values[codes >= 0], codes[codes >= 0]
    order = np.argsort(values)
    return ranked_statistics(values[order], codes[order], groups, others)
