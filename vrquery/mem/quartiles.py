"""Each neighborhood's median and IQR, by a sorting network that runs across markers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from vrquery.arrays import Floats, Integers
from vrquery.compiled import kernel
from vrquery.compute import in_parallel, slices
from vrquery.mem.scores import NEIGHBORHOOD_SIZE, median_and_iqr

_LANES = 8
_CELLS_PER_TASK = 2048


def neighborhood_statistics(values: Floats, neighbors: Integers) -> tuple[Floats, Floats]:
    """Medians and IQRs of `values` (cells by markers) over each row of `neighbors`."""
    (cells, size), markers = neighbors.shape, values.shape[1]
    if size != NEIGHBORHOOD_SIZE:  # a sample too small to fill one, so this is little work
        medians, iqrs = median_and_iqr(values[neighbors.T])
        return medians.astype(np.float32), iqrs.astype(np.float32)
    if markers < _LANES:
        values = np.pad(values, ((0, 0), (0, _LANES - markers)))
    values, neighbors = (
        np.require(values, np.float32, ["C", "W"]),
        np.require(neighbors, np.int32, ["C", "W"]),
    )
    medians, iqrs = np.empty((2, cells, values.shape[1]), np.float32)
    in_parallel(
        lambda rows: _quartiles(values, neighbors[rows], medians[rows], iqrs[rows]),
        slices(cells, _CELLS_PER_TASK),
    )
    return medians[:, :markers], iqrs[:, :markers]


def _sorting_pairs(wires: list[int]) -> Iterator[tuple[int, int]]:
    """Batcher's odd-even merge sort, depth first so that operands stay in registers."""
    if len(wires) > 1:
        yield from _sorting_pairs(wires[: len(wires) // 2])
        yield from _sorting_pairs(wires[len(wires) // 2 :])
        yield from _merging_pairs(wires)


def _merging_pairs(wires: list[int]) -> Iterator[tuple[int, int]]:
    if len(wires) == 2:
        yield wires[0], wires[1]
    else:
        yield from _merging_pairs(wires[::2])
        yield from _merging_pairs(wires[1::2])
        yield from zip(wires[1:-1:2], wires[2::2], strict=True)


def _emit_sort(builder: Any, load: Callable[[int], Any]) -> dict[int, Any]:
    """Emits the network. LLVM drops the comparisons that no quartile depends on."""
    wires: dict[int, Any] = {}
    for low, high in _sorting_pairs(list(range(1 << (NEIGHBORHOOD_SIZE - 1).bit_length()))):
        if high < NEIGHBORHOOD_SIZE:
            a, b = (wires[wire] if wire in wires else load(wire) for wire in (low, high))
            wires[low] = builder.select(builder.fcmp_ordered("<", a, b), a, b)
            wires[high] = builder.select(builder.fcmp_ordered(">", a, b), a, b)
    return wires


@intrinsic  # type: ignore[untyped-decorator]
def _eight_markers(
    _context: Any, values: Any, starts: Any, first: Any, medians: Any, iqrs: Any, to: Any
) -> Any:
    """Writes at flat position `to` the statistics of the vectors at `starts + first` in `values`.

    The network is straight-line vector code, which Numba cannot derive from a loop.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = ir.VectorType(ir.FloatType(), _LANES)

        def address(argument: int, offset: Any) -> Any:
            array = context.make_array(signature.args[argument])
            return builder.gep(array(context, builder, arguments[argument]).data, [offset])

        def vector(argument: int, offset: Any) -> Any:
            return builder.bitcast(address(argument, offset), lanes.as_pointer())

        def neighbor(n: int) -> Any:
            start = builder.add(builder.load(address(1, ir.IntType(64)(n))), arguments[2])
            return builder.load(vector(0, start), align=4)

        ranked = _emit_sort(builder, neighbor)

        def quantile(q: float) -> Any:
            rank, share = divmod(q * (NEIGHBORHOOD_SIZE - 1), 1)
            gap = builder.fsub(ranked[int(rank) + 1], ranked[int(rank)])
            return builder.fadd(ranked[int(rank)], builder.fmul(gap, lanes([share] * _LANES)))

        median, iqr = quantile(0.5), builder.fsub(quantile(0.75), quantile(0.25))
        builder.store(median, vector(3, arguments[5]), align=4)
        builder.store(iqr, vector(4, arguments[5]), align=4)

    return types.void(values, starts, first, medians, iqrs, to), generate


@kernel()
def _quartiles(values: Floats, neighbors: Integers, medians: Floats, iqrs: Floats) -> None:
    markers = values.shape[1]
    starts = np.empty(NEIGHBORHOOD_SIZE, np.int64)
    for cell in range(len(neighbors)):
        for n in range(NEIGHBORHOOD_SIZE):
            starts[n] = neighbors[cell, n] * markers
        for group in range(0, markers, _LANES):
            first = min(group, markers - _LANES)
            _eight_markers(values, starts, first, medians, iqrs, cell * markers + first)
