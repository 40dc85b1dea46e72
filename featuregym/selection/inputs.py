"""Columns as the numbers that a predictor's linear model and trees take."""

from dataclasses import dataclass

import numpy as np

from featuregym.data.encoding import MAX_INDICATORS, Encoder
from featuregym.data.folds import Split
from featuregym.data.table import Table

_SMOOTHING = 2.0  # Rows of the overall mean that every category is given.
_MOST_OUTPUTS = 32


@dataclass(frozen=True)
class Inputs:
    """Encoded features, a flag for each of those that had `gaps`, and for `crowded` text the label's mean by category.

    `means` has a row for each category of each crowded column, and after each column's a row of zeros for the unseen.
    """

    encoder: Encoder
    gaps: np.ndarray
    crowded: np.ndarray
    starts: np.ndarray
    means: np.ndarray

    @classmethod
    def fit(
        cls, table: Table, y: np.ndarray, n_outputs: int, weights: np.ndarray, splits: list[Split]
    ) -> tuple["Inputs", np.ndarray]:
        """Return the inputs, and those of the training rows, whose means come from other folds."""
        counts = {j: len(each) for j, each in sorted(table.schema.categories.items()) if len(each) > MAX_INDICATORS}
        outputs = np.zeros((len(y), 0))
        if counts:
            outputs = (
                y[:, None]
                if n_outputs == 1
                else (y[:, None] == np.arange(n_outputs == 2, min(n_outputs, _MOST_OUTPUTS))) * 2.0
            )
            outputs = outputs - np.average(outputs, axis=0, weights=weights)

        def means(j: int, rows: np.ndarray) -> np.ndarray:
            codes, size = _codes(table.values[rows, j], counts[j]), counts[j] + 1
            sums = np.array([np.bincount(codes, column * weights[rows], size) for column in outputs[rows].T]).T
            return (
                sums
                / (np.bincount(codes, weights[rows], size) + _SMOOTHING)[:, None]
                * (np.arange(size) < counts[j])[:, None]
            )

        inputs = cls(
            Encoder.fit(table),
            gaps=np.flatnonzero(np.isnan(table.values).any(axis=0)),
            crowded=np.array(list(counts), np.int64),
            starts=np.cumsum([0, *(count + 1 for count in counts.values())]),
            means=np.vstack([outputs[:0], *(means(j, np.arange(len(y))) for j in counts)]),
        )
        points, width = inputs.of(table.values), outputs.shape[1]
        for i, j in enumerate(counts):
            first = points.shape[1] - (len(counts) - i) * width
            for train, test in splits:
                points[test, first : first + width] = means(j, train)[_codes(table.values[test, j], counts[j])]
        return inputs, points

    def of(self, values: np.ndarray) -> np.ndarray:
        """Return the inputs of rows of values."""
        spans = zip(self.crowded, self.starts, np.diff(self.starts), strict=False)
        means = (self.means[start + _codes(values[:, j], size - 1)] for j, start, size in spans)
        return np.hstack(
            [self.encoder.encode(values, np.arange(values.shape[1])), np.isnan(values[:, self.gaps]), *means]
        )


def _codes(column: np.ndarray, unseen: int) -> np.ndarray:
    return np.nan_to_num(column, nan=unseen).astype(np.int64)
