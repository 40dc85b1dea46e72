"""Run any agent on any of the environments."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from featuregym._base.checks import look_up
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.baselines import BeamSearch, ExhaustiveSearch, RandomSearch
from featuregym.agents.episodes import Player, play_episode
from featuregym.agents.interface import Agent, task_of
from featuregym.agents.learned import LearnedAgent
from featuregym.agents.linear import LinearAgent
from featuregym.agents.player import PolicyPlayer, load_model
from featuregym.agents.policy import TRAINABLE, Policy
from featuregym.agents.stepwise import StepwiseSearch
from featuregym.agents.tabular import TabularAgent
from featuregym.data.sampling import Seed, make_rng
from featuregym.envs import SelectionEnv

DEFAULT_AGENT = "linear"
DEFAULT_EVALUATIONS = 200


def _from_sb3(name: str, *args: Any, **settings: Any) -> Agent:
    """Import torch only for those who ask for it."""
    return getattr(import_module("featuregym.agents.sb3"), name)(*args, **settings)


AGENTS: dict[str, Callable[..., Agent]] = {
    "learned": LearnedAgent,
    "tabular": TabularAgent,
    "linear": LinearAgent,
    "ppo": partial(_from_sb3, "PPOAgent"),
    "dqn": partial(_from_sb3, "DQNAgent"),
    "random": RandomSearch,
    "greedy": partial(BeamSearch, width=1),
    "stepwise": StepwiseSearch,
    "beam": BeamSearch,
    "exhaustive": ExhaustiveSearch,
}


def make_agent(agent: Any, **settings: Any) -> Agent:
    """Return the agent for a name, a policy or its file, an object with `search`, or a model with `predict`.

    Parameters
    ----------
    agent : str, path or object
    **settings
        Of "tabular": `epsilon`, `learning_rate` and `gamma`. Of "linear": `gamma` and `prior_variance`. Of "ppo" and
        "dqn": `learning_share`, `callback`, and any argument of Stable-Baselines3's class, such as `tensorboard_log`.
        Of "beam": `width`. Of a model: `epsilon` and `vec_normalize`; of its file, those of `load_model`.
    """
    if isinstance(agent, PathLike) or (isinstance(agent, str) and agent not in AGENTS and Path(agent).is_file()):
        if Path(agent).suffix.lower() == ".zip":
            return load_model(agent, **settings)
        agent = Policy.load(agent)
    if isinstance(agent, Policy):
        return look_up("trainable agent", agent.agent, {name: AGENTS[name] for name in TRAINABLE})(agent, **settings)
    if isinstance(agent, str):
        return look_up("agent", agent, AGENTS)(**settings)
    if not isinstance(agent, type):
        if isinstance(agent, Agent):
            if settings:
                raise TypeError(f"An agent that is already made takes no settings; got {', '.join(settings)}.")
            return agent
        if hasattr(agent, "predict"):
            return PolicyPlayer(agent, **settings)
    raise TypeError(f"An agent is a name, or an object with search(env, rng) or predict(observation); got {agent!r}.")


class Alone:
    """A policy with no search around it: one episode, always taking its best action.

    Parameters
    ----------
    agent : str, path or object
        As `solve` takes it: a learner, a policy, a trained model, "greedy" or "stepwise".

    Attributes
    ----------
    answer : tuple of int
        The features with which the episode ended.
    """

    def __init__(self, agent: Any) -> None:
        self._agent: Any = make_agent(agent)
        if not hasattr(self._agent, "player"):
            raise TypeError(f"{agent!r} is a search with no policy, so it cannot play alone.")

    def player(self, env: gymnasium.Env[Any, Any]) -> Player:
        """Return a function from an observation of `env` to an action."""
        return self._agent.player(env)

    def evaluations_needed(self, task: SelectionEnv) -> int:
        """Return a budget that lets any policy finish its episode of `task`."""
        return 1 + len(task.feature_names) * task.max_features

    def search(self, env: gymnasium.Env[Any, Any], rng: np.random.Generator) -> None:
        """Play one episode of `env`. Nothing is drawn from `rng`."""
        try:
            play_episode(env, self.player(env))
        finally:
            self.answer = getattr(task_of(env), "features", ())


def own_agent(agent: Any) -> Agent:
    """Like `make_agent`, but copy one that may learn: fitting must leave an estimator's parameters as they were."""
    return make_agent(deepcopy(agent) if isinstance(agent, Agent) else agent)


def run_agent(
    env: gymnasium.Env[Any, Any],
    agent: Agent,
    max_evaluations: int | None,
    rng: np.random.Generator,
    monitor: Monitor,
    default: int = DEFAULT_EVALUATIONS,
) -> None:
    """Let `agent` search. With no budget given, it gets its own `evaluations_needed`, or else `default`."""
    task = task_of(env)
    if max_evaluations is None:
        max_evaluations = agent.evaluations_needed(task) if hasattr(agent, "evaluations_needed") else default
    with task.limited(max_evaluations, monitor):
        agent.search(env, rng)


def solve(
    env: gymnasium.Env[Any, Any],
    agent: Any = DEFAULT_AGENT,
    max_evaluations: int | None = None,
    random_state: Seed = None,
    *,
    max_time: float | None = None,
    verbose: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Let an agent search an environment, and return the environment's front.

    Parameters
    ----------
    env : gymnasium.Env
        Any featuregym environment, wrapped or not.
    agent : str or object
        "learned", "linear", "ppo", "dqn", "tabular", "stepwise", "greedy", "beam", "random" or "exhaustive"; a trained
        policy or its file; an object with ``search(env, rng)``, which an estimator copies first; or a
        Stable-Baselines3 model.
    max_evaluations : int, optional
        Never exceeded. By default `greedy`, `beam` and `exhaustive` run to their end, `tabular` gets 40
        for each step of an episode, and others get 200. The search also stops when the agent finds
        nothing new to try.
    random_state : int, optional
    max_time : float, optional
        Seconds.
    verbose : bool
        Draw a progress bar.
    **settings
        Of the agent, as `make_agent` lists them.

    Returns
    -------
    pandas.DataFrame
        The best set known of each size: `n_features`, `features`, `weights` and `score`. The scores
        are those that the search maximised, on rows that it saw.

    Examples
    --------
    >>> env = gymnasium.make("featuregym/ElementInsertion-v0", max_features=2)
    >>> solve(env, "greedy").features[0]
    ('flavanoids',)
    """
    with monitoring("Searching", verbose, max_time) as monitor:
        run_agent(env, make_agent(agent, **settings), max_evaluations, make_rng(random_state), monitor)
    return task_of(env).front_frame()
