"""What a linear model would make of each feature."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from featuregym.data.encoding import Encoder, standardised
from featuregym.data.table import Table

_TINY, _ROUNDING = 1e-3, 1e-8
_MOST_KIN = 96


def orthonormal(columns: np.ndarray, least: float = 1e-10) -> np.ndarray:
    """Return a basis of the space that some columns span, without directions whose share is under `least`."""
    if not columns.shape[1]:
        return columns
    precise = columns.astype(np.float64, copy=False)
    squares, axes = np.linalg.eigh(precise.T @ precise)  # On tall columns, several times as quick as an SVD.
    kept = squares > least * max(squares[-1], 1)
    return (precise @ (axes[:, kept] / np.sqrt(squares[kept]))).astype(columns.dtype, copy=False)


def class_basis(labels: np.ndarray, masses: np.ndarray) -> sparse.csr_array:
    """Return the classes' indicators, weighted by the root of each row's mass, as a sparse orthonormal basis.

    Projecting on it takes one pass over the rows, however many classes there are.
    """
    heights = np.sqrt(masses / np.bincount(labels, masses)[labels])
    return sparse.csr_array((heights.astype(masses.dtype), labels, np.arange(len(labels) + 1)))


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
            masses = masses / np.sqrt(np.bincount(sample.labels, masses))[sample.labels]  # Half way to balanced.
        masses = (masses / masses.sum()).astype(np.float32)
        self._columns = (columns - (columns @ masses)[:, None]) * np.sqrt(masses)
        # The classes' basis also spans the constant, in which the centred columns have no part.
        self._label: Any
        if sample.target is None:
            self._label = class_basis(np.unique(sample.labels, return_inverse=True)[1], masses)
        else:
            label = standardised(sample.target)[:, None].astype(np.float32)
            self._label = orthonormal((label - masses @ label) * np.sqrt(masses)[:, None])
        self._n_axes, self._on_label = (
            max(self._label.shape[1] - (sample.target is None), 1),
            self._columns @ self._label,
        )
        self._variance = self._by_feature(np.einsum("ij,ij->i", self._columns, self._columns))

    def given(self, inserted: Sequence[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each feature's partial correlation ratio with the label and its redundancy, given some others.

        The third is the share of the label that a regression explains, on those others and the feature.
        """
        own = [i for j in inserted for i in range(self._starts[j], self._starts[j + 1])]
        basis = orthonormal(self._columns[own].T)
        basis_on_label = basis.T @ self._label
        beside, n = orthonormal(basis - self._label @ basis_on_label.T, _ROUNDING), basis.shape[1]
        products = self._columns @ np.hstack([basis, beside])
        known, apart, alone = (
            self._by_feature((each**2).sum(axis=1)) for each in (products[:, :n], products[:, n:], self._on_label)
        )
        left = np.maximum(self._variance - known, 0) + _TINY
        gains = self._by_feature(((self._on_label - products[:, :n] @ basis_on_label) ** 2).sum(axis=1)) / left
        fit = ((basis_on_label**2).sum() + gains) / self._n_axes
        # The label and the others together explain `alone` and `apart`, of which the others alone explain `known`.
        return np.maximum(alone + apart - known, 0) / left, known / (self._variance + _TINY), fit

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
