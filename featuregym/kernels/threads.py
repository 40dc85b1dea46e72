"""Spread calls of serial, GIL-free kernels over threads.

Numba's own thread pool kills forked workers, such as Gymnasium's `AsyncVectorEnv`, and so would
any pool that outlived a call. This one lasts for one map.
"""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from featuregym._base.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


def count_threads(n_jobs: int | None) -> int:
    """Resolve scikit-learn's `n_jobs`: None is one thread, and -1 is one for each core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a whole number other than 0, or None, got {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    from joblib import cpu_count

    return max(1, cpu_count() + 1 + n_jobs)


def thread_map(function: Callable[[T], R], items: Sequence[T], n_threads: int) -> list[R]:
    """Return `function` of each item, in order."""
    if n_threads == 1 or len(items) <= 1:
        return [function(item) for item in items]
    queue = deque(enumerate(items))
    results: dict[int, R] = {}

    def drain() -> None:
        try:
            while queue:
                try:
                    place, item = queue.popleft()
                except IndexError:  # Another thread took the last one.
                    return
                results[place] = function(item)
        finally:
            queue.clear()  # After an error or Ctrl-C, the others finish only what they hold.

    # The caller works too, so nothing waits for a thread to start.
    n_others = min(n_threads, len(items)) - 1
    with ThreadPoolExecutor(n_others) as pool:
        others = [pool.submit(drain) for _ in range(n_others)]
        drain()
        for other in others:
            other.result()
    return [results[place] for place in range(len(items))]
