"""A state as text and as a picture."""

from typing import Any, NamedTuple

import numpy as np

from featuregym._base.text import printable
from featuregym.envs.front import Entry, Features

MOST_SHOWN = 20


class Scene(NamedTuple):
    """What there is to show. `promise` is each feature's relevance, given those inserted."""

    names: list[str]
    inserted: Features
    allowed: np.ndarray
    promise: np.ndarray
    score: float
    trivial_score: float
    front: list[Entry]

    def shown(self) -> list[int]:
        """Return the inserted features and the most promising others, in column order."""
        priority = self.promise + self.allowed
        priority[list(self.inserted)] = 3
        return sorted(np.argsort(-priority, kind="stable")[:MOST_SHOWN].tolist())

    def title(self) -> str:
        counts = f"{len(self.inserted)} of {len(self.names)} features"
        return f"Score {self.score:.3f} with {counts} (trivial: {self.trivial_score:.3f})"


def as_text(scene: Scene) -> str:
    """List the features: [x] inserted, [ ] allowed, [-] closed; a bar shows relevance given the inserted."""
    lines = [scene.title()]
    for j in scene.shown():
        mark = "x" if j in scene.inserted else " " if scene.allowed[j] else "-"
        bar = "#" * round(20 * float(scene.promise[j])) * int(scene.allowed[j])
        lines.append(f"[{mark}] {j:>4} {printable(scene.names[j], 30):<30} {bar}".rstrip())
    if len(scene.names) > MOST_SHOWN:
        lines.append(f"and {len(scene.names) - MOST_SHOWN} more")
    return "\n".join(lines) + "\n"


def as_picture(scene: Scene) -> np.ndarray:
    """Draw the features beside the front, as RGB pixels."""
    from matplotlib.ticker import MaxNLocator

    figure = new_figure(scene.title())
    left, right = figure.subplots(1, 2)
    shown = scene.shown()
    colours = ["tab:blue" if scene.allowed[j] else "lightgrey" for j in shown]
    left.barh(range(len(shown)), scene.promise[shown], color=colours)
    for place, j in enumerate(shown):
        if j in scene.inserted:
            left.text(0.01, place, "inserted", va="center", color="tab:orange", weight="bold", size=8)
    left.set_yticks(range(len(shown)), [printable(scene.names[j], 24) for j in shown], size=8, parse_math=False)
    left.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="Relevance, given what is inserted")

    sizes, scores = [len(entry.features) for entry in scene.front], [entry.score for entry in scene.front]
    right.plot(sizes, scores, "o-", label="best known")
    right.plot(len(scene.inserted), scene.score, "*", color="tab:orange", markersize=14, label="now")
    right.axhline(scene.trivial_score, color="grey", linestyle=":", label="trivial")
    right.set(xlabel="Features", ylabel="Score", xlim=(-0.5, max([*sizes, 3]) + 0.5))
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.legend(loc="center right")
    return pixels_of(figure)


def new_figure(title: str) -> Any:
    """Return an empty frame of the size that every environment renders."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4), dpi=100, layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def pixels_of(figure: Any) -> np.ndarray:
    """Return a figure as RGB."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()
