"""Picks the k smallest entries of each row, with passes that vectorize where a heap cannot."""

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compiled import kernel

_STRIDE = 32


def smallest(rows: Floats, k: int) -> tuple[Integers, Floats]:
    """Their columns and their values, in no order."""
    columns, values = np.empty((len(rows), k), np.int32), np.empty((len(rows), k), rows.dtype)
    _smallest(rows, columns, values)
    return columns, values


@kernel(fastmath={"nnan", "nsz"})
def _bracket(values: Floats, count: int, k: int, spare: int) -> tuple[float, float]:
    """Levels with at most k values at or under the first, and at least k under the second.

    They close in until the second has at most `spare` too many, or nothing lies between them.
    """
    level = np.empty(1, values.dtype)  # rounds to the values' precision
    low, high, under_low, under_high = -np.inf, -np.inf, 0, count
    start = np.inf
    for n in range(count):
        start, high = min(start, values[n]), max(high, values[n])
    for step in range(2200):
        if under_high <= k + spare:
            break
        floor = max(low, start)
        share = 0.5 if step % 3 == 2 else (k + 0.5 * spare - under_low) / (under_high - under_low)
        level[0] = floor + min(max(share, 0.05), 0.95) * (high - floor)
        if not low < level[0] < high:
            level[0] = floor + 0.5 * (high - floor)
            if not low < level[0] < high:
                level[0] = floor
                if not low < floor < high:
                    break
        middle, under = level[0], np.int32(0)
        for n in range(count):
            under = np.int32(under + (values[n] <= middle))
        if under < k:
            low, under_low = middle, int(under)
        else:
            high, under_high = middle, int(under)
    return low, high


@kernel(fastmath={"nnan", "nsz"})
def _smallest(rows: Floats, columns: Integers, values: Floats) -> None:
    width, k = rows.shape[1], columns.shape[1]
    groups = (2 * k + _STRIDE - 1) // _STRIDE * _STRIDE
    minima, level = np.empty(groups, rows.dtype), np.empty(1, rows.dtype)
    near, places = np.empty(width + 1, rows.dtype), np.empty(width + 1, np.int32)
    for r in range(len(rows)):
        row, level[0] = rows[r], np.inf
        if width >= 2 * groups:
            # The kth smallest of the groups' minima lets through only some 1.5 k entries.
            for g in range(groups):
                minima[g] = row[g]
            for first in range(groups, width - groups + 1, groups):
                for g in range(groups):
                    minima[g] = min(minima[g], row[np.uint64(first + g)])
            level[0] = _bracket(minima, groups, k, k // 8)[1]
        bound, count = level[0], 0
        for first in range(0, width, _STRIDE):
            if first + _STRIDE <= width:
                any_near = False
                for step in range(_STRIDE):
                    any_near |= row[np.uint64(first + step)] <= bound
                if not any_near:
                    continue
            for column in range(first, min(first + _STRIDE, width)):
                value = row[np.uint64(column)]
                near[np.uint64(count)], places[np.uint64(count)] = value, column
                count += value <= bound
        low, high = _bracket(near, count, k, 0)
        taken = 0
        for is_sure in (True, False):
            for n in range(count):
                if taken < k:
                    columns[r, np.uint64(taken)], values[r, np.uint64(taken)] = places[n], near[n]
                    taken += (near[n] <= low) if is_sure else (near[n] > low) & (near[n] <= high)
