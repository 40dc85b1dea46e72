"""What each column is, and any table as one matrix of floats."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError, checking_input
from featuregym._base.text import listing
from featuregym.data.categories import (
    BLANK,
    are_codes,
    factorize_text,
    flag_as_digit,
    is_plain_number,
    match_categories,
)

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000

Cells: TypeAlias = pd.DataFrame | np.ndarray


def as_cells(X: Any) -> Cells:
    """Return `X` as a DataFrame or a 2-D array of a size that we accept, without copying it."""
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame) and not _is_plain_matrix(X):
        from sklearn.utils import check_array

        with checking_input():
            given, X = X, check_array(X, dtype=None, ensure_all_finite=False)
        if X.dtype.kind == "U" and isinstance(given, list):  # NumPy has turned numbers and NaN into text.
            X = np.array(given, dtype=object)
    check_size(*X.shape)
    if 0 in X.shape:
        raise InputError(f"The table has {X.shape[0]} rows and {X.shape[1]} feature columns; it needs both.")
    return X


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table past the limits."""
    for count, limit, what in (n_rows, MAX_ROWS, "rows"), (n_columns, MAX_COLUMNS, "columns"):
        if count > limit:
            raise InputError(f"The table has more {what} than the limit of {limit:,}.")


def check_keep(keep: Sequence[int], max_features: int) -> None:
    """Refuse to keep more features than are allowed."""
    if len(keep) > max_features:
        raise InputError(f"keep names {len(keep)} features, more than max_features ({max_features}).")


