"""A vector of 16 floats for numba kernels.

Numba vectorises one loop at a time, and cannot keep a tile of sums in registers as a convolution needs.
LLVM lowers these vectors to whatever the processor has: AVX, AVX-512 or NEON. Indices count elements from
the start of a contiguous array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTES = ir.VectorType(ir.IntType(8), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("pumpdiag_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_vector = _VectorType()
_intrinsic: Callable[..., Any] = intrinsic  # callers leave out the first argument, which type checkers cannot know


def _typed(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic's signature and generator. `emit` receives each array as a pointer to its data."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        plain = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        value = emit(builder, *plain)
        return context.get_dummy_value() if result is types.void else value

    return result(*arguments), generate


def _at(builder: Any, data: Any, index: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))


@_intrinsic
def splat(_: Any, value: Any) -> Any:
    return _typed(_vector, (types.float32,), _spread)


@_intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any) -> Any:
        return _spread(builder, builder.load(builder.gep(data, [at])))

    return _typed(_vector, (array, types.intp), emit)


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any) -> Any:
        return builder.load(_at(builder, data, at, _FLOATS), align=4)

    return _typed(_vector, (array, types.intp), emit)


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, data: Any, at: Any, vector: Any) -> None:
        builder.store(vector, _at(builder, data, at, _FLOATS), align=4)

    return _typed(types.void, (array, types.intp, _vector), emit)


@_intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, vectors)

    return _typed(_vector, (_vector,) * 3, emit)


@_intrinsic
def store_pooled(_: Any, out: Any, routes: Any, index: Any, pair: Any, floor: Any, drop: Any, gain: Any) -> Any:
    """Store the larger of `pair` times `gain`, or 0 where it is at most `floor` or is dropped.

    `routes` holds a random byte per lane, and those below `drop` are dropped. The byte is replaced by where
    the gradient goes: 0 nowhere, 1 to the first of the pair, 2 to the second.
    """

    def emit(builder: Any, values: Any, codes: Any, at: Any, both: Any, low: Any, cut: Any, scale: Any) -> None:
        first, second = builder.extract_value(both, 0), builder.extract_value(both, 1)
        later = builder.fcmp_ordered(">", second, first)
        larger = builder.select(later, second, first)
        route = _at(builder, codes, at, _BYTES)
        kept = builder.icmp_unsigned(">=", builder.load(route, align=1), _spread(builder, cut))
        alive = builder.and_(kept, builder.fcmp_unordered(">", larger, _spread(builder, low)))
        result = builder.select(alive, builder.fmul(larger, _spread(builder, scale)), _FLOATS(None))
        builder.store(result, _at(builder, values, at, _FLOATS), align=4)
        winner = builder.select(later, _BYTES([2] * LANES), _BYTES([1] * LANES))
        builder.store(builder.select(alive, winner, _BYTES(None)), route, align=1)

    return _typed(types.void, (out, routes, types.intp, pair, types.float32, types.uint8, types.float32), emit)
