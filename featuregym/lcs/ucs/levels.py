"""Every feature as at most 63 levels, so that a condition is one 64-bit mask of the levels it accepts."""

from dataclasses import dataclass

import numpy as np

from featuregym.data.table import Table
from featuregym.kernels.compiling import kernel

MAX_LEVELS = 63
_ROWS_FOR_CUTS = 4000


@dataclass(frozen=True)
class Levels:
    """How values become levels.

    A number's level is how many cuts lie below it. Each cut is a short decimal between two training
    values, so a printed rule is exact. A text value's level is its rank by frequency. Level
    `counts[j]` is for a missing cell and for a rare or unseen category: no condition accepts it.

    Attributes
    ----------
    cuts : ndarray of shape (n_features, 64)
        Ascending, and padded with infinity.
    counts, is_text : ndarray of shape (n_features,)
    """

    cuts: np.ndarray
    counts: np.ndarray
    is_text: np.ndarray

    @classmethod
    def fit(cls, table: Table, rng: np.random.Generator) -> "Levels":
        """Cut each numeric feature at its quantiles."""
        columns = np.array(table.sample(_ROWS_FOR_CUTS, rng, least=200).values.T, np.float64, order="C")
        columns.sort(axis=1)
        cuts, counts = np.full((table.n_features, 64), np.inf), np.empty(table.n_features, np.int64)
        _find_cuts(columns, cuts, counts)
        is_text = np.zeros(table.n_features, bool)
        for j in table.schema.categories:
            is_text[j], counts[j], cuts[j] = True, min(table.schema.n_codes(j), MAX_LEVELS), np.inf
        return cls(cuts, counts, is_text)

    def take(self, features: np.ndarray) -> "Levels":
        """Return the levels of some of the features."""
        return Levels(self.cuts[features], self.counts[features], self.is_text[features])

    def of(self, values: np.ndarray) -> np.ndarray:
        """Return the uint8 levels of a matrix of values."""
        levels = np.empty(values.shape, np.uint8)
        step = max(1, 65536 // max(values.shape[1], 1))
        for start in range(0, len(values), step):
            # Copying a block keeps the kernel to one array type, whatever the table's layout.
            block = np.array(values[start : start + step], np.float64, order="C")
            _to_levels(block, self.cuts, self.counts, self.is_text, levels[start : start + step])
        return levels


@kernel(allocates=False)
def _find_cuts(columns: np.ndarray, cuts: np.ndarray, counts: np.ndarray) -> None:
    for j in range(len(columns)):
        n, n_gaps = 1, 0
        while n < columns.shape[1] and not np.isnan(columns[j, n]):
            n_gaps += columns[j, n] > columns[j, n - 1]
            n += 1
        n_cuts, last = 0, 0
        for i in range(1, n):
            due = n_gaps < MAX_LEVELS or (i - last) * (MAX_LEVELS - n_cuts) >= n - last
            if columns[j, i] > columns[j, i - 1] and due and n_cuts < MAX_LEVELS - 1:
                cuts[j, n_cuts] = _short_decimal(columns[j, i - 1], columns[j, i])
                n_cuts, last = n_cuts + 1, i
        counts[j] = n_cuts + 1


@kernel(allocates=False)
def _short_decimal(low: float, high: float) -> float:
    """Return a number with few digits near the middle of two others."""
    middle, reach = low / 2 + high / 2, (high / 2 - low / 2) * 0.6
    coarsest = np.floor(np.log10(reach)) + 2
    for finer in range(3):
        exponent = coarsest - finer
        unit = 10.0 ** abs(exponent)
        cut = np.rint(middle * unit) / unit if exponent < 0 else np.rint(middle / unit) * unit
        if abs(cut - middle) <= reach and low < cut < high:
            return cut + 0.0
    return low


@kernel(allocates=False)
def _to_levels(values: np.ndarray, cuts: np.ndarray, counts: np.ndarray, is_text: np.ndarray, out: np.ndarray) -> None:
    for j in range(values.shape[1]):
        for row in range(len(values)):
            value, level = values[row, j], 0
            if np.isnan(value):
                level = counts[j]
            elif is_text[j]:
                level = int(min(value, counts[j]))
            elif counts[j] <= 2:
                level = int(cuts[j, 0] < value)
            else:
                for half in (32, 16, 8, 4, 2, 1):
                    level += half * (cuts[j, np.uint64(level + half - 1)] < value)
            out[row, j] = level
