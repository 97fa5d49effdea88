"""Each cell's nearest cells, itself included, by Euclidean distance.

Cells are taken in groups of alike ones. Each group gets a list of candidates, and one matrix
product gives all their distances. The methods differ only in the candidates.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compute import THREADS, in_parallel, one_blas_thread, slices
from vrquery.mem.ordering import similar_together
from vrquery.mem.scores import NEIGHBORHOOD_SIZE
from vrquery.mem.selection import smallest

# Given some cells, their neighbors, and numbers that order each row's neighbors by distance.
Visitor: TypeAlias = Callable[[Integers, Integers, Floats], None]

LARGEST_EXACT_SAMPLE = 50_000
# Past this many candidates a cell, pynndescent is the faster way to the same recall.
MOST_CANDIDATES = 60_000

_MOST_TREE_DIMENSIONS = 5
_DISTANCES_AT_ONCE = 2_000_000
_RECALL, _PROBES = 0.975, 256


def find_neighbors(points: Floats) -> Integers:
    """Row numbers, cells by 60, in no order. With fewer cells, all are neighbors."""
    own = np.arange(len(points), dtype=np.int32)
    if len(points) <= NEIGHBORHOOD_SIZE:
        return np.tile(own, (len(points), 1))
    found = np.empty((len(points), NEIGHBORHOOD_SIZE), np.int32)

    def keep(rows: Integers, neighbors: Integers, _: object = None) -> None:
        # Among identical cells, a search can return the copies and not the cell.
        left_out = ~(neighbors == rows[:, None]).any(axis=1)
        neighbors[left_out, -1] = rows[left_out]
        found[rows] = neighbors

    if not visit_neighbors(points, NEIGHBORHOOD_SIZE, keep, MOST_CANDIDATES):
        from pynndescent import NNDescent  # takes seconds to import, and a minute to compile

        points = np.require(points, np.float32, ["C", "W"])
        index = NNDescent(points, n_neighbors=NEIGHBORHOOD_SIZE, random_state=0, n_jobs=THREADS)
        keep(own, np.where(index.neighbor_graph[0] < 0, own[:, None], index.neighbor_graph[0]))
    return found


def visit_neighbors(
    points: Floats, size: int, visit: Visitor, most_candidates: float = math.inf
) -> bool:
    """Exact on maps and for small samples. False, with nothing visited, if it needs too many."""
    with one_blas_thread:
        if points.shape[1] <= _MOST_TREE_DIMENSIONS:
            _visit_by_tree(points.astype(np.float64), size, visit)
            return True
        centered = (points - points.mean(axis=0, dtype=np.float64)).astype(np.float32)
        if len(points) > LARGEST_EXACT_SAMPLE:
            return _visit_by_clusters(centered, size, visit, most_candidates)
        everyone, targets = np.arange(len(points), dtype=np.int32), _as_targets(centered)
        in_parallel(
            lambda part: _visit(centered, everyone[part], everyone, targets, size, visit),
            slices(len(points), 256),
        )
    return True


def nearest_among(known: Floats, points: Floats) -> Integers:
    """For each point, the row of its nearest known one."""
    if known.shape[1] <= _MOST_TREE_DIMENSIONS:
        from scipy.spatial import cKDTree

        return np.asarray(cKDTree(known).query(points, workers=THREADS)[1])
    center = known.mean(axis=0)
    targets, step = _as_targets(known - center), max(_DISTANCES_AT_ONCE // len(known), 64)
    with one_blas_thread:
        found = in_parallel(
            lambda part: _ranks(points[part] - center, targets).argmin(axis=1),
            slices(len(points), step),
        )
    return np.concatenate(found)


def _as_targets(points: Floats) -> Floats:
    return np.column_stack([points, np.einsum("ij,ij->i", points, points) / 2])


def _ranks(points: Floats, targets: Floats) -> Floats:
    """|a - b|² orders as |b|²/2 - a·b does, which is one product with an added column."""
    return np.asarray(np.column_stack([-points, np.ones(len(points), points.dtype)]) @ targets.T)


def _visit(
    points: Floats, rows: Integers, candidates: Integers, targets: Floats, size: int, visit: Visitor
) -> None:
    for part in slices(len(rows), max(_DISTANCES_AT_ONCE // len(candidates), 64)):
        columns, distances = smallest(_ranks(points[rows[part]], targets), size)
        visit(rows[part], candidates[columns], distances)


def _visit_by_tree(points: Floats, size: int, visit: Visitor) -> None:
    from scipy.spatial import cKDTree

    points = points - points.mean(axis=0)
    tree, leaf = cKDTree(points, balanced_tree=False, compact_nodes=False), 128
    order = similar_together(points, leaf)
    leaves = np.pad(order, (0, -len(order) % leaf), "edge").reshape(-1, leaf)
    lows, highs = points[leaves].min(axis=1), points[leaves].max(axis=1)
    centers, radii = (lows + highs) / 2, np.linalg.norm(highs - lows, axis=1) / 2
    # No cell's neighborhood reaches farther than its leaf's center's does, plus the way there.
    reaches = (tree.query(centers, [size], workers=THREADS)[0][:, 0] + radii) * (1 + 1e-9)
    lows, highs, targets = lows.T.copy(), highs.T.copy(), _as_targets(points[order])

    def visit_leaf(n: int) -> None:
        rows = order[n * leaf : (n + 1) * leaf]
        gaps = np.maximum(np.maximum(lows - highs[:, [n]], lows[:, [n]] - highs), 0)
        near = np.flatnonzero(np.einsum("ij,ij->j", gaps, gaps) <= reaches[n] ** 2)
        if len(near) * leaf > 12 * (size + 2 * leaf):  # a leaf of stragglers, or many copies
            distances, neighbors = tree.query(points[rows], range(1, size + 1))
            visit(rows, neighbors, distances)
        else:
            places = (near[:, None] * leaf + np.arange(leaf)).ravel()
            places = places[places < len(order)]
            offsets = targets[places, :-1] - centers[n]
            places = places[np.einsum("ij,ij->i", offsets, offsets) <= (reaches[n] + radii[n]) ** 2]
            _visit(points, rows, order[places], targets[places], size, visit)

    in_parallel(visit_leaf, range(len(leaves)))


def _visit_by_clusters(points: Floats, size: int, visit: Visitor, most_candidates: float) -> bool:
    """A cluster's candidates are the cells nearest its center: enough for the wanted recall."""
    generator = np.random.default_rng(0)
    centers = _cluster_centers(points, generator)
    clusters, targets = nearest_among(centers, points), _as_targets(points)
    # A cell far from its own center is far from every center, and must not always be passed over.
    offsets = points - centers[clusters]
    lenient = targets.copy()
    lenient[:, -1] -= np.einsum("ij,ij->i", offsets, offsets) / 4

    def candidates_needed(probes: Integers) -> Integers:
        true = smallest(_ranks(points[probes], targets), size)[0]
        ranks = _ranks(centers[clusters[probes]], lenient)
        step = len(points) // 30_000 + 1
        ordered = np.sort(ranks[:, ::step], axis=1)
        return np.array(
            [step * ordered[n].searchsorted(ranks[n, true[n]]) for n in range(len(probes))]
        )

    probes = generator.choice(len(points), _PROBES).reshape(-1, 8)
    needed = int(np.quantile(in_parallel(candidates_needed, probes), _RECALL))
    if needed > most_candidates:
        return False
    needed = min(max(needed, 8 * size), len(points))
    members = np.split(
        np.argsort(clusters), np.cumsum(np.bincount(clusters, minlength=len(centers)))
    )

    def visit_clusters(part: slice) -> None:
        chosen = smallest(_ranks(centers[part], lenient), needed)[0]
        for rows, candidates in zip(members[part], chosen, strict=True):
            _visit(points, rows, candidates, targets[candidates], size, visit)

    in_parallel(visit_clusters, slices(len(centers), 16))
    return True


def _cluster_centers(points: Floats, generator: np.random.Generator) -> Floats:
    """A few rounds of k-means on a sample, from the leaves of a k-d tree."""
    count, each = math.isqrt(len(points)), 100
    sample = points[generator.choice(len(points), count * each)]
    centers = sample[similar_together(sample, each)].reshape(count, each, -1).mean(axis=1)
    for _ in range(3):
        clusters = nearest_among(centers, sample)
        sizes = np.bincount(clusters, minlength=count)
        sums = np.column_stack([np.bincount(clusters, column, count) for column in sample.T])
        centers[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return np.asarray(centers)
