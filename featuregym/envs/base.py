"""The episode that every task shares: pick a feature, score the set, pay the reward."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from gymnasium import spaces

from featuregym._base.checks import check_amount, check_count, unknown
from featuregym._base.errors import InputError
from featuregym.data.bundled import load_dataset
from featuregym.data.encoding import Encoder
from featuregym.data.generators import make_table
from featuregym.data.sampling import Seed, make_rng
from featuregym.data.schema import Schema
from featuregym.data.table import Table
from featuregym.envs import rendering
from featuregym.envs.budget import Budget
from featuregym.envs.cache import BoundedCache
from featuregym.envs.descriptors import DESCRIPTORS, Describer
from featuregym.envs.front import Entry, Features, Front, front_frame
from featuregym.evolution.metrics import lay_out

Observation = dict[str, np.ndarray]

DEFAULT_MAX_FEATURES = 10
MAX_WASTED_STEPS = 50
_CACHED_SCORES = 50_000
_CACHED_VIEW_BYTES = 32_000_000


def check_keep(keep: Features, max_features: int) -> None:
    """Refuse to keep more features than are allowed."""
    if len(keep) > max_features:
        raise InputError(f"keep names {len(keep)} features, more than max_features ({max_features}).")


class Choices(NamedTuple):
    """What the actions are called, and which of them can ever help."""

    schema: Schema
    usable: np.ndarray


class View(NamedTuple):
    """What is seen in a state, apart from its score."""

    inserted: np.ndarray
    allowed: np.ndarray
    descriptors: np.ndarray  # (features, descriptors)
    is_dead_end: bool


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
        The price of each step.
    keep : list, optional
        Features, by name or position, that every episode starts with.
    random_state : int, default 0
        Fixes the task: its sample of rows, its folds and its scorer's seed.
    render_mode : {"ansi", "rgb_array"}, optional

    Attributes
    ----------
    n_evaluations : int
        Sets that had to be scored, because they were not in the cache.
    front : Front
        The best sets of each size that anyone has asked about.
    budget : Budget or None
        Set while `solve` runs.

    Notes
    -----
    Actions
        ``Discrete(n_features)``, in column order. A masked action changes nothing and costs a step.
    Observations
        ``inserted`` and ``allowed`` (a flag a feature), ``score``, ``progress`` (the score from 0 for
        trivial to 1 for perfect), and ``descriptors``: the `DESCRIPTORS` of the first feature, then
        those of the second, and so on.
    Rewards
        The change in score, less `cost`.
    Episode end
        Terminates at `threshold`, at `max_features`, or when nothing is allowed. Truncates after
        `MAX_WASTED_STEPS` masked actions.
    Info
        ``action_mask`` (int8) and ``score``.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}  # noqa: RUF012
    name = "Selection"  # Finds the shipped policies.
    score_range = (-1.0, 1.0)
    # The descriptors that best foretell this task's score.
    guide: tuple[str, ...] = ("separation", "correction", "partial_relevance")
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
        keep: Any = None,
        random_state: Seed = 0,
        render_mode: str | None = None,
    ) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        if X is not None and dataset is not None:
            raise InputError("Give either dataset, or X and y, not both.")
        if X is None and y is not None:
            raise InputError("y was given without X.")
        self.render_mode, self.threshold, self.cost = render_mode, threshold, check_amount("cost", cost)
        self._cap = None if max_features is None else check_count("max_features", max_features)
        self._keep = keep
        self.n_evaluations = 0
        self.budget: Budget | None = None
        self._generated_width = check_count("n_features", n_features, 2) if dataset == "generated" else 0
        rng = make_rng(random_state)
        if X is None:
            X, y = make_table(n_features, rng) if self._generated_width else load_dataset(dataset or "wine")
        self._set_table(X, y, rng)

        n = len(self.feature_names)
        self.action_space = spaces.Discrete(n)
        self.observation_space = spaces.Dict(
            inserted=spaces.MultiBinary(n),
            allowed=spaces.MultiBinary(n),
            score=spaces.Box(*self.score_range, (1,), np.float32),
            progress=spaces.Box(-1, 1, (1,), np.float32),
            descriptors=spaces.Box(0, 1, (n * len(DESCRIPTORS),), np.float32),
        )

    # What a task supplies.

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        """Get ready to score a new table, and set `trivial_score` and the `sample` that descriptors look at."""
        raise NotImplementedError

    def _measure(self, features: Features) -> Entry:
        """Score a non-empty set."""
        raise NotImplementedError

    def _close(self, features: Features, allowed: np.ndarray) -> None:
        """Clear the flags of features that may not join `features`."""
        allowed[list(features)] = 0

    def _longest_set(self) -> int:
        return len({*np.flatnonzero(self._usable).tolist(), *self.start})

    def _describe(self, features: Features) -> np.ndarray:
        return self._describer(features)

    def _make_describer(self) -> Describer:
        encoder = Encoder.fit(self.sample)
        return Describer(self.sample, encoder, lay_out(self.sample, encoder, "ari")[1])

    # What a search may ask, without playing an episode.

    def evaluate(self, features: Iterable[int]) -> float:
        """Return the score of any set of feature positions. Counts as an evaluation unless it is cached.

        A set that is over `max_features`, or lacks a kept feature, stays out of the front.
        """
        return self._score_of(tuple(sorted({*map(int, features)})))

    def view(self, features: Iterable[int]) -> View:
        """Return the flags and descriptors of any set, without scoring it. Do not change the arrays."""
        key = tuple(sorted(map(int, features)))
        return self._views.get(key) or self._look(key)

    def observe(self, features: Iterable[int]) -> Observation:
        """Return what an agent would see with these features inserted. It evaluates them."""
        features = tuple(features)
        return self._observe(self.view(features), self.evaluate(features))

    def allowed(self, features: Iterable[int]) -> np.ndarray:
        """Return the positions of the features that may join a set."""
        return np.flatnonzero(self._flags(tuple(features)))

    def progress(self, score: float) -> float:
        """Return a score on a scale from 0 (trivial) to 1 (perfect)."""
        return (score - self.trivial_score) / (abs(self.perfect_score - self.trivial_score) or 1.0)

    def is_cached(self, features: Iterable[int]) -> bool:
        """Return whether `evaluate` would be free."""
        return tuple(sorted(map(int, features))) in self._scores

    def is_goal(self, score: float) -> bool:
        """Return whether an episode would stop at this score."""
        return self.threshold is not None and score >= self.threshold

    def found(self) -> list[Entry]:
        """Return the best set of each size, which must not be none."""
        if not self.front.ranked:
            raise InputError("The agent did not try any feature.")
        return self.front.best()

    def front_frame(self) -> pd.DataFrame:
        """Return the best set of each size, with the features' names."""
        return front_frame(self.front.best(), self.feature_names)

    def forget(self) -> None:
        """Clear the front and the cache, so that another agent starts afresh on the same task."""
        self.front = Front()
        self._scores: BoundedCache[Features, float] = BoundedCache(_CACHED_SCORES)

    # Gymnasium's interface.

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if self._generated_width and self.budget is None and not (options and options.get("same_table")):
            self._set_table(*make_table(self._generated_width, self.np_random), self.np_random)
        self._wasted_steps = 0
        return self._enter(self.start)

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action, before = int(action), self.score
        if not 0 <= action < len(self.feature_names):
            raise InputError(f"The action must be from 0 to {len(self.feature_names) - 1}, got {action}.")
        if self._view.allowed[action]:
            observation, info = self._enter(tuple(sorted((*self.features, action))))
        else:
            self._wasted_steps += 1
            observation, info = self._enter(self.features)
        terminated = self._view.is_dead_end or (bool(self.features) and bool(self.is_goal(self.score)))
        truncated = not terminated and self._wasted_steps >= MAX_WASTED_STEPS
        return observation, self.score - before - self.cost, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Return which actions are allowed now, as MaskablePPO expects."""
        return self._view.allowed.astype(bool)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        scene = rendering.Scene(
            names=self._schema.text_names(),
            inserted=self.features,
            allowed=self._view.allowed,
            promise=self._view.descriptors[:, DESCRIPTORS.index("partial_relevance")],
            score=self.score,
            trivial_score=self.trivial_score,
            front=self.front.best(),
        )
        return rendering.as_text(scene) if self.render_mode == "ansi" else rendering.as_picture(scene)

    @cached_property
    def _describer(self) -> Describer:
        return self._make_describer()

    def _set_table(self, X: Any, y: Any, rng: np.random.Generator) -> None:
        self._schema, usable = self._prepare(X, y, rng)
        self.feature_names, self._usable = self._schema.names, usable.astype(np.int8)
        self.start = self._schema.positions(self._keep)
        cap = self._cap or max(DEFAULT_MAX_FEATURES, len(self.start))
        check_keep(self.start, cap)
        self.max_features = min(cap, self._longest_set())
        self.forget()
        view_bytes = 600 + len(usable) * (2 + 4 * len(DESCRIPTORS))
        self._views: BoundedCache[Features, View] = BoundedCache(_CACHED_VIEW_BYTES // view_bytes)
        self.__dict__.pop("_describer", None)

    def _flags(self, features: Features) -> np.ndarray:
        allowed = self._usable * np.int8(len(features) < self.max_features)
        self._close(features, allowed)
        return allowed

    def _look(self, features: Features) -> View:
        inserted, allowed = np.zeros_like(self._usable), self._flags(features)
        inserted[list(features)] = 1
        view = View(inserted, allowed, self._describe(features), not allowed.any())
        return self._views.store(features, view)

    def _score_of(self, features: Features) -> float:
        score = self._scores.get(features) if features else self.trivial_score
        if self.budget is not None:
            # A time limit never leaves the front empty.
            self.budget.charge(features, score is not None, may_expire=bool(self.front.ranked))
        if score is None:
            entry = self._measure(features)
            self.n_evaluations += 1
            if len(features) <= self.max_features and set(self.start) <= set(features):
                self.front.offer(entry)
            score = self._scores.store(features, entry.score)
        return score

    def _enter(self, features: Features) -> tuple[Observation, dict[str, Any]]:
        self.score = score = self._score_of(features)
        self.features = features
        self._view = view = self._views.get(features) or self._look(features)
        return self._observe(view, score), {"action_mask": view.allowed.copy(), "score": score}

    def _observe(self, view: View, score: float) -> Observation:
        return {
            "inserted": view.inserted.copy(),
            "allowed": view.allowed.copy(),
            "score": np.array([score], np.float32),
            "progress": np.array([max(-1.0, min(self.progress(score), 1.0))], np.float32),
            "descriptors": view.descriptors.flatten(),
        }
