"""Lets Stable-Baselines3 train on the native vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from featuregym._base.errors import InputError
from featuregym.envs.acquisition.vector import AcquisitionVectorEnv


class SB3VectorEnv(VecEnv):
    """`as_sb3` describes it."""

    def __init__(self, envs: VectorEnv) -> None:
        if not isinstance(envs, AcquisitionVectorEnv):
            raise InputError(
                "as_sb3 takes the native vector environment of Acquisition-v0, with no wrapper: put VecNormalize or "
                "VecMonitor around its result. A variant that you register needs a vector_entry_point."
            )
        envs.autoreset_mode = envs.metadata["autoreset_mode"] = AutoresetMode.SAME_STEP
        self.envs, self._returns, self._lengths = envs, np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        seeds = None if self._seeds[0] is None else self._seeds
        options = {name: [each.get(name) for each in self._options] for name in set().union(*self._options)}
        if len(splits := set(options.get("split", ()))) > 1:
            raise InputError("All the copies draw from one split. Make another vector environment for the other.")
        observations, _ = self.envs.reset(seed=seeds, options=options | ({"split": splits.pop()} if splits else {}))
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, batch = self.envs.step(self._actions)
        ended, infos = terminated | truncated, [dict[str, Any]() for _ in range(self.num_envs)]
        self._returns += rewards
        self._lengths += 1
        last = {name: each for name, each in batch.get("final_info", {}).items() if not name.startswith("_")}
        for i in np.flatnonzero(ended).tolist():
            infos[i] = {name: each[i] for name, each in last.items()} | {
                "terminal_observation": batch["final_obs"][i],
                "TimeLimit.truncated": bool(truncated[i] and not terminated[i]),
                "episode": {"r": self._returns.item(i), "l": self._lengths.item(i)},
            }
        self._returns[ended], self._lengths[ended] = 0, 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> list[Any]:
        return list(self.envs.render() or ())

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """Call `action_masks` or `render` on the whole batch, and deal out its rows."""
        if method_name not in ("action_masks", "render"):
            raise InputError(f"The copies are one batch, so {method_name} cannot be called on each.")
        results = getattr(self.envs.unwrapped, method_name)(*args, **kwargs)
        return [results[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """It reports each episode's return and length, as a `Monitor` would."""
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]
