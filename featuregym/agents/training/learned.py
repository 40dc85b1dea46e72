"""Train `learned`: fit its network to the rewards of tried steps, then search for the habits that earn most."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import cycle
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from featuregym.agents.episodes import play_episode, step_gain
from featuregym.agents.interface import task_of
from featuregym.agents.learned import Habits, act, foretell, network_inputs, pair_promise, target_scale
from featuregym.agents.training.stages import N_CHECKPOINTS, Run, Weights
from featuregym.agents.training.tasks import Env
from featuregym.data.sampling import draw_seed
from featuregym.envs.front import Features

_HIDDEN = (64, 32)
_N_BEST, _N_LIKELY, _LIKELY = 5, 3, 20  # From each state it tries the best, some of the next, and one of the rest.
_FITTING_STAGES = 7
_LAST_BATCHES = (256, 256, 512, 512, 1024, 2048)  # Growing batches calm the last fit, as a falling rate would.
_HABIT_SPREAD = np.array(Habits(0.4, 1.0, 0.25, 0.4, 0.1))
_N_RIVALS, _N_ELITE = 16, 4


def train_learned(run: Run, learning_rate: float = 1e-3) -> None:
    """At first it follows the task's hand-made promise, and from the first checkpoint its own network."""
    from sklearn.neural_network import MLPRegressor

    envs, rng = run.tasks.environments(len(run.tasks.makers)), run.rng
    turns, steps, habits, spread = cycle(envs), 0, np.array(Habits()), _HABIT_SPREAD
    order = np.random.RandomState(draw_seed(rng))
    network = MLPRegressor(hidden_layer_sizes=_HIDDEN, learning_rate_init=learning_rate, random_state=order)
    task = task_of(envs[0])
    nothing = network_inputs(task.view(()).descriptors, (), np.arange(1))
    inputs, targets = [nothing], [np.zeros((1, 2), np.float32)]

    def fit(batches: tuple[int, ...]) -> Weights:
        X, y = np.concatenate(inputs), np.concatenate(targets)
        for batch in batches:
            network.set_params(batch_size=min(batch, -(-len(X) // 50))).partial_fit(X, y)
        layers = {"weights": network.coefs_, "bias": network.intercepts_}
        return {f"{kind}{i}": each.copy() for kind in layers for i, each in enumerate(layers[kind])}

    with threadpool_limits(1):
        weights = fit((1,))
        run.reached(0, weights | {"habits": habits})
        for stage, due in enumerate(run.checkpoints()):
            before, returns = steps, []
            rivals = habits + spread * rng.normal(size=(_N_RIVALS, len(habits)))
            while steps < due and not run.monitor.expired:
                env, steps_before = next(turns), steps
                env.reset(seed=draw_seed(rng))
                if stage < _FITTING_STAGES or not task_of(env).can_stop:
                    for tried, rewards in _explore(env, weights if stage else None, rng):
                        inputs.append(tried)
                        targets.append(rewards)
                        steps += len(tried)
                else:
                    earned, n_steps = _compete(env, weights, rivals)
                    returns.append(earned)
                    steps += n_steps
                steps = max(steps, steps_before + 1)
                run.monitor.advance((steps - steps_before) / run.n_steps)
            if returns:  # The cross-entropy method.
                elite = rivals[np.argsort(-np.mean(returns, axis=0), kind="stable")[:_N_ELITE]]
                habits, spread = elite.mean(axis=0), (spread + elite.std(axis=0)) / 2
            elif steps > before:
                weights = fit(_LAST_BATCHES if stage + 1 in (_FITTING_STAGES, N_CHECKPOINTS) else (256,))
            if steps > before:
                run.reached(steps, weights | {"habits": habits})


def _explore(env: Env, weights: Weights | None, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Grow a set, trying several steps from each state. Yield their inputs, and each one's lead and their level."""
    task = task_of(env)
    features, unit = task.start, task.progress(1) - task.progress(0)
    while len(allowed := task.allowed(features)):
        inputs = network_inputs(task.view(features).descriptors, features, allowed)
        gains = task.promise(features)[allowed] * unit if weights is None else foretell(weights, inputs, len(features))
        order = np.argsort(task.prices[allowed] * unit - gains, kind="stable")
        likely, rest = rng.permutation(order[_N_BEST:_LIKELY]), rng.permutation(order[_LIKELY:])
        tried = np.concatenate([order[:_N_BEST], likely[:_N_LIKELY], rest[:1]])
        earned = np.array([step_gain(env, features, j) for j in allowed[tried].tolist()]) * unit
        scaled = np.column_stack([earned - earned.mean(), np.full(len(earned), earned.mean())])
        yield inputs[tried], (scaled * target_scale(len(features))).astype(np.float32)
        taken = tried[0] if rng.random() < 0.7 else rng.choice(tried[:4])
        features = tuple(sorted((*features, int(allowed[taken]))))


def _compete(env: Env, weights: Weights, rivals: np.ndarray) -> tuple[list[float], int]:
    """Let each set of habits play the current table. Return what each earned, and how many states they met."""
    task = task_of(env)

    @cache
    def foretold(features: Features) -> tuple[np.ndarray, np.ndarray]:
        allowed, gains = task.allowed(features), np.zeros(len(task.prices))
        inputs = network_inputs(task.view(features).descriptors, features, allowed)
        gains[allowed] = foretell(weights, inputs, len(features))
        return gains, pair_promise(task, features)

    def choose(habits: Habits, _: Any) -> int:
        alone, paired = foretold(task.features)
        return act(task, task.features, (alone + habits.patience * paired) * unit, habits)

    unit = task.perfect_score - task.trivial_score
    return [play_episode(env, partial(choose, Habits(*each))).reward for each in rivals], foretold.cache_info().misses
