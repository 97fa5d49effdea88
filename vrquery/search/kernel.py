"""The scan: each cell's distance to a label, with whole blocks settled by their bounds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from vrquery.arrays import Array, Floats, Integers, Mask
from vrquery.compiled import kernel
from vrquery.compute import THREADS, in_parallel
from vrquery.store.segments import BLOCK

_TOP_CODE = 65535
# Block bounds and cell sums round differently, so a bound decides only when it is this clear.
_SLACK = 1e-4
_CELLS_PER_PIECE = 2048 * BLOCK
UNBOUNDED = 1e9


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
        self.bounds = np.empty((blocks, 3), np.float32)
        self.addresses = self.codes.ctypes.data, self.bounds.ctypes.data
        self.nbytes = self.codes.nbytes + self.bounds.nbytes

    def fill(self, first_block: int, scores: Floats) -> None:
        spare = -len(scores) % BLOCK
        padded = np.concatenate([scores, np.full(spare, scores[-1])], dtype=np.float32)
        blocks = padded.reshape(-1, BLOCK)
        rows = slice(first_block, first_block + len(blocks))
        low, high, total = blocks.min(axis=1), blocks.max(axis=1), blocks.sum(axis=1)
        total[-1] -= spare * padded[-1]
        self.bounds[rows] = np.column_stack([low, high, total])
        blocks -= low[:, None]
        blocks *= (_TOP_CODE / np.maximum(high - low, 1e-20))[:, None]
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
    addresses = np.array([column.addresses for column in columns], np.uint64)
    tasks = max(min(THREADS, len(pieces), sum(cells for _, cells in spans) // _CELLS_PER_PIECE), 1)
    counts, sums = np.zeros((tasks, len(spans)), np.int64), np.zeros((tasks, len(probes)))
    closest = np.zeros((tasks, best, 3))
    closest[:, :, 0] = UNBOUNDED
    # Rounded down, so that the float32 comparison agrees with similarity >= threshold.
    rounded = np.float32(limit)
    rounded = np.nextafter(rounded, np.float32(0)) if float(rounded) > limit else rounded

    def run(task: int) -> None:
        inputs = addresses, probes, rounded, np.float32(allowance), pieces[task::tasks].copy()
        _scan(*inputs, within, distances, match, counts[task], sums[task], closest[task])

    in_parallel(run, range(tasks))
    found = closest[closest[:, :, 0] < UNBOUNDED]
    found = found[np.lexsort((found[:, 1], found[:, 0]))[:best]]
    positions = found[:, 1].astype(np.int64)
    return Tally(counts.sum(axis=0), sums.sum(axis=0), found[:, 0], positions, found[:, 2] > 0)


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_context: Any, address: Any, element: Any) -> Any:
    """Columns are passed by address: a tuple of arrays would compile once per label length."""
    pointer = numba.types.CPointer(element.instance_type)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return pointer(address, element), generate


@kernel(fastmath={"nnan", "ninf", "nsz"})
def _scan(
    addresses: Array,
    probes: Floats,
    limit: np.float32,
    allowance: np.float32,
    pieces: Integers,
    within: Mask,
    distances: Floats,
    match: Mask,
    counts: Integers,
    sums: Floats,
    closest: Floats,
) -> None:
    zero, terms, best = np.float32(0), len(probes), len(closest)
    squares, costs = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    hits = np.empty(BLOCK, np.uint16)
    wants_every_cell, is_masked = len(distances) > 0, len(within) > 0
    for piece in range(len(pieces)):
        first_block, cells, span = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
        for done in range(0, cells, BLOCK):
            block = first_block + done // BLOCK
            start, filled = block * BLOCK, min(cells - done, BLOCK)
            nearest = farthest = sure_cost = possible_cost = zero
            for t in range(terms):
                bounds = _pointer(addresses[t, 1], np.float32)
                least, most = bounds[3 * block], bounds[3 * block + 1]
                low, high, weight, cap = probes[t, 0], probes[t, 1], probes[t, 2], probes[t, 3]
                near = min(max(max(low - most, least - high), zero), cap)
                far = min(max(max(low - least, most - high), zero), cap)
                nearest += weight * near * near
                farthest += weight * far * far
                sure_cost += probes[t, 5] if most + _SLACK < probes[t, 4] else zero
                sure_cost += probes[t, 7] if least > probes[t, 6] else zero
                possible_cost += probes[t, 5] if least < probes[t, 4] else zero
                possible_cost += probes[t, 7] if most + _SLACK > probes[t, 6] else zero
            lowest = max(float(nearest) * (1 - _SLACK) - _SLACK, 0.0)
            may_be_best = best > 0 and lowest < closest[best - 1, 0]
            if not (wants_every_cell or may_be_best):
                if lowest > limit or sure_cost > allowance:
                    continue
                highest = farthest * (1 + _SLACK) + _SLACK
                if highest < limit and possible_cost <= allowance and not is_masked:
                    counts[span] += filled
                    for t in range(terms):
                        sums[t] += _pointer(addresses[t, 1], np.float32)[3 * block + 2]
                    continue

            for i in range(BLOCK):
                squares[i], costs[i] = zero, zero
            for t in range(terms):
                codes = _pointer(addresses[t, 0], np.uint16)
                bounds = _pointer(addresses[t, 1], np.float32)
                least = bounds[3 * block]
                step = (bounds[3 * block + 1] - least) / np.float32(_TOP_CODE)
                low, high, weight, cap = probes[t, 0], probes[t, 1], probes[t, 2], probes[t, 3]
                for i in range(BLOCK):
                    score = least + np.float32(codes[start + i]) * step
                    gap = min(max(max(low - score, score - high), zero), cap)
                    squares[i] += weight * gap * gap
                if possible_cost > allowance:
                    floor, floor_cost = probes[t, 4], probes[t, 5]
                    ceiling, ceiling_cost = probes[t, 6], probes[t, 7]
                    for i in range(BLOCK):
                        score = least + np.float32(codes[start + i]) * step
                        costs[i] += (floor_cost if score < floor else zero) + (
                            ceiling_cost if score > ceiling else zero
                        )
            for i in range(BLOCK):
                hits[i] = (squares[i] <= limit) & (costs[i] <= allowance)
            for i in range(filled, BLOCK):
                hits[i] = 0
            if is_masked:
                for i in range(filled):
                    hits[i] &= within[np.uint64(start + i)]
            found = np.uint16(0)
            for i in range(BLOCK):
                found = np.uint16(found + hits[i])
            counts[span] += found

            if wants_every_cell:
                for i in range(BLOCK):
                    distances[np.uint64(start + i)] = squares[i]
                    match[np.uint64(start + i)] = hits[i] > 0
            elif found:
                for t in range(terms):
                    codes = _pointer(addresses[t, 0], np.uint16)
                    bounds = _pointer(addresses[t, 1], np.float32)
                    total = np.uint32(0)
                    for i in range(BLOCK):
                        total = np.uint32(total + np.uint16(codes[start + i] * hits[i]))
                    least, most = bounds[3 * block], bounds[3 * block + 1]
                    sums[t] += least * np.float64(found) + (most - least) * (total / _TOP_CODE)
            if may_be_best:
                for i in range(filled):
                    if squares[i] < closest[best - 1, 0]:
                        at = best - 1
                        while at > 0 and closest[at - 1, 0] > squares[i]:
                            for field in range(3):
                                closest[at, field] = closest[at - 1, field]
                            at -= 1
                        closest[at, 0], closest[at, 1] = squares[i], start + i
                        closest[at, 2] = hits[i]
