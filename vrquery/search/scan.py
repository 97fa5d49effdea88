"""The scan: each cell's distance to a label, with whole blocks settled by their bounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compute import THREADS, in_parallel
from vrquery.search.kernel import TOP_CODE, UNBOUNDED, scan_pieces
from vrquery.search.lanes import LANES
from vrquery.store.segments import BLOCK

_CELLS_PER_PIECE = 2048 * BLOCK


class Probe(NamedTuple):
    """One term as the scan sees it.

    A score from `low` to `high` is at distance zero, and no distance exceeds `cap`. A score under
    `floor` or over `ceiling` contradicts the term, at a cost.
    """

    low: float
    high: float
    weight: float = 1.0
    cap: float = UNBOUNDED
    floor: float = -UNBOUNDED
    floor_cost: float = 0.0
    ceiling: float = UNBOUNDED
    ceiling_cost: float = 0.0


class ScoreColumn:
    """One marker's scores as 16-bit steps between each block's lowest and highest.

    Every sample starts a new block. `bounds` holds each block's lowest, highest and sum.
    """

    def __init__(self, blocks: int) -> None:
        self.codes = np.empty((blocks, BLOCK), np.uint16)
        # Bounds are read a whole vector at a time, which can run past the last block.
        self.bounds = np.zeros((3, blocks + LANES), np.float32)
        # The kernel takes addresses: a tuple of arrays would compile once per label length.
        self.addresses = [array.ctypes.data for array in (self.codes, *self.bounds)]
        self.nbytes = self.codes.nbytes + self.bounds.nbytes

    def fill(self, first_block: int, scores: Floats) -> None:
        spare = -len(scores) % BLOCK
        padded = np.concatenate([scores, np.full(spare, scores[-1])], dtype=np.float32)
        blocks = padded.reshape(-1, BLOCK)
        rows = slice(first_block, first_block + len(blocks))
        low, high, total = blocks.min(axis=1), blocks.max(axis=1), blocks.sum(axis=1)
        total[-1] -= spare * padded[-1]
        self.bounds[:, rows] = low, high, total
        blocks -= low[:, None]
        blocks *= (TOP_CODE / np.maximum(high - low, 1e-20))[:, None]
        self.codes[rows] = np.rint(blocks, out=blocks)


class Tally(NamedTuple):
    """Matches per span, the matches' score sums per probe, and the closest cells."""

    counts: Integers
    sums: Floats
    best_distances: Floats
    best_positions: Integers
    best_match: Mask


_NO_MASK, _NO_DISTANCES = np.empty(0, bool), np.empty(0, np.float32)


def scan(
    columns: Sequence[ScoreColumn],
    probes: Floats,
    limit: float,
    allowance: float,
    spans: Sequence[tuple[int, int]],
    *,
    best: int = 0,
    within: Mask = _NO_MASK,
    distances: Floats = _NO_DISTANCES,
    match: Mask = _NO_MASK,
) -> Tally:
    """A cell matches if its weighted sum of squares is within `limit` and its costs `allowance`.

    `spans` are (first block, cells). Only cells in `within` can match. `distances` and `match`,
    given together, receive every cell's result.
    """
    pieces = np.array(
        [
            (first + done // BLOCK, min(cells - done, _CELLS_PER_PIECE), span)
            for span, (first, cells) in enumerate(spans)
            for done in range(0, cells, _CELLS_PER_PIECE)
        ],
        np.int64,
    ).reshape(-1, 3)
    addresses = np.array([column.addresses for column in columns], np.int64)
    tasks = max(min(THREADS, len(pieces), sum(cells for _, cells in spans) // _CELLS_PER_PIECE), 1)
    counts, sums = np.zeros((tasks, len(spans)), np.int64), np.zeros((tasks, len(probes)))
    closest = np.zeros((tasks, best, 3))
    closest[:, :, 0] = UNBOUNDED
    # Rounded down, so that the float32 comparison agrees with similarity >= threshold.
    rounded = np.float32(limit)
    rounded = np.nextafter(rounded, np.float32(0)) if float(rounded) > limit else rounded

    def run(task: int) -> None:
        inputs = addresses, probes, rounded, np.float32(allowance), pieces[task::tasks].copy()
        scan_pieces(*inputs, within, distances, match, counts[task], sums[task], closest[task])

    in_parallel(run, range(tasks))
    found = closest[closest[:, :, 0] < UNBOUNDED]
    found = found[np.lexsort((found[:, 1], found[:, 0]))[:best]]
    positions = found[:, 1].astype(np.int64)
    return Tally(counts.sum(axis=0), sums.sum(axis=0), found[:, 0], positions, found[:, 2] > 0)
