"""Pictures of a search and of the metric that it found."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from featuregym._base.errors import InputError
from featuregym.data.labels import as_vector
from featuregym.data.sampling import stratified_sample, take_rows
from featuregym.report.canvas import ACCENT, axes_or_new, label, labels

_MOST_FEATURES = 20
_MOST_POINTS = 1500
_MARKERS = "os^DvPX*<>"


def plot_front(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the best score of each size or price, from a fitted selector (whose choice is starred) or from `solve`.

    Parameters
    ----------
    model : fitted selector or pandas.DataFrame
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Examples
    --------
    >>> import featuregym as fg
    >>> plot_front(fg.REDML(3, random_state=0).fit(*fg.load_dataset("wine"))).get_xlabel()
    'Features'
    """
    ax, front = axes_or_new(ax), model if isinstance(model, pd.DataFrame) else model.front_
    if front.empty:
        raise InputError("There is no front to plot, because no agent searched.")
    is_priced = "cost" in front
    size = "cost" if is_priced else "n_features"
    ax.plot(front[size], front.score, "o-", label="best set at that price" if is_priced else "best set of that size")
    if not isinstance(model, pd.DataFrame):
        kept = {model.schema_.names[j] for j in model.get_support(indices=True)}
        chosen = front[[set(features) == kept for features in front.features]]
        ax.plot(chosen[size], chosen.score, "*", color=ACCENT, markersize=17, label="chosen")
    if front.n_features.max() > 3 * len(front) + 5:  # EDML's last row has every feature.
        ax.set_xscale("log")
    elif not is_priced:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Price" if is_priced else "Features", ylabel="Score on the rows searched")
    ax.grid(alpha=0.3)
    ax.legend(loc="best")
    return ax


def plot_weights(model: Any, ax: Axes | None = None) -> Axes:
    """Plot the fittest matrix's weights in each generation of `REDML` or `EDML`.

    Only the features that a generation used have a weight; of many, the 20 heaviest are shown.

    Parameters
    ----------
    model : REDML or EDML
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    ax, history, schema = axes_or_new(ax), model.history_, model.schema_
    weights = np.full((len(schema.names), max(len(history), 1)), np.nan)
    for generation, row in enumerate(history.itertuples()):
        used = list(schema.positions(row.features))
        weights[used, generation] = row.weights[used] / row.weights[used].max()
    importance = np.nan_to_num(weights).mean(axis=1) + model.get_support()
    shown = np.argsort(-importance, kind="stable")[: min(_MOST_FEATURES, np.count_nonzero(importance))]
    colours = colormaps["viridis"].with_extremes(bad="whitesmoke")
    image = ax.imshow(weights[shown], colours, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    names = schema.text_names()
    ax.set_yticks(range(len(shown)), labels(names[j] for j in shown), size=9)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Generation (grey: not inserted)", ylabel=f"{len(shown)} of {len(names):,} features")
    ax.figure.colorbar(image, ax=ax, label="Weight, relative to the largest")
    return ax


def plot_rows(model: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Plot rows in the metric of `REDML` or `EDML`: a colour for each class, and a shape for each cluster.

    With more than two coordinates, the view is along their two principal components.

    Parameters
    ----------
    model : REDML or EDML
    X, y : array-like
        The rows to show, and their classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    ax, (codes, classes) = axes_or_new(ax, (7.5, 4.6)), pd.factorize(as_vector(y, len(X)), sort=True)
    rng = np.random.default_rng(0)
    rows = stratified_sample(codes, _MOST_POINTS, rng)
    X, codes = take_rows(X, rows), codes[rows]
    points, clusters, centres = np.asarray(model.transform(X)), model.predict(X), model.cluster_centers_
    names = [f"{name} (weighted z-score)" for name in labels(model.get_feature_names_out())]
    if points.shape[1] > 2:
        axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:2].T
        points, centres, names = points @ axes, centres @ axes, ["First component", "Second component"]
    elif points.shape[1] == 1:
        points = np.column_stack([points, rng.uniform(-1, 1, len(points))])
        centres, names = np.column_stack([centres, np.zeros(len(centres))]), [*names, "Spread out at random"]
        ax.set_yticks([])
    if len(np.unique(points, axis=0)) < len(points) / 2:  # Text and whole numbers pile up on a few spots.
        points = points + rng.normal(0, 0.04, points.shape) * points.std(axis=0)

    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
    for cluster in np.unique(clusters):
        inside, marker = clusters == cluster, _MARKERS[cluster % len(_MARKERS)]
        ax.scatter(
            points[inside, 0],
            points[inside, 1],
            22,
            palette(codes[inside] % palette.N),
            marker=marker,
            alpha=0.75,
            linewidths=0,
        )
        if len(centres) <= palette.N:
            box = {"boxstyle": "circle", "facecolor": "white", "alpha": 0.85}
            ax.annotate(str(cluster), centres[cluster], ha="center", va="center", size=8, weight="bold", bbox=box)
    dots = [Line2D([], [], marker="o", linestyle="", color=palette(i)) for i in range(min(len(classes), 12))]
    title = "Class" if len(dots) == len(classes) else f"{len(dots)} of {len(classes)} classes"
    # A legend hides an entry that starts with an underscore, so each starts with a space.
    entries = [f" {label(name, 18)}" for name in classes[: len(dots)]]
    ax.legend(dots, entries, title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.set_title("Shapes are clusters; numbers mark their centres", size=9)
    return ax
