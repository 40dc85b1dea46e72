"""Train the shared network with Stable-Baselines3."""

from importlib import import_module
from typing import Any

import numpy as np

from featuregym._base.checks import check_count
from featuregym.agents.training.stages import Run
from featuregym.data.sampling import draw_seed

_STEPS_AN_UPDATE = 512


def train_ppo(
    run: Run, n_envs: int = 8, rollout_steps: int | None = None, callback: Any = None, **settings: Any
) -> None:
    """Train MaskablePPO."""
    envs = run.tasks.environments(check_count("n_envs", n_envs))
    n_steps = rollout_steps or max(_STEPS_AN_UPDATE // len(envs), 2)
    defaults: dict[str, Any] = {"learning_rate": _falling_rate, "n_steps": n_steps, "n_epochs": 4, "ent_coef": 0.003}
    defaults["batch_size"] = max(n_steps * len(envs) // 2, 2)
    _train(run, "PPOAgent", envs, callback, defaults | settings)


def _falling_rate(share_left: float) -> float:
    return 1.5e-3 * max(share_left, 0.02)


def train_dqn(run: Run, n_envs: int = 4, callback: Any = None, **settings: Any) -> None:
    """Train DQN, with masked exploration."""
    envs = run.tasks.environments(check_count("n_envs", n_envs))
    defaults = {
        "learning_rate": 2e-3,
        "buffer_size": max(100, min(run.n_steps, 800_000 // int(envs[0].action_space.n))),  # type: ignore[attr-defined]
        "learning_starts": min(500, run.n_steps // 10),
        "batch_size": 64,
        "train_freq": max(8 // len(envs), 1),
        "target_update_interval": 500,
        "exploration_fraction": 0.3,
    }
    _train(run, "DQNAgent", envs, callback, defaults | settings)


def _train(run: Run, kind: str, envs: list[Any], callback: Any, settings: dict[str, Any]) -> None:
    """Make one call of `learn`, so that schedules, callbacks and logs see the training as a whole."""
    sb3 = import_module("featuregym.agents.sb3")  # First, because it explains a missing extra.
    from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

    with sb3.repeatable(run.rng):
        agent, vector = getattr(sb3, kind), VecMonitor(DummyVecEnv([lambda env=env: env for env in envs]))
        model = sb3.new_model(agent.algorithm, agent.network, vector, {}, settings)
        run.reached(0, sb3.weights_of(model))
        checkpoints = run.checkpoints()
        due, reported = next(checkpoints, 0), 0
        vector.seed(draw_seed(run.rng) // 2)

        def carry_on(*_: Any) -> bool:
            run.monitor.advance(len(envs) / run.n_steps)
            return not run.monitor.expired

        class Checkpoints(sb3.BaseCallback):  # type: ignore[name-defined]
            def _on_step(self) -> bool:
                return True

            def _on_rollout_start(self) -> None:
                nonlocal due, reported
                if reported < model.num_timesteps >= due:
                    run.reached(reported := model.num_timesteps, sb3.weights_of(model))
                    due = next((each for each in checkpoints if each > reported), 2 * run.n_steps)
                    if run.tasks.is_given:  # Validation has played in the middle of its episode.
                        vector.seed(draw_seed(run.rng) // 2)
                        model._last_obs, model._last_episode_starts = vector.reset(), np.ones(1, bool)

        try:
            model.learn(run.n_steps, [*sb3.callbacks(callback, carry_on), Checkpoints()])
        finally:
            if hasattr(model, "_logger"):
                model.logger.close()
        if model.num_timesteps > reported:
            run.reached(model.num_timesteps, sb3.weights_of(model))
