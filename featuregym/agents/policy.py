"""Lets a user's trained model act as an agent."""

from inspect import signature
from typing import Any

import gymnasium
import numpy as np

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
        first = True
        with borrowed_global_rng(rng):
            while True:
                observation, _ = env.reset()
                done = False
                while not done and (mask := task.action_masks()).any():
                    offered = {"deterministic": first, "action_masks": mask}
                    action, _ = self.model.predict(observation, **{k: offered[k] for k in offered if k in accepted})
                    if not mask[int(action)] or (not first and rng.random() < self.epsilon):
                        action = rng.choice(np.flatnonzero(mask))
                    observation, _, terminated, truncated, _ = env.step(int(action))
                    done = terminated or truncated
                first = False
