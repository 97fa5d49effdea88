"""Orders cells so that each block of consecutive cells is alike."""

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
