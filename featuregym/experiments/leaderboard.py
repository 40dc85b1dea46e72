"""Every agent on every environment, on generated tables that no policy was trained on."""

from collections.abc import Mapping, Sequence
from time import perf_counter, process_time
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from featuregym.agents.interface import task_of
from featuregym.agents.solving import AGENTS, own_agent, solve
from featuregym.agents.training import TEST_SEEDS
from featuregym.envs import SelectionEnv
from featuregym.experiments.statistics import margin

# Each is as large as an exhaustive search of a few seconds allows, so that regret is known.
TASKS: dict[str, dict[str, Any]] = {
    "featuregym/ElementInsertion-v0": {"n_features": 24, "max_features": 4, "objective": "ari"},
    "featuregym/ClusterChoice-v0": {"n_features": 14, "max_features": 3},
    "featuregym/FeatureSelection-v0": {"n_features": 14, "max_features": 3},
}


def run_leaderboard(
    agents: Mapping[str, Any] | None = None,
    tasks: Mapping[str, dict[str, Any]] = TASKS,
    budgets: Sequence[int] = (10, 30, 90),
    n_tables: int = 10,
    with_regret: bool = True,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return a row for each environment, table, agent and budget.

    Parameters
    ----------
    agents : dict, optional
        Names on the board, and agents as `solve` takes them. By default, all that are built in.
    tasks : dict
        Environment ids, and their arguments.
    budgets : sequence of int
        Evaluations. Each run starts afresh.
    n_tables : int
    with_regret : bool
        Also search each table exhaustively, to learn how far each score is from the best possible.
    n_jobs : int, optional
        Processes.

    Returns
    -------
    pandas.DataFrame
        `score` is the mean, over the sizes, of the best score found with at most that many features.
        Descriptors cost no `evaluations`, so compare `cpu_seconds` too.
    """
    entrants = dict(agents or {name: name for name in AGENTS})
    jobs = (
        delayed(_contest)(env_id, arguments, table, entrants, budgets, with_regret)
        for env_id, arguments in tasks.items()
        for table in range(n_tables)
    )
    return pd.DataFrame([row for rows in Parallel(n_jobs)(jobs) for row in rows])


def summarise_leaderboard(board: pd.DataFrame) -> pd.DataFrame:
    """Return means over the tables, with the half width of each 95% interval.

    Parameters
    ----------
    board : pandas.DataFrame
        From `run_leaderboard`.
    """
    return board.groupby(["environment", "agent", "budget"], sort=False, as_index=False).agg(
        score=("score", "mean"),
        score_margin=("score", margin),
        regret=("regret", "mean"),
        regret_margin=("regret", margin),
        evaluations=("evaluations", "mean"),
        seconds=("seconds", "median"),
        cpu_seconds=("cpu_seconds", "median"),
    )


def _contest(
    env_id: str,
    arguments: dict[str, Any],
    table: int,
    agents: dict[str, Any],
    budgets: Sequence[int],
    with_regret: bool,
) -> list[dict[str, Any]]:
    env = gymnasium.make(env_id, dataset="generated", **arguments)
    task, rows, best = task_of(env), [], np.nan
    env.reset(seed=TEST_SEEDS + table)
    if with_regret:
        solve(env, "exhaustive")
        best = _mean_score(task)
    for name, agent in agents.items():
        for budget in budgets:
            env.reset(seed=TEST_SEEDS + table)
            task.forget()  # The reset has set up the descriptors, which an agent that reads them must pay for.
            entrant, before, start, cpu_start = own_agent(agent), task.n_evaluations, perf_counter(), process_time()
            solve(env, entrant, budget, random_state=table)
            times = {"seconds": perf_counter() - start, "cpu_seconds": process_time() - cpu_start}
            effort = {"evaluations": task.n_evaluations - before, **times}
            score = _mean_score(task)
            run = {"environment": env_id, "table": table, "agent": name, "budget": budget}
            rows.append(run | {"score": score, "regret": best - score} | effort)
    return rows


def _mean_score(task: SelectionEnv) -> float:
    scores = np.full(task.max_features, task.trivial_score)
    for entry in task.front.best():
        scores[len(entry.features) - 1] = entry.score
    return float(np.maximum.accumulate(scores).mean())