@dataclass(frozen=True)
class Schema:
    """The columns of a table.

    Attributes
    ----------
    names : tuple
        Column names, or positions for an array.
    categories : dict
        For the position of each text column, its values, commonest first. A column of one value and missing cells
        counts as text, and its missing cells are the category "(blank)".
    pools : dict
        For a text column whose many values were pooled by the label, the pool of each.
    case_matters : bool
        Whether a new value that differs from a category in letter case is another value.
    """

    names: tuple[Hashable, ...]
    categories: dict[int, tuple[str, ...]]
    pools: dict[int, tuple[int, ...]] = field(default_factory=dict)
    case_matters: bool = False

    @classmethod
    def infer(cls, X: Cells) -> "Schema":
        """Tell numbers from text. Booleans, pandas categories and codes such as "01" count as text."""
        names: tuple[Hashable, ...] = tuple(range(X.shape[1]))
        if isinstance(X, pd.DataFrame):
            if X.columns.has_duplicates:
                repeated = listing(X.columns[X.columns.duplicated()].unique())
                raise InputError(f"These column names appear more than once: {repeated}.")
            names = tuple(X.columns.tolist())
        categories = {}
        for j in np.flatnonzero(~_holds_numbers(X)).tolist():
            column = _column(X, j)
            if column.dtype.kind in "mMc":
                raise InputError(f"Column {names[j]!r} holds {column.dtype}: drop it, or convert it to numbers.")
            codes, texts = factorize_text(column)
            is_text = isinstance(column.dtype, pd.CategoricalDtype) or are_codes(texts)
            if texts and (is_text or not all(map(is_plain_number, texts))):
                counts: Counter[str] = Counter()
                for text, count in zip(texts, np.bincount(codes + 1)[1:].tolist(), strict=True):
                    counts[text] += count
                categories[j] = tuple(sorted(sorted(counts), key=counts.__getitem__, reverse=True))
        return cls(names, categories)

    def with_blanks(self, ticks: Mapping[int, float]) -> "Schema":
        """Return the schema in which each of some columns, given with its only value, also has the category BLANK."""
        texts = {j: self.categories.get(j) or factorize_text(pd.Series([value]))[1] for j, value in ticks.items()}
        return replace(self, categories=self.categories | {j: (text, BLANK) for j, (text,) in texts.items()})

    def members(self, j: int) -> list[tuple[str, ...]]:
        """Return the categories behind each code of a text column."""
        if j not in self.pools:
            return [(category,) for category in self.categories[j]]
        pairs = list(zip(self.categories[j], self.pools[j], strict=True))
        return [tuple(each for each, pool in pairs if pool == code) for code in range(self.n_codes(j))]

    def n_codes(self, j: int) -> int:
        """Return how many codes a text column has."""
        return max(self.pools[j]) + 1 if j in self.pools else len(self.categories[j])

    def values(self, X: Cells, features: Sequence[int] | None = None) -> np.ndarray:
        """Return the given columns (in order; default: all) as floats, which may be a view of `X`.

        A missing cell is NaN. A category's code is its pool, or else its position; an unseen one is the next number.
        """
        if features is not None and len(features) < X.shape[1]:
            X = X.iloc[:, list(features)] if isinstance(X, pd.DataFrame) else X[:, list(features)]
        positions = np.arange(X.shape[1]) if features is None else np.asarray(features, np.int64)
        ready = _holds_numbers(X)
        if self.categories:
            ready &= ~np.isin(positions, list(self.categories))
        if ready.all():
            values = _floats(X)
        else:
            values = np.empty(X.shape, order="F")
            values[:, ready] = _floats(X.loc[:, ready] if isinstance(X, pd.DataFrame) else X[:, ready])
            for i in np.flatnonzero(~ready).tolist():
                values[:, i] = self._convert(_column(X, i), positions[i])
        infinite = np.isinf(values)
        if infinite.any():
            row, i = np.argwhere(infinite)[0]
            raise _infinite(self.names[positions[i]], row)
        return values

    def cell_reader(self, X: Cells) -> Callable[[np.ndarray, int], np.ndarray]:
        """Return a function that gives some rows of one column, as `values` would, and looks at no other cell."""
        is_ready, column = _holds_numbers(X), cache(partial(_column, X))

        @cache
        def numbers(j: int) -> np.ndarray:
            return column(j).to_numpy(np.float64, na_value=np.nan) if isinstance(X, pd.DataFrame) else X[:, j]

        def read(rows: np.ndarray, j: int) -> np.ndarray:
            is_number = is_ready[j] and j not in self.categories
            values = numbers(j)[rows] if is_number else self._convert(column(j).take(rows), j)
            if (infinite := np.isinf(values)).any():
                raise _infinite(self.names[j], rows[infinite.argmax()])
            return values

        return read

    def unseen(self, X: Cells, j: int) -> list[str]:
        """Return the values in a text column that match no category."""
        texts = factorize_text(_column(X, j))[1]
        places = match_categories(texts, self.categories[j], self.case_matters)
        return [text for text, place in zip(texts, places, strict=True) if place is None]

    def blank_code(self, j: int) -> float:
        """Return what `values` gives for a missing cell."""
        return 1 if self.categories.get(j, ())[1:] == (BLANK,) else np.nan

    def positions(self, features: Any, groups: Mapping[Hashable, Sequence[int]] | None = None) -> tuple[int, ...]:
        """Return, in column order, the positions of features given by name, by position or as a flag for each.

        The name of one of `groups` stands for its columns.
        """
        if features is None:
            return ()
        wanted = [features] if isinstance(features, str) or not isinstance(features, Iterable) else list(features)
        index = {name: [j] for j, name in enumerate(self.names)} | dict(groups or {})
        if wanted and all(isinstance(each, bool | np.bool_) for each in wanted):
            if len(wanted) != len(self.names):
                raise InputError(f"Give a flag for each of the {len(self.names)} columns; got {len(wanted)} flags.")
            if isinstance(features, pd.Series) and set(features.index) == set(self.names):
                wanted = features.reindex(list(self.names)).tolist()
            return tuple(np.flatnonzero(wanted).tolist())
        found: set[int] = set()
        for feature in wanted:
            if isinstance(feature, Hashable) and feature in index:
                found.update(index[feature])
            elif isinstance(feature, Integral) and 0 <= int(feature) < len(self.names):
                found.add(int(feature))
            else:
                raise unknown("column", feature, self.names)
        return tuple(sorted(found))

    def take(self, features: Sequence[int]) -> "Schema":
        """Return the schema of some of the columns."""
        categories = {i: self.categories[j] for i, j in enumerate(features) if j in self.categories}
        pools = {i: self.pools[j] for i, j in enumerate(features) if j in self.pools}
        return Schema(tuple(self.names[j] for j in features), categories, pools, self.case_matters)

    def text_names(self) -> list[str]:
        """Return the names as text, with scikit-learn's `x0`, `x1`, ... for positions."""
        return [f"x{name}" if isinstance(name, int) else str(name) for name in self.names]

    def _convert(self, column: pd.Series, j: int) -> np.ndarray:
        codes, texts = factorize_text(column)
        if j in self.categories:
            places = match_categories(texts, self.categories[j], self.case_matters)
            known, unseen = self.pools.get(j) or range(len(self.categories[j])), self.n_codes(j)
            numbers = [unseen if place is None else float(known[place]) for place in places]
        else:
            texts = list(map(flag_as_digit, texts))
            if (stranger := next((text for text in texts if not is_plain_number(text)), None)) is not None:
                raise InputError(f"Column {self.names[j]!r} should hold numbers, but has {stranger!r}.")
            numbers = list(map(float, texts))
        return np.array([*numbers, self.blank_code(j)], float)[codes]


def _infinite(name: Hashable, row: int) -> InputError:
    return InputError(f"Column {name!r} holds an infinite value (inf), first in data row {row + 1}.")


def _is_plain_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def _holds_numbers(X: Cells) -> np.ndarray:
    if isinstance(X, pd.DataFrame):
        return np.array([dtype.kind in "fiu" for dtype in X.dtypes], dtype=bool)
    return np.full(X.shape[1], X.dtype.kind in "fiu")


def _column(X: Cells, j: int) -> pd.Series:
    return X.iloc[:, j] if isinstance(X, pd.DataFrame) else pd.Series(X[:, j], copy=False)


def _floats(X: Cells) -> np.ndarray:
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=np.float64, na_value=np.nan)
    return X if X.dtype == np.float32 else np.asarray(X, dtype=np.float64)
