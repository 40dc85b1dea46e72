"""Pictures of how agents learn and compare."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from featuregym.agents.policy import Policy
from featuregym.report.canvas import axes_or_new, label


def plot_learning_curve(policy: Policy, ax: Axes | None = None) -> Axes:
    """Plot how a policy did on validation tables as it trained. Call it again on the same axes to compare.

    Parameters
    ----------
    policy : Policy
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    ax = axes_or_new(ax)
    title = label(f"{policy.agent} on {policy.environment}", 40)
    (line,) = ax.plot(*zip(*policy.curve, strict=True), "o-", label=title)
    if policy.heuristic:
        name, progress = policy.heuristic
        ax.axhline(progress, color=line.get_color(), linestyle="--", label=label(f"no learning: the top {name}", 50))
    ax.set(xlabel="Steps of training", ylabel="Progress on validation tables\n(0 trivial, 1 perfect)")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    return ax


def plot_leaderboard(summary: pd.DataFrame, against: str = "evaluations", ax: Axes | None = None) -> Axes:
    """Plot one environment's rows of `summarise_leaderboard` against their effort.

    It shows regret where that is known, since the tables differ far more in score than the agents do.

    Parameters
    ----------
    summary : pandas.DataFrame
    against : {"evaluations", "cpu_seconds", "seconds"}
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    ax, measure = axes_or_new(ax), "regret" if summary.regret.notna().all() else "score"
    for agent, runs in summary.groupby("agent", sort=False):
        ax.errorbar(
            runs[against],
            runs[measure],
            runs[f"{measure}_margin"],
            marker="o",
            markersize=4,
            elinewidth=0.6,
            label=label(agent),
        )
    ax.set(
        xscale="log",
        xlabel=against.capitalize().replace("Cpu_", "CPU "),
        ylabel=f"{measure.capitalize()}, with 95% intervals",
    )
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    if measure == "regret":
        ax.set_yscale("symlog", linthresh=0.01)
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter("{x:g}")
    ax.grid(alpha=0.3)
    ax.legend(fontsize=8)
    return ax
