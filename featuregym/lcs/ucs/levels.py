"""Every feature as at most 63 levels, so that a condition is one 64-bit mask of the levels it accepts."""

from dataclasses import dataclass

import numpy as np

from featuregym.data.table import Table
from featuregym.kernels.compiling import kernel
from featuregym.lcs.ucs.cuts import place_cuts

MAX_LEVELS = 63


@dataclass(frozen=True)
class Levels:
    """How values become levels.

    A number's level is how many cuts lie below it. Each cut is a short decimal between two training
    values, so a printed rule is exact. A text value's level is its rank by frequency. Level
    `counts[j]` is for a missing cell and for a rare or unseen category: only "not in" accepts it.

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
        """Cut each numeric feature where its classes change most, and else at round numbers near its quantiles."""
        cuts, counts = np.full((table.n_features, 64), np.inf), np.empty(table.n_features, np.int64)
        is_text = np.zeros(table.n_features, bool)
        for j in table.schema.categories:
            is_text[j], counts[j] = True, min(table.schema.n_codes(j), MAX_LEVELS)
        if len(numeric := np.flatnonzero(~is_text)):
            cuts[numeric] = place_cuts(table, numeric, MAX_LEVELS - 1, rng)
            counts[numeric] = np.isfinite(cuts[numeric]).sum(axis=1) + 1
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
