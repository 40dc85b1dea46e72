"""The strongest search that learns nothing: a narrow beam over what the descriptors rank highest."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import gymnasium
import numpy as np

from featuregym.agents.episodes import Player, best_or_stop
from featuregym.agents.interface import task_by_position, task_of
from featuregym.envs import SelectionEnv
from featuregym.envs.front import Features

_TRIES_PER_PARENT = 7
_PRICE_POWERS = (0.0, 1.0, 0.5)  # With prices, a path goes by each gain over its price to one of these powers.
_WORTH_BUYING = 0.003


class StepwiseSearch:
    """Shares its budget over the sizes. At each, the best few sets try their most promising features.

    Where a task can foretell each feature's gain, it only follows those gains: trying more sets would overfit.
    """

    follows_promise = True

    def promise(self, task: SelectionEnv, features: Features) -> np.ndarray:
        """Return the gain that is expected of each feature."""
        return task.promise(features)

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return the policy that takes the most promising feature, until that is not worth its price."""
        task = task_by_position(env)

        def choose(_: Any) -> int:
            gains = self.promise(task, task.features)
            first = np.arange(len(gains)) == self.rank(task, task.features)[0]
            return best_or_stop(task, gains - task.prices if task.lookahead else first, gains)

        return choose

    def rank(self, task: SelectionEnv, features: Features) -> np.ndarray:
        """Return the allowed features, the most promising first: by their best rank under any guiding descriptor."""
        view = task.view(features)
        allowed = np.flatnonzero(view.allowed)
        guiding = view.descriptors[allowed][:, [task.descriptor_names.index(name) for name in task.guide]]
        if task.is_priced:
            guiding = guiding - task.prices[allowed, None]
        ranks = np.argsort(-guiding, axis=0, kind="stable").argsort(axis=0)
        return allowed[np.lexsort((ranks.sum(axis=1), ranks.min(axis=1)))]

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        task.evaluate(task.start)
        budget = task.budget
        assert budget is not None
        if task.lookahead and self.follows_promise:
            powers, n_steps = _PRICE_POWERS[: 3 if task.is_priced else 1], max(task.max_features - len(task.start), 1)
            width = int(np.clip(budget.left // n_steps + 1 - len(powers), 1, task.lookahead))
            for power in powers:
                self._follow_promise(task, power, 1 if power else width)
            return
        for n_passes in count():
            left_before, ranked = budget.left, [task.start]
            for n_sizes_left in range(task.max_features - len(task.start), 0, -1):
                quota = max(1, budget.left // n_sizes_left)
                width = max(1, round(quota / _TRIES_PER_PARENT)) + n_passes
                scores = {}
                for child in self._children(task, ranked[:width]):
                    quota -= not task.is_cached(child)
                    scores[child] = task.net(child)
                    if not quota:
                        break
                if not scores:  # Nothing more can be afforded.
                    break
                ranked = sorted(scores, key=lambda child: -scores[child])
                if task.is_goal(scores[ranked[0]] + task.charge(ranked[0])):
                    return
            if budget.left == left_before:
                return

    def _follow_promise(self, task: SelectionEnv, power: float, width: int) -> None:
        """Keep a beam by summed gains. A path that weighs prices is greedy, since ratios do not add up."""
        beam, prices = {task.start: 0.0}, np.maximum(task.prices / (task.prices.mean() or 1), 1e-6) ** power
        while beam:
            children: dict[Features, float] = {}
            for parent, total in beam.items():
                if len(allowed := task.allowed(parent)):
                    gains = self.promise(task, parent)[allowed]
                    merits = np.where(gains > _WORTH_BUYING, 1 + gains / prices[allowed], gains) if power else gains
                    for i in np.argsort(-merits, kind="stable")[:width].tolist():
                        child = tuple(sorted((*parent, int(allowed[i]))))
                        children[child] = max(children.get(child, -np.inf), total + gains[i])
            beam = dict(sorted(children.items(), key=lambda pair: -pair[1])[:width])
            if beam and task.is_goal(task.evaluate(next(iter(beam)))):
                return

    def _children(self, task: SelectionEnv, beam: list[Features]) -> Iterator[Features]:
        """Yield each parent's first choice, then each one's second, and so on."""
        queues = [(parent, iter(self.rank(task, parent).tolist())) for parent in beam]
        while extended := [(*parent, j) for parent, queue in queues for j in islice(queue, 1)]:
            yield from (tuple(sorted(child)) for child in extended)
