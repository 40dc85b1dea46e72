"""The shipped agent: a small network that foretells what each feature will earn, run in NumPy."""

from typing import Any, NamedTuple

import gymnasium
import numpy as np

from featuregym._base.errors import InputError
from featuregym.agents.episodes import Player
from featuregym.agents.interface import task_by_position, task_of
from featuregym.agents.policy import Policy, check_descriptors, shipped_policy
from featuregym.agents.stepwise import StepwiseSearch
from featuregym.envs import SelectionEnv
from featuregym.envs.front import Features

N_LAYERS = 3
_FEATURES_AT_ONCE = 4096


class Habits(NamedTuple):
    """How foretold gains become an action. They make up for the network's looking only one step ahead."""

    thrift: float = 1.0  # How much a price counts in the choice of a feature,
    early_thrift: float = 0.0  # and how much more while the set is small and cheaper features could catch up.
    caution: float = 1.0  # How much it counts in the choice of whether to go on.
    margin: float = 0.0  # What a feature must gain beyond that, in hundredths of progress.
    patience: float = 0.5  # The share of a pair's promise that its first member gets.


def network_inputs(descriptors: np.ndarray, inserted: Features, allowed: np.ndarray) -> np.ndarray:
    """Describe each allowed feature: by itself, and against the best, the median and the inserted ones.

    Square roots spread out the small differences on which late choices turn.
    """
    described, size = descriptors[allowed], len(inserted)
    ordered = np.sort(described, axis=0)
    own = descriptors[list(inserted)].sum(axis=0) / max(size, 1)
    gaps = (described[:, None] - np.array([ordered[-1], ordered[len(ordered) // 2], own])).reshape(len(allowed), -1)
    context = np.broadcast_to(np.array([1 / (1 + size), min(size / 10, 1)], np.float32), (len(allowed), 2))
    return np.hstack([2 * np.sqrt(described) - 1, 2 * np.copysign(np.sqrt(np.abs(gaps)), gaps), context])


def target_scale(size: int) -> float:
    """Return what a gain is multiplied by for the network, so that late steps count as much as early ones."""
    return 5.0 * min(size + 1, 10)


class LearnedAgent(StepwiseSearch):
    """Chooses features, and when to stop, by the reward that its network expects. It does not learn as it searches.

    Parameters
    ----------
    policy : Policy, optional
        By default, the shipped one for the environment's descriptors.

    Attributes
    ----------
    answer : tuple of int or None
        Where rows may be overfitted, the set at which it stopped in the last search.
    """

    def __init__(self, policy: Policy | None = None) -> None:
        self.policy = policy
        self.answer: Features | None = None

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task, self.answer = task_of(env), None
        self._weights(task)
        super().search(env, rng)
        if task.lookahead:
            features = task.start
            while len(task.allowed(features)) and (j := self._action(task, features)) < len(task.prices):
                features = tuple(sorted((*features, j)))
            self.answer = features

    def promise(self, task: SelectionEnv, features: Features) -> np.ndarray:
        view, weights = task.view(features), self._weights(task)
        allowed, gains = np.flatnonzero(view.allowed), np.zeros(len(view.allowed))
        if len(allowed):
            gains[allowed] = foretell(weights, network_inputs(view.descriptors, features, allowed), len(features))
            gains += Habits(*weights["habits"]).patience * pair_promise(task, features)
        return gains * (task.perfect_score - task.trivial_score)

    def rank(self, task: SelectionEnv, features: Features) -> np.ndarray:
        allowed = task.allowed(features)
        return allowed[np.argsort((task.prices - self.promise(task, features))[allowed], kind="stable")]

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        task = task_by_position(env)
        return lambda _: self._action(task, task.features)

    def _action(self, task: SelectionEnv, features: Features) -> int:
        return act(task, features, self.promise(task, features), Habits(*self._weights(task)["habits"]))

    def _weights(self, task: SelectionEnv) -> dict[str, np.ndarray]:
        if (policy := self.policy or shipped_policy("learned", task)) is None:
            raise InputError(f"No shipped policy reads the descriptors of {task.name}. Train one with train_policy.")
        check_descriptors(policy.descriptors, task)
        return policy.weights


def foretell(weights: dict[str, np.ndarray], inputs: np.ndarray, size: int) -> np.ndarray:
    """Return each feature's gain in progress: its lead on its rivals, plus what the leader expects of them all."""
    parts = []
    for start in range(0, len(inputs), _FEATURES_AT_ONCE):
        signal = inputs[start : start + _FEATURES_AT_ONCE]
        for layer in range(N_LAYERS):
            signal = (np.maximum(signal, 0) if layer else signal) @ weights[f"weights{layer}"] + weights[f"bias{layer}"]
        parts.append(signal)
    leads, levels = np.concatenate(parts).T
    return (leads + levels[leads.argmax()]) / target_scale(size)


def pair_promise(task: SelectionEnv, features: Features) -> np.ndarray:
    """Return what each feature would gain only with a partner, where the task screens pairs and two more fit."""
    described, names = task.view(features).descriptors, task.descriptor_names
    if "pair" not in names or len(features) + 2 > task.max_features:
        return np.zeros(len(described))
    reached = 2 * described[features[0], names.index(task.forecast)] - 1 if features else 0
    return described[:, names.index("pair")] * (1 - max(reached, 0))


def act(task: SelectionEnv, features: Features, gains: np.ndarray, habits: Habits) -> int:
    """Return the best bargain among the features that are worth their price or, with none, any stop action."""
    allowed, unit = task.allowed(features), task.perfect_score - task.trivial_score
    if task.can_stop:
        allowed = allowed[(gains - habits.caution * task.prices)[allowed] > habits.margin / 100 * unit]
    thrift = habits.thrift + habits.early_thrift / (1 + len(features))
    return int(allowed[(gains - thrift * task.prices)[allowed].argmax()]) if len(allowed) else len(gains)
