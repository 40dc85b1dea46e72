"""Pictures of how a label changes with a column, and of how predictions compare with it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from featuregym.data.labels import as_vector, even_bands, holds_numbers
from featuregym.report.canvas import ACCENT, axes_or_new, wrapped

_N_RANGES, _MOST_VALUES, _MOST_CLASSES = 7, 10, 10
_MOST_POINTS = 2000


def plot_effect(
    column: Any, y: Any, *, is_number: bool | None = None, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """Plot how the label changes with one column, in that column's own units.

    Each bar is a range or a value, with its number of rows. It shows the classes' shares, or the label's mean and
    middle half.

    Parameters
    ----------
    column, y : array-like of shape (n_rows,)
    is_number : bool, optional
        Whether the label is a number; by default, as it looks.
    positive : optional
        Of two classes, the one whose share is drawn; by default the rarer.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default, a new figure.

    Examples
    --------
    >>> import featuregym as fg
    >>> X, y = fg.load_dataset("wine")
    >>> plot_effect(X.proline, y).get_xlabel()
    'Share of the rows'
    """
    ax, label = axes_or_new(ax, (5.5, 3.8)), pd.Series(as_vector(y, len(column)))
    codes, names = _bands(pd.Series(column).reset_index(drop=True))
    places = np.arange(len(names))
    if holds_numbers(y) if is_number is None else is_number:
        bands = label.astype(float).groupby(codes)
        ax.hlines(places, bands.quantile(0.25), bands.quantile(0.75), linewidth=7, alpha=0.3)
        ax.plot(bands.mean(), places, "o")
        ax.axvline(label.astype(float).mean(), color="grey", linestyle=":")
        ax.set_xlabel("The label: mean and middle half")
        ax.xaxis.set_major_locator(MaxNLocator(4))
    else:
        _draw_shares(ax, pd.crosstab(codes, label, normalize="index"), label.value_counts(normalize=True), positive)
    ax.set_yticks(
        places, [f"{wrapped(name)}  ({n:,})" for name, n in zip(names, np.bincount(codes), strict=True)], size=9
    )
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _draw_shares(ax: Axes, shares: pd.DataFrame, overall: pd.Series, positive: Any) -> None:
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.xaxis.set_major_locator(MaxNLocator(4))
    if len(overall) == 2:
        positive = overall.index[-1] if positive is None else positive
        ax.barh(range(len(shares)), shares[positive])
        ax.axvline(overall[positive], color="grey", linestyle=":")
        ax.set_xlabel(f"Share that is {wrapped(positive)}")
        return
    shown = [name for name in shares if name in overall.index[:_MOST_CLASSES]]
    left = np.zeros(len(shares))
    for i, name in enumerate(shown):
        # A legend hides an entry that starts with an underscore, so each starts with a space.
        ax.barh(range(len(shares)), shares[name], left=left, color=colormaps["tab10"](i), label=f" {wrapped(name, 18)}")
        left += shares[name].to_numpy()
    if len(shown) < len(overall):
        ax.barh(range(len(shares)), 1 - left, left=left, color="whitesmoke", label=f"{len(overall) - len(shown)} more")
    ax.set(xlim=(0, 1), xlabel="Share of the rows")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, handlelength=1, handletextpad=0.2)


def _bands(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each row's band, and their names: ranges of about equal count, or else the commonest values."""
    known = column.dropna()
    if column.dtype.kind in "fiu":
        values, places, counts = np.unique(known.to_numpy(float), return_inverse=True, return_counts=True)
        bands = np.arange(len(values))
        if len(values) > _MOST_VALUES:
            bands = pd.factorize(even_bands(counts, _N_RANGES))[0]
        ends = pd.Series(values).groupby(bands).agg(["min", "max"]).to_numpy()
        digits = next(
            (n for n in range(3, 15) if len({f"{each:.{n}g}" for each in ends.flat}) == len(set(ends.flat))), 15
        )
        names = [" to ".join(dict.fromkeys(_number(each, digits) for each in pair)) for pair in ends]
        found = bands[places]
    else:
        counts = known.astype(str).value_counts()
        names = counts.index[: _MOST_VALUES - (len(counts) > _MOST_VALUES)].tolist()
        found = pd.Index(names).get_indexer(known.astype(str)) % (len(names) + 1)
        names += [f"{len(counts) - len(names):,} more values"] * (len(counts) > len(names))
    codes = np.full(len(column), len(names))
    codes[known.index] = found
    return codes, names + ["(blank)"] * (len(known) < len(column))


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"


def plot_calibration(probabilities: np.ndarray, happened: np.ndarray, ax: Axes) -> Axes:
    """Plot how often something happened against the probability that it was given, with 95% intervals."""
    n_bins = int(np.clip(len(happened) // 40, 3, 10))
    # Half of the edges follow the rows and half the scale, so that neither a crowd nor a thin tail is hidden.
    position = (pd.Series(probabilities).rank(pct=True) + probabilities) / 2
    bins = pd.DataFrame({"given": probabilities, "seen": happened}).groupby(
        np.minimum(position * n_bins // 1, n_bins - 1)
    )
    means, n = bins.mean(), bins.size()
    centre = (means.seen * n + 2) / (n + 4)  # Agresti and Coull's interval.
    margin = 1.96 * np.sqrt(centre * (1 - centre) / (n + 4))
    ax.axline((0, 0), slope=1, color="grey", linestyle=":", label="perfect")
    ax.vlines(means.given, (centre - margin).clip(0), (centre + margin).clip(upper=1), alpha=0.5)
    ax.plot(means.given, means.seen, "o-", label="found")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xlabel="Probability given", ylabel="How often it was so")
    ax.legend(loc="upper left")
    return ax


def plot_predicted(truth: np.ndarray, predictions: np.ndarray, ax: Axes) -> Axes:
    """Plot predicted numbers against the actual ones."""
    step = -(-len(truth) // _MOST_POINTS)
    ax.plot(truth[::step], predictions[::step], "o", markersize=3, alpha=0.4, markeredgewidth=0)
    ax.axline((truth.mean(),) * 2, slope=1, color="grey", linestyle=":", label="perfect")
    ax.set(xlabel="Actual", ylabel="Predicted")
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.legend(loc="upper left")
    return ax


def plot_sizes(held_out: pd.DataFrame, n_chosen: int, measure: str, ax: Axes) -> Axes:
    """Plot a shortlist study's held-out score for each size, beside the baselines."""
    is_size = held_out.method.str.startswith("Top ")
    sizes, others = held_out[is_size], held_out[~is_size]
    ax.fill_between(sizes.n_features, sizes.low, sizes.high, alpha=0.15, linewidth=0)
    ax.plot(sizes.n_features, sizes.score, "o-", label="best columns, with a 95% interval")
    chosen = sizes[sizes.n_features == n_chosen]
    ax.plot(chosen.n_features, chosen.score, "*", color=ACCENT, markersize=17, label="the size chosen")
    for each, style in zip(others.tail(2).itertuples(), ("--", ":"), strict=False):
        ax.axhline(each.score, color="grey", linestyle=style, label=each.method.lower())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Columns", ylabel=f"Held-out {measure}")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax
