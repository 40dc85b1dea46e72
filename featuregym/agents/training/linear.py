"""Fitted Q-iteration for `linear`: search tables with the current weights, then refit them to every target so far."""

from itertools import cycle

import numpy as np

from featuregym.agents.interface import task_of
from featuregym.agents.linear import LinearAgent
from featuregym.agents.moves import plain_weights
from featuregym.agents.policy import Policy
from featuregym.agents.solving import run_agent
from featuregym.agents.training.stages import Run
from featuregym.data.sampling import draw_seed

_EVALUATIONS_A_TABLE = 60


def train_linear(run: Run, gamma: float = 0.3, prior_variance: float = 0.3) -> None:
    """Count each evaluation as a step."""
    envs, steps = run.tasks.environments(len(run.tasks.makers)), 0
    weights, names = plain_weights(task_of(envs[0])), task_of(envs[0]).descriptor_names
    gram, moments, turns = np.eye(len(weights)), weights.copy(), cycle(envs)

    class Recorder(LinearAgent):
        def learn(self, inputs: np.ndarray, joining: int, leaving: int, target: float) -> None:
            gram[:] += np.outer(inputs, inputs)
            moments[:] += inputs * target
            super().learn(inputs, joining, leaving, target)

    run.reached(steps, {"weights": weights})
    for due in run.checkpoints():
        before, current = steps, Policy("linear", run.tasks.name, {"weights": weights}, descriptors=names)
        while steps < due and not run.monitor.expired:
            (env := next(turns)).reset(seed=draw_seed(run.rng))
            task_of(env).forget()
            share = run.monitor.part(_EVALUATIONS_A_TABLE / run.n_steps)
            run_agent(env, Recorder(current, gamma, prior_variance), _EVALUATIONS_A_TABLE, run.rng, share)
            steps += _EVALUATIONS_A_TABLE
        if steps > before:
            weights = np.linalg.solve(gram, moments)
            run.reached(steps, {"weights": weights})
