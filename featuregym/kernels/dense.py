"""Matrix products and Adam's step for small networks.

Unlike BLAS, a row's result does not depend on the other rows or on threads, so a case gets the same answer alone as it
does in a table.
"""

import numpy as np

from featuregym.kernels.compiling import kernel
from featuregym.kernels.lanes import WIDTH, load, splat, store, where_less

_MOMENTUM, _MEMORY = np.float32(0.9), np.float32(0.99)
_TINY = np.float32(1e-15)  # Keeps the running means away from subnormal numbers, which are very slow.


def product(a: np.ndarray, b: np.ndarray, out: np.ndarray, floor: float = -np.inf) -> np.ndarray:
    """Add ``a @ b`` to `out`, raise that to at least `floor`, and return it. All are float32.

    `b` and `out` are contiguous, and as wide as a multiple of 64; `a` may be a transposed view.
    """
    steps = (a.shape[1], 1) if a.flags.c_contiguous else (1, len(a))
    _multiply(a.ravel("K"), *steps, b, out, floor)
    return out


@kernel(allocates=False)
def _multiply(a: np.ndarray, row_step: int, step: int, b: np.ndarray, out: np.ndarray, floor: float) -> None:
    n_runs, last, least = b.shape[1] // WIDTH, len(out) - 1, splat(floor)
    for run in range(n_runs):
        for i0 in range(0, len(out), 4):  # Four rows share each load. Past the end, the last row is done again.
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            sum0, sum1 = load(out, i0 * n_runs + run), load(out, i1 * n_runs + run)
            sum2, sum3 = load(out, i2 * n_runs + run), load(out, i3 * n_runs + run)
            for k in range(len(b)):
                weights = load(b, k * n_runs + run)
                sum0 = sum0 + splat(a[np.uint64(i0 * row_step + k * step)]) * weights
                sum1 = sum1 + splat(a[np.uint64(i1 * row_step + k * step)]) * weights
                sum2 = sum2 + splat(a[np.uint64(i2 * row_step + k * step)]) * weights
                sum3 = sum3 + splat(a[np.uint64(i3 * row_step + k * step)]) * weights
            store(out, i0 * n_runs + run, where_less(sum0, least, least, sum0))
            store(out, i1 * n_runs + run, where_less(sum1, least, least, sum1))
            store(out, i2 * n_runs + run, where_less(sum2, least, least, sum2))
            store(out, i3 * n_runs + run, where_less(sum3, least, least, sum3))


@kernel(allocates=False)
def adam_step(
    weights: np.ndarray, gradient: np.ndarray, moments: np.ndarray, step: int, rate: float, decay: float
) -> None:
    """Take Adam's step number `step`, from 1, with decoupled weight `decay`. Then clear the `gradient`."""
    means, squares, one = moments[0], moments[1], np.float32(1)
    size = np.float32(rate * np.sqrt(1 - float(_MEMORY) ** step) / (1 - float(_MOMENTUM) ** step))
    kept = np.float32(1 - rate * decay)
    for i in range(len(weights)):
        slope = gradient[i] + _TINY
        means[i] = _MOMENTUM * means[i] + (one - _MOMENTUM) * slope
        squares[i] = _MEMORY * squares[i] + (one - _MEMORY) * slope * slope
        weights[i] = kept * weights[i] - size * means[i] / (np.sqrt(squares[i]) + np.float32(1e-6))
        gradient[i] = 0
