"""What a model remembers of its training rows, in order to notice new rows that are unlike them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featuregym._base.text import listing
from featuregym.data.plan import ReadingPlan
from featuregym.data.schema import Cells, Schema
from featuregym.data.table import Table

_TRAINING_ROWS, _NEW_ROWS = 2000, 256
_TAIL = 0.01
_FAR_SHARE, _FAR_FACTOR = 0.5, 3  # A value is far out by this share of the range's width, or by this factor.
_UNLIKELY = 0.01


@dataclass(frozen=True)
class Profile:
    """A summary of the training rows. It holds none of them.

    Attributes
    ----------
    low, high : ndarray of shape (n_features,)
        The range of the middle 98% of each column's values other than zero, which no change of unit moves.
        NaN where there is none.
    missing : ndarray of shape (n_features,)
        The share of missing cells.
    blank_sets : list of tuple
        Those of the model's sets of kept columns that were all missing in some row.
    plan : ReadingPlan or None
        How the rows were read, if they came from a file.
    """

    low: np.ndarray
    high: np.ndarray
    missing: np.ndarray
    blank_sets: list[tuple[int, ...]]
    plan: ReadingPlan | None

    @classmethod
    def of(cls, table: Table, kept_sets: Iterable[Sequence[int]], plan: ReadingPlan | None) -> "Profile":
        """Summarise a table's kept columns."""
        sets = [tuple(map(int, each)) for each in kept_sets]
        kept = sorted({j for each in sets for j in each})
        low, high, missing = np.full((3, table.n_features), np.nan)
        sample = table.values[:: -(-table.n_rows // _TRAINING_ROWS), kept]
        missing[kept] = np.isnan(sample).mean(axis=0)
        ordered = np.sort(np.where(sample == 0, np.nan, sample), axis=0)
        last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
        tail = (_TAIL * last).astype(int)
        low[kept], high[kept] = (ordered[places, np.arange(len(kept))] for places in (tail, last - tail))
        text = list(table.schema.categories)
        low[text] = high[text] = np.nan
        return cls(low, high, missing, [each for each in sets if _has_blank_row(table, each)], plan)

    def is_far(self, values: np.ndarray, features: Any) -> np.ndarray:
        """Return whether each of some `values`, whose columns are `features`, is far outside its training range."""
        low, high = self.low[features], self.high[features]
        reach = _FAR_SHARE * (high - low)
        least = np.where(low > 0, np.maximum(low - reach, low / _FAR_FACTOR), low - reach)
        return ((values < least) | (values > high + reach)) & (values != 0)

    def complaints(self, schema: Schema, X: Cells, features: Sequence[int], values: np.ndarray) -> Iterator[str]:
        """Yield a sentence for each way in which the kept columns of `X`, given as `values`, are unlike training."""
        kept, sample = np.asarray(features), values[:: -(-len(values) // _NEW_ROWS)]
        low, high, is_missing = self.low[kept], self.high[kept], np.isnan(sample)
        counted, n_far = ~is_missing & (sample != 0), self.is_far(sample, kept).sum(axis=0)
        for i in np.flatnonzero((2 * n_far > counted.sum(axis=0)) & ~np.isnan(low)):
            yield (
                f"Column {schema.names[kept[i]]!r} lies mostly far outside its training range, {low[i]:g} to "
                f"{high[i]:g}: it is typically {np.median(sample[counted[:, i], i]):g} now. Has its unit changed?"
            )
        for i in np.flatnonzero(is_missing.all(axis=0)):
            if np.nan_to_num(self.missing[kept[i]]) ** len(values) < _UNLIKELY and np.isnan(values[:, i]).all():
                yield f"Column {schema.names[kept[i]]!r} is missing in every row, and the model uses it."
        for column, j in zip(values.T, features if schema.categories else (), strict=False):
            if j in schema.categories and (column == schema.n_codes(j)).any():
                yield f"Column {schema.names[j]!r} has values that the model never saw: {listing(schema.unseen(X, j))}."
        if self.plan and (plan := ReadingPlan.of(X)):
            for name in (str(schema.names[j]) for j in features):
                if (now := plan.units.get(name)) != (then := self.plan.units.get(name)):
                    yield f"Column {name!r} was read with the unit {now!r}, and in training with {then!r}."


def _has_blank_row(table: Table, features: Sequence[int]) -> bool:
    rows: np.ndarray | slice = slice(None)
    for j in features:
        column = table.values[rows, j]
        blank = np.flatnonzero(np.isnan(column) | (column == table.schema.blank_code(j)))
        rows = blank if isinstance(rows, slice) else rows[blank]
        if not len(rows):
            return False
    return True
