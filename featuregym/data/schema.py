"""What each column is, and any table as one matrix of floats."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError, checking_input
from featuregym._base.text import listing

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
        For the position of each text column, its values, commonest first.
    """

    names: tuple[Hashable, ...]
    categories: dict[int, tuple[str, ...]]

    @classmethod
    def infer(cls, X: Cells) -> "Schema":
        """Tell numbers from text. Booleans and pandas categories count as text."""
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
            if isinstance(column.dtype, pd.CategoricalDtype) or not _all_numbers(texts):
                counts: Counter[str] = Counter()
                for text, count in zip(texts, np.bincount(codes + 1)[1:].tolist(), strict=True):
                    counts[text] += count
                categories[j] = tuple(sorted(sorted(counts), key=counts.__getitem__, reverse=True))
        return cls(names, categories)

    def values(self, X: Cells, features: Sequence[int] | None = None) -> np.ndarray:
        """Return the given columns (in order; default: all) as floats, which may be a view of `X`.

        A missing cell is NaN. A category is its position in `categories`; an unseen one is the next number.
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
            name = self.names[positions[i]]
            raise InputError(f"Column {name!r} holds an infinite value (inf), first in data row {row + 1}.")
        return values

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
        return Schema(tuple(self.names[j] for j in features), categories)

    def text_names(self) -> list[str]:
        """Return the names as text, with scikit-learn's `x0`, `x1`, ... for positions."""
        return [f"x{name}" if isinstance(name, int) else str(name) for name in self.names]

    def _convert(self, column: pd.Series, j: int) -> np.ndarray:
        codes, texts = factorize_text(column)
        if j in self.categories:
            known = {text: code for code, text in enumerate(self.categories[j])}
            numbers = np.array([known.get(text, len(known)) for text in texts])
        else:
            try:
                numbers = np.array(texts, dtype=object).astype(float)
            except ValueError as error:
                raise InputError(f"Column {self.names[j]!r} should hold numbers: {error}.") from None
        return np.append(numbers, np.nan)[codes]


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


def factorize_text(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return codes (-1 for a missing cell) and the text of each distinct value."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # Cells such as lists cannot be hashed.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    # A column of whole numbers turns into floats when it gains a missing cell; 1.0 must still be "1".
    texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct.tolist()]
    return codes, np.array(texts, dtype=object)


def _all_numbers(texts: np.ndarray) -> bool:
    try:
        texts.astype(float)
    except ValueError:
        return False
    return True
