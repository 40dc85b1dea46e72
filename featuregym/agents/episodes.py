"""Playing an environment through its wrappers, and policies that need no search."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from featuregym._base.checks import look_up
from featuregym.agents.interface import task_by_position, task_of
from featuregym.envs import SelectionEnv
from featuregym.envs.front import Features

Player = Callable[[Any], int]  # From an observation to an action.


class Episode(NamedTuple):
    """Where an episode ended, its return, and its mean progress over all sizes. Stopping keeps what was reached."""

    features: Features
    reward: float
    progress: float


def play_episode(env: gymnasium.Env[Any, Any], player: Player) -> Episode:
    """Play one episode on the current table."""
    task, (observation, _) = task_of(env), env.reset(options={"same_table": True})
    progress, total, done = [], 0.0, not len(task.allowed(task.start))
    while not done:
        observation, reward, terminated, truncated, _ = env.step(player(observation))
        total, done = total + float(reward), terminated or truncated
        progress.append(task.progress(task.score))
    progress += [task.progress(task.score)] * max(task.max_features - len(task.start) - len(progress), not progress)
    return Episode(task.features, total, float(np.mean(progress)))


def enter(env: gymnasium.Env[Any, Any], features: Features) -> Any:
    """Start an episode on the current table with `features` inserted, and return the observation."""
    observation, _ = env.reset(options={"same_table": True, "start": features})
    if (inserted := task_of(env).features) != features:
        for j in sorted(set(features) - set(inserted)):  # A wrapper has not passed the options on.
            observation = env.step(j)[0]
    return observation


def step_gain(env: gymnasium.Env[Any, Any], state: Features, action: int) -> float:
    """Return the reward of one step, before its price."""
    enter(env, state)
    return float(env.step(action)[1]) + task_of(env).prices[action]


def action_masks(env: gymnasium.Env[Any, Any]) -> np.ndarray:
    """Return which actions are allowed now. A wrapper may have its own `action_masks`."""
    return np.asarray(env.get_wrapper_attr("action_masks")(), bool)


def best_or_stop(task: SelectionEnv, merits: np.ndarray, gains: np.ndarray) -> int:
    """Return the allowed feature of the highest merit or, if its gain does not cover its price, any stop action."""
    allowed = task.allowed(task.features)
    j = int(allowed[merits[allowed].argmax()])
    return len(task.prices) if task.can_stop and gains[j] <= task.prices[j] else j


class TopDescriptor:
    """A one-line heuristic: take the feature that is highest under one descriptor, until it seems not worth its price.

    Parameters
    ----------
    name : str
        One of the environment's `descriptor_names`.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return a function from an observation of `env` to an action."""
        task = task_by_position(env)
        column = look_up("descriptor", self.name, {name: i for i, name in enumerate(task.descriptor_names)})

        def choose(_: Any) -> int:
            gains, merits = task.foretold(task.features), task.view(task.features).descriptors[:, column]
            return best_or_stop(task, (gains if self.name == task.forecast else merits) - task.prices, gains)

        return choose

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        """Play one episode of `env`. Nothing is drawn from `rng`."""
        play_episode(env, self.player(env))
