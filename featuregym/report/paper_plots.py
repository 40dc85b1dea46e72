"""Our figures beside a paper's."""

import pandas as pd
from matplotlib.axes import Axes

from featuregym.report.canvas import ACCENT, axes_or_new, labels


def plot_against_paper(summary: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot one table's rows of a reproduction's `summary.csv`."""
    ax, places = axes_or_new(ax), range(len(summary))
    ax.errorbar(
        summary.score, places, xerr=summary.margin.fillna(0), fmt="o", capsize=3, label="ours, with a 95% interval"
    )
    ax.plot(summary.paper.astype(float), places, "x", color=ACCENT, markersize=9, markeredgewidth=2, label="the paper")
    if "held out" in summary:
        ax.plot(summary["held out"], places, "o", color="tab:green", fillstyle="none", label="ours, held out")
        ax.axvline(summary.trivial.mean(), color="grey", linestyle=":", label="one cluster")
    ax.set_yticks(places, labels(summary.method))
    ax.set_ylim(len(summary) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    ax.legend()
    return ax
