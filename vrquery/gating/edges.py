"""Fits one convex gate as a set of straight edges, each placed by a sweep over a histogram."""

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compiled import kernel

NO_EDGE = -1
# Directions are numbered around the circle; multiples of a quarter of this are the axes.
DIRECTIONS = 48
NORMALS = np.stack([f(np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS) for f in (np.cos, np.sin)], 1)
NORMALS = NORMALS.round(12).astype(np.float32)

# No projection of the unit square, centered, reaches this far.
_REACH = 0.75


@kernel(fastmath={"nnan", "nsz", "reassoc"})
def fit_edges(
    x: Floats,
    y: Floats,
    weights: Floats,
    targets: int,
    goal: Floats,
    stride: int,
    bins: int,
    rounds: int,
    most_slanted: int,
    directions: Integers,
    offsets: Floats,
) -> float:
    """Improves the edges in place, one at a time, and returns the F-score less their price.

    Coordinates run from -0.5 to 0.5, and the first `targets` cells are the wanted ones. An edge
    keeps the cells whose projection on its direction is at most its offset. `goal` holds the
    weight of all targets times beta², 1 + beta², an edge's price, and how far edges are blurred.
    """
    missed, gain, price, blur = goal[0], goal[1], goal[2], goal[3]
    cells, per_unit = len(x), np.float32(bins / (2 * _REACH))
    radius = int(blur * per_unit)
    # A bit for each edge that a cell is beyond.
    beyond, places = np.zeros(cells, np.int32), np.empty(cells, np.int32)
    inside = np.empty((3, cells), np.float32)
    below, curve = np.empty((3, bins + 1)), np.empty(bins + 1)
    merit, unchanged = 0.0, 0
    for turn in range(-len(directions), rounds * len(directions)):
        edge = turn % len(directions)
        bit, before = np.int32(1 << edge), (directions[edge], offsets[edge])
        if turn >= 0:
            count = wanted = 0
            for i in range(cells):
                inside[0, count], inside[1, count], inside[2, count] = x[i], y[i], weights[i]
                count += beyond[i] & ~bit == 0
                wanted = count if i < targets else wanted
            hits = strays = 0.0
            for i in range(count):
                hits += inside[2, i] if i < wanted else 0
                strays += 0 if i < wanted else inside[2, i]
            directions[edge], slanted, paid = NO_EDGE, 0, 0.0
            for other in directions:
                slanted += other != NO_EDGE and other % (DIRECTIONS // 4) != 0
                paid += price * (other != NO_EDGE)
            best = gain * hits / (hits + strays + missed)
            merit = best - paid
            for direction in range(0, DIRECTIONS // 2, stride):
                is_slanted = direction % (DIRECTIONS // 4) != 0
                if strays == 0 or (is_slanted and slanted >= most_slanted):
                    continue
                a, b = NORMALS[direction, 0] * per_unit, NORMALS[direction, 1] * per_unit
                for i in range(count):
                    places[i] = np.int32(
                        inside[0, i] * a + inside[1, i] * b + np.float32(bins // 2 + 1)
                    )
                for n in range(bins + 1):
                    below[0, n] = below[1, n] = 0
                for i in range(wanted):
                    below[0, np.uint64(places[i])] += inside[2, i]
                for i in range(wanted, count):
                    below[1, np.uint64(places[i])] += inside[2, i]
                for kind in range(2):
                    for n in range(1, bins + 1):
                        below[kind, n] += below[kind, n - 1]
                    # Blurred, an edge scores best in the middle of a gap, and not around one cell.
                    for _ in range(2 if radius else 0):
                        window = below[kind, 0] * (radius + 1)
                        for n in range(radius):
                            window += below[kind, min(n, bins)]
                        for n in range(bins + 1):
                            window += (
                                below[kind, min(n + radius, bins)]
                                - below[kind, max(n - radius - 1, 0)]
                            )
                            below[2, n] = window / (2 * radius + 1)
                        for n in range(bins + 1):
                            below[kind, n] = below[2, n]
                cost = price * (1.3 if is_slanted else 1.0)
                for side in range(2):
                    top = 0.0
                    for n in range(bins + 1):
                        kept = below[0, n] if side == 0 else hits - below[0, n]
                        stray = below[1, n] if side == 0 else strays - below[1, n]
                        curve[n] = gain * kept / (kept + stray + missed)
                        top = max(top, curve[n])
                    if top - cost > best:
                        first = 0
                        while curve[first] < top - 1e-9:
                            first += 1
                        last = first
                        while last < bins and curve[last + 1] >= top - 1e-9:
                            last += 1
                        best, merit = top - cost, top - cost - paid
                        directions[edge] = direction + side * (DIRECTIONS // 2)
                        offsets[edge] = (1 - 2 * side) * ((first + last) / 2 - bins // 2) / per_unit
        if turn >= 0 and (directions[edge], offsets[edge]) == before:
            unchanged += 1
            if unchanged >= len(directions):
                break
            continue
        unchanged = 0
        a, b = NORMALS[directions[edge], 0], NORMALS[directions[edge], 1]
        limit = np.float32(np.inf if directions[edge] == NO_EDGE else offsets[edge])
        for i in range(cells):
            beyond[i] = (beyond[i] & ~bit) | (bit if x[i] * a + y[i] * b > limit else 0)
    return merit


@kernel()
def screen_pairs(
    columns: Floats, pairs: Integers, weights: Floats, targets: int, goal: Floats, most_slanted: int
) -> Floats:
    """What a rough gate on each pair of columns achieves."""
    merits = np.empty(len(pairs))
    directions, offsets = np.empty(3, np.int64), np.zeros(3)
    for n in range(len(pairs)):
        for edge in range(3):
            directions[edge] = NO_EDGE
        x, y = columns[pairs[n, 0]], columns[pairs[n, 1]]
        merits[n] = fit_edges(
            x, y, weights, targets, goal, DIRECTIONS // 8, 64, 1, most_slanted, directions, offsets
        )
    return merits
