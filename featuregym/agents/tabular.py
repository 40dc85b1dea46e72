"""The paper's agent: Q-learning with a table of states."""

from typing import Any

import gymnasium
import numpy as np

from featuregym.agents.interface import task_of
from featuregym.envs.base import Observation, SelectionEnv


class TabularAgent:
    """ε-greedy Q-learning. A state is the set of inserted features.

    Transitions are deterministic and episodes are short, so the step size and the discount are both 1.

    Parameters
    ----------
    epsilon : float
        The chance of exploring. It rises for as long as episodes teach nothing.
    """

    def __init__(self, epsilon: float = 0.3) -> None:
        self.epsilon = epsilon
        self.q: dict[bytes, dict[int, float]] = {}

    def evaluations_needed(self, task: SelectionEnv) -> int:
        """Return a generous budget, since a table cannot generalise from one state to another."""
        return 40 * task.max_features

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task, epsilon = task_of(env), self.epsilon
        while True:
            observation, _ = task.reset()
            episode, done = [], not observation["allowed"].any()
            while not done:
                values = self.q.setdefault(_state(observation), {})
                action = _choose(values, task.action_masks(), epsilon, rng)
                observation, reward, done, _, _ = task.step(action)
                episode.append((values, action, reward))
            # Going backwards carries the last reward to the first action in one pass.
            learned, best_next = False, 0.0
            for values, action, reward in reversed(episode):
                learned |= values.get(action) != reward + best_next
                values[action] = reward + best_next
                best_next = max(values.values())
            epsilon = self.epsilon if learned else min(1.0, epsilon + 0.1)

    def predict(self, observation: Observation, deterministic: bool = True) -> tuple[int, None]:
        """Return the best known action, in the form that Stable-Baselines3 models do."""
        values = self.q.get(_state(observation))
        return max(values, key=values.__getitem__) if values else int(observation["allowed"].argmax()), None


def _state(observation: Observation) -> bytes:
    return observation["inserted"].nonzero()[0].tobytes()


def _choose(values: dict[int, float], allowed: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    if values and rng.random() >= epsilon:
        return max(values, key=values.__getitem__)
    untried = allowed.copy()
    untried[list(values)] = 0
    options = (untried if untried.any() else allowed).nonzero()[0]
    return int(options[rng.integers(len(options))])
