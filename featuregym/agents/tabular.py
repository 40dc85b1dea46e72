"""The paper's agent: Q-learning with a table of states."""

from collections.abc import Hashable
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from featuregym._base.checks import check_amount
from featuregym.agents.episodes import Player, action_masks
from featuregym.agents.interface import task_of
from featuregym.envs.base import Observation, SelectionEnv
from featuregym.envs.front import Features


class TabularAgent:
    """ε-greedy Q-learning. A state is the set of inserted features.

    Parameters
    ----------
    epsilon : float
        The chance of exploring. It rises for as long as episodes teach nothing.
    learning_rate, gamma : float
        Both are 1 by default, because transitions are deterministic and episodes are short.
    """

    def __init__(self, epsilon: float = 0.3, learning_rate: float = 1.0, gamma: float = 1.0) -> None:
        self.epsilon = check_amount("epsilon", epsilon, 1)
        self.learning_rate, self.gamma = (
            check_amount("learning_rate", learning_rate, 1),
            check_amount("gamma", gamma, 1),
        )
        self.q: dict[Features, dict[int, float]] = {}
        self._names: tuple[Hashable, ...] = ()

    def evaluations_needed(self, task: SelectionEnv) -> int:
        """Return a generous budget, since a table cannot generalise from one state to another."""
        return 40 * task.max_features

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task, epsilon = task_of(env), self.epsilon
        if self._names != task.feature_names:  # Its states mean nothing on another table.
            self.q, self._names = {}, task.feature_names
        while True:
            env.reset()
            episode, done = [], not len(task.allowed(task.features))
            while not done:
                values = self.q.setdefault(task.features, {})
                action = _choose(values, action_masks(env), epsilon, rng)
                _, reward, terminated, truncated, _ = env.step(action)
                episode.append((values, action, float(reward)))
                done = terminated or truncated
            # Going backwards carries the last reward to the first action in one pass.
            learned, best_next = False, 0.0
            for values, action, reward in reversed(episode):
                target = reward + self.gamma * best_next
                learned |= abs(values.get(action, np.inf) - target) > 1e-12
                values[action] = target + (1 - self.learning_rate) * (values.get(action, target) - target)
                best_next = max(values.values())
            epsilon = self.epsilon if learned else min(1.0, epsilon + 0.1)

    def predict(self, observation: Observation, deterministic: bool = True) -> tuple[int, None]:
        """Return the best known action, in the form that Stable-Baselines3 models do."""
        return self._best(tuple(observation["inserted"].nonzero()[0].tolist()), observation["allowed"]), None

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return the policy that takes the best known action."""
        return lambda _: self._best(task_of(env).features, action_masks(env))

    def q_table(self) -> pd.DataFrame:
        """Return a row for each action that was tried: the `state` and the `action` by name, and its `value`."""
        names = (*self._names, "(stop)")
        rows = [
            (tuple(names[j] for j in state), names[action], value)
            for state in sorted(self.q, key=lambda state: (len(state), state))
            for action, value in sorted(self.q[state].items(), key=lambda pair: -pair[1])
        ]
        return pd.DataFrame(rows, columns=["state", "action", "value"])

    def _best(self, state: Features, allowed: np.ndarray) -> int:
        values = self.q.get(state)
        return max(values, key=values.__getitem__) if values else int(allowed.argmax())


def _choose(values: dict[int, float], allowed: np.ndarray, epsilon: float, rng: np.random.Generator) -> int:
    if values and rng.random() >= epsilon:
        return max(values, key=values.__getitem__)
    untried = allowed.copy()
    untried[list(values)] = 0
    options = (untried if untried.any() else allowed).nonzero()[0]
    return int(options[rng.integers(len(options))])
