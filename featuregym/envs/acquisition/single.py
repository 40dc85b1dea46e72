"""The environment of one row."""

from typing import Any

import gymnasium
import numpy as np

from featuregym._base.checks import unknown
from featuregym._base.errors import warn
from featuregym.envs.acquisition import rendering
from featuregym.envs.acquisition.cases import Cases, make_cases
from featuregym.envs.acquisition.dynamics import DEFAULT_COST, Episodes

_THE_ONE = np.ones(1, bool)


class OnEpisodes:
    """What the environments of one row and of many tell about their task."""

    metadata: dict[str, Any]
    episodes: Episodes

    def _set_up(self, size: int, render_mode: str | None, table: dict[str, Any], **terms: Any) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render_mode", render_mode, self.metadata["render_modes"])
        cases: Cases = make_cases(**table)
        self.render_mode, self.episodes = render_mode, Episodes(cases, size, **terms)
        self.feature_names, self.classes, self.prices, self.rows = (
            cases.schema.names,
            cases.classes,
            cases.prices,
            cases.rows,
        )
        self._is_seeded = False

    def _frame(self, i: int) -> Any:
        draw = rendering.as_text if self.render_mode == "ansi" else rendering.as_picture
        return draw(self.episodes, i)


class AcquisitionEnv(OnEpisodes, gymnasium.Env[np.ndarray, Any]):
    """Measure one row's features one at a time, each at its price, and then name its class.

    Parameters
    ----------
    dataset : str, path, list or callable, default "wine"
        As for `SelectionEnv`, or "look-ahead" from `make_look_ahead`. Of many tables, `random_state` draws one for
        good: an episode shows too little to tell which table it is on.
    X, y : array-like, optional
        Your own table, in place of `dataset`.
    cost : float, default 0.02
        The reward lost for each unit of price.
    balanced : bool, default True
        Draw each class equally often. Otherwise, each row.
    split : {"train", "test"}
        The rows that episodes are drawn from, until ``reset(options={"split": ...})`` changes it.
    test_size : float, default 0.25
        The share of each class's rows that are test rows. Scaling and categories come from the others.
    groups : array-like of shape (n_rows,), optional
        Rows with the same value stay on one side of the split. By default, exact copies do.
    costs : dict or array-like, optional
        A price for some features by name, or for each in order, in any unit; 1 where absent. "random" draws them.
    max_features : int, optional
        The most features of one row.
    max_cost : float, optional
        The most that one row may cost.
    keep : list, optional
        Features, by name or position, that every episode starts with. They count towards both caps, and cost no reward.
    n_features, n_rows : int, optional
        The size of a generated table or a suite's. By default it has up to 4,000 rows.
    random_state : int, default 0
        Fixes the task: its table, its split and any random prices.
    render_mode : {"ansi", "rgb_array"}, optional

    Attributes
    ----------
    feature_names : tuple
    classes : ndarray
        What the actions after the features' name.
    prices : ndarray
        Of each feature.
    rows : dict
        The positions in the table of the "train" rows and of the "test" rows.

    Notes
    -----
    Actions
        ``Discrete(n_features + n_classes)``: measure a feature, or name a class.
    Observations
        A flat box of three parts: a flag for each feature that is measured; one for each that was found missing;
        and the values, 0 until measured. A number is a z-score within ±5. Text has a centred indicator for each
        category, or one in all if there are two.
    Rewards
        1 for the right class and 0 for a wrong one. Measuring loses `cost` times the price. A masked action changes
        nothing and loses 0.5, or `cost` if that is more, so that an agent with no masks soon drops it.
    Episode end
        Terminates when a class is named. Truncates after 10 masked actions.
    Info
        ``action_mask`` (int8), ``row`` (its position in the table), ``spent`` (the price so far), and once the
        episode has ended, ``is_success``.

    Examples
    --------
    >>> import gymnasium
    >>> env = gymnasium.make("featuregym:featuregym/Acquisition-v0", dataset="wine")
    >>> _ = env.reset(options={"row": 0})
    >>> env.step(6)[1:3], env.step(13)[1:3]  # Measure the flavanoids, then name the first class.
    ((-0.02, False), (1.0, True))
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        dataset: Any = None,
        X: Any = None,
        y: Any = None,
        *,
        cost: float = DEFAULT_COST,
        balanced: bool = True,
        split: str = "train",
        render_mode: str | None = None,
        **table: Any,
    ) -> None:
        self._set_up(
            1, render_mode, {"dataset": dataset, "X": X, "y": y} | table, cost=cost, balanced=balanced, split=split
        )
        self.action_space, self.observation_space = self.episodes.action_space, self.episodes.observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start an episode on a row that `seed` draws. `options` may hold a ``split``, or a ``row``'s position."""
        super().reset(seed=seed)
        if seed is not None or not self._is_seeded:
            self._is_seeded = True
            self.episodes.seed([0], [int(self.np_random.integers(2**63)) if seed is None else seed])
        if options and "split" in options:
            self.episodes.use(options["split"])
        self.episodes.reset(_THE_ONE, options.get("row") if options else None)
        return self._shown()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Measure the feature at the position `action` or, past the features, name a class."""
        if self.episodes.state.has_ended[0]:
            warn("The episode had ended, so this step only starts another. Call reset() after each.")
        reward, terminated, truncated = (each.item() for each in self.episodes.step(np.array([int(action)])))
        observation, info = self._shown()
        if terminated or truncated:
            info["is_success"] = reward > 0
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """Return which actions are allowed now, as MaskablePPO expects."""
        return self.episodes.state.masks[0].astype(bool)

    def render(self) -> Any:
        """Return what has been measured, as text or as RGB pixels, going by `render_mode`."""
        return None if self.render_mode is None else self._frame(0)

    def _shown(self) -> tuple[np.ndarray, dict[str, Any]]:
        state = self.episodes.state
        info = {"action_mask": state.masks[0].copy(), "row": state.rows.item(), "spent": state.spent.item()}
        return state.observations[0].copy(), info
