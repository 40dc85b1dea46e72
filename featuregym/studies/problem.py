"""What a command is asked, and the ways of answering that it compares."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.checks import look_up
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.groups import join_groups
from featuregym.data.labels import TASKS, holds_numbers
from featuregym.data.table import Table


@dataclass(frozen=True)
class Problem:
    """A labelled table, what to select from it, and how to judge that.

    Rows with the same number in `groups` share a fold. So do exact copies, unless `rows_are_independent`.
    """

    X: pd.DataFrame
    y: pd.Series
    max_features: int | None = None
    keep: list[str] | None = None
    n_folds: int = 5
    groups: np.ndarray | None = None
    rows_are_independent: bool = False
    seed: int = 0
    n_threads: int = 1
    is_number: bool = False

    def __post_init__(self) -> None:
        if self.n_folds == 1 or self.n_folds < 0:
            raise InputError(f"The folds must number 0, or at least 2; got {self.n_folds}.")

    def for_task(self, task: str | None) -> "Problem":
        """Return the problem with its label as "classes" or a "number"; by default, as it looks."""
        is_number = holds_numbers(self.y) if task is None else look_up("task", task, TASKS)
        insists = task == "classes" and self.y.nunique() < len(self.y)
        return replace(self, is_number=is_number, y=self.y.astype("category") if insists else self.y)

    @cached_property
    def table(self) -> Table:
        """The table, with a group for every row."""
        table = (Table.measured if self.is_number else Table.labelled)(self.X, self.y, self.groups)
        units = None if self.rows_are_independent else join_groups(table.groups, table.copies)
        return replace(table, groups=np.arange(table.n_rows) if units is None else units)

    @property
    def units(self) -> np.ndarray:
        """A number for each row, which those share that are one piece of evidence."""
        assert self.table.groups is not None
        return self.table.groups

    @property
    def n_copies(self) -> int:
        """How many rows repeat an earlier one, if that is why they share its fold."""
        n_apart = len(self.X) if self.groups is None else len(np.unique(self.groups))
        copies = self.table.copies if self.units.max() + 1 < n_apart else None
        return 0 if copies is None else len(copies) - int(copies.max()) - 1

    @property
    def truth(self) -> np.ndarray:
        """Each row's class number, or its number."""
        return self.table.labels if self.table.target is None else self.table.target

    def numbered(self, classes: np.ndarray) -> np.ndarray:
        """Return classes as the table's class numbers."""
        return pd.Index(self.table.classes).get_indexer(pd.Index(classes))

    def rows(self, rows: np.ndarray | None = None) -> "Rows":
        """Return the training rows of a fold or, with every thread, the whole table."""
        if rows is None:
            return Rows(self.X, self.y, self.units, self.keep, self.n_threads)
        # As a categorical, a label that has passed the checks cannot fail them for having fewer rows.
        y = self.y.iloc[rows] if self.is_number else self.y.iloc[rows].astype("category")
        return Rows(self.X.iloc[rows], y, self.units[rows], self.keep, 1)


class Rows(NamedTuple):
    """What a method is given to learn from."""

    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray
    keep: list[str] | None
    n_threads: int

    def without(self, columns: list[Hashable]) -> "Rows":
        """Return the same rows, less some columns."""
        keep = [name for name in self.keep or () if name not in columns]
        return self._replace(X=self.X.drop(columns=columns), keep=keep or None)


class Fitted(NamedTuple):
    """A model, the columns that it uses, and functions of new rows.

    `predict` gives what the study's measure scores. `extras` give whatever else is wanted of held-out rows.
    """

    model: Any
    features: tuple[Hashable, ...]
    predict: Callable[[pd.DataFrame], np.ndarray]
    extras: Mapping[Hashable, Callable[[pd.DataFrame], np.ndarray]] = {}


class Method(NamedTuple):
    """A way to answer: how it is fitted, its cost relative to the others, and whether it is tried in the folds."""

    fit: Callable[[Rows, Monitor], Fitted]
    cost: float
    is_held_out: bool = True
