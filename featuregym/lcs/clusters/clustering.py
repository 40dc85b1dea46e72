"""Group the features of a table by how alike they are (Andersen, Lensen and Browne, 2022)."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.checks import check_count, look_up
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.sampling import draw_seed
from featuregym.data.table import Table
from featuregym.lcs.clusters.dissimilarity import DISSIMILARITIES, MAX_FEATURES, filled_columns
from featuregym.lcs.clusters.medoids import k_medoids

_PAIRS_A_SECOND = 1.5e9  # Rows × columns², for a third of each second of a time limit.
CLUSTERS_PER_PICK = 3


class ClusterInput(NamedTuple):
    """What a clustering method is given."""

    table: Table
    distances: np.ndarray
    n_clusters: int
    min_cluster_size: int
    seed: int


def _k_means(given: ClusterInput) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(given.n_clusters, n_init=10, random_state=given.seed).fit_predict(
        filled_columns(given.table, "k-means")
    )


def _hdbscan(given: ClusterInput) -> np.ndarray:
    """An outlier holds what no cluster does, so it becomes a cluster of its own."""
    from hdbscan import HDBSCAN

    labels = HDBSCAN(given.min_cluster_size, metric="precomputed").fit_predict(given.distances)
    return np.where(labels < 0, -1 - np.arange(len(labels)), labels)


def _hierarchical(given: ClusterInput) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster

    merges = _merges(given.distances)
    merges[:, 2] = np.arange(len(merges))  # Cutting by order, not height, gives the exact count despite ties.
    return fcluster(merges, len(merges) - given.n_clusters + 0.5, "distance")


def _spectral(given: ClusterInput) -> np.ndarray:
    from sklearn.cluster import spectral_clustering

    # Zelnik-Manor and Perona's local scale: each feature's distance to a near neighbour.
    neighbour = min(3, len(given.distances) - 1)
    reach = np.maximum(np.partition(given.distances, neighbour)[:, neighbour], 1e-12)
    affinity = np.exp(-(given.distances**2) / np.outer(reach, reach)) + 1e-9
    return spectral_clustering(affinity, n_clusters=given.n_clusters, random_state=given.seed)


def _merges(distances: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    return linkage(squareform(distances, checks=False), "average")


METHODS: dict[str, Callable[[ClusterInput], np.ndarray]] = {
    "kmeans": _k_means,
    "kmedoids": lambda given: k_medoids(given.distances, given.n_clusters),
    "hdbscan": _hdbscan,
    "hierarchical": _hierarchical,
    "spectral": _spectral,
}


class FeatureClusters(NamedTuple):
    """Each feature's cluster (-1 for a constant column), and the matrix over all the features."""

    labels: np.ndarray
    distances: np.ndarray

    def members(self) -> list[np.ndarray]:
        """Return the features of each cluster."""
        return [np.flatnonzero(self.labels == label) for label in range(self.labels.max() + 1)]


@dataclass(frozen=True)
class Clusterer:
    """A clustering method with its dissimilarity."""

    method: str = "hierarchical"
    dissimilarity: str = "nvi"
    min_cluster_size: int = 2
    n_threads: int = 1

    def __post_init__(self) -> None:
        look_up("method", self.method, METHODS)
        look_up("dissimilarity", self.dissimilarity, DISSIMILARITIES)
        check_count("min_cluster_size", self.min_cluster_size, 2)
        if self.method == "kmeans" and self.dissimilarity != "euclidean":
            raise InputError(
                f"k-means cannot use dissimilarity={self.dissimilarity!r}: its centres are averages of features, "
                "and only Euclidean distance can reach those. Use method='kmedoids'."
            )

    def __call__(
        self,
        table: Table,
        n_clusters: int | None,
        n_picks: int,
        rng: np.random.Generator,
        monitor: Monitor | None = None,
    ) -> FeatureClusters:
        """Cluster the usable features. With no `n_clusters`, group only what is alike, leaving `n_picks` or more."""
        if table.n_features > MAX_FEATURES:
            raise InputError(
                f"The table has {table.n_features:,} features, and the limit for a dissimilarity matrix is "
                f"{MAX_FEATURES:,}. Use REDML, or FeatureClusterSelector(method=None)."
            )
        table.check_usable()
        usable = np.flatnonzero(table.usable)
        if (n_clusters or n_picks) > len(usable) and self.method != "hdbscan":
            raise InputError(
                f"Cannot make {n_clusters or n_picks} clusters: the limit is the table's "
                f"{len(usable)} usable feature(s)."
            )
        n_rows = np.clip(2e9 / table.n_features**2, 1000, 20_000)
        if monitor and (affordable := max(monitor.seconds_left * _PAIRS_A_SECOND / table.n_features**2, 50)) < min(
            n_rows, table.n_rows
        ):
            n_rows = affordable
            monitor.ran_out.set()
        sample = table.sample(int(n_rows), rng)
        measure, alike_below = DISSIMILARITIES[self.dissimilarity]
        distances = measure(sample, rng, self.n_threads)
        if not np.isfinite(distances).all():
            raise InputError(f"dissimilarity={self.dissimilarity!r} is not finite on this table's values. Use 'nvi'.")
        among_usable = distances if len(usable) == len(distances) else distances[np.ix_(usable, usable)]
        if n_clusters is None:
            n_clusters = CLUSTERS_PER_PICK * n_picks
            if alike_below is not None and len(usable) > 1:
                n_clusters = max(n_picks, 1 + int((_merges(among_usable)[:, 2] >= alike_below).sum()))
        given = ClusterInput(sample.columns(usable), among_usable, n_clusters, self.min_cluster_size, draw_seed(rng))
        labels = np.full(table.n_features, -1)
        labels[usable] = self._cluster(given)
        return FeatureClusters(labels, distances)

    def _cluster(self, given: ClusterInput) -> np.ndarray:
        """Return clusters numbered in column order."""
        n, fixed = len(given.distances), self.method != "hdbscan"
        if n == 1 or (fixed and given.n_clusters >= n):
            return np.arange(n)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About duplicates, which are dealt with below.
            labels = pd.factorize(METHODS[self.method](given))[0]
        while fixed and labels.max() + 1 < given.n_clusters:
            labels[np.flatnonzero(labels == np.bincount(labels).argmax())[-1]] = labels.max() + 1
        return pd.factorize(labels)[0]
