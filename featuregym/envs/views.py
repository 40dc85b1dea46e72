"""What an agent sees of a set of features, apart from its score."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from featuregym.envs.cache import BoundedCache
from featuregym.envs.front import Features

_CACHED_BYTES, _POOLED_BYTES = 32_000_000, 1_000_000


class View(NamedTuple):
    """A state's flags and descriptors."""

    inserted: np.ndarray
    allowed: np.ndarray
    descriptors: np.ndarray  # (features, descriptors)
    is_dead_end: bool


class Descriptors(Protocol):
    """Gives a row of numbers in [0, 1] for each feature, given the inserted ones."""

    def __call__(self, inserted: Features) -> np.ndarray: ...


class Views:
    """Makes the views of one table, and keeps the latest. Its descriptors are set up only if someone looks."""

    def __init__(
        self,
        flags: Callable[[Features], np.ndarray],
        make_descriptors: Callable[[], Descriptors],
        n_numbers: int,
        is_pooled: bool,
    ) -> None:
        self._flags, self._make_descriptors = flags, make_descriptors
        self._known: BoundedCache[Features, View] = BoundedCache(
            (_POOLED_BYTES if is_pooled else _CACHED_BYTES) // (600 + 5 * n_numbers)
        )

    def __getitem__(self, features: Features) -> View:
        if view := self._known.get(features):
            return view
        allowed = self._flags(features)
        inserted = np.zeros_like(allowed)
        inserted[list(features)] = 1
        return self._known.store(features, View(inserted, allowed, self._describe(features), not allowed.any()))

    @cached_property
    def _describe(self) -> Descriptors:
        return self._make_descriptors()
