"""Convex polygons, with corners in counterclockwise order."""

from collections.abc import Iterable

import numpy as np

from vrquery.arrays import Floats, Mask


def clip_square(half_side: float, edges: Iterable[tuple[Floats, float]]) -> Floats:
    """What is left of a centered square where each edge's projection is at most its offset."""
    corners = half_side * np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    for normal, offset in edges:
        excess, kept = corners @ normal - offset, []
        for n, m in zip(range(len(corners)), np.roll(range(len(corners)), -1), strict=True):
            if excess[n] <= 0:
                kept.append(corners[n])
            if excess[n] * excess[m] < 0:
                share = excess[n] / (excess[n] - excess[m])
                kept.append(corners[n] + share * (corners[m] - corners[n]))
        corners = np.array(kept).reshape(-1, 2)
    return np.asarray(corners)


def contains(corners: Floats, x: Floats, y: Floats) -> Mask:
    inside = np.full(len(x), len(corners) > 2)
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        inside &= (x1 - x0) * (y - y0) >= (y1 - y0) * (x - x0)
    return inside
