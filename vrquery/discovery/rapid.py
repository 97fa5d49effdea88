"""RAPID: clusters a map, then tests each cluster."""

from collections.abc import Sequence

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.compute import Progress, checkpoint, in_parallel, slices
from vrquery.discovery import som
from vrquery.discovery.outcomes import Outcome
from vrquery.discovery.phenotypes import Phenotypes
from vrquery.discovery.selection import Cells, Selection, Selector, count_cells

CLUSTER_COUNTS = range(5, 51)
STABLE = 0.5


def clusterings(points: Floats, counts: Sequence[int], seed: Sequence[int]) -> list[Integers]:
    """Each point's cluster, for each count, from one self-organizing map."""
    generator = np.random.default_rng(seed)
    nodes, nearest = som.train(points, generator)
    used = np.unique(nearest)
    found = []
    for cluster_of in som.metaclusters(nodes, counts, generator):
        cluster_of[used] = np.unique(cluster_of[used], return_inverse=True)[1]  # none is empty
        found.append(cluster_of[nearest])
    return found


def best_clustering(points: Floats, phenotypes: Phenotypes, seed: int) -> Integers:
    """Each marker votes for the count with its least mean within-cluster IQR; the median wins."""
    candidates = clusterings(points, CLUSTER_COUNTS, [seed])
    spreads = in_parallel(
        lambda one: phenotypes.statistics(one, one.max() + 1)[1].mean(axis=0), candidates
    )
    return candidates[round(float(np.median(np.argmin(spreads, axis=0))))]


def rapid_selector(cells: Cells, codes: Integers) -> Selector:
    clusters = int(codes.max()) + 1
    counts = count_cells(codes, cells.owners, clusters, cells.patients)
    classes = np.zeros(clusters, np.int64)

    def select(outcome: Outcome) -> Selection:
        return Selection(codes, classes, counts, outcome.test(counts.astype(np.float64), classes))

    return select


def stability(
    points: Floats, codes: Integers, reruns: int, seed: int, progress: Progress
) -> Floats:
    """Each cluster's F-measure against its best match, averaged over new self-organizing maps."""
    clusters = int(codes.max()) + 1

    def f_measures(rerun: int) -> Floats:
        shared = count_cells(
            codes, clusterings(points, [clusters], [seed, 1, rerun])[0], clusters, clusters
        )
        return np.asarray(
            (2 * shared / np.add.outer(shared.sum(axis=1), shared.sum(axis=0))).max(axis=1)
        )

    found = []
    for part in slices(reruns, 10):
        checkpoint()
        progress("Rerunning", part.start, reruns)
        found += in_parallel(f_measures, range(reruns)[part])
    return np.asarray(np.mean(found, axis=0)) if found else np.full(clusters, np.nan)
