"""`AgentSelector`'s own search: the neighbour vote proposes a few features, which race on growing samples."""

from typing import Any

import gymnasium
import numpy as np

from featuregym.envs.feature_selection import FeatureSelectionEnv
from featuregym.envs.front import Features
from featuregym.envs.shortlist import ShortlistEnv

_LONG = 2400  # Training rows. On fewer, a fit on a sample is too noisy, and saves too little.
_HEATS = ((1 / 16, 8), (1 / 4, 3))  # The share of the rows, and how many candidates run on it.
_LEAST_HEAT_ROWS, _MOST_HEAT_ROWS = 400, 25_000
_SHARE_OF_FORWARD, _LEAST_FINALISTS, _MOST_FINALISTS = 0.1, 3, 12
_RACING_TIME = 0.5
_NEEDLESS = 0.01  # In the vote's score.


class Race:
    """Forward selection among a few candidates a step.

    On a short table each candidate is cross-validated. On a long one the path is found by trials on samples, and only
    its sets are cross-validated. If time runs out, the path goes on by the vote alone.
    """

    def __init__(self, task: FeatureSelectionEnv, rng: np.random.Generator, max_evaluations: int | None) -> None:
        self._task, self._is_long = task, task.n_training_rows >= _LONG
        self._voting = ShortlistEnv(X=task.sample, hidden=0, max_features=task.sample.n_features, random_state=rng)
        self._n_steps, n_open = task.max_features - len(task.start), len(task.allowed(task.start))
        usual = np.clip(_SHARE_OF_FORWARD * (n_open - self._n_steps / 2), _LEAST_FINALISTS, _MOST_FINALISTS)
        self._n_finalists = int(usual if max_evaluations is None else max(max_evaluations // max(self._n_steps, 1), 1))
        self._members = [list(task.columns((j,))) for j in range(len(task.feature_names))]
        schema, n_rows = task.table.schema, task.table.n_rows
        # The vote sees nothing in a column such as free text, in which the estimator may read words.
        self._unseen = [
            j for j, own in enumerate(self._members) if any(2 * len(schema.categories.get(i, ())) > n_rows for i in own)
        ]

    def evaluations_needed(self, task: FeatureSelectionEnv) -> int:
        return 1 + self._n_steps * (self._n_finalists + 1 + len(self._unseen))

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task, path = self._task, [self._task.start]
        assert task.budget is not None
        racing = task.budget.monitor.within(_RACING_TIME)
        while len(task.allowed(features := path[-1])):
            rivals = self._proposals(features, _HEATS[0][1] if self._is_long else self._n_finalists)
            if racing.expired:
                del rivals[1:]
            for heat, (share, _) in enumerate(_HEATS if self._is_long else ()):
                n_rows = int(np.clip(share * task.n_training_rows, _LEAST_HEAT_ROWS * (1 + 2 * heat), _MOST_HEAT_ROWS))
                running = (each for each in rivals if len(rivals) > 1 and not racing.expired)
                scores = {each: task.trial(each, n_rows, 2 * len(path) + heat) for each in running}
                ranked = sorted(rivals, key=lambda each: -scores.get(each, -np.inf))
                # A heat on few rows is noisy, so the vote's favourite goes through to the last one.
                rivals = ranked[:1] if heat + 1 == len(_HEATS) else _first([rivals[0], *ranked], _HEATS[heat + 1][1])
            path.append(max(rivals, key=task.evaluate) if len(rivals) > 1 else rivals[0])
        # The size that the vote likes comes first, in case there is time for only one.
        votes = [self._vote(each) for each in path]
        favourite = next(
            each
            for each, vote in zip(path, votes, strict=True)
            if each and vote >= max(votes[bool(not path[0]) :]) - _NEEDLESS
        )
        for features in sorted(path, key=lambda each: abs(len(each) - len(favourite))):
            task.evaluate(features)

    def may_be_needless(self, features: Features, leaving: int) -> bool:
        """Return whether a set is worth cross-validating without a member."""
        rest = tuple(j for j in features if j != leaving)
        return leaving not in self._unseen and self._vote(rest) > self._vote(features) - _NEEDLESS

    def _vote(self, features: Features) -> float:
        return self._voting.evaluate(self._task.columns(features))

    def _proposals(self, features: Features, size: int) -> list[Features]:
        """Return the set with each of the best features under the vote, and under linear evidence, in turns."""
        task, columns = self._task, self._task.columns(features)
        allowed, described = task.allowed(features), self._voting.view(columns).descriptors
        evidence = [
            self._voting.promise(columns),
            described[:, self._voting.descriptor_names.index("partial_relevance")],
        ]
        evidence.append(evidence[1] + described[:, self._voting.descriptor_names.index("relevance")] / 4)
        merits = np.array([[each[self._members[j]].max() for j in allowed] for each in evidence])
        best = _first(allowed[np.argsort(-merits, axis=1, kind="stable").T.ravel()].tolist(), size)
        return [
            tuple(sorted((*features, j))) for j in _first([*best, *(j for j in self._unseen if j in allowed)], 2 * size)
        ]


def _first(items: list[Any], size: int) -> list[Any]:
    return list(dict.fromkeys(items))[:size]
