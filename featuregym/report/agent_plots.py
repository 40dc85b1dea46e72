"""Pictures of how agents learn and compare."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from featuregym.agents.policy import Policy
from featuregym.report.canvas import axes_or_new, label


def plot_learning_curve(policy: Policy, ax: Axes | None = None, baselines: Mapping[str, float] | None = None) -> Axes:
    """Plot how a policy did on validation tables as it trained. Call it again on the same axes to compare.

    Parameters
    ----------
    policy : Policy
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    baselines : dict, optional
        Names and levels, as `validate_agents` returns them. By default, the best one-line heuristic's.
    """
    ax = axes_or_new(ax)
    title = label(f"{policy.agent} on {policy.environment}", 40)
    (line,) = ax.plot(*zip(*policy.curve, strict=True), "o-", label=title)
    if baselines is None and policy.heuristic:
        name, level = policy.heuristic
        ax.axhline(level, color=line.get_color(), linestyle="--", label=label(f"no learning: the top {name}", 50))
    for name, level in (baselines or {}).items():
        ax.plot([0, policy.curve[-1][0]], [level, level], "--", label=label(f"{name}: {level:.3f}", 50))
    scale = "\n(0 trivial, 1 perfect)" * (policy.measure == "progress")
    ax.set(xlabel="Steps of training", ylabel=f"{policy.measure.capitalize()} on validation tables{scale}")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    return ax


def plot_leads(summary: pd.DataFrame, measure: str = "test_return", ax: Axes | None = None) -> Axes:
    """Plot each agent's paired lead on the baseline, from one environment's rows of `summarise_leaderboard`.

    Each is shown at its largest budget, and its CPU time stands beside its name.

    Parameters
    ----------
    summary : pandas.DataFrame
    measure : {"test_return", "test_score"}
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    ax, runs = axes_or_new(ax), summary[summary.budget == summary.budget.max()].sort_values(f"{measure}_lead")
    names = [f"{label(run.agent)}, {1000 * run.cpu_seconds:.0f} ms" for run in runs.itertuples()]
    ax.errorbar(runs[f"{measure}_lead"], range(len(runs)), xerr=runs[f"{measure}_lead_margin"], fmt="o", markersize=4)
    ax.axvline(0, color="grey", linewidth=1)
    ax.set_yticks(range(len(runs)), names, fontsize=8)
    ax.set_xlabel(f"Lead in {measure.replace('_', ' ')}, with 95% intervals")
    ax.grid(alpha=0.3)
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
