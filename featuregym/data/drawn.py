"""A table that a generator or a suite has drawn."""

from string import ascii_letters
from typing import NamedTuple

import numpy as np
import pandas as pd

from featuregym.data.labels import in_ranges
from featuregym.data.schema import Schema
from featuregym.data.table import Table


class Columns(NamedTuple):
    """A drawn table as plain arrays: text is whole numbers, and the label is class numbers or else floats."""

    values: np.ndarray
    is_text: np.ndarray
    label: np.ndarray
    names: list[str]
    prices: np.ndarray | None = None

    def frame(self) -> tuple[pd.DataFrame, pd.Series]:
        """Return ``(X, y)``."""
        columns = {
            name: pd.Categorical.from_codes(np.nan_to_num(column, nan=-1).astype(int), _letters(column))
            if is_text
            else column
            for name, column, is_text in zip(self.names, self.values.T, self.is_text, strict=True)
        }
        X = pd.DataFrame(columns)
        if self.prices is not None:
            X.attrs["costs"] = dict(zip(self.names, self.prices.tolist(), strict=True))
        return X, pd.Series(self.label, name="number" if self.label.dtype.kind == "f" else "class")

    def anonymous(self, width: int) -> "Columns":
        """Return `width` columns whose names tell nothing. Those that are added are constant."""
        more = 0, width - len(self.names)
        if not more[1]:
            return self._replace(names=[f"x{j}" for j in range(width)])
        prices = None if self.prices is None else np.pad(self.prices, more)
        values, is_text = np.pad(self.values, ((0, 0), more)), np.pad(self.is_text, more)
        return Columns(values, is_text, self.label, [f"x{j}" for j in range(width)], prices)

    def table(self) -> Table:
        """Return the same rows with no detour through pandas, which would take longer than drawing them."""
        values, categories = self.values.copy(), {}
        for j in np.flatnonzero(self.is_text).tolist():
            known, letters = ~np.isnan(values[:, j]), _letters(values[:, j])
            counts = np.bincount(codes := values[known, j].astype(np.int64), minlength=1)
            order = np.argsort(-counts, kind="stable")
            values[known, j] = order.argsort()[codes]
            categories[j] = tuple(letters[code] for code in order[: max(np.count_nonzero(counts), 1)])
        schema = Schema(tuple(self.names), categories)
        if self.label.dtype.kind == "f":
            return Table(schema, values, *in_ranges(self.label), target=self.label)
        classes, labels = np.unique(self.label, return_inverse=True)
        return Table(schema, values, labels.astype(np.int32), classes)


def _letters(codes: np.ndarray) -> list[str]:
    return list(ascii_letters[: max(5, int(np.fmax.reduce(codes, initial=0)) + 1)])
