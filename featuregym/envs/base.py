"""The episode that every task shares: pick a feature, score the set, pay the reward."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from gymnasium import spaces

from featuregym._base.checks import check_amount, check_count, check_positions, unknown
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.encoding import Encoder
from featuregym.data.groups import encode_groups
from featuregym.data.labels import holds_numbers
from featuregym.data.prices import check_cap, fits
from featuregym.data.sampling import Seed, make_rng, take_rows
from featuregym.data.schema import Schema, check_keep
from featuregym.data.table import Table
from featuregym.envs import rendering
from featuregym.envs.dealing import as_given, table_prices, widened, with_test_rows
from featuregym.envs.descriptors import DESCRIPTORS, Describer
from featuregym.envs.front import Entry, Features, Front, front_frame
from featuregym.envs.pool import Pool
from featuregym.envs.record import Budget, Record
from featuregym.envs.sources import Drawn, Needs, TableSource, table_source
from featuregym.envs.views import Descriptors, View, Views
from featuregym.evolution.metrics import lay_out
from featuregym.scoring.vote import NeighbourVote

Observation = dict[str, np.ndarray]

DEFAULT_MAX_FEATURES = 10
MAX_WASTED_STEPS = 50
ANY_SCORE = (-1e37, 1e37)  # The range of a user's score: well within float32.


class Choices(NamedTuple):
    """What the actions are called, and which of them can ever help."""

    schema: Schema
    usable: np.ndarray


class SelectionEnv(gymnasium.Env[Any, Any]):
    """Choose features one at a time. A task supplies the score, and says which features remain allowed.

    Parameters
    ----------
    dataset : str, path, list or callable, default "wine"
        One table: a bundled name, a file, or a pair ``(X, y)``. Or many, of which each reset draws one from its seed:
        the suites "train" and "test", "generated" or "hard" from `make_table`, a list of any of these, or a function
        that takes a NumPy generator and returns ``(X, y)``. Narrower tables are padded with masked columns.
        ``reset(options={"same_table": True})`` and `solve` keep the current one.
    n_features : int, optional
        The width of drawn tables: 24 if generated, 40 from a suite, and else that of the widest.
    n_rows : int or (int, int), optional
        The rows that an agent sees of a generated table or a suite's, or their range.
    pool_size : int, default 64
        Resets without a seed mostly return to one of this many recent tables. With 1, each draws a new one.
    test_rows : bool
        Keep some rows of each table out of everything but `test_score`: a quarter, or up to 320 more drawn ones.
    X, y : array-like, optional
        Your own table, in place of `dataset`.
    max_features : int, default 10
        An episode ends with this many features, or with as many as the table can give.
    threshold : float, optional
        An episode also ends once the score reaches this.
    cost : float, default 0.001
        The price of each step, in units of the score.
    costs : dict or array-like, optional
        A price for some features by name, or for each in order; the rest have `cost`. "random" draws them all.
    max_cost : float, optional
        Features that would take a set's price over this are masked.
    stop : bool
        Add a last action, which ends the episode. Without it, prices cannot shorten an episode.
    keep : list, optional
        Features, by name or position, that every episode starts with.
    random_state : int, default 0
        Fixes the task: its sample of rows, its folds and its scorer's seed.
    render_mode : {"ansi", "rgb_array"}, optional

    Attributes
    ----------
    feature_names : tuple
        What each action is called.
    descriptor_names : tuple of str
        What each feature's descriptors are.
    prices : ndarray
        Of each feature.
    start : tuple of int
        The positions of the kept features.
    trivial_score : float
        The score of knowing nothing.
    n_evaluations : int
        Sets that had to be scored, because they were not in the cache.
    front : object
        The best sets of each size that anyone has asked about.
    budget : object or None
        While `solve` runs, the `total` evaluations that it allows, and how many are `left`.

    Notes
    -----
    Actions
        ``Discrete(n_features)``, in column order, and with `stop` one more.
        A masked action changes nothing and costs a step.
    Observations
        ``inserted`` and ``allowed`` (a flag a feature), ``score``, ``progress`` (the score from 0 for
        trivial to 1 for perfect), and ``descriptors``: those of the first feature, then
        those of the second, and so on. Given `costs`, also ``prices``.
    Rewards
        The change in score, less the feature's price. Stopping earns 0.
    Episode end
        Terminates on stop, at `threshold`, at `max_features`, or when nothing is allowed. Truncates after
        50 masked actions.
    Info
        ``action_mask`` (int8) and ``score``. Where rows are hidden, also ``hidden_score``.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}  # noqa: RUF012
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
    _rows: np.ndarray | None  # Those that are not test rows.
    _test: tuple[Any, Any] | None
    _groups: Any = None
    _is_number: bool | None = None
    _n_spare_parts = 0
    _takes_tables = False  # Whether `_prepare` accepts a `Table` as X.

    def __init__(
        self,
        dataset: Any = None,
        X: Any = None,
        y: Any = None,
        *,
        n_features: int | None = None,
        n_rows: int | tuple[int, int] | None = None,
        pool_size: int = 64,
        test_rows: bool = False,
        max_features: int | None = None,
        threshold: float | None = None,
        cost: float = 0.001,
        costs: Any = None,
        max_cost: float | None = None,
        stop: bool = False,
        keep: Any = None,
        random_state: Seed = 0,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        if threshold is not None and not isinstance(threshold, Real):
            raise InputError(f"threshold must be a number, got {threshold!r}.")
        self.render_mode, self.threshold, self.cost = render_mode, threshold, check_amount("cost", cost)
        self._cap = None if max_features is None else check_count("max_features", max_features)
        self._costs, self.max_cost, self.can_stop = costs, max_cost, bool(stop)
        self._keep, self._record = keep, Record()
        self._has_test_rows, self._pool = bool(test_rows), Pool(check_count("pool_size", pool_size))
        self._n_spare_parts += self._has_test_rows
        source = table_source(dataset, X, y, Needs(n_features, n_rows, bool(self._is_number), self._n_spare_parts))
        self._source = source if source.varies else None  # A table that stays is not held on to, only its sample.
        self._is_priced = costs is not None or source.is_priced
        # What a task of ours knows of a table is all in the attributes that it sets. Of a user's, we cannot tell.
        self._is_ours = type(self)._prepare.__module__.startswith("featuregym.")
        self._table_attributes: set[str] = set()
        self._draw_table(source, make_rng(random_state))

        n = len(self.feature_names)
        self.action_space = spaces.Discrete(n + self.can_stop)
        self.observation_space = spaces.Dict(
            inserted=spaces.MultiBinary(n),
            allowed=spaces.MultiBinary(n),
            score=spaces.Box(*self.score_range, (1,), np.float32),
            progress=spaces.Box(-1, 1, (1,), np.float32),
            descriptors=spaces.Box(0, 1, (n * len(self.descriptor_names),), np.float32),
        )
        if self._shows_prices():
            dearest = max(1, self.prices.max(), *(costs.values() if isinstance(costs, Mapping) else ()))
            self.observation_space["prices"] = spaces.Box(
                0, np.float32(ANY_SCORE[1] if source.is_priced else dearest), (n,), np.float32
            )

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

    # Gymnasium's interface.

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode. `seed` draws a table, where there are many.

        `options` may hold ``same_table=True``, and as ``start`` the positions of features to begin with.
        """
        super().reset(seed=seed)
        options = options or {}
        if self._source and self.budget is None and not options.get("same_table"):
            if seed is not None:
                self._pool.clear()
            if state := self._pool.take(self.np_random):
                vars(self).update(state)
                self._begin_record()
            else:
                self._draw_table(self._source, self.np_random)
        self._wasted_steps = 0
        return self._enter(self._as_set((*self.start, *options["start"])) if "start" in options else self.start)

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Insert the feature at the position `action`, or stop."""
        action, before, n = int(action), self._paid, len(self.feature_names)
        if not 0 <= action < n + self.can_stop:
            raise InputError(f"The action must be from 0 to {n + self.can_stop - 1}, got {action}.")
        if action == n:
            observation, info = self._enter(self.features)
            return observation, 0.0, True, False, info
        if self._view.allowed[action]:
            price, (observation, info) = self.prices.item(action), self._enter(tuple(sorted((*self.features, action))))
        else:
            self._wasted_steps += 1
            price, (observation, info) = self.cost, self._enter(self.features)
        terminated = self._view.is_dead_end or (bool(self.features) and bool(self.is_goal(self.score)))
        truncated = not terminated and self._wasted_steps >= MAX_WASTED_STEPS
        return observation, self._paid - before - price, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Return which actions are allowed now, as MaskablePPO expects."""
        return self._mask().astype(bool)

    def render(self) -> Any:
        """Return the state as text or as RGB pixels, going by `render_mode`."""
        if self.render_mode is None:
            return None
        scene = rendering.Scene(
            names=self._schema.text_names(),
            inserted=self.features,
            allowed=self._view.allowed,
            promise=self._view.descriptors[:, self.descriptor_names.index("partial_relevance")],
            score=self.score,
            trivial_score=self.trivial_score,
            front=self.front.best(),
        )
        return rendering.as_text(scene) if self.render_mode == "ansi" else rendering.as_picture(scene)

    def _draw_table(self, source: TableSource, rng: np.random.Generator) -> None:
        before, drawn = dict(vars(self)), source.draw(rng)
        self._set_table(widened(drawn, source.width) if source.varies else drawn, source.names, rng)
        if source.varies and self._is_ours:
            self._table_attributes |= {key for key, value in vars(self).items() if before.get(key, self) is not value}
            if "action_space" in before:  # The table of the constructor is not one that a seed has drawn.
                n_cells = len(drawn.X.label if drawn.y is None else drawn.y) * source.width
                self._pool.add({key: vars(self)[key] for key in self._table_attributes}, n_cells)

    def _set_table(self, drawn: Drawn, other_names: frozenset[Hashable], rng: np.random.Generator) -> None:
        self._rows = None
        takes_table = self._is_ours and self._takes_tables
        split = with_test_rows(drawn, self._as_table, self._n_spare_parts, rng) if self._has_test_rows else None
        X, y, self._rows, self._test = split or (*as_given(drawn, takes_table), None, None)
        self._n_seen = drawn.n_seen
        self._schema, usable = self._prepare(X, y, rng)
        self.feature_names, self._usable = self._schema.names, usable.astype(np.int8)
        self.start = self._kept(self._keep)
        cap = self._cap or max(DEFAULT_MAX_FEATURES, len(self.start))
        check_keep(self.start, cap)
        self.prices = table_prices(self._costs, drawn, self._schema, self.cost, other_names, rng)
        if self.max_cost is not None:
            if isinstance(self._costs, str) or (self._costs is None and drawn.prices is not None):
                # Prices that were drawn must not make a task impossible, or training would stop at that reset.
                needed = self.prices[list(self.start)].sum() if self.start else self.prices[usable > 0].min()
                self.prices *= min(1, check_amount("max_cost", self.max_cost) / (needed or 1))
            check_cap(self.max_cost, self.prices, self.start, usable.astype(bool))
        self.max_features = min(cap, self._longest_set())
        self.forget()

    def _as_table(self, X: Any, y: Any) -> Table:
        """Check a table, and tell classes from a number. Its text is not yet pooled."""
        table = Table.unlabelled(X).for_label(y, holds_numbers(y) if self._is_number is None else self._is_number)
        return replace(table, groups=encode_groups(self._of_rows(self._groups), table.n_rows))

    def _of_rows(self, values: Any) -> Any:
        """Return an argument that has a value for each row, without those of the test rows."""
        return values if values is None or self._rows is None else take_rows(values, self._rows)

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

    def _mask(self) -> np.ndarray:
        return np.append(self._view.allowed, np.int8(1)) if self.can_stop else self._view.allowed.copy()

    def _enter(self, features: Features) -> tuple[Observation, dict[str, Any]]:
        self.score = score = self._record.score(features, self._measure)
        self.features, self._paid = features, self._paid_score(features, score)
        self._view = view = self._views[features]
        return self._observe(view, score), {"action_mask": self._mask(), "score": score}

    def _observe(self, view: View, score: float) -> Observation:
        prices = {"prices": self.prices.astype(np.float32)} if self._shows_prices() else {}
        return prices | {
            "inserted": view.inserted.copy(),
            "allowed": view.allowed.copy(),
            "score": np.array([score], np.float32),
            "progress": np.array([max(-1.0, min(self.progress(score), 1.0))], np.float32),
            "descriptors": view.descriptors.flatten(),
        }
