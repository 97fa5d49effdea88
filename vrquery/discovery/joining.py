"""Joins significant neighborhoods into populations: by DBSCAN on a map, or through a graph."""

from collections.abc import Callable

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compiled import kernel
from vrquery.errors import InputError

NOISE = -1
GRAPH_NEIGHBORS = 15
# The point itself counts.
_CORE_POINTS = 5
_MOST_SQUARES = 25_000_000

# From each cell's class to its population. Classes below 0 are in none, and no two classes mix.
Joiner = Callable[[Integers], Integers]


def map_joiner(points: Floats, eps: float) -> Joiner:
    """DBSCAN on a grid whose squares are so small that all points of one are within `eps`."""
    grid = ((points - points.min(axis=0)) // (eps / 2**0.5 * (1 - 1e-9))).astype(np.int64) + 2
    width, height = (grid.max(axis=0) + 3).tolist()
    if width * height > _MOST_SQUARES:
        raise InputError(f"An eps of {eps:g} is far too small for this map.")
    squares = grid[:, 0] * height + grid[:, 1]
    order = np.argsort(squares, kind="stable")
    around = np.add.outer(np.arange(-2, 3) * height, np.arange(-2, 3)).ravel()
    sorted_points, sorted_squares = points[order].astype(np.float64), squares[order]

    def join(classes: Integers) -> Integers:
        roots = np.full(len(points), NOISE)
        sorted_classes = classes[order]
        chosen = np.flatnonzero(sorted_classes >= 0)
        for kind in np.unique(sorted_classes[chosen]):
            rows = chosen[sorted_classes[chosen] == kind]
            own = sorted_squares[rows]
            starts = np.concatenate([[0], np.cumsum(np.bincount(own, minlength=width * height))])
            _dbscan(sorted_points[rows], own, order[rows], starts, around, eps**2, roots)
        return _numbered(roots)

    return join


def graph_joiner(neighbors: Integers) -> Joiner:
    """DBSCAN, with each cell's nearest cells in place of a radius."""

    def join(classes: Integers) -> Integers:
        roots = np.full(len(classes), NOISE)
        _graph_components(neighbors, classes.astype(np.int16), roots)
        return _numbered(roots)

    return join


def _numbered(roots: Integers) -> Integers:
    members = np.flatnonzero(roots >= 0)
    roots[members] = np.unique(roots[members], return_inverse=True)[1]
    return roots


@kernel()
def _root(roots: Integers, cell: int) -> int:
    while roots[cell] != cell:
        roots[cell] = roots[roots[cell]]
        cell = roots[cell]
    return cell


@kernel()
def _unite(roots: Integers, a: int, b: int) -> None:
    """The earliest cell stays the root, so populations are numbered as DBSCAN meets them."""
    a, b = _root(roots, a), _root(roots, b)
    roots[max(a, b)] = min(a, b)


@kernel()
def _dbscan(
    points: Floats,
    squares: Integers,
    cells: Integers,
    starts: Integers,
    around: Integers,
    reach: float,
    roots: Integers,
) -> None:
    def are_near(i: int, j: int) -> bool:
        return bool(
            (points[i, 0] - points[j, 0]) ** 2 + (points[i, 1] - points[j, 1]) ** 2 <= reach
        )

    core = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        near = starts[squares[i] + 1] - starts[squares[i]]
        for step in around:
            j, end = starts[squares[i] + step], starts[squares[i] + step + 1]
            while step != 0 and near < _CORE_POINTS and j < end:
                near, j = near + are_near(i, j), j + 1
            if near >= _CORE_POINTS:
                break
        if near >= _CORE_POINTS:
            core[i], roots[cells[i]] = True, cells[i]
    # Each square's first core point stands for it.
    leader = np.full(len(starts), -1)
    for i in range(len(points)):
        if core[i]:
            if leader[squares[i]] < 0:
                leader[squares[i]] = i
            _unite(roots, cells[i], cells[leader[squares[i]]])
    # Adjacent squares first: they join at once, and then most farther pairs are already one.
    height = around[17] - around[12]
    for is_adjacent in (True, False):
        for i in range(len(points)):
            if leader[squares[i]] != i:
                continue
            for step in around[13:]:
                other = leader[squares[i] + step]
                if other < 0 or (step == 1 or abs(step - height) <= 1) != is_adjacent:
                    continue
                a, joined = i, _root(roots, cells[i]) == _root(roots, cells[other])
                while not joined and a < starts[squares[i] + 1]:
                    for b in range(other, starts[squares[other] + 1] if core[a] else other):
                        if core[b] and are_near(a, b):
                            _unite(roots, cells[a], cells[b])
                            joined = True
                            break
                    a += 1
    for i in range(len(points)):
        if core[i]:
            roots[cells[i]] = _root(roots, cells[i])
    for i in range(len(points)):
        for step in around[: 0 if core[i] else len(around)]:
            for j in range(starts[squares[i] + step], starts[squares[i] + step + 1]):
                if core[j] and are_near(i, j) and not 0 <= roots[cells[i]] < roots[cells[j]]:
                    roots[cells[i]] = roots[cells[j]]


@kernel()
def _graph_components(neighbors: Integers, classes: Integers, roots: Integers) -> None:
    core = np.zeros(len(classes), np.bool_)
    for cell in range(len(classes)):
        if classes[cell] >= 0:
            alike = 0
            for other in neighbors[cell]:
                alike += classes[other] == classes[cell]
            if alike >= _CORE_POINTS:
                core[cell], roots[cell] = True, cell
    for cell in range(len(classes)):
        if core[cell]:
            for other in neighbors[cell]:
                if core[other] and classes[other] == classes[cell]:
                    _unite(roots, cell, int(other))
    for cell in range(len(classes)):
        if classes[cell] >= 0:
            for other in neighbors[cell]:
                if core[other] and classes[other] == classes[cell]:
                    roots[cell] = _root(roots, cell if core[cell] else int(other))
                    break
