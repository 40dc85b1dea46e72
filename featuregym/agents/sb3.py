"""Stable-Baselines3's PPO and DQN as agents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from inspect import signature
from typing import Any, Self

import gymnasium
import numpy as np

from featuregym._base.checks import check_amount, unknown
from featuregym.agents.episodes import Player, action_masks, enter
from featuregym.agents.policy import check_descriptors

try:
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
    from stable_baselines3.common.logger import Logger
except ModuleNotFoundError as error:
    raise ImportError(
        "The ppo and dqn agents need Stable-Baselines3. Install the extra: pip install 'featuregym[sb3]', "
        "or pip install '.[sb3]' in a clone."
    ) from error

from featuregym.agents.interface import task_by_position, task_of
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


def load_weights(policy: Any, weights: dict[str, np.ndarray]) -> Any:
    """Put any weights into a new policy. Parts that are younger than the weights keep their neutral start."""
    policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, strict=False)
    return policy


def new_model(kind: type, network: type, env: Any, weights: dict[str, np.ndarray], settings: dict[str, Any]) -> Any:
    """Return an algorithm with the shared network. Unless logs are asked for, it makes no folder for them."""
    if strangers := settings.keys() - signature(kind).parameters.keys():
        raise unknown("setting", min(strangers), list(signature(kind).parameters)[2:])
    model = kind(network, env, **{"device": "cpu", "gamma": DISCOUNT} | settings)
    load_weights(model.policy, weights)
    if not (settings.get("tensorboard_log") or settings.get("verbose")):
        model.set_logger(Logger(None, []))
    return model


def callbacks(given: Any, *own: Callable[..., bool]) -> list[Any]:
    """Return a user's callbacks, in any form that Stable-Baselines3 takes, together with ours."""
    every = [*(given if isinstance(given, list) else [given] * (given is not None)), *own]
    return [each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in every]


class _NetworkAgent(StepwiseSearch):
    """Learns from its own episodes on `learning_share` of the budget, then steers a narrow beam with what it knows."""

    algorithm: type
    network: type
    descriptors: tuple[str, ...] | None
    follows_promise = False

    def __init__(self, policy: Policy | None, learning_share: float, callback: Any, settings: dict[str, Any]) -> None:
        self.weights, self.descriptors = (policy.weights, policy.descriptors) if policy else ({}, None)
        self.learning_share = check_amount("learning_share", learning_share, 1)
        self.callback, self.settings = callback, settings

    def __deepcopy__(self, _: Any) -> Self:
        """An estimator's copy must still call the user's own callback. Weights are replaced, never changed."""
        return copy(self)

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task = self._meet(env)
        task.evaluate(task.start)
        if not len(task.allowed(task.start)):
            return
        budget = task.budget
        assert budget is not None
        with repeatable(rng):
            model = new_model(self.algorithm, self.network, env, self.weights, self._defaults(task) | self.settings)
            self._playing = env, model.policy
            try:
                if n_rounds := int(min(budget.left * self.learning_share / _STEPS_A_ROUND, 500) + 0.5):
                    heard = callbacks(self.callback, lambda *_: budget.repeats < _PATIENCE)
                    model.learn(n_rounds * _STEPS_A_ROUND, heard, log_interval=1)
                super().search(env, rng)
            finally:
                self.weights = weights_of(model)
                del self._playing
                if hasattr(model, "_logger"):
                    model.logger.close()

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        self._meet(env)
        with repeatable(np.random.default_rng(0)):
            policy = load_weights(self.network(env.observation_space, env.action_space, lambda _: 0.0), self.weights)
        return lambda observation: int(np.where(action_masks(env), self._merits(policy, observation), -np.inf).argmax())

    def rank(self, task: SelectionEnv, features: Features) -> np.ndarray:
        (env, policy), allowed = self._playing, task.allowed(features)
        return allowed[np.argsort(-self._merits(policy, enter(env, features))[allowed], kind="stable")]

    def _meet(self, env: gymnasium.Env[Any, Any]) -> SelectionEnv:
        self.descriptors = check_descriptors(self.descriptors, task := task_by_position(env))
        return task

    def _defaults(self, task: SelectionEnv) -> dict[str, Any]:
        raise NotImplementedError

    def _merits(self, policy: Any, observation: Any) -> np.ndarray:
        raise NotImplementedError


class PPOAgent(_NetworkAgent):
    """MaskablePPO with `SharedPolicy`. It starts from `policy`, by default the shipped one, and goes on learning."""

    algorithm, network = MaskablePPO, SharedPolicy

    def __init__(
        self, policy: Policy | None = None, learning_share: float = 0.12, callback: Any = None, **settings: Any
    ) -> None:
        super().__init__(policy, learning_share, callback, settings)

    def _meet(self, env: gymnasium.Env[Any, Any]) -> SelectionEnv:
        if not self.weights and (shipped := shipped_policy("ppo", task_of(env))):
            self.weights = shipped.weights
        return super()._meet(env)

    def _defaults(self, task: SelectionEnv) -> dict[str, Any]:
        n_steps = self.settings.get("n_steps", _STEPS_A_ROUND)
        return {"learning_rate": 1e-4, "n_steps": n_steps, "batch_size": n_steps, "n_epochs": 2}

    @torch.no_grad()
    def _merits(self, policy: Any, observation: Any) -> np.ndarray:
        rows = policy.extract_features(policy.obs_to_tensor(observation)[0])
        return policy.mlp_extractor.forward_actor(rows)[0].numpy()


class DQNAgent(_NetworkAgent):
    """DQN with `SharedQPolicy`. With no `policy` it starts from nothing, so it learns on half of its budget."""

    algorithm, network = MaskedDQN, SharedQPolicy

    def __init__(
        self, policy: Policy | None = None, learning_share: float = 0.5, callback: Any = None, **settings: Any
    ) -> None:
        super().__init__(policy, learning_share, callback, settings)

    def _defaults(self, task: SelectionEnv) -> dict[str, Any]:
        return {
            "learning_rate": 5e-3,
            "buffer_size": max(64, 200_000 // len(task.feature_names)),
            "learning_starts": 0,
            "batch_size": 16,
            "train_freq": 2,
            "target_update_interval": 20,
            "exploration_fraction": 0.6,
            "exploration_initial_eps": 0.3 if self.weights else 1.0,
            "exploration_final_eps": 0.2,
        }

    @torch.no_grad()
    def _merits(self, policy: Any, observation: Any) -> np.ndarray:
        return policy.q_net(policy.obs_to_tensor(observation)[0])[0].numpy()
