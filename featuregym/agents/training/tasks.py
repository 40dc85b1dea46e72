"""The environments that a policy is trained on, and how it is judged along the way."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError
from featuregym.agents.episodes import Player, play_episode
from featuregym.agents.interface import task_of
from featuregym.data.generators import make_table

# Training draws its tables from seeds under `VALIDATION_SEEDS`. Seeds from `TEST_SEEDS` on are for judging.
VALIDATION_SEEDS, TEST_SEEDS = 2**31, 2**32
N_VALIDATION_TABLES = {"progress": 20, "return": 100}  # A return on hidden rows is the noisier.

Env = gymnasium.Env[Any, Any]


def _faint_table(rng: np.random.Generator) -> Any:
    return make_table(40, rng, n_classes=2, strength=rng.uniform(0.05, 0.4))


def _rule_table(rng: np.random.Generator) -> Any:
    """Return flags, some of them rare and some alike, and a label that a short list of rules gives them."""
    n, factors = int(rng.integers(200, 700)), rng.normal(size=(700, 8))
    leanings = rng.normal(size=(n, 40)) + factors[:n, rng.integers(8, size=40)] * rng.choice([0, 0, 1, 2], 40)
    X = leanings / leanings.std(axis=0) > rng.uniform(-0.3, 1.5, 40)
    y, used = np.arange(n) % 2 * (rng.random() < 0.2), rng.permutation(40)[: rng.integers(4, 12)]
    for rule in range(rng.integers(2, 8)):
        columns = rng.choice(used, rng.integers(1, 4), replace=False)
        y[(X[:, columns] == X[rng.integers(n), columns]).all(axis=1)] = 1 - rule % 2
    y ^= rng.random(n) < rng.choice([0, 0.03, 0.12])
    return (X, y) if 0.15 < y.mean() < 0.85 else _rule_table(rng)


_SHORT = {"dataset": "generated", "max_features": 6}
_RULES = {"dataset": _rule_table, "hidden": 0.65}
_MIXED = {"dataset": ["train", "generated"], "n_features": 40}
# The arguments with which each of our environments is trained, in turns. The first also validates.
CURRICULA: dict[str, list[dict[str, Any]]] = {
    "ElementInsertion": [_SHORT | {"objective": "ari"}],
    "ClusterChoice": [_SHORT],
    "FeatureSelection": [_SHORT],
    "Shortlist": [_MIXED, _MIXED | {"costs": "random"}, _MIXED, _RULES],
}
# `learned` plays one environment at a time, so its tables may differ in shape. Each comes with its number of turns.
WIDER_CURRICULUM: list[dict[str, Any]] = [
    *[_MIXED] * 4,
    *[_MIXED | {"costs": "random"}] * 4,
    *[_MIXED | {"n_features": 16, "costs": "random"}] * 3,
    *[_MIXED | {"n_features": 70}] * 2,
    *[_MIXED | {"n_features": 24, "task": "number", "costs": "random"}] * 3,
    *[{"dataset": _faint_table, "hidden": 0.6, "costs": "random"}] * 2,
    *[_RULES, _RULES | {"costs": "random"}] * 2,
    {"dataset": "hard"},
    _MIXED | {"n_features": 500, "n_rows": (40, 100)},
    _MIXED | {"n_features": 24, "n_rows": (300, 900)},
]


@dataclass(frozen=True)
class Curriculum:
    """What a trainer plays. If the user gave one environment, `is_given`, and there can be no copies of it."""

    name: str
    makers: list[Callable[[], Env]]
    is_given: bool = False

    def environments(self, n: int) -> list[Env]:
        """Return `n` environments, or the given one."""
        return [self.makers[i % len(self.makers)]() for i in range(1 if self.is_given else n)]


def curriculum(environment: Any, agent: str, arguments: Mapping[str, Any]) -> Curriculum:
    """Resolve `train_policy`'s environment, with any further `arguments` for it."""
    if isinstance(environment, gymnasium.Env) or callable(environment):
        if arguments:
            raise InputError(f"Only an environment that is given by name takes {', '.join(arguments)}.")
        env = environment() if callable(environment) else environment
        name = env.spec.id if env.spec and env.spec.namespace != "featuregym" else task_of(env).name
        return Curriculum(name, [environment if callable(environment) else lambda: env], env is environment)
    if (name := _own_name(environment)) is None:
        return Curriculum(getattr(environment, "id", environment), [partial(_make, environment, arguments)])
    turns = WIDER_CURRICULUM if (name, agent) == ("Shortlist", "learned") else CURRICULA[name]
    if {"dataset", "X"} & arguments.keys():
        turns = [{key: value for key, value in turns[0].items() if key not in ("dataset", "n_features")}]
    return Curriculum(name, [partial(_make, f"featuregym/{name}-v0", {**each, **arguments}) for each in turns])


def _own_name(environment: str | EnvSpec) -> str | None:
    """Return "ClusterChoice" for "featuregym/ClusterChoice-v0", "cluster-choice" and the like; None for a user's id."""
    if not isinstance(environment, str):
        return None
    bare = environment.rpartition("featuregym/")[2].removesuffix("-v0").replace("-", "").replace("_", "").lower()
    name = next((each for each in CURRICULA if each.lower() == bare), None)
    if bare == "acquisition":
        environment = "featuregym/Acquisition-v0"  # Its maker explains why it has no trainer here.
        _make(environment, {})
    if name is None and environment not in gymnasium.registry and ":" not in environment:
        others = [
            each for each, spec in gymnasium.registry.items() if spec.namespace not in (None, "phys2d", "tabular")
        ]
        raise unknown("environment", environment, [*CURRICULA, *(each for each in others if "featuregym/" not in each)])
    return name


def _make(spec: str | EnvSpec, arguments: Mapping[str, Any]) -> Env:
    try:
        env = gymnasium.make(spec, **arguments)
        task_of(env)
    except (gymnasium.error.Error, TypeError) as error:
        raise InputError(str(error)) from error
    return env


def measure_of(env: Env) -> str:
    """Return what a learning curve shows on an environment."""
    return "return" if task_of(env).can_stop else "progress"


def validate(env: Env, agents: Iterable[Any]) -> list[float]:
    """Return the mean measure of each agent's policy over the validation tables."""
    measure, results, agents = measure_of(env), [], list(agents)
    for table in range(N_VALIDATION_TABLES[measure] if task_of(env).draws_tables else 1):
        env.reset(seed=VALIDATION_SEEDS + table)
        players: list[Player] = [agent.player(env) for agent in agents]
        episodes = [play_episode(env, player) for player in players]
        results.append([each.reward if measure == "return" else each.progress for each in episodes])
    return np.mean(results, axis=0).tolist()
