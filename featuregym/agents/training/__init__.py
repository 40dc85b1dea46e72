"""Train a policy from scratch."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

import numpy as np

from featuregym._base.checks import check_count, look_up, unknown
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.episodes import TopDescriptor
from featuregym.agents.interface import task_of
from featuregym.agents.policy import Policy
from featuregym.agents.solving import Alone, make_agent
from featuregym.agents.training.learned import train_learned
from featuregym.agents.training.linear import train_linear
from featuregym.agents.training.networks import train_dqn, train_ppo
from featuregym.agents.training.stages import Run, Weights
from featuregym.agents.training.tasks import curriculum, measure_of, validate

# Each trainer, and the steps of the shipped policies.
TRAINERS: dict[str, tuple[Callable[..., Any], int]] = {
    "ppo": (train_ppo, 150_000),
    "dqn": (train_dqn, 50_000),
    "linear": (train_linear, 12_000),
    "learned": (train_learned, 400_000),
}


def train_policy(
    environment: Any = "ElementInsertion",
    agent: str = "ppo",
    n_steps: int | None = None,
    *,
    dataset: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    seed: int = 0,
    on_checkpoint: Callable[[Policy], None] | None = None,
    verbose: bool = False,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Policy:
    """Train a policy by playing an environment, through any wrappers. The default steps are those of the shipped one.

    Ten times along the way the policy is scored on validation tables and handed to `on_checkpoint`.
    Pass the result, or the file that it saves, wherever an agent is asked for.

    Parameters
    ----------
    environment : str, gymnasium.Env or callable
        "Shortlist", which trains on generated tables and the "train" suite; "ElementInsertion", "ClusterChoice" or
        "FeatureSelection", which train on generated tables; a registered id; an environment; or a function that makes
        one, so that PPO can play eight at once.
    agent : {"ppo", "dqn", "linear", "learned"}
    n_steps : int, optional
        By default 150,000, 50,000, 12,000 and 400,000.
    dataset : optional
        For an environment given by name: other tables, as environments take them.
    env_kwargs : dict, optional
        For an environment given by name: further arguments.
    seed : int
        The same seed gives the same policy.
    on_checkpoint : callable, optional
        Called with the `Policy` so far.
    verbose : bool
        Draw a progress bar.
    monitor : Monitor, optional
        Follows the training, and can stop it.
    **settings
        Of "ppo" and "dqn": `callback`, `n_envs`, and any argument of Stable-Baselines3's class, such as `learning_rate`
        or `tensorboard_log`; PPO's own `n_steps` is `rollout_steps`. Of "linear": `gamma` and `prior_variance`.
        Of "learned": `learning_rate`.

    Examples
    --------
    >>> policy = train_policy("ElementInsertion", "linear", n_steps=120)
    >>> policy.curve[-1][0]
    120
    """
    trainer, default_steps = look_up("trainable agent", agent, TRAINERS)
    n_steps = default_steps if n_steps is None else check_count("n_steps", n_steps)
    accepted = list(signature(trainer).parameters.values())[1:]
    if accepted[-1].kind is not Parameter.VAR_KEYWORD and (strangers := settings.keys() - {p.name for p in accepted}):
        raise unknown("setting", min(strangers), (each.name for each in accepted))
    tasks = curriculum(environment, agent, {**(env_kwargs or {}), **({} if dataset is None else {"dataset": dataset})})
    stages: list[Policy] = []
    with monitoring(f"Training {agent}", verbose, parent=monitor) as following:
        judge = tasks.makers[0]()
        task, measure = task_of(judge), measure_of(judge)
        scores = validate(judge, map(TopDescriptor, task.guide))
        heuristic = max(zip(task.guide, scores, strict=True), key=lambda pair: pair[1])

        def reached(steps: int, weights: Weights) -> None:
            policy = Policy(agent, tasks.name, weights, [], seed, heuristic, task.descriptor_names, measure)
            curve = stages[-1].curve if stages else []
            if not (curve and following.expired):
                curve = [*curve, (steps, validate(judge, [make_agent(policy)])[0])]
            stages.append(replace(policy, curve=curve))
            if on_checkpoint is not None:
                on_checkpoint(stages[-1])

        trainer(Run(tasks, n_steps, np.random.default_rng(seed), following, reached), **settings)
    return stages[-1]


def validate_agents(environment: Any, agents: Mapping[str, Any]) -> dict[str, float]:
    """Return what each agent's policy reaches alone, on the tables and by the measure of a learning curve.

    Parameters
    ----------
    environment : str, gymnasium.Env or callable
        As for `train_policy`.
    agents : dict
        Names, and agents as `Alone` takes them.
    """
    scores = validate(curriculum(environment, "", {}).makers[0](), map(Alone, agents.values()))
    return dict(zip(agents, scores, strict=True))
