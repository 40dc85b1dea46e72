"""What an agent is."""

from typing import Any, Protocol, cast, runtime_checkable

import gymnasium
import numpy as np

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
        raise TypeError(f"Expected one featuregym environment, as gymnasium.make returns it; got {env!r}.")
    return cast(SelectionEnv, env.unwrapped)
