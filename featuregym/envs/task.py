"""The half of an environment that knows nothing of episodes: what a task supplies, and what a search may ask."""

from collections.abc import Hashable, Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.checks import check_count, check_positions
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.encoding import Encoder
from featuregym.data.prices import fits
from featuregym.data.schema import Schema
from featuregym.data.table import Table
from featuregym.envs.descriptors import DESCRIPTORS, Describer
from featuregym.envs.front import Entry, Features, Front, front_frame
from featuregym.envs.record import Budget, Record
from featuregym.envs.sources import TableSource
from featuregym.envs.views import Descriptors, View, Views
from featuregym.evolution.metrics import lay_out
from featuregym.scoring.vote import NeighbourVote

Observation = dict[str, np.ndarray]


class Choices(NamedTuple):
    """What the actions are called, and which of them can ever help."""

    schema: Schema
    usable: np.ndarray


class Task:
    """Scores and describes sets of the current table's features. `SelectionEnv` sets it up, and documents it."""

    name = "Selection"  # Finds the shipped policies.
    score_range = (-1.0, 1.0)
    descriptor_names: tuple[str, ...] = DESCRIPTORS
    # The descriptor that estimates a set's score once a feature joins it, and those that best foretell that score.
    forecast = "separation"
    guide: tuple[str, ...] = ("separation", "correction", "partial_relevance")
    lookahead = 0  # How many sets `stepwise` may follow at once by `promise`. With 0, it goes by scores.
    views_hold_scores = False  # If so, a search pays an evaluation for the view of a set that it has not scored.
    perfect_score = 1.0
    trivial_score: float
    sample: Table
    _no_forecast = 0.0  # That of the empty set.
    feature_names: tuple[Hashable, ...]
    prices: np.ndarray
    start: Features
    max_features: int
    max_cost: float | None
    threshold: float | None
    _schema: Schema
    _usable: np.ndarray
    _record: Record
    _source: TableSource | None
    _test: tuple[Any, Any] | None
    _is_priced: bool

    # What a task supplies.

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        """Get ready to score a new table, and set `trivial_score` and the `sample` that descriptors look at."""
        raise NotImplementedError

    def _measure(self, features: Features) -> Entry:
        """Score a non-empty set. A score of NaN says that it cannot be scored."""
        raise NotImplementedError

    def _close(self, features: Features, allowed: np.ndarray) -> None:
        """Clear the flags of features that may not join `features`."""
        allowed[list(features)] = 0

    def _longest_set(self) -> int:
        return len({*np.flatnonzero(self._usable).tolist(), *self.start})

    def _shows_prices(self) -> bool:
        return self.is_priced

    def _kept(self, keep: Any) -> Features:
        """Return the choices that `keep` stands for."""
        return self._schema.positions(keep)

    def _make_descriptors(self) -> Descriptors:
        encoder = Encoder.fit(self.sample)
        return Describer(self.sample, encoder, lay_out(self.sample, encoder, "ari")[1])

    def _paid_score(self, features: Features, score: float) -> float:
        """Return the score whose change is the reward."""
        return score

    def _score_new_rows(self, entry: Entry, X: Any, y: Any) -> float:
        """Score a set on rows that the task has not seen; by default, by the vote of the `sample`."""
        vote = NeighbourVote(self.sample, np.random.default_rng(0))
        return vote.on_new_rows(self.sample.with_new_rows(X, y)).score(entry.features)

    # What a search may ask, without playing an episode.

    @property
    def n_evaluations(self) -> int:
        return self._record.n_evaluations

    @property
    def front(self) -> Front:
        return self._record.front

    @property
    def budget(self) -> Budget | None:
        return self._record.budget

    @property
    def draws_tables(self) -> bool:
        """Whether resets may bring another table."""
        return self._source is not None

    @property
    def is_priced(self) -> bool:
        """Whether features have prices of their own."""
        return self._is_priced

    def charge(self, features: Features) -> float:
        """Return the price of some `features`. Without `costs` it is 0, since sets of one size then cost the same."""
        return float(self.prices[list(features)].sum()) if self.is_priced else 0.0

    def net(self, features: Iterable[int]) -> float:
        """Return the score of some `features`, less their `charge`."""
        features = self._as_set(features)
        return self.evaluate(features) - self.charge(features)

    def evaluate(self, features: Iterable[int]) -> float:
        """Return the score of any set of `features`, by position. Counts as an evaluation unless it is cached.

        A set that is over `max_features` or `max_cost`, or lacks a kept feature, stays out of the front.
        """
        return self._record.score(self._as_set(features), self._measure)

    def view(self, features: Iterable[int]) -> View:
        """Return the flags and descriptors of any set of `features`, without scoring it. Do not change the arrays."""
        features = self._as_set(features)
        if self.views_hold_scores and self.budget is not None:
            self._record.score(features, self._measure, is_offered=False)
        return self._views[features]

    def foretold(self, features: Iterable[int]) -> np.ndarray:
        """Return what each feature would add to the score of some `features`, going by its forecast alone."""
        features = self._as_set(features)
        forecasts = self.view(features).descriptors[:, self.descriptor_names.index(self.forecast)].astype(float)
        gains = (forecasts - (forecasts[features[0]] if features else self._no_forecast)) / (1 - self._no_forecast)
        return gains * (self.perfect_score - self.trivial_score)

    def promise(self, features: Iterable[int]) -> np.ndarray:
        """Return the task's best hand-made guess of what each feature would add to some `features`."""
        return self.foretold(features)

    def observe(self, features: Iterable[int]) -> Observation:
        """Return what an agent would see with these `features` inserted. It evaluates them."""
        features = self._as_set(features)
        return self._observe(self._views[features], self._record.score(features, self._measure))

    def allowed(self, features: Iterable[int]) -> np.ndarray:
        """Return the positions of the features that may join a set of `features`."""
        return np.flatnonzero(self._flags(self._as_set(features)))

    def progress(self, score: float) -> float:
        """Return a `score` on a scale from 0 (trivial) to 1 (perfect)."""
        return (score - self.trivial_score) / (abs(self.perfect_score - self.trivial_score) or 1.0)

    def is_cached(self, features: Iterable[int]) -> bool:
        """Return whether `evaluate` would be free for these `features`."""
        return self._as_set(features) in self._record

    def is_eligible(self, features: Features) -> bool:
        """Return whether a set of `features` is within `max_features` and `max_cost`, and has the kept ones."""
        is_affordable = self.max_cost is None or fits(self.prices[list(features)].sum(), self.max_cost)
        return is_affordable and len(features) <= self.max_features and set(self.start).issubset(features)

    def is_goal(self, score: float) -> bool:
        """Return whether an episode would stop at this `score`."""
        return self.threshold is not None and score >= self.threshold

    def test_score(self, features: Iterable[int]) -> float:
        """Return the score of some `features` on the `test_rows`. It is refused while a search runs."""
        self._refuse_in_search("test_score")
        if self._test is None:
            raise InputError("test_score needs an environment that was made with test_rows=True.")
        features = self._as_set(features)
        if not features:
            return self.trivial_score
        known = (entry for entry in self.front.ranked.get(len(features), ()) if entry.features == features)
        entry = next(known, None) or self._measure(features)
        return self.trivial_score if np.isnan(entry.score) else self._score_new_rows(entry, *self._test)

    def found(self) -> list[Entry]:
        """Return the best set of each size, which must not be none."""
        if not self.front.ranked:
            raise InputError("The agent did not try any feature.")
        return self.front.best()

    def front_frame(self) -> pd.DataFrame:
        """Return the best set of each size or, given `costs`, at each price, with the features' names."""
        return front_frame(self.front.shown(), self.feature_names, self.front.prices)

    def forget(self) -> None:
        """Clear the front, the scores and the descriptors, so that another agent starts afresh on the same task."""
        self._begin_record()
        n_numbers = len(self.feature_names) * len(self.descriptor_names)
        self._views = Views(self._flags, self._make_descriptors, n_numbers, is_pooled=self._source is not None)

    def limited(self, max_evaluations: int, monitor: Monitor) -> AbstractContextManager[Budget]:
        """Return a context that ends its block after `max_evaluations`, or when `monitor` expires."""
        return self._record.limited(check_count("max_evaluations", max_evaluations), monitor)

    def _begin_record(self) -> None:
        self._record.begin(self.trivial_score, self.is_eligible, self.prices if self.is_priced else None)

    def _refuse_in_search(self, name: str) -> None:
        if self.budget is not None:
            raise InputError(f"{name} is closed while a search runs, because it would give scores outside the budget.")

    def _as_set(self, features: Iterable[int]) -> Features:
        return check_positions(features, len(self.feature_names))

    def _flags(self, features: Features) -> np.ndarray:
        allowed = self._usable * np.int8(len(features) < self.max_features)
        self._close(features, allowed)
        if self.max_cost is not None:
            allowed *= fits(self.prices + self.prices[list(features)].sum(), self.max_cost)
        return allowed

    def _observe(self, view: View, score: float) -> Observation:
        prices = {"prices": self.prices.astype(np.float32)} if self._shows_prices() else {}
        return prices | {
            "inserted": view.inserted.copy(),
            "allowed": view.allowed.copy(),
            "score": np.array([score], np.float32),
            "progress": np.array([max(-1.0, min(self.progress(score), 1.0))], np.float32),
            "descriptors": view.descriptors.flatten(),
        }
