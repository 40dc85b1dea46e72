"""What an episode has measured, as text and as a picture."""

import numpy as np

from featuregym._base.text import printable
from featuregym.envs.acquisition.dynamics import Episodes
from featuregym.envs.rendering import MOST_SHOWN, new_figure, pixels_of


def as_text(episodes: Episodes, i: int) -> str:
    """List the features: [x] measured, with the value; [ ] allowed, with the price; [-] closed."""
    lines = [
        f"[{mark}] {j:>4} {printable(name, 30):<30} {printable(said, 40)}"
        for j, name, mark, said in _shown(episodes, i)
    ]
    n_more = len(episodes.cases.prices) - len(lines)
    return "\n".join([_title(episodes, i), *map(str.rstrip, lines), *[f"and {n_more} more"] * bool(n_more), ""])


def as_picture(episodes: Episodes, i: int) -> np.ndarray:
    """Draw each measured number's distance from the mean, beside its value, as RGB pixels."""
    figure, cases, shown = new_figure(_title(episodes, i)), episodes.cases, _shown(episodes, i)
    ax, row = figure.subplots(), episodes.state.rows[i]
    for place, (j, _, mark, said) in enumerate(shown):
        if mark == "x" and j not in cases.schema.categories:
            ax.barh(place, cases.points[row, cases.encoder.starts[j]], color="tab:blue")
        colour = "black" if mark == "x" else "darkgrey"
        ax.text(5.2, place, printable(said, 24), va="center", size=8, color=colour, parse_math=False)
    ax.set_yticks(range(len(shown)), [printable(each[1], 24) for each in shown], size=8, parse_math=False)
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.set(
        xlim=(-5, 8.5),
        xticks=range(-4, 5, 2),
        ylim=(len(shown) - 0.4, -0.6),
        xlabel="Standard deviations from the mean",
    )
    return pixels_of(figure)


def _title(episodes: Episodes, i: int) -> str:
    state, cases = episodes.state, episodes.cases
    answer = f"; its class is {printable(cases.classes[cases.labels[state.rows[i]]], 24)}" * bool(state.has_ended[i])
    return f"Row {state.rows[i]}: {state.counts[i, 0]} of {len(cases.prices)} features for {state.spent[i]:g}{answer}"


def _shown(episodes: Episodes, i: int) -> list[tuple[int, str, str, str]]:
    """Return the position, name and mark of the measured features and of the first others, and a value or a price."""
    state, cases, names = episodes.state, episodes.cases, episodes.cases.schema.text_names()
    is_measured, found = state.observations[i, : len(names)] > 0, []
    for j in sorted(np.argsort(~is_measured, kind="stable")[:MOST_SHOWN].tolist()):
        if is_measured[j]:
            found.append((j, names[j], "x", cases.cell_text(state.rows[i], j)))
        else:
            found.append((j, names[j], *((" ", f"price {cases.prices[j]:g}") if state.masks[i, j] else ("-", ""))))
    return found
