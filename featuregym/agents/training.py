"""Train a policy from scratch, on generated tables only."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import gymnasium
import numpy as np

from featuregym._base.checks import check_count, look_up
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.interface import task_of
from featuregym.agents.linear import LinearAgent
from featuregym.agents.moves import plain_weights
from featuregym.agents.policy import Policy
from featuregym.agents.solving import run_agent
from featuregym.data.sampling import draw_seed
from featuregym.envs import SelectionEnv

# Training draws its tables from seeds under `VALIDATION_SEEDS`. Seeds from `TEST_SEEDS` on are for judging.
VALIDATION_SEEDS, TEST_SEEDS = 2**31, 2**32
N_VALIDATION_TABLES = 20
N_CHECKPOINTS = 10
EPISODE_LENGTH = 6
_EPISODES_A_TABLE = 8
_EVALUATIONS_A_TABLE = 60

Weights = dict[str, np.ndarray]
Stages = Iterator[tuple[int, Weights, Callable[[SelectionEnv], float]]]


def environment_name(name: str) -> str:
    """Return "ClusterChoice" for "featuregym/ClusterChoice-v0", "cluster-choice" and the like."""
    known = [spec.name for spec in gymnasium.registry.values() if spec.namespace == "featuregym"]
    bare = name.rpartition("/")[2].removesuffix("-v0").replace("-", "").replace("_", "").lower()
    spelt = next((each for each in known if each.lower() == bare), name)
    return look_up("environment", spelt, {each: each for each in known})


def generated_task(environment: str, seed: int) -> SelectionEnv:
    """Return the task on which policies are trained and judged, holding the table of `seed`."""
    objective: dict[str, Any] = {"objective": "ari"} if environment == "ElementInsertion" else {}
    task = task_of(
        gymnasium.make(f"featuregym/{environment}-v0", dataset="generated", max_features=EPISODE_LENGTH, **objective)
    )
    task.reset(seed=seed)
    return task


def train_policy(
    environment: str = "ElementInsertion",
    agent: str = "ppo",
    n_steps: int | None = None,
    *,
    seed: int = 0,
    on_checkpoint: Callable[[Policy], None] | None = None,
    verbose: bool = False,
    monitor: Monitor | None = None,
) -> Policy:
    """Train a `ppo` or `linear` policy. The default steps are those of the shipped one.

    Ten times along the way the policy is scored on validation tables and handed to `on_checkpoint`.
    Pass the result, or the file that it saves, wherever an agent is asked for.

    Parameters
    ----------
    environment : {"ElementInsertion", "ClusterChoice", "FeatureSelection", "Shortlist"}
        Its tables are generated.
    agent : {"ppo", "linear"}
    n_steps : int, optional
        By default 150,000 for "ppo" and 12,000 for "linear".
    seed : int
        The same seed gives the same policy.
    on_checkpoint : callable, optional
        Called with the `Policy` so far.
    verbose : bool
        Draw a progress bar.
    monitor : Monitor, optional
        Follows the training, and can stop it.

    Examples
    --------
    >>> policy = train_policy("ElementInsertion", "linear", n_steps=120)
    >>> policy.curve[-1][0]
    120
    """
    environment, (trainer, default_steps) = environment_name(environment), look_up("trainable agent", agent, TRAINERS)
    n_steps = default_steps if n_steps is None else check_count("n_steps", n_steps)
    curve: list[tuple[int, float]] = []
    with monitoring(f"Training {agent}", verbose, parent=monitor) as monitor:
        validation = [generated_task(environment, VALIDATION_SEEDS + i) for i in range(N_VALIDATION_TABLES)]
        heuristic = best_heuristic(validation)
        for steps, weights, play in trainer(environment, n_steps, np.random.default_rng(seed), monitor):
            if not (curve and monitor.expired):
                curve = [*curve, (steps, float(np.mean([play(task) for task in validation])))]
            policy = Policy(agent, environment, weights, curve, seed, heuristic, validation[0].descriptor_names)
            if on_checkpoint is not None:
                on_checkpoint(policy)
    return policy


def play_episode(task: SelectionEnv, choose: Callable[[Any, np.ndarray], Any]) -> float:
    """Return the mean progress over one episode on the current table."""
    observation, _ = task.reset(options={"same_table": True})
    progress, done = [], False
    while not done:
        observation, _, done, _, info = task.step(choose(observation, task.action_masks()))
        progress.append(task.progress(info["score"]))
    progress += progress[-1:] * (task.max_features - len(progress)) * task.can_stop  # Stopping keeps what was reached.
    return float(np.mean(progress))


def best_heuristic(tasks: list[SelectionEnv]) -> tuple[str, float]:
    """Return the guiding descriptor that does best if its top feature is always taken, and its mean progress."""

    def progress(name: str) -> float:
        def choose(observation: Any, mask: np.ndarray) -> Any:
            names = tasks[0].descriptor_names
            return np.argmax(observation["descriptors"][names.index(name) :: len(names)] + 2.0 * observation["allowed"])

        return float(np.mean([play_episode(task, choose) for task in tasks]))

    return max(((name, progress(name)) for name in tasks[0].guide), key=lambda pair: pair[1])


class _Revisit(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Plays several episodes on each table, since drawing one costs more than an episode."""

    def __init__(self, env: SelectionEnv) -> None:
        super().__init__(env)
        self._episodes = count(1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self.env.reset(options={"same_table": next(self._episodes) % _EPISODES_A_TABLE > 0})


def _train_ppo(environment: str, n_steps: int, rng: np.random.Generator, monitor: Monitor) -> Stages:
    from featuregym.agents import sb3  # First, because it explains a missing extra.

    # isort: split
    from stable_baselines3.common.vec_env import DummyVecEnv

    n_envs, rollout = 8, 64
    tasks = [_Revisit(generated_task(environment, draw_seed(rng))) for _ in range(n_envs)]
    with sb3.repeatable(rng):
        envs = DummyVecEnv([lambda task=task: task for task in tasks])
        settings: dict[str, Any] = {"n_steps": rollout, "batch_size": 256, "n_epochs": 4, "ent_coef": 0.01}
        model = sb3.prepare(
            sb3.MaskablePPO(sb3.SharedPolicy, envs, 1e-3, gamma=sb3.DISCOUNT, device="cpu", **settings), {}
        )

        def choose(observation: Any, mask: np.ndarray) -> Any:
            return model.predict(observation, action_masks=mask, deterministic=True)[0]

        def carry_on(*_: Any) -> bool:
            monitor.advance(n_envs / n_steps)
            return not monitor.expired

        for stage in range(N_CHECKPOINTS + 1):
            due = stage * n_steps // N_CHECKPOINTS - model.num_timesteps
            if due > 0:
                model.learn(due, carry_on, reset_num_timesteps=False)
            if due > 0 or stage == 0:
                yield model.num_timesteps, sb3.weights_of(model), lambda task: play_episode(task, choose)
            if monitor.expired:
                return


def _train_linear(environment: str, n_steps: int, rng: np.random.Generator, monitor: Monitor) -> Stages:
    """Fitted Q-iteration: search tables with the current weights, then refit them to every target so far."""
    task, steps = generated_task(environment, draw_seed(rng)), 0
    weights, names = plain_weights(task), task.descriptor_names
    gram, moments = np.eye(len(weights)), weights.copy()

    class Recorder(LinearAgent):
        def learn(self, inputs: np.ndarray, joining: int, leaving: int, target: float) -> None:
            gram[:] += np.outer(inputs, inputs)
            moments[:] += inputs * target
            super().learn(inputs, joining, leaving, target)

    def current() -> Policy:
        return Policy("linear", environment, {"weights": weights}, descriptors=names)

    def play(task: SelectionEnv) -> float:
        task.forget()
        run_agent(task, LinearAgent(current()), EPISODE_LENGTH, rng, Monitor())
        return float(np.mean([task.progress(entry.score) for entry in task.front.best()]))

    yield steps, current().weights, play
    for stage in range(1, N_CHECKPOINTS + 1):
        before = steps
        while steps < stage * n_steps // N_CHECKPOINTS and not monitor.expired:
            task.reset()
            run_agent(
                task, Recorder(current()), _EVALUATIONS_A_TABLE, rng, monitor.part(_EVALUATIONS_A_TABLE / n_steps)
            )
            steps += _EVALUATIONS_A_TABLE
        if steps > before:
            weights = np.linalg.solve(gram, moments)
            yield steps, current().weights, play


TRAINERS = {"ppo": (_train_ppo, 150_000), "linear": (_train_linear, 12_000)}
