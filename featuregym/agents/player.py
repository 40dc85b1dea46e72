"""Lets a user's trained model act as an agent."""

from inspect import signature
from typing import Any

import gymnasium
import numpy as np

from featuregym._base.errors import InputError
from featuregym.agents.interface import task_of
from featuregym.data.sampling import borrowed_global_rng


class PolicyPlayer:
    """Plays episodes with any object that has Stable-Baselines3's `predict`, and leaves it unchanged.

    The first episode is deterministic; the rest sample, and a share `epsilon` of their actions is
    random, so that a policy that is sure of itself still uses its budget.
    """

    def __init__(self, model: Any, epsilon: float = 0.1) -> None:
        self.model, self.epsilon = model, epsilon

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        task, accepted = task_of(env), signature(self.model.predict).parameters
        if getattr(self.model, "observation_space", env.observation_space) != env.observation_space:
            raise InputError(
                "This model was trained on another environment or another number of features, so it cannot read "
                "these observations. A policy from train_policy fits them all."
            )
        first = True
        with borrowed_global_rng(rng):
            while True:
                observation, _ = env.reset()
                done = False
                while not done and (mask := task.action_masks()).any():
                    offered = {"deterministic": first, "action_masks": mask}
                    answer = self.model.predict(observation, **{k: offered[k] for k in offered if k in accepted})
                    action = int(answer[0] if isinstance(answer, tuple) else answer)
                    if not mask[action] or (not first and rng.random() < self.epsilon):
                        action = int(rng.choice(np.flatnonzero(mask)))
                    observation, _, terminated, truncated, _ = env.step(action)
                    done = terminated or truncated
                first = False
