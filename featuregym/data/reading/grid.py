"""What is asked of each format's reader, and what it gives back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featuregym.data.plan import ReadingPlan
from featuregym.data.reading.options import ReadOptions


@dataclass(frozen=True)
class Grid:
    """A file's cells, in columns numbered from 0. The frame's index is each row's number in the file.

    Attributes
    ----------
    names : list of str
        Empty if there is no header.
    is_typed : bool
        Whether the format itself says what is a number, what is text and what is missing.
    decimal, separator, encoding : str or None
        As given, or as the file shows.
    error_marks : set of str
        A workbook's errors, such as #DIV/0!. They count as missing.
    """

    names: list[str]
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    is_typed: bool = False
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    error_marks: frozenset[str] = frozenset()

    @classmethod
    def typed(cls, frame: pd.DataFrame, options: ReadOptions, encoding: str | None = None) -> "Grid":
        """Return the grid of a table that already has names and types."""
        cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(np.arange(1, len(frame) + 1))
        if options.skip_row:
            cells = cells.drop(index=list(options.skip_row), errors="ignore")
        return cls([str(name) for name in frame.columns], cells, [], True, options.decimal, None, encoding)


@dataclass(frozen=True)
class Request:
    """How to read a file.

    Attributes
    ----------
    expected : list of str
        Names that the header is known to hold, if there is one.
    plan : ReadingPlan
        That of a model's training file. It settles what this file leaves open.
    as_written : callable or None
        Given the first rows, returns the columns whose cells must stay as they are written. None keeps them all.
    """

    options: ReadOptions
    expected: Collection[str] = ()
    plan: ReadingPlan = field(default_factory=ReadingPlan)
    as_written: Callable[[Grid], Collection[int]] | None = None
