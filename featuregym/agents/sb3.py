"""Stable-Baselines3's PPO and DQN as agents. Only this module and `networks` import torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from featuregym.agents.policy import check_descriptors

try:
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.logger import Logger
except ModuleNotFoundError as error:
    raise ImportError(
        "The ppo and dqn agents need Stable-Baselines3. Install the extra: pip install 'featuregym[sb3]', "
        "or pip install '.[sb3]' in a clone."
    ) from error

from featuregym.agents.interface import task_of
from featuregym.agents.networks import MaskedDQN, SharedPolicy, SharedQPolicy
from featuregym.agents.policy import Policy, shipped_policy
from featuregym.agents.stepwise import StepwiseSearch
from featuregym.data.sampling import borrowed_global_rng
from featuregym.envs import SelectionEnv
from featuregym.envs.front import Features

DISCOUNT = 0.7  # Well under 1, because the small sets of a front matter as much as the last one.
_STEPS_A_ROUND = 12
_PATIENCE = 100  # Steps that reach no new set, after which episodes give way to the beam.


@contextmanager
def repeatable(rng: np.random.Generator) -> Iterator[None]:
    """Run torch on one thread, and the global generators from `rng`; restore both afterwards."""
    with borrowed_global_rng(rng):
        n_threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(n_threads)


def weights_of(model: Any) -> dict[str, np.ndarray]:
    """Return a model's weights as plain arrays."""
    return {name: tensor.numpy().copy() for name, tensor in model.policy.state_dict().items()}


def prepare(model: Any, weights: dict[str, np.ndarray]) -> Any:
    """Load any weights into a new model, and keep it from making a folder for logs."""
    if weights:
        model.policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    model.set_logger(Logger(None, []))
    return model


class _NetworkAgent(StepwiseSearch):
    """Learns from its own episodes on part of the budget, then steers a narrow beam with what it knows."""

    learning_share: float
    weights: dict[str, np.ndarray]
    descriptors: tuple[str, ...] | None = None
    follows_promise = False

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = task_of(env)
        self.descriptors = check_descriptors(self.descriptors, task)
        task.evaluate(task.start)
        if not len(task.allowed(task.start)):
            return
        budget = task.budget
        assert budget is not None
        with repeatable(rng):
            self._model = prepare(self._build(task), self.weights)
            try:
                n_rounds = int(min(budget.left * self.learning_share / _STEPS_A_ROUND, 500) + 0.5)
                if n_rounds:
                    self._model.learn(n_rounds * _STEPS_A_ROUND, lambda *_: budget.repeats < _PATIENCE)
                super().search(env, rng)
            finally:
                self.weights = weights_of(self._model)
                del self._model

    def rank(self, task: SelectionEnv, features: Features) -> np.ndarray:
        allowed = task.allowed(features)
        with torch.no_grad():
            merits = self._merits(self._model.policy.obs_to_tensor(task.observe(features))[0])[0].numpy()
        return allowed[np.argsort(-merits[allowed], kind="stable")]

    def _build(self, task: SelectionEnv) -> Any:
        raise NotImplementedError

    def _merits(self, observation: Any) -> torch.Tensor:
        raise NotImplementedError


class PPOAgent(_NetworkAgent):
    """MaskablePPO with `SharedPolicy`. It starts from `policy`, by default the shipped one, and goes on learning."""

    learning_share = 0.12

    def __init__(self, policy: Policy | None = None) -> None:
        self.weights, self.descriptors = (policy.weights, policy.descriptors) if policy else ({}, None)

    def _build(self, task: SelectionEnv) -> Any:
        if not self.weights and (shipped := shipped_policy("ppo", task)):
            self.weights = shipped.weights
        sizes: dict[str, Any] = {"n_steps": _STEPS_A_ROUND, "batch_size": _STEPS_A_ROUND, "n_epochs": 2}
        return MaskablePPO(SharedPolicy, task, 1e-4, gamma=DISCOUNT, device="cpu", **sizes)

    def _merits(self, observation: Any) -> torch.Tensor:
        policy = self._model.policy
        return policy.mlp_extractor.forward_actor(policy.extract_features(observation))


class DQNAgent(_NetworkAgent):
    """DQN with `SharedQPolicy`. It starts from nothing, so it spends half of its budget on learning."""

    learning_share = 0.5

    def __init__(self) -> None:
        self.weights = {}

    def _build(self, task: SelectionEnv) -> Any:
        return MaskedDQN(
            SharedQPolicy,
            task,
            learning_rate=5e-3,
            buffer_size=max(64, 200_000 // len(task.feature_names)),
            learning_starts=0,
            batch_size=16,
            gamma=DISCOUNT,
            train_freq=2,
            target_update_interval=20,
            exploration_fraction=0.6,
            exploration_initial_eps=0.3 if self.weights else 1.0,
            exploration_final_eps=0.2,
            device="cpu",
        )

    def _merits(self, observation: Any) -> torch.Tensor:
        return self._model.q_net(observation)
