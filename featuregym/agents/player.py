"""Lets a user's trained model act as an agent, just as it was trained."""

import pickle
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from featuregym._base.checks import check_amount
from featuregym._base.errors import InputError, opening
from featuregym._base.files import FilePath
from featuregym.agents.episodes import Player, action_masks
from featuregym.agents.interface import task_of
from featuregym.data.sampling import borrowed_global_rng
from featuregym.envs.acquisition.dynamics import TERMS


class PolicyPlayer:
    """Plays episodes with any object that has Stable-Baselines3's `predict`, and leaves it unchanged.

    The first episode is deterministic; the rest sample, and a share `epsilon` of their actions is
    random, so that a policy that is sure of itself still uses its budget.
    """

    def __init__(self, model: Any, epsilon: float = 0.1, vec_normalize: Any = None) -> None:
        self.model, self.epsilon = model, check_amount("epsilon", epsilon, 1)
        if vec_normalize is None and hasattr(model, "get_vec_normalize_env"):
            vec_normalize = model.get_vec_normalize_env()
        if vec_normalize is None:
            _check_plain(getattr(model, "_last_obs", None), getattr(model, "observation_space", None))
        self._normalise = vec_normalize.normalize_obs if getattr(vec_normalize, "norm_obs", False) else None

    def __deepcopy__(self, _: Any) -> "PolicyPlayer":
        return self  # It learns nothing, and a model that holds a live environment may not allow a copy.

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        with borrowed_global_rng(rng):
            model, first = self._model_for(env), True
            while True:
                observation, _ = env.reset()
                choose, done = self._episode(env, model, deterministic=first), False
                while not done and (mask := action_masks(env)).any():
                    action = choose(observation)
                    if not mask[action] or (not first and rng.random() < self.epsilon):
                        action = int(rng.choice(np.flatnonzero(mask)))
                    observation, _, terminated, truncated, _ = env.step(action)
                    done = terminated or truncated
                first = False

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return the model's best actions for one episode. A masked one wastes a step, as it did in training."""
        with borrowed_global_rng(np.random.default_rng(0)):
            return self._episode(env, self._model_for(env), deterministic=True)

    def scaled(self, observation: Any) -> Any:
        """Return an observation as the model saw them in training."""
        return observation if self._normalise is None else self._normalise(observation)

    def _episode(self, env: gymnasium.Env[Any, Any], model: Any, deterministic: bool) -> Player:
        accepted, memory = signature(model.predict).parameters, {"state": None, "episode_start": np.ones(1, bool)}

        def choose(observation: Any) -> int:
            offered = memory | {"deterministic": deterministic, "action_masks": action_masks(env)}
            answer = model.predict(
                self.scaled(observation), **{name: offered[name] for name in offered if name in accepted}
            )
            action, state = answer if isinstance(answer, tuple) else (answer, None)
            memory.update(state=state, episode_start=np.zeros(1, bool))
            return int(np.asarray(action).item())

        return choose

    def _model_for(self, env: gymnasium.Env[Any, Any]) -> Any:
        """Return the model or, if it has the shared network, its weights in a network of this environment's width."""
        own: Any = getattr(self.model, "observation_space", env.observation_space)
        actions = getattr(self.model, "action_space", env.action_space)
        if _shapes(own) == _shapes(env.observation_space) and actions == env.action_space:
            return self.model
        policy = getattr(self.model, "policy", self.model)
        is_shared = any(kind.__module__ == "featuregym.agents.networks" for kind in type(policy).__mro__)
        if not is_shared or self._normalise is not None:
            raise InputError(
                "This model was trained on another environment or another number of features, so it cannot read "
                "these observations. One with the shared network and no scaling of its observations fits any width."
            )
        task = task_of(env)
        if own["descriptors"].shape[0] != own["allowed"].shape[0] * len(task.descriptor_names):
            raise InputError(f"This model was trained on other descriptors than those of {task.name}.")
        resized = type(policy)(env.observation_space, env.action_space, lambda _: 0.0)
        resized.load_state_dict(policy.state_dict())
        return resized


def load_model(
    path: FilePath, allow_pickle: bool = False, vec_normalize: FilePath | None = None, epsilon: float = 0.1
) -> PolicyPlayer:
    """Return the agent in a `.zip` that any Stable-Baselines3 algorithm has saved.

    Parameters
    ----------
    path : str or path
    allow_pickle : bool
        The file is a pickle, which can run any code as it is loaded. Pass True only for one that you trust.
    vec_normalize : str or path, optional
        The saved statistics by which its observations were scaled in training. That is a pickle too.
    epsilon : float
        The share of random actions after the first episode.
    """
    if not allow_pickle:
        raise InputError(
            f"{path} is a Stable-Baselines3 model: a pickle, which can run any code as it is loaded. "
            "If you trust it, pass --allow-pickle, or in Python featuregym.agents.load_model(path, allow_pickle=True)."
        )
    sb3 = import_module("featuregym.agents.sb3")  # First, because it explains a missing extra.
    from stable_baselines3.common.save_util import load_from_zip_file

    with opening(path, "a Stable-Baselines3 model"), sb3.repeatable(np.random.default_rng(0)):
        data, parameters, _ = load_from_zip_file(path, device="cpu")
        spaces = data["observation_space"], data["action_space"]
        policy = data["policy_class"](*spaces, lambda _: 0.0, **data["policy_kwargs"])
        policy.load_state_dict(parameters["policy"])
    if vec_normalize is None:
        _check_plain(data.get("_last_obs"), spaces[0])
        return PolicyPlayer(policy, epsilon)
    with opening(vec_normalize, "saved VecNormalize statistics"):
        return PolicyPlayer(policy, epsilon, pickle.loads(Path(vec_normalize).read_bytes()))


def _shapes(space: Any) -> Any:
    return {key: each.shape for key, each in space.items()} if isinstance(space, gymnasium.spaces.Dict) else space.shape


def _check_plain(last_observation: Any, space: Any) -> None:
    """A saved model remembers its last observation, and one that was scaled has descriptors or flags under zero."""
    never_negative: Any = 0
    if isinstance(last_observation, dict):
        never_negative = last_observation.get("descriptors", 0)
    elif isinstance(last_observation, np.ndarray) and hasattr(space, TERMS):
        never_negative = last_observation[:, space.low == 0]
    if np.min(never_negative) < 0:
        raise InputError(
            "This model was trained with VecNormalize, and would misread plain observations. Pass those statistics: "
            "--vec-normalize FILE, or vec_normalize= in Python."
        )
