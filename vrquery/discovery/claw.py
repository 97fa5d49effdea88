"""VR-Claw: tests every cell's neighborhood, then joins the significant ones."""

import math

import numpy as np

from vrquery.arrays import Floats, Integers
from vrquery.discovery.joining import GRAPH_NEIGHBORS, graph_joiner, map_joiner
from vrquery.discovery.outcomes import Outcome
from vrquery.discovery.selection import Cells, Selection, Selector, count_cells
from vrquery.mem.neighbors import visit_neighbors

PUBLISHED_EPS, PUBLISHED_CELLS = 4.0, 131_880


def default_eps(points: Floats) -> float:
    """The paper's radius suits a t-SNE map some 160 wide. Other maps get as large a share."""
    extent = float(np.ptp(np.quantile(points, [0.01, 0.99], axis=0), axis=0).max())
    if 100 <= extent <= 300 or not extent:
        return PUBLISHED_EPS
    # With fewer cells a neighborhood, of sqrt(cells), is wider by this much, and so are the gaps.
    return extent / 40 * math.pow(max(PUBLISHED_CELLS / len(points), 1), 0.25)


def claw_selector(cells: Cells, outcome: Outcome, eps: float | None) -> Selector:
    """With `eps`, the points are a map. Without, they are markers."""
    size = math.isqrt(len(cells.owners))
    counts = np.empty((len(cells.owners), cells.patients), np.int16)
    closest = min(GRAPH_NEIGHBORS, size)
    graph = np.empty((0 if eps else len(cells.owners), closest), np.int32)

    def tally(rows: Integers, neighbors: Integers, distances: Floats) -> None:
        keys = cells.owners[neighbors] + cells.patients * np.arange(len(rows))[:, None]
        counts[rows] = np.bincount(keys.ravel(), minlength=len(rows) * cells.patients).reshape(
            len(rows), -1
        )
        if not eps:
            places = np.argpartition(distances, closest - 1, axis=1)[:, :closest]
            graph[rows] = np.take_along_axis(neighbors, places, axis=1)

    visit_neighbors(cells.points, size, tally)
    classify = outcome.classifier(counts)
    join = map_joiner(cells.points, eps) if eps else graph_joiner(graph)

    def select(outcome: Outcome) -> Selection:
        classes = classify(outcome)
        codes = join(classes)
        members = np.flatnonzero(codes >= 0)
        kinds = np.empty(codes.max() + 1, np.int64)
        kinds[codes[members]] = classes[members]
        found = count_cells(codes, cells.owners, len(kinds), cells.patients)
        return Selection(codes, kinds, found, outcome.test(found.astype(np.float64), kinds))

    return select
