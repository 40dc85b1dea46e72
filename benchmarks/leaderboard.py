"""Every agent on every environment. Rewrites the picture in the docs."""

from pathlib import Path

from matplotlib.figure import Figure
from timing import header, row

from featuregym.experiments.leaderboard import run_leaderboard, summarise_leaderboard
from featuregym.report import plot_leaderboard

if __name__ == "__main__":
    board = summarise_leaderboard(run_leaderboard(n_jobs=-1))
    figure = Figure(figsize=(13, 7), layout="constrained")
    for axes, (env_id, part) in zip(figure.subplots(2, 3).T, board.groupby("environment", sort=False), strict=True):
        header(env_id, "Agent", "Regret at 10", "at 30", "at 90 evaluations", "Score at 90", "CPU seconds at 90")
        for agent, runs in part.groupby("agent", sort=False):
            last = runs.iloc[-1]
            regrets = (f"{each.regret:.3f} ± {each.regret_margin:.3f}" for each in runs.itertuples())
            row(agent, *regrets, f"{last.score:.3f} ± {last.score_margin:.3f}", last.cpu_seconds)
        for ax, against in zip(axes, ("evaluations", "cpu_seconds"), strict=True):
            plot_leaderboard(part, against, ax=ax).get_legend().remove()
        axes[0].set_title(env_id)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(Path(__file__).parents[1] / "docs/images/leaderboard.png", dpi=90)
