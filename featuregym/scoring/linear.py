"""What a linear model would make of each feature."""

from collections.abc import Sequence

import numpy as np

from featuregym.data.encoding import Encoder, standardised
from featuregym.data.table import Table

_TINY = 1e-3
_MOST_KIN = 96


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """Return a basis of the space that some columns span."""
    if not columns.shape[1]:
        return columns
    precise = columns.astype(np.float64, copy=False)
    squares, axes = np.linalg.eigh(precise.T @ precise)  # On tall columns, several times as quick as an SVD.
    kept = squares > 1e-10 * max(squares[-1], 1)
    return (precise @ (axes[:, kept] / np.sqrt(squares[kept]))).astype(columns.dtype, copy=False)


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
        self.widths, self._starts = widths, np.append(0, np.cumsum(widths))
        if sample.target is None:
            label = np.eye(sample.n_classes, dtype=np.float32)[sample.labels]
            masses = masses / np.sqrt(np.bincount(sample.labels, masses))[sample.labels]  # Half way to balanced.
        else:
            label = standardised(sample.target)[:, None].astype(np.float32)
        masses = (masses / masses.sum()).astype(np.float32)
        self._columns = (columns - (columns @ masses)[:, None]) * np.sqrt(masses)
        self._label = orthonormal((label - masses @ label) * np.sqrt(masses)[:, None])
        self._variance = self._by_feature(np.einsum("ij,ij->i", self._columns, self._columns))

    def given(self, inserted: Sequence[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each feature's partial correlation ratio with the label and its redundancy, given some others.

        The third is the share of the label that a regression explains, on those others and the feature.
        """
        own = [i for j in inserted for i in range(self._starts[j], self._starts[j + 1])]
        basis = orthonormal(self._columns[own].T)
        residual = self._label - basis @ (basis.T @ self._label)
        axes, n = orthonormal(residual), basis.shape[1]
        products = self._columns @ np.hstack([basis, axes])
        known, of_label = (self._by_feature((each**2).sum(axis=1)) for each in (products[:, :n], products[:, n:]))
        left = np.maximum(self._variance - known, 0) + _TINY
        gains = self._by_feature(((products[:, n:] @ (axes.T @ residual)) ** 2).sum(axis=1)) / left
        fit = 1 - ((residual**2).sum() - gains) / self._label.shape[1]
        return of_label / left, known / (self._variance + _TINY), fit

    def kinship(self, relevance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's greatest squared correlation with another, beyond luck, and its kin's `relevance`.

        Only the most relevant features of a wide table are tried as kin.
        """
        owners = np.arange(len(relevance)).repeat(self.widths)
        kin = np.argsort(-relevance[owners], kind="stable")[:_MOST_KIN]
        lengths = np.sqrt(np.einsum("ij,ij->i", self._columns, self._columns)) + np.float32(1e-6)
        squares = (self._columns @ (self._columns[kin].T / lengths[kin]) / lengths[:, None]) ** 2
        luck = np.float32(np.log(len(kin) + 1) / self._columns.shape[1])
        squares = np.maximum(squares - luck, 0) * (owners[:, None] != owners[kin])
        closest = np.maximum.reduceat(squares.max(axis=1), self._starts[:-1])
        backing = self._by_feature(squares @ relevance[owners[kin]]) / (
            self._by_feature(squares.sum(axis=1)) + 5 * luck
        )
        return closest, backing

    def _by_feature(self, amounts: np.ndarray) -> np.ndarray:
        return amounts if len(amounts) == len(self.widths) else np.add.reduceat(amounts, self._starts[:-1])
