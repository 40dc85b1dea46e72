"""Work on the bits of 64-bit words inside kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from featuregym.kernels.compiling import inlined
from featuregym.kernels.lanes import vector_at

ZERO, ONE = np.uint64(0), np.uint64(1)


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """Return how many bits are set."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Return the place of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.uint64), emit


@intrinsic
def highest_bit(typing: Any, word: Any) -> Any:
    """Return the place of the highest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(63), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.uint64), emit


@intrinsic
def clear_line(typing: Any, target: Any, start: Any, source: Any, source_start: Any) -> Any:
    """Clear, in eight words of `target`, the bits that are set in eight words of `source`.

    A plain loop this short spends its time checking whether the arrays overlap.
    """
    line = ir.VectorType(ir.IntType(64), 8)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        into, out_of = (vector_at(context, builder, signature.args[i], args[i], args[i + 1], line) for i in (0, 2))
        unwanted = builder.load(out_of, align=8)
        builder.store(builder.and_(builder.load(into, align=8), builder.not_(unwanted)), into, align=8)

    return types.none(target, types.intp, source, types.intp), emit


@inlined
def bit(place: int) -> np.uint64:
    """Return the word whose only set bit is at `place`, modulo 64."""
    return ONE << np.uint64(place & 63)
