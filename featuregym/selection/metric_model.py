"""What a metric search leaves behind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featuregym.data.encoding import Encoder
from featuregym.data.table import Table
from featuregym.envs.front import Entry, Features

_CELLS_AT_ONCE = 1 << 17
_ROWS_FOR_CLASSES = 20_000


@dataclass(frozen=True)
class MetricModel:
    """A metric over some features, and the centroids that k-means found under it.

    Attributes
    ----------
    scales : ndarray of shape (n_coordinates,), or (n_coordinates, n_coordinates) for a full matrix
        Multiplies the encoded features.
    centroids : ndarray of shape (n_classes, n_coordinates)
    score : float
        The objective of those centroids on every training row.
    """

    encoder: Encoder
    features: Features
    weights: np.ndarray
    scales: np.ndarray
    centroids: np.ndarray
    score: float

    @property
    def entry(self) -> Entry:
        return Entry(self.features, self.weights, self.score)

    @property
    def matrix(self) -> np.ndarray:
        """The metric over the encoded features."""
        return np.diag(self.scales**2) if self.scales.ndim == 1 else self.scales @ self.scales.T

    def blocks(self, values: np.ndarray, all_columns: bool = False) -> Iterator[np.ndarray]:
        """Yield points a few rows at a time. `values` holds only `features`, or else `all_columns` of the table."""
        step = max(1, _CELLS_AT_ONCE // max(self.centroids.shape))
        for start in range(0, len(values), step):
            block = values[start : start + step]
            points = self.encoder.encode(block[:, list(self.features)] if all_columns else block, self.features)
            yield points * self.scales if self.scales.ndim == 1 else points @ self.scales

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Return points for `values`, whose columns are `features`."""
        return np.concatenate(list(self.blocks(values)))

    def predict(self, values: np.ndarray, all_columns: bool = False) -> np.ndarray:
        """Return the nearest centroid of each row."""
        half_norms = (self.centroids**2).sum(axis=1) / 2
        return np.concatenate(
            [(block @ self.centroids.T - half_norms).argmax(axis=1) for block in self.blocks(values, all_columns)]
        )

    def usual_classes(self, table: Table) -> np.ndarray:
        """Name each cluster with the classes balanced, so that a rare one is named too. A long table is sampled."""
        sample = table.sample(_ROWS_FOR_CLASSES, np.random.default_rng(0), least=_ROWS_FOR_CLASSES // 100)
        counts = np.zeros((len(self.centroids), table.n_classes), np.int64)
        np.add.at(counts, (self.predict(sample.values, all_columns=True), sample.labels), 1)
        return table.classes[(counts / np.maximum(counts.sum(axis=0), 1)).argmax(axis=1)]


class Outcome(NamedTuple):
    """A finished search: a model of each size, the place of the chosen one, and how it went."""

    front: list[MetricModel]
    chosen: int
    history: pd.DataFrame
    n_evaluations: int
    agent: object = None

    @property
    def model(self) -> MetricModel:
        return self.front[self.chosen]


class Generation(NamedTuple):
    """A row of `history_`: the fittest matrix after one generation."""

    generation: int
    scenario: str
    n_evaluations: int
    score: float
    features: tuple
    weights: np.ndarray
