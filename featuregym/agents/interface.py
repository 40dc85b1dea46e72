"""What an agent is."""

from typing import Any, Protocol, cast, runtime_checkable

import gymnasium
import numpy as np

from featuregym._base.errors import InputError
from featuregym.envs import SelectionEnv


@runtime_checkable
class Agent(Protocol):
    """Anything that explores an environment. The environment keeps the front, so there is no result.

    `search` may loop for ever: the environment raises through it when the budget ends.
    It may be called again, on a new population, and may remember what it learned.
    """

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        """Score sets in `env`, drawing any random numbers from `rng`."""


def task_of(env: gymnasium.Env[Any, Any]) -> SelectionEnv:
    """Return the featuregym environment inside any wrappers."""
    if not isinstance(getattr(env, "unwrapped", None), SelectionEnv):
        if hasattr(getattr(env, "unwrapped", None), "episodes"):
            raise TypeError(
                "Acquisition-v0 measures rows, and these agents choose one set of columns. Train a stock "
                "Stable-Baselines3 algorithm on it, or use AdaptiveClassifier."
            )
        raise TypeError(f"Expected one featuregym environment, as gymnasium.make returns it; got {env!r}.")
    return cast(SelectionEnv, env.unwrapped)


def task_by_position(env: gymnasium.Env[Any, Any]) -> SelectionEnv:
    """Like `task_of`, for an agent that takes action j to mean feature j."""
    task = task_of(env)
    while isinstance(env, gymnasium.Wrapper):
        if env.action_space != task.action_space or (
            isinstance(env, gymnasium.ActionWrapper) and hasattr(type(env), "action_masks")
        ):
            raise InputError(
                f"{type(env).__name__} renumbers the actions, but this agent chooses features by their descriptors. "
                'Only "tabular" and a stock Stable-Baselines3 model can play through it.'
            )
        env = env.env
    return task
