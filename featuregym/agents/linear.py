"""Q-learning with a linear function of the descriptors."""

from bisect import insort
from collections import defaultdict
from itertools import zip_longest
from typing import Any

import gymnasium
import numpy as np

from featuregym._base.checks import check_amount
from featuregym.agents.episodes import Player, best_or_stop, step_gain
from featuregym.agents.interface import task_by_position, task_of
from featuregym.agents.moves import NONE, Moves, moves_from, n_inputs, plain_weights
from featuregym.agents.policy import Policy, check_descriptors, shipped_policy
from featuregym.envs import SelectionEnv
from featuregym.envs.cache import BoundedCache
from featuregym.envs.front import Features

BIAS_VARIANCE = 0.1
N_EXTENDED, N_SWAPPED = 3, 2  # How many of the best sets of a size offer insertions, and swaps.
FIRST_SWEEP_SHARE = 0.3
LATER_BATCH = 2


class LinearAgent:
    """Learns the value of a move from descriptors, and spends each evaluation on the best untried move.

    The value of a move that reaches the set `s` is ``(1 - γ) progress(s) + γ max Q(s, a)``: the usual
    action value, shifted by the score so that moves from different sets can be compared. It is linear
    in the move's descriptors, plus a bias for each feature of the current table, and is learned by
    recursive least squares. The scores are deterministic, so instead of replaying episodes the agent starts them
    at the best sets that it knows of each size, and may swap a feature out as well as insert one. It knows a set's
    progress only from the rewards on the way there.

    Parameters
    ----------
    policy : Policy, optional
        The starting weights. By default, those learned for the environment on generated tables.
    gamma : float
        The discount.
    prior_variance : float
        Of each weight, against a noise of 1: how far one table may pull it.

    Attributes
    ----------
    weights : ndarray
        They carry over to later searches. On the same table, so does the memory of the sets that it has tried.
    """

    def __init__(self, policy: Policy | None = None, gamma: float = 0.3, prior_variance: float = 0.3) -> None:
        self.gamma, self.prior_variance = (
            check_amount("gamma", gamma, 1),
            check_amount("prior_variance", prior_variance),
        )
        self.weights = np.empty(0) if policy is None else policy.weights["weights"].ravel().copy()
        self._descriptors = None if policy is None else policy.descriptors
        self._front: object = None
        self._goal_size = 0
        self._threshold: float | None = None

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_by_position(env)
        assert task.budget is not None
        if self._front is not task.front:
            self._meet_table(task)
        if not self._progress:
            self._start_afresh(task)
        self._goal_size = self._goal_size if task.threshold == self._threshold else task.max_features
        self._threshold = task.threshold
        sizes = range(len(task.start) + 1, task.max_features + 1)
        fair_share = task.budget.left / max(len(sizes), 1)
        batch, breadth = max(int(fair_share * FIRST_SWEEP_SHARE), min(LATER_BATCH, int(fair_share)), 1), 1
        while breadth <= len(self._progress) * 2:
            n_known = len(self._progress)
            for size in sizes:
                if size > self._goal_size:
                    break
                if self._ranked[size - 1]:  # Otherwise no set of that size could be afforded.
                    self._try_best(env, self._moves_to(task, size, breadth), batch)
            batch = LATER_BATCH
            if len(self._progress) == n_known:  # The best sets have no untried move left, so look further down.
                breadth *= 2
        # Nothing is left untried. If the population is new, the old sets are worth scoring again, the best first.
        for rivals in zip_longest(*self._ranked.values()):
            for _, state in filter(None, rivals):
                task.evaluate(state)

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return the policy that takes the insertion of the highest value."""
        task = task_by_position(env)
        self._meet_table(task)

        def choose(_: Any) -> int:
            moves, merits = (
                moves_from(task, task.features, task.progress(task.score)),
                np.full(len(task.prices), -np.inf),
            )
            merits[moves.joining] = self._values(moves) - moves.charges
            return best_or_stop(task, merits, task.foretold(task.features))

        return choose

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
        self._covariance = self.prior_variance * np.eye(n_inputs(task))
        # The last bias stands for NONE, and stays zero.
        self._bias_variances = np.append(np.full(len(task.feature_names), BIAS_VARIANCE), 0)
        self._biases = np.zeros_like(self._bias_variances)
        self._progress: dict[Features, float] = {}

    def _start_afresh(self, task: SelectionEnv) -> None:
        self._progress = {task.start: task.progress(task.evaluate(task.start))}
        self._surplus = {task.start: 0.0}  # What the rewards on the way to a set add up to, beyond its score.
        self._goal_size, self._threshold = task.max_features, task.threshold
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

    def _try_best(self, env: gymnasium.Env[Any, Any], moves: Moves, n_tries: int) -> None:
        task, tried = task_of(env), np.zeros(len(moves.joining))
        for _ in range(n_tries):
            for i in np.argsort(tried - self._values(moves) + moves.charges, kind="stable").tolist():
                tried[i] = np.inf
                if (state := moves.result(i)) not in self._progress:
                    break
            else:
                return
            parent, joining, leaving = moves.parents[i], int(moves.joining[i]), int(moves.leaving[i])
            if parent not in self._surplus:  # Putting back what a swap took out shows what the rest is worth.
                whole = tuple(sorted((*parent, leaving)))
                self._meet_set(task, parent, self._surplus[whole] - _surplus(env, parent, leaving))
            value = self._meet_set(task, state, self._surplus[parent] + _surplus(env, parent, joining))
            self.learn(moves.inputs[i], joining, leaving, value)

    def _meet_set(self, task: SelectionEnv, state: Features, surplus: float) -> float:
        """Rank a new set, and return its value."""
        score = task.evaluate(state)
        self._surplus[state], progress = surplus, task.progress(score + surplus)
        # An absurd score from a user's estimator must not wreck the weights, but worse must still look worse.
        value = self._progress[state] = progress if progress >= -1 else -1 - np.log(-progress)
        if task.is_goal(score):
            self._goal_size = min(self._goal_size, len(state))
        elif len(state) < task.max_features and len(values := self._values(self._moves_from(task, state))):
            value += self.gamma * (values.max() - value)
        insort(self._ranked[len(state)], (task.charge(state) * (task.progress(1) - task.progress(0)) - value, state))
        return value


def _surplus(env: gymnasium.Env[Any, Any], state: Features, action: int) -> float:
    """Take one step, and return how much more it earned than the change in score."""
    gain, task = step_gain(env, state, action), task_of(env)
    return gain - (task.score - task.evaluate(state))
