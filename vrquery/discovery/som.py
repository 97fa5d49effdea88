"""A self-organizing map with consensus metaclustering, after FlowSOM, for points in a plane."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from vrquery.arrays import Floats, Integers
from vrquery.compiled import kernel

SIDE = 10
NODES = SIDE * SIDE

# FlowSOM passes ten times over the cells. The map remembers only its last few thousand steps,
# so beyond this many, more only take longer.
_MOST_STEPS = 150_000
_FIRST_RATE, _LAST_RATE = 0.05, 0.01
_FIRST_RADIUS = 6.0
_CONSENSUS_ROUNDS, _CONSENSUS_NODES = 100, 90


def train(points: Floats, generator: np.random.Generator) -> tuple[Floats, Integers]:
    """The nodes' positions on the z-scored map, and each point's node."""
    standard = ((points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-9)).astype(
        np.float32
    )
    nodes = standard[generator.choice(len(points), NODES, replace=len(points) < NODES)].T.copy()
    shown = standard[generator.integers(len(points), size=min(10 * len(points), _MOST_STEPS))]
    _train(shown, nodes[0], nodes[1])
    nearest = np.empty(len(points), np.int16)
    _assign(np.ascontiguousarray(standard), nodes[0], nodes[1], nearest)
    return nodes.T, nearest


def metaclusters(nodes: Floats, counts: Sequence[int], generator: np.random.Generator) -> Integers:
    """For each count, every node's cluster, by how often subsamples of nodes cluster together."""
    together, drawn = np.zeros((len(counts), NODES, NODES)), np.zeros((NODES, NODES))
    cuts = np.empty((len(counts), NODES), np.int32)
    for _ in range(_CONSENSUS_ROUNDS):
        chosen = generator.permutation(NODES) < _CONSENSUS_NODES
        tree = linkage(nodes[chosen], "average")
        cuts[:, chosen] = _cut(tree, counts)
        both = chosen & chosen[:, None]
        together += (cuts[:, :, None] == cuts[:, None, :]) & both
        drawn += both
    apart = 1 - together / np.maximum(drawn, 1)
    trees = (linkage(squareform(one, checks=False), "average") for one in apart)
    return np.array([_cut(tree, [n])[0] for tree, n in zip(trees, counts, strict=True)], np.int16)


def _cut(tree: Floats, counts: Sequence[int]) -> list[Integers]:
    tree[:, 2] = np.arange(len(tree))  # tied heights would give fewer clusters than asked for
    return [fcluster(tree, count, "maxclust") - 1 for count in counts]


@kernel()
def _nearest_node(x: np.float32, y: np.float32, xs: Floats, ys: Floats) -> int:
    """A distance's bits order as it does, so with the node in the lowest ones, one min finds it."""
    best = np.int32(2**31 - 1)
    for node in range(NODES):
        bits = np.float32((xs[node] - x) ** 2 + (ys[node] - y) ** 2).view(np.int32)
        best = min(best, np.int32((bits & ~127) | node))
    return int(best & 127)


@kernel()
def _train(shown: Floats, xs: Floats, ys: Floats) -> None:
    for step in range(len(shown)):
        done = step / len(shown)
        rate, radius = (
            _FIRST_RATE + (_LAST_RATE - _FIRST_RATE) * done,
            int(_FIRST_RADIUS * (1 - done)),
        )
        x, y = shown[step, 0], shown[step, 1]
        row, column = divmod(_nearest_node(x, y, xs, ys), SIDE)
        for r in range(max(row - radius, 0), min(row + radius + 1, SIDE)):
            for c in range(max(column - radius, 0), min(column + radius + 1, SIDE)):
                node = np.uint64(r * SIDE + c)
                xs[node] += np.float32(rate) * (x - xs[node])
                ys[node] += np.float32(rate) * (y - ys[node])


@kernel()
def _assign(points: Floats, xs: Floats, ys: Floats, nearest: Integers) -> None:
    for n in range(len(points)):
        nearest[n] = _nearest_node(points[n, 0], points[n, 1], xs, ys)
