"""Work on 64-bit words inside kernels: counting bits, and a random stream that lives in one word."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from featuregym.clustering.lanes import vector_at

ZERO, ONE = np.uint64(0), np.uint64(1)

# Decorators for kernels that allocate nothing, and for the small steps that are inlined into them.
# Without `_nrt=False`, every step would count a reference, atomically, to each array in its named tuples.
kernel = njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
step = njit(error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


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


@step
def bit(place: int) -> np.uint64:
    """Return the word whose only set bit is at `place`, modulo 64."""
    return ONE << np.uint64(place & 63)


@step
def scramble(z: np.uint64) -> np.uint64:
    """Return SplitMix64's hash of a word."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@step
def uniform(stream: np.ndarray) -> float:
    """Advance the SplitMix64 state in `stream[0]`, and return a number in [0, 1).

    Handing a NumPy generator to a kernel costs as much as clustering a small table.
    """
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@step
def spin(weights: np.ndarray, word_sums: np.ndarray, point: float) -> int:
    """Roulette: return where the running sum of `weights` passes `point`, skipping 64 at a time by their sums."""
    word = 0
    while word + 1 < len(word_sums) and point >= word_sums[word]:
        point -= word_sums[word]
        word += 1
    place = word * 64
    while place & 63 < 63 and point >= weights[place]:
        point -= weights[place]
        place += 1
    return place
