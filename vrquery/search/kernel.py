"""The compiled scan. `scan.py` prepares its inputs and explains them."""

import numpy as np

from vrquery.arrays import Floats, Integers, Mask
from vrquery.compiled import kernel
from vrquery.search.lanes import (
    LANES,
    clipped,
    filled,
    load_codes,
    load_float,
    load_floats,
    masked_code_sum,
    minus,
    multiply_add,
    plus_where_less,
    prefetch,
    store_floats,
)
from vrquery.store.segments import BLOCK

TOP_CODE = 65535
UNBOUNDED = 1e9

# Block bounds and cell sums round differently, so a bound decides only when it is this clear.
_SLACK = np.float32(1e-4)
# How many (block, marker) runs ahead to ask for, as skipping defeats the processor's own guess.
_RUNS_AHEAD = 16


@kernel()
def scan_pieces(
    addresses: Integers,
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
    """`addresses` has each column's codes, and its blocks' lowest, highest and summed scores."""
    zero, one, terms, best = np.float32(0), np.float32(1), len(probes), len(closest)
    wants_every_cell, is_masked = len(distances) > 0, len(within) > 0
    # Per block: the least and most that a cell's distance, and then its cost, can be.
    reach, pending = np.empty((4, LANES), np.float32), np.empty(LANES, np.int64)
    # Per cell of one block.
    squares, costs = np.empty(BLOCK, np.float32), np.zeros(BLOCK, np.float32)
    hits = np.empty(BLOCK, np.int16)
    reach_at, squares_at = np.int64(reach.ctypes.data), np.int64(squares.ctypes.data)
    costs_at, hits_at = np.int64(costs.ctypes.data), np.int64(hits.ctypes.data)
    # Per marker of one block: the score of code 0, and of one step.
    scales = np.empty((2, terms), np.float32)
    is_plain = True
    for t in range(terms):
        is_plain &= probes[t, 0] == probes[t, 1] and probes[t, 2] == 1 and probes[t, 3] > 100
    ahead = max(_RUNS_AHEAD // terms, 1)
    for piece in range(len(pieces)):
        piece_start, cells, span = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
        piece_end = piece_start * BLOCK + cells
        for first in range(piece_start, (piece_end + BLOCK - 1) // BLOCK, LANES):
            nearest = farthest = sure_cost = possible_cost = filled(zero)
            for t in range(terms):
                least = load_floats(addresses[t, 1] + 4 * first)
                most = load_floats(addresses[t, 2] + 4 * first)
                low, high, weight, cap = probes[t, 0], probes[t, 1], probes[t, 2], probes[t, 3]
                near = clipped(minus(low, most), clipped(minus(least, high), zero, cap), cap)
                far = clipped(minus(low, least), clipped(minus(most, high), zero, cap), cap)
                nearest = multiply_add(multiply_add(near, weight, zero), near, nearest)
                farthest = multiply_add(multiply_add(far, weight, zero), far, farthest)
                if probes[t, 5] + probes[t, 7] > 0:
                    floor, under, ceiling, over = (
                        probes[t, 4],
                        probes[t, 5],
                        probes[t, 6],
                        probes[t, 7],
                    )
                    sure_cost = plus_where_less(sure_cost, most, floor - _SLACK, under)
                    sure_cost = plus_where_less(sure_cost, ceiling, least, over)
                    possible_cost = plus_where_less(possible_cost, least, floor, under)
                    possible_cost = plus_where_less(possible_cost, ceiling - _SLACK, most, over)
            store_floats(reach_at, multiply_add(nearest, one - _SLACK, -_SLACK))
            store_floats(reach_at + 4 * LANES, multiply_add(farthest, one + _SLACK, _SLACK))
            store_floats(reach_at + 8 * LANES, sure_cost)
            store_floats(reach_at + 12 * LANES, possible_cost)

            waiting = 0
            for n in range(min(LANES, (piece_end + BLOCK - 1) // BLOCK - first)):
                may_be_best = best > 0 and max(reach[0, n], zero) < closest[best - 1, 0]
                if not (wants_every_cell or may_be_best):
                    if reach[0, n] > limit or reach[2, n] > allowance:
                        continue
                    if reach[1, n] < limit and reach[3, n] <= allowance and not is_masked:
                        counts[span] += min(piece_end - (first + n) * BLOCK, BLOCK)
                        for t in range(terms):
                            sums[t] += load_float(addresses[t, 3] + 4 * (first + n))
                        continue
                pending[waiting] = n
                waiting += 1

            for turn in range(waiting):
                n = pending[turn]
                block, upcoming = first + n, first + pending[min(turn + ahead, waiting - 1)]
                start, has_costs = block * BLOCK, reach[3, n] > allowance
                for t in range(terms):
                    base = scales[0, t] = load_float(addresses[t, 1] + 4 * block)
                    top = load_float(addresses[t, 2] + 4 * block)
                    scales[1, t] = (top - base) * np.float32(1 / TOP_CODE)
                for half in range(0, BLOCK, LANES):
                    total, at = filled(zero), 2 * (start + half)
                    later = 2 * (upcoming * BLOCK + half)
                    # Two loops, as a branch inside one would push the sum out of the registers.
                    for t in range(terms if is_plain else 0):
                        prefetch(addresses[t, 0] + later)
                        codes = load_codes(addresses[t, 0] + at)
                        gap = multiply_add(codes, scales[1, t], scales[0, t] - probes[t, 0])
                        total = multiply_add(gap, gap, total)
                    for t in range(0 if is_plain else terms):
                        prefetch(addresses[t, 0] + later)
                        codes = load_codes(addresses[t, 0] + at)
                        score = multiply_add(codes, scales[1, t], scales[0, t])
                        gap = minus(score, clipped(score, probes[t, 0], probes[t, 1]))
                        gap = clipped(gap, -probes[t, 3], probes[t, 3])
                        total = multiply_add(multiply_add(gap, probes[t, 2], zero), gap, total)
                    store_floats(squares_at + 4 * half, total)
                    if has_costs:
                        total = filled(zero)
                        for t in range(terms):
                            base, step = scales[0, t], scales[1, t]
                            if (
                                base < probes[t, 4]
                                or base + step * TOP_CODE + _SLACK > probes[t, 6]
                            ):
                                score = multiply_add(load_codes(addresses[t, 0] + at), step, base)
                                total = plus_where_less(total, score, probes[t, 4], probes[t, 5])
                                total = plus_where_less(total, probes[t, 6], score, probes[t, 7])
                        store_floats(costs_at + 4 * half, total)

                allowed = allowance if has_costs else np.float32(np.inf)
                for i in range(BLOCK):
                    hits[i] = (squares[i] <= limit) & (costs[i] <= allowed)
                size = min(piece_end - start, BLOCK)
                for i in range(size, BLOCK):
                    hits[i] = 0
                if is_masked:
                    for i in range(size):
                        hits[i] &= within[np.uint64(start + i)]
                found = np.int16(0)
                for i in range(BLOCK):
                    found = np.int16(found + hits[i])
                counts[span] += found

                if wants_every_cell:
                    for i in range(BLOCK):
                        distances[np.uint64(start + i)] = squares[i]
                        match[np.uint64(start + i)] = hits[i] > 0
                elif found:
                    for t in range(terms):
                        at, halves = addresses[t, 0] + 2 * start, 0
                        for half in range(0, 2 * BLOCK, 2 * LANES):
                            halves += masked_code_sum(at + half, hits_at + half)
                        sums[t] += scales[0, t] * np.float32(found) + scales[1, t] * np.float32(
                            2 * halves
                        )
                if best > 0 and max(reach[0, n], zero) < closest[best - 1, 0]:
                    worst, any_closer = np.float32(closest[best - 1, 0]), False
                    for i in range(BLOCK):
                        any_closer |= squares[i] < worst
                    for i in range(size if any_closer else 0):
                        if squares[i] < closest[best - 1, 0]:
                            at = best - 1
                            while at > 0 and closest[at - 1, 0] > squares[i]:
                                for field in range(3):
                                    closest[at, field] = closest[at - 1, field]
                                at -= 1
                            closest[at, 0], closest[at, 1] = squares[i], start + i
                            closest[at, 2] = hits[i]
