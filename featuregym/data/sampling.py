"""Random generators, and samples of rows."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import RLock
from typing import Any

import numpy as np

Seed = int | np.random.Generator | np.random.RandomState | None

_GLOBAL_RNG_LOCK = RLock()


def make_rng(random_state: Seed) -> np.random.Generator:
    """Return a generator for any `random_state` that scikit-learn or NumPy would take."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    return np.random.default_rng(random_state)


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed that every library accepts."""
    return int(rng.integers(2**31 - 1))


@contextmanager
def borrowed_global_rng(rng: np.random.Generator) -> Iterator[None]:
    """Seed Python's, NumPy's and (if loaded) torch's global generators for a library, then restore them."""
    seed = draw_seed(rng)
    with _GLOBAL_RNG_LOCK, ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield


def take_rows(values: Any, rows: np.ndarray) -> Any:
    """Return rows by position, keeping a DataFrame or a Series what it is."""
    return values.iloc[rows] if hasattr(values, "iloc") else np.asarray(values)[rows]


def stratified_sample(labels: np.ndarray, size: int, rng: np.random.Generator, least: int = 5) -> np.ndarray:
    """Return about `size` row numbers, in order: each class's share, and `least` rows if it has them."""
    if len(labels) <= size:
        return np.arange(len(labels))
    counts = np.bincount(labels)
    quotas = np.clip(np.round(counts * size / len(labels)).astype(int), np.minimum(counts, least), counts)
    members = np.split(np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(counts)[:-1])
    drawn = [rng.choice(rows, quota, replace=False) for rows, quota in zip(members, quotas, strict=True)]
    return np.sort(np.concatenate(drawn))
