"""The episode that every task shares: pick a feature, score the set, pay the reward."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from featuregym._base.checks import check_amount, check_count, unknown
from featuregym._base.errors import InputError
from featuregym.data.groups import encode_groups
from featuregym.data.labels import holds_numbers
from featuregym.data.prices import check_cap
from featuregym.data.sampling import Seed, make_rng, take_rows
from featuregym.data.schema import check_keep
from featuregym.data.table import Table
from featuregym.envs import rendering
from featuregym.envs.dealing import as_given, table_prices, widened, with_test_rows
from featuregym.envs.front import Features
from featuregym.envs.pool import Pool
from featuregym.envs.record import Record
from featuregym.envs.sources import Drawn, Needs, TableSource, table_source
from featuregym.envs.task import Choices as Choices
from featuregym.envs.task import Observation, Task

DEFAULT_MAX_FEATURES = 10
MAX_WASTED_STEPS = 50
ANY_SCORE = (-1e37, 1e37)  # The range of a user's score: well within float32.


class SelectionEnv(Task, gymnasium.Env[Any, Any]):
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
    _rows: np.ndarray | None  # Those that are not test rows.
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

    def _mask(self) -> np.ndarray:
        return np.append(self._view.allowed, np.int8(1)) if self.can_stop else self._view.allowed.copy()

    def _enter(self, features: Features) -> tuple[Observation, dict[str, Any]]:
        self.score = score = self._record.score(features, self._measure)
        self.features, self._paid = features, self._paid_score(features, score)
        self._view = view = self._views[features]
        return self._observe(view, score), {"action_mask": self._mask(), "score": score}
