"""Searches that learn nothing."""

from collections.abc import Iterable
from math import comb
from typing import Any

import gymnasium
import numpy as np

from featuregym._base.errors import InputError
from featuregym.agents.episodes import Player, best_or_stop
from featuregym.agents.interface import task_by_position, task_of
from featuregym.envs import SelectionEnv
from featuregym.envs.front import Features

MAX_EXHAUSTIVE_SETS = 2_000_000


class RandomSearch:
    """Plays episodes of random allowed actions."""

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        while True:
            features = task.start
            task.evaluate(features)
            while len(allowed := task.allowed(features)):
                features = (*features, allowed[rng.integers(len(allowed))])
                if task.is_goal(task.evaluate(features)):
                    break


class BeamSearch:
    """Extends the `width` best sets of each size by every allowed feature. A width of 1 is greedy."""

    def __init__(self, width: int = 4) -> None:
        self.width = width

    def evaluations_needed(self, task: SelectionEnv) -> int:
        """Return a budget that lets the search finish."""
        return 1 + self.width * len(task.feature_names) * task.max_features

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        task.evaluate(task.start)
        beam = [task.start]
        while scores := {child: task.net(child) for child in self.children(task, beam)}:
            beam = sorted(scores, key=lambda child: -scores[child])[: self.width]
            if task.is_goal(scores[beam[0]] + task.charge(beam[0])):
                return

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return the greedy policy: the feature that gains most beyond its price, until none does."""
        task = task_by_position(env)

        def choose(_: Any) -> int:
            gains = np.zeros(len(task.prices))
            for j in task.allowed(task.features).tolist():
                gains[j] = task.evaluate((*task.features, j)) - task.score
            return best_or_stop(task, gains - task.prices, gains)

        return choose

    def children(self, task: SelectionEnv, beam: list[Features]) -> Iterable[Features]:
        """Return the sets to try next."""
        extended = (tuple(sorted((*state, j))) for state in beam for j in task.allowed(state).tolist())
        return dict.fromkeys(extended)


class ExhaustiveSearch:
    """Scores every allowed set, smallest first."""

    @staticmethod
    def count_sets(task: SelectionEnv) -> int:
        """Return how many sets there are, at most."""
        n_open, depth = len(task.allowed(task.start)), task.max_features - len(task.start)
        return sum(comb(n_open, size) for size in range(depth + 1))

    def evaluations_needed(self, task: SelectionEnv) -> int:
        """Return a budget that lets the search finish."""
        if (n_sets := self.count_sets(task)) > MAX_EXHAUSTIVE_SETS:
            raise InputError(
                f"An exhaustive search would score more than the limit of {MAX_EXHAUSTIVE_SETS:,} sets. "
                "Lower max_features, or give a budget of evaluations."
            )
        return n_sets

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        task.evaluate(task.start)
        level: list[Features] = [()]
        while level:
            parents, level = level, []
            for added in parents:
                allowed = task.allowed((*task.start, *added))
                for j in allowed[allowed > max(added, default=-1)].tolist():
                    task.evaluate((*task.start, *added, j))
                    level.append((*added, j))
