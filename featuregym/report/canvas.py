"""What all plots share."""

from collections.abc import Iterable
from textwrap import wrap

from matplotlib.axes import Axes

from featuregym._base.text import printable

ACCENT = "tab:orange"


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (7, 4.2)) -> Axes:
    """Return `ax`, or new axes that pyplot will show."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def label(text: object, width: int = 26) -> str:
    """Return a user's text, short enough to fit and never read as mathematics."""
    return printable(text, width).replace("$", r"\$")


def labels(texts: Iterable[object], width: int = 26) -> list[str]:
    return [label(text, width) for text in texts]


def wrapped(text: object, width: int = 22) -> str:
    """Like `label`, but over several lines rather than shortened."""
    return "\n".join(wrap(printable(text, 5 * width), width)).replace("$", r"\$")
