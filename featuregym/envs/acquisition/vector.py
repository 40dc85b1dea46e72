"""The native vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from featuregym._base.checks import check_count
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError, checking_input
from featuregym.envs.acquisition.dynamics import DEFAULT_COST
from featuregym.envs.acquisition.single import AcquisitionEnv, OnEpisodes


@shares_docs(AcquisitionEnv)
class AcquisitionVectorEnv(OnEpisodes, VectorEnv):
    """Many episodes of `AcquisitionEnv` in one compiled step. With the same seed, Gymnasium's sync version agrees.

    Parameters
    ----------
    num_envs : int
    autoreset_mode : gymnasium.vector.AutoresetMode or str, default "NextStep"
        "NextStep", "SameStep" or "Disabled", as Gymnasium specifies them.
    max_episode_steps : int, optional
        Truncate episodes, as Gymnasium's time limit does.

    Examples
    --------
    >>> import gymnasium
    >>> envs = gymnasium.make_vec("featuregym:featuregym/Acquisition-v0", 1024, dataset="wine")
    >>> observations, infos = envs.reset(seed=0)
    >>> observations.shape, infos["action_mask"].shape
    ((1024, 39), (1024, 16))
    """

    metadata = AcquisitionEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        cost: float = DEFAULT_COST,
        balanced: bool = True,
        split: str = "train",
        render_mode: str | None = None,
        **table: Any,
    ) -> None:
        with checking_input():
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.num_envs, self.metadata = (
            check_count("num_envs", num_envs),
            self.metadata | {"autoreset_mode": self.autoreset_mode},
        )
        self._most_steps = max_episode_steps and check_count("max_episode_steps", max_episode_steps)
        self._set_up(num_envs, render_mode, table, cost=cost, balanced=balanced, split=split)
        self.single_action_space, self.single_observation_space = (
            self.episodes.action_space,
            self.episodes.observation_space,
        )
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start episodes. `seed` is a list, or that of the first environment, from which the others count up.

        `options` may hold a ``reset_mask``, a ``split``, and as ``row`` a position for each environment.
        """
        options, n = options or {}, self.num_envs
        is_chosen = np.array(options.get("reset_mask", np.ones(n, bool)))
        seeds = range(int(seed), int(seed) + n) if isinstance(seed, int | np.integer) else seed or [None] * n
        if is_chosen.dtype != bool or is_chosen.shape != (n,) or len(seeds) != n:
            raise InputError(f"reset_mask must hold a flag, and a list of seeds a seed, for each of {n} environments.")
        if isinstance(seeds, range):
            super().reset(seed=seeds[0])
        if not self._is_seeded:
            self._is_seeded = True
            self.episodes.seed(np.arange(n), self.np_random.integers(2**63, size=n).tolist())
        if seed is not None:
            places = [i for i in np.flatnonzero(is_chosen).tolist() if seeds[i] is not None]
            self.episodes.seed(places, [seeds[i] for i in places])
        if "split" in options:
            self.episodes.use(options["split"])
        self.episodes.reset(is_chosen, options.get("row"))
        return self.episodes.state.observations.copy(), self._infos(is_chosen)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Take one of the `actions` in each environment."""
        actions, state = np.array(actions, np.int64), self.episodes.state
        if actions.shape != (self.num_envs,):
            raise InputError(f"Give an action for each of {self.num_envs} environments; got the shape {actions.shape}.")
        if not self._is_seeded or (self.autoreset_mode is AutoresetMode.DISABLED and state.has_ended.any()):
            raise InputError('An episode has ended, or not begun. Call reset(options={"reset_mask": ...}) first.')
        rewards, terminated, truncated = self.episodes.step(actions)
        has_outcome = terminated | truncated
        if self._most_steps:
            truncated |= state.counts.sum(axis=1) + terminated >= self._most_steps + len(self.episodes.cases.keep)
            state.has_ended[truncated] = True
        ended, everyone = terminated | truncated, np.ones(self.num_envs, bool)
        ending = {"is_success": rewards > 0, "_is_success": has_outcome} if has_outcome.any() else {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            last = np.full(self.num_envs, None)
            last[ended] = np.fromiter(state.observations[ended], object, np.count_nonzero(ended))
            ending = {"final_obs": last, "final_info": self._infos(ended) | ending}
            ending |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
            self.episodes.reset(ended)
        return state.observations.copy(), rewards, terminated, truncated, self._infos(everyone) | ending

    def action_masks(self) -> np.ndarray:
        """Return which actions are allowed now, with a row for each environment."""
        return self.episodes.state.masks.astype(bool)

    def render(self) -> Any:
        """Return a frame for each environment."""
        return None if self.render_mode is None else tuple(map(self._frame, range(self.num_envs)))

    def _infos(self, is_given: np.ndarray) -> dict[str, Any]:
        state = self.episodes.state
        infos = {"action_mask": state.masks.copy(), "row": state.rows.copy(), "spent": state.spent.copy()}
        return infos | {f"_{name}": is_given.copy() for name in infos}
