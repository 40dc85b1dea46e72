"""What is known about the sets that have been scored, and the limit under which an agent scores more."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import isnan

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.envs.cache import BoundedCache
from featuregym.envs.front import Entry, Features, Front

PATIENCE = 2000
_CACHED_SCORES = 50_000


class SearchOver(Exception):
    """Raised inside an agent's call to the environment, when `solve` must end."""


class Record:
    """The cache of scores, the front, and the one count of evaluations.

    Attributes
    ----------
    n_evaluations : int
        Over all tables and searches.
    budget : Budget or None
        That of the search that is running.
    """

    def __init__(self) -> None:
        self.n_evaluations = 0
        self.budget: Budget | None = None
        self.begin(0.0, bool)

    def begin(
        self, trivial_score: float, is_eligible: Callable[[Features], bool], prices: np.ndarray | None = None
    ) -> None:
        """Start afresh. The front takes only the sets that are eligible."""
        self._trivial_score, self._is_eligible = trivial_score, is_eligible
        self.front = Front(prices)
        self.expire_scores()

    def expire_scores(self) -> None:
        """Have every set scored again when it is next asked for. The front stays."""
        self._scores: BoundedCache[Features, float] = BoundedCache(_CACHED_SCORES)
        self._unoffered: BoundedCache[Features, Entry] = BoundedCache(_CACHED_SCORES)

    def __contains__(self, features: Features) -> bool:
        return features in self._scores

    def score(self, features: Features, measure: Callable[[Features], Entry], is_offered: bool = True) -> float:
        """Return a set's score, calling `measure` only if it is not known. Unless `is_offered`, the front waits."""
        if self.budget is not None:
            self.budget.admit(features, is_free=not features or features in self._scores)
        score = self._scores.get(features) if features else self._trivial_score
        if score is None:
            entry = measure(features)
            self.n_evaluations += 1
            if self.budget is not None:
                self.budget.monitor.advance(1 / self.budget.total)
            if isnan(entry.score):  # The task could not score it.
                return self._scores.store(features, self._trivial_score)
            if self._is_eligible(features):
                self._unoffered.store(features, entry)
            score = self._scores.store(features, entry.score)
        if is_offered and features in self._unoffered:
            self.front.offer(self._unoffered.pop(features))
        return score

    @contextmanager
    def limited(self, max_evaluations: int, monitor: Monitor) -> Iterator["Budget"]:
        """Hold the block to a budget, and end it quietly when that is spent. An outer budget still holds."""
        if (outer := self.budget) is not None:
            if outer.left <= 0:
                raise SearchOver
            max_evaluations, monitor = min(max_evaluations, outer.left), outer.monitor.part(0)
        self.budget = budget = Budget(self, max_evaluations, monitor)
        try:
            yield budget
        except SearchOver:
            pass
        finally:
            self.budget = outer
        monitor.advance(budget.left / budget.total)


class Budget:
    """Ends a search that is out of evaluations, out of time, or has asked for nothing new `PATIENCE` times.

    Attributes
    ----------
    total : int
        Evaluations.
    repeats : int
        Requests since the last new set.
    """

    def __init__(self, record: Record, total: int, monitor: Monitor) -> None:
        self.total, self.monitor, self.repeats = total, monitor, 0
        self._record, self._limit = record, record.n_evaluations + total
        self._asked: set[Features] = set()

    @property
    def left(self) -> int:
        """The evaluations that remain."""
        return self._limit - self._record.n_evaluations

    def admit(self, features: Features, is_free: bool) -> None:
        """Raise `SearchOver` if a request for a score comes too late. A time limit never leaves the front empty."""
        self.repeats = self.repeats + 1 if features in self._asked else 0
        self._asked.add(features)
        if (
            (self.left <= 0 and not is_free)
            or self.repeats > PATIENCE
            or (self._record.front.ranked and self.monitor.expired)
        ):
            raise SearchOver
