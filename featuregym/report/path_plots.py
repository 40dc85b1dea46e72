"""Pictures of measuring row by row."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from featuregym.report.canvas import ACCENT, axes_or_new, label

_MOST_STEPS, _LEAST_SHARE, _LABELLED_SHARE = 6, 0.012, 0.035
_MIXED = "whitesmoke"


def plot_paths(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """Plot what rows measure, step by step. A box is as tall as the share of the rows that pass through it.

    Where rows stop, their answers are written. Grey boxes gather the rare paths.

    Parameters
    ----------
    model : AdaptiveClassifier
        Fitted.
    X : array-like
        The rows to follow.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Examples
    --------
    >>> import featuregym as fg
    >>> X, y = fg.load_dataset("wine")
    >>> plot_paths(fg.AdaptiveClassifier(3).fit(X, y), X).get_xlabel()
    'Measurement'
    """
    ax, order, answers = axes_or_new(ax, (9, 5)), model.measuring_order(X), pd.Series(model.predict(X))
    order, names = np.pad(order, ((0, 0), (0, 1)), constant_values=-1), model.schema_.text_names()
    n_steps = int(np.clip(((order >= 0).mean(axis=0) >= _LABELLED_SHARE).sum(), 1, _MOST_STEPS))
    width = 110 // (n_steps + 1)
    by_use = np.argsort(-np.bincount(order[order >= 0], minlength=len(names)), kind="stable").argsort()
    colours = [*colormaps["Set3"].colors[:8], *colormaps["Set3"].colors[9:]]  # type: ignore[attr-defined]

    def box(step: int, top: float, share: float, colour: Any, text: str, **style: Any) -> None:
        if colour:
            ax.barh(top, 1, share, step + 0.5, align="edge", color=colour, edgecolor="white")
        if share >= _LABELLED_SHARE:
            ax.text(step + 1, top + share / 2, text, ha="center", va="center", size=8, **style)

    def branch(rows: np.ndarray, step: int, top: float) -> None:
        features = order[rows, step]
        counts, stops = pd.Series(features[features >= 0]).value_counts(), rows[features < 0]
        for j, count in counts[counts >= _LEAST_SHARE * len(order)].items() if step < n_steps else ():
            box(step, top, count / len(order), colours[by_use[j] % len(colours)], label(names[j], width))
            branch(rows[features == j], step + 1, top)
            top, counts = top + count / len(order), counts.drop(j)
        if rest := counts.sum() / len(order):
            box(step, top, rest, _MIXED, "others" if step < n_steps else "go on", color="grey")
        top += rest
        for answer, count in answers.iloc[stops].value_counts().items():
            box(step, top, count / len(order), None, f"→ {label(answer, width - 2)}", style="italic")
            top += count / len(order)

    branch(np.arange(len(order)), 0, 0.0)
    ax.set(xlim=(0.5, n_steps + 1.5), xticks=range(1, n_steps + 1), ylim=(1, 0), xlabel="Measurement", ylabel="Rows")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_budgets(curves: pd.DataFrame, budget: float, everything: float | None, ax: Axes) -> Axes:
    """Plot each method's held-out score against its mean price, and that of all the columns."""
    for i, (method, points) in enumerate(curves.groupby("method", sort=False)):
        ax.fill_between(points.mean_cost, points.low, points.high, alpha=0.15, linewidth=0, color=f"C{2 * i}")
        ax.plot(points.mean_cost, points.score, "o-", color=f"C{2 * i}", label=str(method).lower())
    asked = curves[curves.budget == budget][:1]
    ax.plot(asked.mean_cost, asked.score, "*", color=ACCENT, markersize=17, label="this model")
    if everything is not None:
        ax.axhline(everything, color="grey", linestyle="--", label="all features")
    ax.set(xlabel="Mean price of a row", ylabel="Held-out balanced accuracy")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax
