"""Pictures of feature clusters and of rules."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from featuregym._base.errors import InputError
from featuregym.data.labels import as_vector
from featuregym.data.sampling import stratified_sample, take_rows
from featuregym.report.canvas import axes_or_new, labels

_MOST_NAMES = 32
_MOST_RULES = 16
_MOST_CLASSES = 20
_MOST_ROWS = 5000


def plot_dissimilarity(selector: Any, ax: Axes | None = None) -> Axes:
    """Plot a `FeatureClusterSelector`'s matrix, with a box round each cluster and a star on each kept feature.

    Of many features, only the kept ones are named.

    Parameters
    ----------
    selector : FeatureClusterSelector
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    if selector.dissimilarity_ is None:
        raise InputError("With method=None there is no dissimilarity matrix to plot.")
    ax, order = axes_or_new(ax, (7.5, 6)), np.flatnonzero(selector.labels_ >= 0)
    if len(order) > 2:
        order = order[
            leaves_list(linkage(squareform(selector.dissimilarity_[np.ix_(order, order)], checks=False), "average"))
        ]
    order = order[np.argsort(pd.factorize(selector.labels_[order])[0], kind="stable")]
    matrix, n = selector.dissimilarity_[np.ix_(order, order)], len(order)
    # The zeros of the diagonal would use up most of the colours.
    nearest = np.min(matrix, initial=matrix.max(), where=~np.eye(n, dtype=bool))
    image = ax.imshow(matrix, "Blues_r", vmin=0.9 * nearest, interpolation="nearest" if n < 300 else "antialiased")
    ax.figure.colorbar(image, ax=ax, label="Dissimilarity (dark: alike)", shrink=0.7)

    starts = np.flatnonzero(np.diff(selector.labels_[order], prepend=-1))
    for start, size in zip(starts, np.diff(starts, append=n), strict=True):
        if size > 1 or n <= _MOST_NAMES:
            ax.add_patch(Rectangle((start - 0.5,) * 2, size, size, fill=False, color="tab:red", linewidth=1))
    kept = np.flatnonzero(selector.get_support()[order])
    ax.plot(kept, kept, "*", color="gold", markeredgecolor="black", markeredgewidth=0.5, markersize=11)

    names = labels(np.array(selector.schema_.text_names(), dtype=object)[order])
    if n <= _MOST_NAMES:
        ax.set_yticks(range(n), names, size=8)
        ax.set_xticks(range(n), names, size=8, rotation=90)
        for place in kept:
            ax.get_yticklabels()[place].set_fontweight("bold")
        return ax
    # Kept features may be neighbours, so their names are spread evenly and joined to their rows by lines.
    named = kept[:_MOST_NAMES]
    line = {"arrowstyle": "-", "color": "grey", "linewidth": 0.6, "relpos": (1, 0.5)}
    for place, height in zip(named, np.linspace(0, n - 1, len(named) + 2)[1:-1], strict=True):
        ax.annotate(names[place], (-0.5, place), (-0.08 * n, height), ha="right", va="center", size=8, arrowprops=line)
    ax.set(xticks=[], yticks=[], xlabel=f"{n:,} features, by cluster")
    return ax


def plot_rule_coverage(classifier: Any, X: Any, y: Any, ax: Axes | None = None) -> Axes:
    """Plot the share of each class's rows that each of a `UCSClassifier`'s first rules matches.

    Parameters
    ----------
    classifier : UCSClassifier
    X, y : array-like
        The rows to show, and their classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.
    """
    ax, (codes, classes) = axes_or_new(ax, (9, 5.5)), pd.factorize(as_vector(y, len(X)), sort=True)
    rows = stratified_sample(codes, _MOST_ROWS, np.random.default_rng(0), least=50)
    matches = classifier.matches(take_rows(X, rows))
    rules = classifier.rules_[:_MOST_RULES]
    flags = np.column_stack([matches[:, : len(rules)], matches.any(axis=1)])
    shares = pd.DataFrame(flags).groupby(codes[rows]).mean().to_numpy().T
    shown = np.sort(np.argsort(-shares[:-1].max(axis=0, initial=0), kind="stable")[:_MOST_CLASSES])

    image = ax.imshow(shares[:, shown], "Greens", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Share of the class's rows matched")
    texts = [f"{rule.removeprefix('IF ').replace(' THEN ', ' → ')}" for rule in rules.rule]
    ax.set_yticks(range(len(shares)), [*labels(texts, 58), f"any of all {matches.shape[1]:,} rules"], size=8)
    ax.set_xticks(range(len(shown)), labels(classes[shown], 16), size=8, rotation=45, ha="right")
    ax.axhline(len(rules) - 0.5, color="white", linewidth=3)
    ax.set_xlabel("True class" if len(shown) == len(classes) else f"True class ({len(shown)} of {len(classes)})")
    return ax
