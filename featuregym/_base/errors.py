"""The error that stands for bad input, and the warning for doubtful input."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from featuregym._base.text import printable


class InputError(ValueError):
    """A table, a file or a setting cannot be used. The message names the cause, and the cure if there is one.

    The commands print it and exit with status 2. Any other `ValueError` is a fault in the code that raised it.
    """


@contextmanager
def checking_input() -> Iterator[None]:
    """Report a library's complaint about the user's input as an `InputError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class InputWarning(UserWarning):
    """Something about a table that may make a result mean less than it seems to. The commands print it."""


class SearchWarning(UserWarning):
    """A search was cut short, had to skip sets of columns, or found nothing that beats noise."""


def warn(message: str, category: type[Warning] = InputWarning) -> None:
    """Issue a warning, at the first line outside this package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("featuregym."):
        level, frame = level + 1, frame.f_back
    warnings.warn(printable(message), category, stacklevel=level)


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Yield a list that, once the block ends, holds each different warning of ours, from any thread."""
    notes: list[str] = []
    ours = InputWarning, SearchWarning
    with warnings.catch_warnings(record=True) as caught:
        for category in ours:
            warnings.simplefilter("always", category)
        yield notes
    notes += dict.fromkeys(str(each.message) for each in caught if each.category in ours)
    for each in {str(each.message): each for each in caught if each.category not in ours}.values():
        warnings.showwarning(each.message, each.category, each.filename, each.lineno)


@contextmanager
def opening(path: object, kind: str) -> Iterator[None]:
    """Report whatever a library raises for a damaged file as an `InputError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and the like.
            yield
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None
