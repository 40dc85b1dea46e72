"""Agents side by side, on tables that no policy was trained on and on rows that no reward uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from time import perf_counter, process_time
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.envs.registration import EnvSpec
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from featuregym._base.checks import check_count, check_positions, unknown
from featuregym._base.errors import InputError
from featuregym.agents.baselines import ExhaustiveSearch
from featuregym.agents.episodes import TopDescriptor
from featuregym.agents.interface import task_of
from featuregym.agents.solving import AGENTS, Alone, own_agent, solve
from featuregym.agents.training.tasks import TEST_SEEDS
from featuregym.envs import SelectionEnv
from featuregym.experiments.statistics import margin

_SHORTLIST = {"id": "featuregym/Shortlist-v0", "max_features": 6}
# The last three are as large as an exhaustive search of a few seconds allows, so that regret is known.
TASKS: dict[str, dict[str, Any]] = {
    "Shortlist, real tables": _SHORTLIST | {"dataset": "test"},
    "Shortlist, real tables with prices": _SHORTLIST | {"dataset": "test", "costs": "random"},
    "Shortlist, hard tier": _SHORTLIST | {"dataset": "hard"},
    "featuregym/ElementInsertion-v0": {"n_features": 24, "max_features": 4, "objective": "ari"},
    "featuregym/ClusterChoice-v0": {"n_features": 14, "max_features": 3},
    "featuregym/FeatureSelection-v0": {"n_features": 14, "max_features": 3},
}
MOST_SETS_FOR_REGRET = 50_000
_MEASURES = "score", "regret", "test_score", "test_return"


def run_leaderboard(
    agents: Mapping[str, Any] | None = None,
    tasks: Mapping[str, dict[str, Any]] = TASKS,
    budgets: Sequence[int] = (10, 30, 90),
    n_tables: int = 10,
    with_regret: bool = True,
    n_jobs: int | None = None,
    *,
    n_seeds: int = 1,
    with_baselines: bool | None = None,
) -> pd.DataFrame:
    """Return a row for each environment, table, agent, budget and seed.

    Parameters
    ----------
    agents : dict, optional
        Names on the board, and agents as `solve` takes them. By default, all that are built in.
    tasks : dict
        Environment ids, and their arguments; the tables are generated unless those or the registration name some.
        The arguments may hold "wrappers", a list of functions from an environment to a wrapped one, and "id",
        which frees the key to be a title.
    budgets : sequence of int
        Evaluations. Each run starts afresh.
    n_tables : int
        Draws from the task's tables or, of a single one, splits of its rows.
    with_regret : bool
        Also search each table exhaustively, if that takes at most 50,000 sets.
    n_jobs : int, optional
        Processes.
    n_seeds : int
        Runs of each agent on each table.
    with_baselines : bool, optional
        Also enter greedy search, the one-line heuristics, and each policy alone, with no search around it.
        By default, only if no `agents` are given.

    Returns
    -------
    pandas.DataFrame
        `score` is the mean, over the sizes, of the search's own best score with at most that many features, and
        `regret` its distance from the best possible. `test_score` is that of the same sets on the test rows.
        `test_return` is the test score of the agent's one answer, less the trivial score and the prices. The answer is
        where a policy stopped, or else the set with the best score less its price. Compare `cpu_seconds` too.
    """
    entrants = dict(agents or {name: name for name in AGENTS})
    with_baselines = agents is None if with_baselines is None else with_baselines
    rules = _Rules(entrants, budgets, check_count("n_seeds", n_seeds), with_regret, with_baselines)
    specs = {title: _spec(arguments.get("id", title)) for title, arguments in tasks.items()}
    jobs = (
        delayed(_contest)(title, specs[title], arguments, table, rules)
        for title, arguments in tasks.items()
        for table in range(check_count("n_tables", n_tables))
    )
    return pd.DataFrame([row for rows in Parallel(n_jobs)(jobs) for row in rows])


def summarise_leaderboard(board: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Return means over the tables, with the half width of each 95% interval. Seeds are averaged first.

    Parameters
    ----------
    board : pandas.DataFrame
        From `run_leaderboard`.
    baseline : str, optional
        `test_score_lead` and `test_return_lead` are paired differences from this agent, at the same budget.
        By default it is "greedy", or else the first.
    """
    names = list(board.agent.unique())
    baseline = baseline or ("greedy" if "greedy" in names else names[0])
    if baseline not in names:
        raise unknown("baseline", baseline, names)
    pairing = ["environment", "budget", "table"]
    runs = board.groupby([*pairing, "agent"], sort=False, as_index=False).mean(numeric_only=True)
    measures = [each for each in _MEASURES if each in runs]
    theirs = runs[pairing].merge(runs[runs.agent == baseline], "left", pairing)
    leads = {f"{each}_lead": runs[each] - theirs[each] for each in measures if each.startswith("test")}
    summary: dict[str, tuple[str, Any]] = {}
    for name in *measures, *leads:
        summary |= {name: (name, "mean"), f"{name}_margin": (name, margin)}
    summary |= {"evaluations": ("evaluations", "mean")}
    summary |= {name: (name, "median") for name in ("seconds", "cpu_seconds") if name in runs}
    return runs.assign(**leads).groupby(["environment", "agent", "budget"], sort=False, as_index=False).agg(**summary)


