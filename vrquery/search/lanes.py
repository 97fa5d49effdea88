"""A vector of floats for Numba kernels, and raw access to memory.

Numba vectorizes single loops, but only explicit vectors keep a sum over many markers in
registers. LLVM splits each one to fit whatever processor it runs on.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64

_CACHE_LINE = 64
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a kernel function of one that emits IR. A float32 argument fills every lane."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = cgutils.unpack_tuple(builder, packed[0])
            return emit(builder, *(_spread(builder, value) for value in values))

        def typer(_context: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        return intrinsic(typer)

    return decorate


def _spread(builder: Any, value: Any) -> Any:
    if not isinstance(value.type, ir.FloatType):
        return value
    first = builder.insert_element(_FLOATS(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _at(builder: Any, address: Any, element: Any) -> Any:
    return builder.inttoptr(address, ir.VectorType(element, LANES).as_pointer())


@_operation(_Lanes())
def filled(builder: Any, value: Any) -> Any:
    return value


@_operation(_Lanes())
def load_floats(builder: Any, address: Any) -> Any:
    return builder.load(_at(builder, address, ir.FloatType()), align=4)


@_operation(_Lanes())
def load_codes(builder: Any, address: Any) -> Any:
    """Unsigned 16-bit integers, as floats."""
    return builder.uitofp(builder.load(_at(builder, address, ir.IntType(16)), align=2), _FLOATS)


@_operation(types.void)
def store_floats(builder: Any, address: Any, values: Any) -> None:
    builder.store(values, _at(builder, address, ir.FloatType()), align=4)


@_operation(_Lanes())
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)


@_operation(_Lanes())
def minus(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(_Lanes())
def clipped(builder: Any, value: Any, low: Any, high: Any) -> Any:
    raised = builder.select(builder.fcmp_ordered(">", value, low), value, low)
    return builder.select(builder.fcmp_ordered("<", raised, high), raised, high)


@_operation(_Lanes())
def plus_where_less(builder: Any, total: Any, a: Any, b: Any, amount: Any) -> Any:
    added = builder.select(builder.fcmp_ordered("<", a, b), amount, _FLOATS(None))
    return builder.fadd(total, added)


@_operation(types.int32)
def masked_code_sum(builder: Any, codes: Any, flags: Any) -> Any:
    """The sum of half of each 16-bit code whose 16-bit flag is 1.

    Halves fit the signed multiply-and-add that processors have.
    """
    short, wide = ir.VectorType(ir.IntType(16), LANES), ir.VectorType(_INT32, LANES)
    a, b = (
        builder.load(builder.inttoptr(one, short.as_pointer()), align=2) for one in (codes, flags)
    )
    halves = builder.lshr(a, short([1] * LANES))
    products = builder.mul(builder.sext(halves, wide), builder.sext(b, wide))
    return _call(builder, f"llvm.vector.reduce.add.v{LANES}i32", _INT32, products)


@_operation(types.float32)
def load_float(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, ir.FloatType().as_pointer()))


@_operation(types.void)
def prefetch(builder: Any, address: Any) -> None:
    """Starts to load the cache lines that `load_codes` will need from there."""
    for line in range(0, 2 * LANES, _CACHE_LINE):
        pointer = builder.inttoptr(
            builder.add(address, address.type(line)), ir.IntType(8).as_pointer()
        )
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT32(0), _INT32(3), _INT32(1))
