"""Numbers about each feature that mean the same on any table. None of them calls the task's scorer."""

import numpy as np

from featuregym.data.encoding import Encoder
from featuregym.data.table import Table
from featuregym.envs.cache import BoundedCache
from featuregym.envs.front import Features
from featuregym.kernels.compiling import kernel
from featuregym.kernels.lanes import WIDTH, load, splat, store, total, where_less
from featuregym.scoring.entropies import Entropies
from featuregym.scoring.kmeans_scorer import KMeansScorer
from featuregym.scoring.objectives import OBJECTIVES, count

DESCRIPTORS = (
    "relevance",
    "partial_relevance",
    "redundancy",
    "nuisance",
    "separation",
    "information",
    "joint_information",
    "correction",
    "tails",
)
_CACHED_CELLS = 4_000_000
_FEW_CLASSES = 6
_TINY = 1e-4


class Describer:
    """Describes every feature of one table, given those that are inserted.

    Each descriptor lies in [0, 1]:

    relevance
        The share of its variance that lies between classes (the correlation ratio).
    partial_relevance
        The same share, of what a regression on the inserted features leaves unexplained.
    redundancy
        The share of its variance that this regression explains.
    nuisance
        The share of its within-class variance that the inserted features explain: structure that
        they have in common and that is not the label.
    separation
        The adjusted Rand index of giving each row to the nearest class mean, once it is inserted too.
    information
        Its binned mutual information with the label, as a share of the label's entropy.
    joint_information
        The same given one inserted feature, averaged over those.
    correction
        The same given the nearest class mean on the inserted features: what it knows about their mistakes.
    tails
        One less the inverse of its kurtosis: 0 for two equal spikes, 2/3 for a bell, near 1 with outliers.
    """

    def __init__(self, sample: Table, encoder: Encoder, kmeans: KMeansScorer) -> None:
        self.encoder, self.kmeans, self.n_rows = encoder, kmeans, sample.n_rows
        columns = kmeans.columns[:, : self.n_rows]
        self.shares = kmeans.class_sizes / self.n_rows
        self.means = kmeans.class_means()
        squares = columns * columns
        self.variance = squares.mean(axis=1, dtype=np.float64)
        self.within = self.variance - (self.means**2 * self.shares).sum(axis=1)
        fourth = self._by_feature((squares * squares).mean(axis=1, dtype=np.float64))
        self.tails = 1 - self._by_feature(self.variance**2) / np.maximum(fourth, _TINY)
        self.relevance = self._share_lost(self.within, self.variance)

        self.entropies = Entropies.for_labels(sample)
        self.label_entropy = self.entropies.of(kmeans.labels)
        self.information = self.entropies.information(kmeans.labels)
        self._products: BoundedCache[int, np.ndarray] = BoundedCache(_CACHED_CELLS // (2 * len(columns)))
        self._conditional: BoundedCache[int, np.ndarray] = BoundedCache(_CACHED_CELLS // len(columns))

    def __call__(self, inserted: Features) -> np.ndarray:
        """Return an array of shape (n_features, len(DESCRIPTORS))."""
        coordinates, _ = self.encoder.coordinates(inserted)
        left = np.array([self.variance, self.within])
        if inserted:
            products = np.stack([self._covariances(c) for c in coordinates.tolist()], axis=1)
            _sweep(products, coordinates, left)
        joint = sum(self._given(j) for j in inserted) / len(inserted) if inserted else self.information
        described = [
            self.relevance,
            self._share_lost(left[1], left[0]),
            self._share_lost(left[0], self.variance),
            self._share_lost(left[1], self.within),
            self._separation(inserted, coordinates),
            self.information,
            joint,
            self._correction(coordinates) if inserted else self.information,
            self.tails,
        ]
        return np.array(described, np.float32).clip(0, 1).T.copy()

    def _by_feature(self, amounts: np.ndarray) -> np.ndarray:
        return np.add.reduceat(amounts, self.encoder.starts[:-1])

    def _share_lost(self, part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return self._by_feature(whole - part) / (self._by_feature(whole) + _TINY)

    def _covariances(self, coordinate: int) -> np.ndarray:
        """Return one coordinate's total and within-class covariance with every other."""
        if coordinate not in self._products:
            overall = _dot_all(self.kmeans.columns, coordinate) / self.n_rows
            between = np.einsum("jc,c->j", self.means, self.means[coordinate] * self.shares)
            self._products.store(coordinate, np.array([overall, overall - between]))
        return self._products[coordinate]

    def _given(self, feature: int) -> np.ndarray:
        """Return every feature's information about the label, given one feature."""
        if feature not in self._conditional:
            self._conditional.store(feature, self._information_given(self.entropies.levels[feature]))
        return self._conditional[feature]

    def _correction(self, coordinates: np.ndarray) -> np.ndarray:
        nothing = np.zeros(1, np.int64)
        return self._information_given(
            _nearest_means(self.kmeans.columns, self.means, coordinates, nothing, nothing)[0, : self.n_rows]
        )

    def _information_given(self, codes: np.ndarray) -> np.ndarray:
        entropies, with_label = self.entropies, codes.astype(np.int64) * len(self.shares) + self.kmeans.labels
        if len(self.shares) > _FEW_CLASSES:  # Most pairs of classes never occur.
            with_label = np.unique(with_label, return_inverse=True)[1]
        conditional_entropy_before = entropies.of(with_label) - entropies.of(codes)
        conditional_entropy_after = entropies.corrected(with_label) - entropies.corrected(codes)
        return (conditional_entropy_before - conditional_entropy_after) / self.label_entropy

    def _separation(self, inserted: Features, coordinates: np.ndarray) -> np.ndarray:
        kmeans, starts = self.kmeans, self.encoder.starts
        stops = starts[1:].copy()
        stops[list(inserted)] = starts[list(inserted)]  # These add nothing more.
        step = max(1, _CACHED_CELLS // max(len(self.shares) ** 2, self.n_rows))
        scores = []
        for first in range(0, len(stops), step):
            part = slice(first, first + step)
            nearest = _nearest_means(kmeans.columns, self.means, coordinates, starts[:-1][part], stops[part])
            scores.append(OBJECTIVES["ari"](count(kmeans.labels, kmeans.class_sizes, nearest)))
        return np.concatenate(scores)


@kernel
def _dot_all(columns: np.ndarray, one: int) -> np.ndarray:
    n_blocks = columns.shape[1] // WIDTH
    products = np.empty(len(columns))
    for j in range(len(columns)):
        product = splat(0)
        for block in range(n_blocks):
            product = product + load(columns, j * n_blocks + block) * load(columns, one * n_blocks + block)
        products[j] = total(product)
    return products


@kernel
def _sweep(products: np.ndarray, coordinates: np.ndarray, left: np.ndarray) -> None:
    """Take from each variance in `left` what a regression on `coordinates` explains (Gaussian elimination)."""
    for kind in range(len(left)):
        rows = products[kind]
        for i in range(len(coordinates)):
            pivot = rows[i, coordinates[i]]
            if pivot > _TINY:
                for j in range(rows.shape[1]):
                    left[kind, j] = max(left[kind, j] - rows[i, j] ** 2 / pivot, 0.0)
                for later in range(i + 1, len(coordinates)):
                    slope = rows[later, coordinates[i]] / pivot
                    for j in range(rows.shape[1]):
                        rows[later, j] -= slope * rows[i, j]


@kernel
def _nearest_means(
    columns: np.ndarray, means: np.ndarray, inserted: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """Return each row's nearest class mean, on the `inserted` coordinates plus each range of others."""
    n_blocks, k = columns.shape[1] // WIDTH, means.shape[1]
    nearest = np.empty((len(starts), columns.shape[1]), np.int32)
    shared, winners = np.empty(k * WIDTH, np.float32), np.empty(WIDTH, np.float32)
    for block in range(n_blocks):
        for c in range(k):
            distance = splat(0)
            for i in inserted:
                gap = load(columns, i * n_blocks + block) - splat(means[i, c])
                distance = distance + gap * gap
            store(shared, c, distance)
        for j in range(len(starts)):
            least, winner = splat(3e38), splat(0)
            for c in range(k):
                distance = load(shared, c)
                for i in range(starts[j], stops[j]):
                    gap = load(columns, i * n_blocks + block) - splat(means[i, c])
                    distance = distance + gap * gap
                winner = where_less(distance, least, splat(c), winner)
                least = where_less(distance, least, distance, least)
            store(winners, 0, winner)
            target = nearest[j, block * WIDTH : (block + 1) * WIDTH]
            for lane in range(WIDTH):
                target[lane] = np.int32(winners[lane])
    return nearest
