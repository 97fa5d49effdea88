"""Puts cells that belong together next to each other."""

import numpy as np

from vrquery.arrays import Floats, Integers

_PROBES = 128


def similar_together(points: Floats, block: int) -> Integers:
    """A k-d tree's leaf order: split on the widest coordinate, at a multiple of `block`."""
    order = np.arange(len(points), dtype=np.int32)
    pending = [order]
    while pending:
        part = pending.pop()
        if len(part) > block:
            widest = points[part[:: len(part) // _PROBES + 1]].var(axis=0).argmax()
            middle = -(-len(part) // (2 * block)) * block
            part[:] = part[np.argpartition(points[part, widest], middle)]
            pending += [part[:middle], part[middle:]]
    return order


def rows_by_code(codes: Integers) -> list[Integers]:
    """The rows, in order, of each code that occurs."""
    runs = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))
    return [rows for rows in runs if len(rows)]
