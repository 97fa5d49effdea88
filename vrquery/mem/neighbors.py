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
from vrquery.mem.ordering import rows_by_code, similar_together
from vrquery.mem.scores import NEIGHBORHOOD_SIZE
from vrquery.mem.selection import smallest

# Given some cells, their neighbors, and numbers that order each row's neighbors by distance.
Visitor: TypeAlias = Callable[[Integers, Integers, Floats], None]

LARGEST_EXACT_SAMPLE = 30_000
# Past this many candidates a cell, pynndescent is the faster way to the same recall.
MOST_CANDIDATES = 60_000

_MOST_TREE_DIMENSIONS = 5
_DISTANCES_AT_ONCE = 2_000_000
_RECALL, _CLUSTER_RECALL, _PROBES = 0.975, 0.993, 256
_GROUP_SIZE, _CANDIDATES_FOR_ONE = 160, 8000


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
    """For each point, the row of its nearest known one. Exact where neighbors are."""
    if known.shape[1] <= _MOST_TREE_DIMENSIONS:
        from scipy.spatial import cKDTree

        return np.asarray(cKDTree(known).query(points, workers=THREADS)[1])
    if len(known) > LARGEST_EXACT_SAMPLE:
        return _nearest_by_clusters(known, points)
    center = known.mean(axis=0)
    targets, step = _as_targets(known - center), max(_DISTANCES_AT_ONCE // len(known), 64)
    with one_blas_thread:
        found = in_parallel(
            lambda part: _ranks(points[part] - center, targets).argmin(axis=1),
            slices(len(points), step),
        )
    return np.concatenate(found)


def _nearest_by_clusters(known: Floats, points: Floats) -> Integers:
    centers, found = _k_means(known, math.isqrt(len(known))), np.empty(len(points), np.int64)
    middle = centers.mean(axis=0)
    clusters, targets = nearest_among(centers, points), _as_targets(known - middle)

    def look_up(rows: Integers) -> None:
        center = centers[clusters[rows[:1]]] - middle
        (near,) = smallest(_ranks(center, targets), _CANDIDATES_FOR_ONE)[0]
        found[rows] = near[nearest_among(known[near], points[rows])]

    with one_blas_thread:
        in_parallel(look_up, rows_by_code(clusters))
    return found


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
    """A group's candidates are the cells nearest its center: enough for the wanted recall.

    Groups are parts of clusters, and choose from their cluster's longer list, not from all cells.
    """
    generator, count = np.random.default_rng(0), math.isqrt(len(points))
    centers = _k_means(points[generator.choice(len(points), count * 100)], count)
    clusters, targets = nearest_among(centers, points), _as_targets(points)
    members = rows_by_code(clusters)
    group_centers = np.empty_like(points)

    def divide(rows: Integers) -> list[Integers]:
        own = _k_means(points[rows], max(len(rows) // _GROUP_SIZE, 1))
        codes = nearest_among(own, points[rows])
        group_centers[rows] = own[codes]
        return [rows[part] for part in rows_by_code(codes)]

    groups = in_parallel(divide, members)
    # A cell far from its own center is far from every center, and must not always be passed over.
    lenient = targets.copy()
    lenient[:, -1] -= np.square(points - group_centers).sum(axis=1) / 4

    def candidates_needed(probes: Integers) -> Integers:
        """How far down its group's list, and its cluster's, each probe's true neighbors are."""
        true = np.tile(smallest(_ranks(points[probes], targets), size)[0], (2, 1))
        ranks = _ranks(np.vstack([group_centers[probes], centers[clusters[probes]]]), lenient)
        step = len(points) // 30_000 + 1
        ordered = np.sort(ranks[:, ::step], axis=1)
        places = [step * ordered[n].searchsorted(ranks[n, row]) for n, row in enumerate(true)]
        return np.reshape(places, (2, -1))

    probes = generator.choice(len(points), _PROBES).reshape(-1, 8)
    by_group, by_cluster = np.hstack(in_parallel(candidates_needed, probes))
    needed = min(max(int(np.quantile(by_group, _RECALL)), 8 * size), len(points))
    if needed > most_candidates:
        return False
    listed = min(max(int(np.quantile(by_cluster, _CLUSTER_RECALL)), needed), len(points))

    def visit_clusters(part: slice) -> None:
        own = centers[[clusters[rows[0]] for rows in members[part]]]
        for parts, near in zip(
            groups[part], smallest(_ranks(own, lenient), listed)[0], strict=True
        ):
            ranks = _ranks(group_centers[[rows[0] for rows in parts]], lenient.take(near, axis=0))
            for rows, chosen in zip(parts, near[smallest(ranks, needed)[0]], strict=True):
                _visit(points, rows, chosen, targets.take(chosen, axis=0), size, visit)

    in_parallel(visit_clusters, slices(len(members), 16))
    return True


def _k_means(points: Floats, count: int) -> Floats:
    """A few rounds, from the leaves of a k-d tree."""
    each = len(points) // count
    leaves = similar_together(points, each)[: count * each]
    centers = points[leaves].reshape(count, each, -1).mean(axis=1)
    for _ in range(3 if count > 1 else 0):
        clusters = nearest_among(centers, points)
        sizes = np.bincount(clusters, minlength=count)
        sums = np.column_stack([np.bincount(clusters, column, count) for column in points.T])
        centers[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return np.asarray(centers)
