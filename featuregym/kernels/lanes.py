"""A Numba value that holds 64 float32 numbers in vector registers.

The loop vectoriser keeps running distances in memory. Spelling the vectors out keeps them in
registers across a loop over features. LLVM splits them to fit the processor: four registers with
AVX-512, eight with AVX2, sixteen with NEON. A comparison of two gives one 64-bit word.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 64
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_FUSE = ("contract",)


class Lanes(types.Type):
    """The Numba type."""


lanes = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: lanes if a == b == lanes else None)
    lower_builtin(operation, Lanes, Lanes)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args, flags=_FUSE)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def vector_at(context: Any, builder: Any, array_type: Any, value: Any, start: Any, vector: Any) -> Any:
    """Emit the address of a `vector` that begins at item `start` of a contiguous array."""
    array = context.make_array(array_type)(context, builder, value)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, builder.add(start, start.type(vector.count - 1)), array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return vector_at(context, builder, signature.args[0], args[0], builder.mul(args[1], args[1].type(WIDTH)), _VECTOR)


def _is_storage(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Return the `index`-th run of 64 numbers in a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (lanes(array, types.intp), emit) if _is_storage(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite the `index`-th run of 64 numbers in a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.none(array, types.intp, lanes), emit) if _is_storage(array) else None


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """Return `number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return lanes(types.float32), emit


@intrinsic
def where_less(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where ``a < b``, and `no` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return lanes(lanes, lanes, lanes, lanes), emit


@intrinsic
def where_set(typing: Any, word: Any, a: Any) -> Any:
    """Return `a` in the lanes whose bit is set in `word`, and 0 in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.bitcast(args[0], ir.VectorType(ir.IntType(1), WIDTH)), args[1], _VECTOR(None))

    return lanes(types.uint64, lanes), emit


@intrinsic
def equal(typing: Any, a: Any, b: Any) -> Any:
    """Return 1 in the lanes where ``a == b``, and 0 in the rest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", *args), _VECTOR([1.0] * WIDTH), _VECTOR(None))

    return lanes(lanes, lanes), emit


@intrinsic
def differing(typing: Any, a: Any, b: Any) -> Any:
    """Return a word with a bit set for each lane where ``a != b``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered("!=", *args), ir.IntType(WIDTH))

    return types.uint64(lanes, lanes), emit


@intrinsic
def total(typing: Any, a: Any) -> Any:
    """Return the sum of the lanes, added by halves so that the order is the same on every processor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, half = args[0], WIDTH // 2
        while half:
            places = ir.VectorType(ir.IntType(32), half)
            halves = (places(list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(*[builder.shuffle_vector(vector, vector, each) for each in halves])
            half //= 2
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(lanes), emit
