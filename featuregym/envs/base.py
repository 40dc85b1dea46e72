"""The episode that every task shares: pick a feature, score the set, pay the reward."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from gymnasium import spaces

from featuregym._base.checks import check_amount, check_count, check_positions, unknown
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.encoding import Encoder
from featuregym.data.prices import check_cap, fits, resolve_prices
from featuregym.data.sampling import Seed, make_rng
from featuregym.data.schema import Schema, check_keep
from featuregym.data.table import Table
from featuregym.envs import rendering
from featuregym.envs.descriptors import DESCRIPTORS, Describer
from featuregym.envs.front import Entry, Features, Front, front_frame
from featuregym.envs.record import Budget, Record
from featuregym.envs.sources import table_source
from featuregym.envs.views import Descriptors, View, Views
from featuregym.evolution.metrics import lay_out

Observation = dict[str, np.ndarray]

DEFAULT_MAX_FEATURES = 10
MAX_WASTED_STEPS = 50


class Choices(NamedTuple):
    """What the actions are called, and which of them can ever help."""

    schema: Schema
    usable: np.ndarray


class SelectionEnv(gymnasium.Env[Any, Any]):
    """Choose features one at a time. A task supplies the score, and says which features remain allowed.

    Parameters
    ----------
    dataset : str, default "wine"
        A bundled table, or "generated": a new table from `make_table` at every reset, drawn from the
        seed that `reset` was given. ``reset(options={"same_table": True})`` and `solve` keep the current one.
    n_features : int, default 24
        The width of generated tables.
    X, y : array-like, optional
        Your own table, in place of `dataset`.
    max_features : int, default 10
        An episode ends with this many features, or with as many as the table can give.
    threshold : float, optional
        An episode also ends once the score reaches this.
    cost : float, default 0.001
        The price of each step, in units of the score.
    costs : dict or array-like, optional
        A price for some features by name, or for each in order. The rest have `cost`.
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
        ``action_mask`` (int8) and ``score``.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}  # noqa: RUF012
    name = "Selection"  # Finds the shipped policies.
    score_range = (-1.0, 1.0)
    descriptor_names: tuple[str, ...] = DESCRIPTORS
    # The descriptor that estimates a set's score once a feature joins it, and those that best foretell that score.
    forecast = "separation"
    guide: tuple[str, ...] = ("separation", "correction", "partial_relevance")
    lookahead = 0  # How many sets `stepwise` may follow at once by `promise`, in a task that has it.
    perfect_score = 1.0
    trivial_score: float
    sample: Table

    def __init__(
        self,
        dataset: str | None = None,
        X: Any = None,
        y: Any = None,
        *,
        n_features: int = 24,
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
        self.render_mode, self.threshold, self.cost = render_mode, threshold, check_amount("cost", cost)
        self._cap = None if max_features is None else check_count("max_features", max_features)
        self._costs, self.max_cost, self.can_stop = costs, max_cost, bool(stop)
        self._keep, self._record = keep, Record()
        source, rng = table_source(dataset, X, y, n_features), make_rng(random_state)
        self._source = source if source.varies else None  # A table that stays is not held on to, only its sample.
        self._set_table(*source.draw(rng), rng)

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
            self.observation_space["prices"] = spaces.Box(0, np.float32(max(1, self.prices.max())), (n,), np.float32)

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
    def is_priced(self) -> bool:
        """Whether features have prices of their own."""
        return self._costs is not None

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
        return self._views[self._as_set(features)]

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

    def is_goal(self, score: float) -> bool:
        """Return whether an episode would stop at this `score`."""
        return self.threshold is not None and score >= self.threshold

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
        self._record.begin(self.trivial_score, self._is_eligible, self.prices if self.is_priced else None)
        self._views = Views(self._flags, self._make_descriptors, len(self.feature_names) * len(self.descriptor_names))

    def limited(self, max_evaluations: int, monitor: Monitor) -> AbstractContextManager[Budget]:
        """Return a context that ends its block after `max_evaluations`, or when `monitor` expires."""
        return self._record.limited(check_count("max_evaluations", max_evaluations), monitor)

    # Gymnasium's interface.

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode. `seed` draws a generated table, and `options` may hold ``same_table=True``."""
        super().reset(seed=seed)
        if self._source and self.budget is None and not (options and options.get("same_table")):
            self._set_table(*self._source.draw(self.np_random), self.np_random)
        self._wasted_steps = 0
        return self._enter(self.start)

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Insert the feature at the position `action`, or stop."""
        action, before, n = int(action), self.score, len(self.feature_names)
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
        return observation, self.score - before - price, terminated, truncated, info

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

    def _set_table(self, X: Any, y: Any, rng: np.random.Generator) -> None:
        self._schema, usable = self._prepare(X, y, rng)
        self.feature_names, self._usable = self._schema.names, usable.astype(np.int8)
        self.start = self._kept(self._keep)
        cap = self._cap or max(DEFAULT_MAX_FEATURES, len(self.start))
        check_keep(self.start, cap)
        self.prices = resolve_prices(self._costs, self._schema, self.cost)
        if self.max_cost is not None:
            check_cap(self.max_cost, self.prices, self.start, usable.astype(bool))
        self.max_features = min(cap, self._longest_set())
        self.forget()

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

    def _is_eligible(self, features: Features) -> bool:
        is_affordable = self.max_cost is None or fits(self.prices[list(features)].sum(), self.max_cost)
        return is_affordable and len(features) <= self.max_features and set(self.start).issubset(features)

    def _enter(self, features: Features) -> tuple[Observation, dict[str, Any]]:
        self.score = score = self._record.score(features, self._measure)
        self.features = features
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
