"""Q-learning with a linear function of the descriptors."""

from bisect import insort
from collections import defaultdict
from typing import Any

import gymnasium
import numpy as np

from featuregym.agents.interface import task_of
from featuregym.agents.moves import NONE, Moves, moves_from, n_inputs, plain_weights
from featuregym.agents.policy import Policy, check_descriptors, shipped_policy
from featuregym.envs import SelectionEnv
from featuregym.envs.cache import BoundedCache
from featuregym.envs.front import Features

DISCOUNT = 0.3
PRIOR_VARIANCE = 0.3  # Of each weight, against a noise of 1: how far one table may pull it.
BIAS_VARIANCE = 0.1
N_EXTENDED, N_SWAPPED = 3, 2  # How many of the best sets of a size offer insertions, and swaps.
FIRST_SWEEP_SHARE = 0.3
LATER_BATCH = 2


class LinearAgent:
    """Learns the value of a move from descriptors, and spends each evaluation on the best untried move.

    The value of a move that reaches the set `s` is ``(1 - γ) progress(s) + γ max Q(s, a)``: the usual
    action value, shifted by the score so that moves from different sets can be compared. It is linear
    in the move's descriptors, plus a bias for each feature of the current table, and is learned by
    recursive least squares. The scores are deterministic, so instead of replaying episodes the agent
    resumes from the best sets that it knows of each size, and may swap a feature out as well as insert one.

    Parameters
    ----------
    policy : Policy, optional
        The starting weights. By default, those learned for the environment on generated tables.

    Attributes
    ----------
    weights : ndarray
        They carry over to later searches, on a new population or a new table.
    """

    def __init__(self, policy: Policy | None = None) -> None:
        self.weights = np.empty(0) if policy is None else policy.weights["weights"].ravel().copy()
        self._descriptors = None if policy is None else policy.descriptors
        self._front: object = None

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        assert task.budget is not None
        if self._front is not task.front:
            self._meet_table(task)
        if not self._progress or not task.is_cached(next(reversed(self._progress))):
            self._start_afresh(task)  # A new population has made the old scores stale.
        sizes = range(len(task.start) + 1, task.max_features + 1)
        fair_share = task.budget.left / max(len(sizes), 1)
        batch, breadth = max(int(fair_share * FIRST_SWEEP_SHARE), min(LATER_BATCH, int(fair_share)), 1), 1
        while breadth <= len(self._progress) * 2:
            n_known = len(self._progress)
            for size in sizes:
                if size > self._goal_size:
                    break
                if self._ranked[size - 1]:  # Otherwise no set of that size could be afforded.
                    self._try_best(task, self._moves_to(task, size, breadth), batch)
            batch = LATER_BATCH
            if len(self._progress) == n_known:  # The best sets have no untried move left, so look further down.
                breadth *= 2

    def learn(self, inputs: np.ndarray, joining: int, leaving: int, target: float) -> None:
        """Move the weights towards a target: a Kalman step, with the biases taken as independent."""
        error = target - inputs @ self.weights - self._biases[joining] + self._biases[leaving]
        covariances = self._covariance @ inputs
        variance = 1 + inputs @ covariances + self._bias_variances[joining] + self._bias_variances[leaving]
        self.weights += covariances * (error / variance)
        self._covariance -= covariances[:, None] * (covariances / variance)
        for feature, sign in (joining, 1), (leaving, -1):
            gain = self._bias_variances[feature] / variance
            self._biases[feature] += sign * gain * error
            self._bias_variances[feature] *= 1 - gain

    def _meet_table(self, task: SelectionEnv) -> None:
        if not len(self.weights):
            shipped = shipped_policy("linear", task)
            self.weights = plain_weights(task) if shipped is None else shipped.weights["weights"].copy()
        self._descriptors = check_descriptors(self._descriptors, task)
        self._front = task.front
        self._covariance = PRIOR_VARIANCE * np.eye(n_inputs(task))
        # The last bias stands for NONE, and stays zero.
        self._bias_variances = np.append(np.full(len(task.feature_names), BIAS_VARIANCE), 0)
        self._biases = np.zeros_like(self._bias_variances)
        self._progress: dict[Features, float] = {}

    def _start_afresh(self, task: SelectionEnv) -> None:
        self._progress = {task.start: task.progress(task.evaluate(task.start))}
        self._goal_size = task.max_features
        self._ranked: dict[int, list[tuple[float, Features]]] = defaultdict(list, {len(task.start): [(0, task.start)]})
        self._moves: BoundedCache[tuple[Features, int], Moves] = BoundedCache(1000)

    def _values(self, moves: Moves) -> np.ndarray:
        return (
            np.einsum("ij,j->i", moves.inputs, self.weights) + self._biases[moves.joining] - self._biases[moves.leaving]
        )

    def _moves_from(self, task: SelectionEnv, state: Features, leaving: int = NONE) -> Moves:
        return self._moves.get((state, leaving)) or self._moves.store(
            (state, leaving), moves_from(task, state, self._progress[state], leaving)
        )

    def _moves_to(self, task: SelectionEnv, size: int, breadth: int) -> Moves:
        """Return insertions into the best sets one smaller, and swaps in the best of this size."""
        parts = [self._moves_from(task, state) for _, state in self._ranked[size - 1][: N_EXTENDED * breadth]]
        if size > len(task.start) + 1:
            for _, state in self._ranked[size][: N_SWAPPED * breadth]:
                parts += [self._moves_from(task, state, j) for j in state if j not in task.start]
        return Moves.join(parts)

    def _try_best(self, task: SelectionEnv, moves: Moves, n_tries: int) -> None:
        tried = np.zeros(len(moves.joining))
        for _ in range(n_tries):
            for i in np.argsort(tried - self._values(moves) + moves.charges, kind="stable").tolist():
                tried[i] = np.inf
                if (state := moves.result(i)) not in self._progress:
                    break
            else:
                return
            score = task.evaluate(state)
            # An absurd score from a user's estimator must not wreck the weights, but worse must still look worse.
            progress = task.progress(score)
            target = self._progress[state] = progress if progress >= -1 else -1 - np.log(-progress)
            if task.is_goal(score):
                self._goal_size = min(self._goal_size, len(state))
            elif len(state) < task.max_features and len(values := self._values(self._moves_from(task, state))):
                target += DISCOUNT * (values.max() - target)
            insort(self._ranked[len(state)], (moves.charges[i] - target, state))
            self.learn(moves.inputs[i], moves.joining[i], moves.leaving[i], target)