@dataclass(frozen=True)
class _Rules:
    agents: dict[str, Any]
    budgets: Sequence[int]
    n_seeds: int
    with_regret: bool
    with_baselines: bool

    def entrants(self, task: SelectionEnv) -> dict[str, Any]:
        if not self.with_baselines:
            return self.agents
        entrants = {}
        for name, agent in ({"greedy": "greedy"} | self.agents).items():
            entrants[name] = agent
            # With no search, these have learned nothing; and a beam's policy is greedy's.
            if hasattr(made := own_agent(agent), "player") and agent not in ("tabular", "dqn", "beam"):
                entrants[f"{name} alone"] = Alone(made)
        return entrants | {f"top {name}": Alone(TopDescriptor(name)) for name in task.guide}


def _spec(env_id: str) -> EnvSpec:
    """A worker process has not run the user's registration, so it is sent the result."""
    module, _, name = env_id.rpartition(":")
    if module:
        import_module(module)
    if name not in gymnasium.registry:
        raise unknown("environment", name, (each for each in gymnasium.registry if "/" in each))
    return gymnasium.spec(name)


def _contest(title: str, spec: EnvSpec, arguments: dict[str, Any], table: int, rules: _Rules) -> list[dict[str, Any]]:
    own = {key: value for key, value in arguments.items() if key not in ("id", "wrappers")}
    tables: dict[str, Any] = {}
    if not {"dataset", "X"} & {*own, *spec.kwargs}:
        tables = {"dataset": "generated"}
    elif {"dataset", "X"} & {*own}:  # These take the place of any that were registered.
        tables = dict.fromkeys({"dataset", "X", "y"} & {*spec.kwargs})
    own = {"random_state": table, **tables, **own, "test_rows": True}
    base = gymnasium.make(spec, **own)
    task, rows, best = task_of(base), [], np.nan
    base.reset(seed=TEST_SEEDS + table)
    if rules.with_regret and ExhaustiveSearch.count_sets(task) <= MOST_SETS_FOR_REGRET:
        solve(base, "exhaustive")
        best = _judge(task, None, lambda _: 0.0)["score"]
    entrants, test_score = rules.entrants(task), cache(task.test_score)
    with threadpool_limits(1):
        for name, agent in entrants.items():
            for budget in rules.budgets:
                for seed in range(rules.n_seeds):
                    env = base
                    for wrap in arguments.get("wrappers", ()):  # New ones, since a wrapper may remember.
                        env = wrap(env)
                    task.forget()  # An agent that reads the descriptors must pay for setting them up.
                    entrant, before, clocks = own_agent(agent), task.n_evaluations, (perf_counter(), process_time())
                    solve(env, entrant, budget, np.random.default_rng([table, seed]))
                    times = {"seconds": perf_counter() - clocks[0], "cpu_seconds": process_time() - clocks[1]}
                    run = {"environment": title, "table": table, "agent": name, "budget": budget, "seed": seed}
                    scores = _judge(task, getattr(entrant, "answer", None), test_score)
                    effort = {"evaluations": task.n_evaluations - before, **times}
                    rows.append(run | scores | {"regret": best - scores["score"]} | effort)
    return rows


def _judge(task: SelectionEnv, answer: Any, test_score: Any) -> dict[str, float]:
    """Score an agent's front and its answer. A size that it did not reach has the next smaller one's set."""

    def price(features: tuple[int, ...]) -> float:
        return float(task.prices[sorted(set(features) - set(task.start))].sum())

    front, sizes = task.front.best(), range(1, task.max_features + 1)
    if answer is None:
        rivals = [*front, *task.front.bargains]
        answer = max(rivals, key=lambda each: each.score - price(each.features)).features if rivals else task.start
    answer = check_positions(answer, len(task.prices))
    if not task.is_eligible(answer):
        raise InputError(f"An agent's answer, {answer}, is over max_features or max_cost, or lacks a kept feature.")
    smaller = [[entry for entry in front if len(entry.features) <= size] for size in sizes]
    return {
        "score": float(np.mean([max([task.trivial_score, *(entry.score for entry in each)]) for each in smaller])),
        "test_score": float(np.mean([test_score(each[-1].features if each else ()) for each in smaller])),
        "test_return": test_score(tuple(answer)) - task.trivial_score - price(answer),
    }
