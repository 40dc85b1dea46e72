"""What a linear model would make of each feature."""

from collections.abc import Sequence

import numpy as np

from featuregym.data.encoding import Encoder, standardised
from featuregym.data.table import Table

_TINY = 1e-3


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """Return a basis of the space that some columns span."""
    if not columns.shape[1]:
        return columns
    axes, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, lengths > 1e-5 * max(lengths[0], 1)]


class LinearEvidence:
    """Regressions among a sample's features and its label. Numbers come as the vote's `points`; text as indicators."""

    def __init__(self, sample: Table, points: np.ndarray, masses: np.ndarray) -> None:
        text = np.array(sorted(sample.schema.categories), np.int64)
        widths = np.ones(sample.n_features, np.int64)
        columns = np.where(np.isnan(sample.values.T), np.float32(0), points)
        if len(text):
            categorical = sample.columns(text)
            encoder = Encoder.fit(categorical)
            widths[text] = np.diff(encoder.starts)
            columns = columns.repeat(widths, axis=0)
            columns[np.isin(np.arange(len(widths)), text).repeat(widths)] = encoder.encode(
                categorical.values, range(len(text))
            ).T
        self._starts = np.append(0, np.cumsum(widths))
        if sample.target is None:
            label = np.eye(sample.n_classes, dtype=np.float32)[sample.labels]
            masses = masses / np.sqrt(np.bincount(sample.labels, masses))[sample.labels]  # Half way to balanced.
        else:
            label = standardised(sample.target)[:, None].astype(np.float32)
        masses = (masses / masses.sum()).astype(np.float32)
        self._columns = (columns - (columns @ masses)[:, None]) * np.sqrt(masses)
        self._label = orthonormal((label - masses @ label) * np.sqrt(masses)[:, None])
        self._variance = self._by_feature(np.einsum("ij,ij->i", self._columns, self._columns))

    def given(self, inserted: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's partial correlation ratio with the label and its redundancy, given some others."""
        own = [self._columns[self._starts[j] : self._starts[j + 1]] for j in inserted]
        basis = orthonormal(np.vstack([self._columns[:0], *own]).T)
        residual = self._label - basis @ (basis.T @ self._label)
        squares = (self._columns @ np.hstack([basis, orthonormal(residual)])) ** 2
        known, of_label = (self._by_feature(each.sum(axis=1)) for each in np.split(squares, [basis.shape[1]], axis=1))
        left = np.maximum(self._variance - known, 0)
        return of_label / (left + _TINY), known / (self._variance + _TINY)

    def _by_feature(self, amounts: np.ndarray) -> np.ndarray:
        return np.add.reduceat(amounts, self._starts[:-1])
