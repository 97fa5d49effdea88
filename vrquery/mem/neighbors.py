"""Each cell's nearest cells, itself included, by Euclidean distance."""

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compiled import kernel
from vrquery.compute import THREADS, in_parallel, slices
from vrquery.mem.ordering import similar_together
from vrquery.mem.scores import NEIGHBORHOOD_SIZE

# Exact search is quadratic. Near this size it costs as much as pynndescent does.
LARGEST_EXACT_SAMPLE = 100_000

_MOST_TREE_DIMENSIONS = 5
_TILE_ROWS, _TILE_COLUMNS = 256, 1024
_STRIDE = 32


def find_neighbors(points: Floats, size: int = NEIGHBORHOOD_SIZE) -> Integers:
    """Row numbers, cells by `size`, in no order. With fewer cells, all are neighbors."""
    cells, dimensions = points.shape
    if cells <= size:
        return np.tile(np.arange(cells, dtype=np.int32), (cells, 1))
    if dimensions <= _MOST_TREE_DIMENSIONS:
        found = tree_neighbors(points, size)
    elif cells <= LARGEST_EXACT_SAMPLE:
        found = exact_neighbors(points, size)
    else:
        found = approximate_neighbors(points, size)
    # Among identical cells, a search can return the copies and not the cell.
    own = np.arange(cells, dtype=np.int32)
    left_out = ~(found == own[:, None]).any(axis=1)
    found[left_out, -1] = own[left_out]
    return found


def tree_neighbors(points: Floats, size: int) -> Integers:
    from scipy.spatial import cKDTree

    tree = cKDTree(points)
    found = np.empty((len(points), size), np.int32)

    def fill(part: slice) -> None:
        rows = tree.indices[part]  # in the tree's order, successive queries share their path
        found[rows] = tree.query(tree.data[rows], size)[1].reshape(-1, size)

    in_parallel(fill, slices(len(points), 4096))
    return found


def approximate_neighbors(points: Floats, size: int) -> Integers:
    from pynndescent import NNDescent  # takes seconds to import

    points = np.require(points, np.float32, ["C", "W"])
    found = NNDescent(points, n_neighbors=size, random_state=0, n_jobs=THREADS).neighbor_graph[0]
    own = np.arange(len(points), dtype=np.int32)[:, None]
    return np.where(found < 0, own, found).astype(np.int32, copy=False)


def exact_neighbors(points: Floats, size: int) -> Integers:
    """Distances by matrix products, tile by tile, starting from the cells that are most alike."""
    from threadpoolctl import threadpool_limits

    order = similar_together(points, _TILE_ROWS)
    centered = (points[order] - points.mean(axis=0, dtype=np.float64)).astype(np.float32)
    # |a - b|² ranks as |b|²/2 - a·b, which is one product with an added column.
    queries = np.column_stack([-centered, np.ones(len(points), np.float32)])
    targets = np.column_stack([centered, np.square(centered).sum(axis=1) / 2])
    tiles = [
        (columns.start, targets[columns].T.copy()) for columns in slices(len(points), _TILE_COLUMNS)
    ]
    centers = np.array([tile[:-1].mean(axis=1) for _, tile in tiles])
    found = np.empty((len(points), size), np.int32)

    def fill(rows: slice) -> None:
        distances = np.full((rows.stop - rows.start, size), np.inf, np.float32)
        nearest = np.zeros(distances.shape, np.int32)
        for n in np.square(centers - centered[rows].mean(axis=0)).sum(axis=1).argsort():
            start, tile = tiles[n]
            _keep_nearest(queries[rows] @ tile, start, distances, nearest)
        found[order[rows]] = order[nearest]

    with threadpool_limits(1, user_api="blas"):
        in_parallel(fill, slices(len(points), _TILE_ROWS))
    return found


@kernel()
def _keep_nearest(tile: Floats, start: int, distances: Floats, nearest: Integers) -> None:
    """Merges a tile of distances into each row's heap, whose first entry is its farthest."""
    size, columns = distances.shape[1], tile.shape[1]
    for row in range(len(tile)):
        heap, cells, offered = distances[row], nearest[row], tile[row]
        for first in range(0, columns, _STRIDE):
            farthest = heap[0]
            if first + _STRIDE <= columns:
                any_closer = False
                for step in range(_STRIDE):
                    any_closer |= offered[np.uint64(first + step)] < farthest
                if not any_closer:
                    continue
            for column in range(first, min(first + _STRIDE, columns)):
                distance = offered[np.uint64(column)]
                if distance < heap[0]:
                    at = 0
                    while 2 * at + 1 < size:
                        child = 2 * at + 1
                        if child + 1 < size:
                            child += heap[np.uint64(child + 1)] > heap[np.uint64(child)]
                        if heap[np.uint64(child)] <= distance:
                            break
                        heap[np.uint64(at)] = heap[np.uint64(child)]
                        cells[np.uint64(at)] = cells[np.uint64(child)]
                        at = child
                    heap[at], cells[at] = distance, start + column
