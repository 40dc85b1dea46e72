"""Every agent on every environment. Rewrites the pictures in the docs."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from timing import header, row

from featuregym.experiments.leaderboard import TASKS, run_leaderboard, summarise_leaderboard
from featuregym.report import plot_leads


def interval(run, measure, sign=""):
    mean, margin = getattr(run, measure), getattr(run, f"{measure}_margin")
    return "" if pd.isna(mean) else f"{mean:{sign}.3f} ± {margin:.3f}"


def contest(titles, budget, n_tables, with_regret):
    tasks = {title: TASKS[title] for title in titles}
    return run_leaderboard(None, tasks, [budget], n_tables, with_regret, n_jobs=-1, n_seeds=2)


if __name__ == "__main__":
    titles = list(TASKS)
    runs = [contest(titles[:3], 250, 30, False), contest(titles[3:4], 40, 20, True), contest(titles[4:], 40, 8, True)]
    board, figure = summarise_leaderboard(pd.concat(runs)), Figure(figsize=(15, 9), layout="constrained")
    for ax, (title, part) in zip(figure.subplots(2, 3).flat, board.groupby("environment", sort=False), strict=True):
        is_return = title.startswith("Shortlist")
        last = "Lead in test return" if is_return else "Regret"
        header(title, "Agent", "Own score", "Test score", "Its lead on greedy", last, "Evaluations", "CPU ms")
        for run in part.itertuples():
            other = interval(run, "test_return_lead", "+") if is_return else interval(run, "regret")
            effort = f"{run.evaluations:.0f}", f"{1000 * run.cpu_seconds:.0f}"
            row(run.agent, run.score, run.test_score, interval(run, "test_score_lead", "+"), other, *effort)
        plot_leads(part, "test_return" if is_return else "test_score", ax).set_title(title)
    figure.savefig(Path(__file__).parents[1] / "docs/images/leaderboard.png", dpi=80)
