"""The strongest search that learns nothing: a narrow beam over what the descriptors rank highest."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import gymnasium
import numpy as np

from featuregym.agents.interface import task_of
from featuregym.envs import DESCRIPTORS, SelectionEnv
from featuregym.envs.front import Features

_TRIES_PER_PARENT = 7


class StepwiseSearch:
    """Shares its budget over the sizes. At each, the best few sets try their most promising features."""

    def rank(self, task: SelectionEnv, features: Features) -> np.ndarray:
        """Return the allowed features, the most promising first: by their best rank under any guiding descriptor."""
        view = task.view(features)
        allowed = np.flatnonzero(view.allowed)
        guiding = view.descriptors[allowed][:, [DESCRIPTORS.index(name) for name in task.guide]]
        ranks = np.argsort(-guiding, axis=0, kind="stable").argsort(axis=0)
        return allowed[np.lexsort((ranks.sum(axis=1), ranks.min(axis=1)))]

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        task.evaluate(task.start)
        budget = task.budget
        assert budget is not None
        for n_passes in count():
            left_before, ranked = budget.left, [task.start]
            for n_sizes_left in range(task.max_features - len(task.start), 0, -1):
                quota = max(1, budget.left // n_sizes_left)
                width = max(1, round(quota / _TRIES_PER_PARENT)) + n_passes
                scores = {}
                for child in self._children(task, ranked[:width]):
                    quota -= not task.is_cached(child)
                    scores[child] = task.evaluate(child)
                    if not quota:
                        break
                ranked = sorted(scores, key=lambda child: -scores[child])
                if task.is_goal(scores[ranked[0]]):
                    return
            if budget.left == left_before:
                return

    def _children(self, task: SelectionEnv, beam: list[Features]) -> Iterator[Features]:
        """Yield each parent's first choice, then each one's second, and so on."""
        queues = [(parent, iter(self.rank(task, parent).tolist())) for parent in beam]
        while extended := [(*parent, j) for parent, queue in queues for j in islice(queue, 1)]:
            yield from (tuple(sorted(child)) for child in extended)
