"""Cluster one labelled table under many metrics, and score each clustering."""

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from featuregym._base.checks import check_count, look_up
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.labels import encode_labels
from featuregym.data.sampling import Seed, draw_seed, make_rng
from featuregym.kernels.lanes import WIDTH
from featuregym.kernels.threads import count_threads, thread_map
from featuregym.scoring.kmeans import MAX_ITERATIONS, cluster_metrics
from featuregym.scoring.objectives import OBJECTIVES, AnyObjective, score_clusterings

# Work is rows × coordinates × clusters × restarts. A call into the kernel does at most about a tenth
# of a second of it, so that Ctrl-C is heard, and a thread is started only for about a millisecond.
_MOST_WORK = 100_000_000
_LEAST_WORK = 300_000
_ROWS_AT_ONCE = 2048


class Clusterings(NamedTuple):
    """One result for each metric. Centroids are in the scaled coordinates."""

    scores: np.ndarray
    inertias: np.ndarray
    centroids: np.ndarray


class KMeansScorer:
    """Rows laid out for the kernel, with their class numbers and an objective.

    The rows arrive in blocks, so that a long table is never held twice in float64. They must be centred
    (near enough), which keeps float32 precise and makes their sum of squares the variance.
    Once `monitor` has expired, only the first metrics of a batch are clustered, and the rest score -inf.
    """

    def __init__(
        self, blocks: Iterable[np.ndarray], width: int, labels: np.ndarray, objective: AnyObjective, n_threads: int = 1
    ) -> None:
        if not callable(objective):
            look_up("objective", objective, OBJECTIVES)
        self.objective = objective
        self.labels = labels
        self.class_sizes = np.bincount(labels)
        self.n_threads = n_threads
        self.monitor: Monitor | None = None
        self.columns = np.zeros((width, -(-len(labels) // WIDTH) * WIDTH), np.float32)
        start = 0
        for block in blocks:
            self.columns[:, start : start + len(block)] = block.T
            start += len(block)

    def class_means(self) -> np.ndarray:
        """Return an array of shape (n_coordinates, n_classes)."""
        n_rows, k = len(self.labels), len(self.class_sizes)
        members = sparse.csr_array((1 / self.class_sizes[self.labels], (self.labels, np.arange(n_rows))), (k, n_rows))
        return np.ascontiguousarray((members @ self.columns[:, :n_rows].T).T)

    def cluster_full(self, coordinates: np.ndarray, factors: np.ndarray, seeds: np.ndarray, n_init: int) -> Clusterings:
        """Run k-means once for each of `seeds` under each factor of a full matrix, factor by factor."""
        runs = []
        for factor in factors:
            turned = copy(self)
            turned.columns = np.einsum("ij,ir->jr", factor.astype(np.float32), self.columns[coordinates], order="C")
            runs.append(turned.cluster(np.arange(len(factor)), np.ones((len(seeds), len(factor))), seeds, n_init))
        return Clusterings(*map(np.concatenate, zip(*runs, strict=True)))

    def cluster(
        self,
        coordinates: np.ndarray,
        scales: np.ndarray,
        seeds: int | np.ndarray,
        n_init: int,
        start: np.ndarray | None = None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> Clusterings:
        """Run k-means on `coordinates` under each row of `scales`, from `start` if centroids are given.

        A result depends only on its own scales and seed, never on the batch or the threads.
        """
        n_metrics, n_rows, k = len(scales), len(self.labels), len(self.class_sizes)
        scales = np.array(scales, np.float32, order="C")
        streams = np.full(n_metrics, seeds, np.uint64)
        centroids = np.zeros((n_metrics, k, len(coordinates)), np.float32)
        if start is not None:
            centroids[:], n_init = start, 0
        scores, inertias = np.full(n_metrics, -np.inf), np.full(n_metrics, np.inf)

        def run(part: slice) -> None:
            if part.start and self.monitor and self.monitor.expired:
                return
            clusters = np.empty((len(scales[part]), n_rows), np.int32)
            results = centroids[part], clusters, inertias[part]
            cluster_metrics(
                self.columns, n_rows, coordinates, scales[part], streams[part], n_init, max_iterations, *results
            )
            scores[part] = score_clusterings(self.objective, self.labels, self.class_sizes, clusters)

        work = n_rows * (int(np.count_nonzero(scales)) // n_metrics + 2) * k * max(n_init, 1)
        step = max(1, _MOST_WORK // work)
        if self.n_threads > 1:
            step = min(step, max(-(-n_metrics // (4 * self.n_threads)), _LEAST_WORK // work))
        thread_map(run, [slice(i, i + step) for i in range(0, n_metrics, step)], self.n_threads)
        return Clusterings(scores, inertias, centroids)


def score_metrics(
    X: Any,
    y: Any,
    diagonals: Any,
    n_init: int = 10,
    random_state: Seed = None,
    n_jobs: int | None = 1,
    objective: str = "f_measure",
) -> np.ndarray:
    """Return how well k-means recovers the classes under each diagonal metric.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        Finite numbers. They are used as given: every row, and no scaling.
    y : array-like of shape (n_rows,)
        Classes. k-means is told how many there are, and nothing else.
    diagonals : array-like of shape (n_metrics, n_features)
        Weights of the squared differences. A feature whose weight is zero costs no time.
    n_init : int
        k-means++ restarts; the tightest clustering is scored.
    random_state : int, optional
    n_jobs : int
        Threads. The result does not depend on it.
    objective : {"f_measure", "ari", "nmi"}

    Examples
    --------
    >>> X = [[0, 0], [0, 9], [1, 0], [1, 9]]
    >>> score_metrics(X, ["a", "a", "b", "b"], [[1, 0], [0, 1]], random_state=0)
    array([1., 0.])
    """
    points = np.asarray(X, dtype=np.float64)
    weights = np.atleast_2d(np.asarray(diagonals, dtype=np.float64))
    if points.ndim != 2 or weights.ndim != 2 or weights.shape[1] != points.shape[1]:
        raise InputError(f"diagonals needs one column for each of X's; got {weights.shape} and {points.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("diagonals must be finite and not negative.")
    labels, _ = encode_labels(y, len(points))
    used = weights.any(axis=0)
    points, scales = (points, weights**0.5) if used.all() else (points[:, used], weights[:, used] ** 0.5)
    reach = np.maximum(points.max(axis=0), -points.min(axis=0))
    if not np.isfinite(reach).all():
        raise InputError("X holds NaN or an infinite value (inf); score_metrics takes finite numbers only.")
    if not len(weights):
        return np.empty(0)
    # k-means ignores a common factor, which lets us keep squares within float32's range.
    reach[reach == 0] = 1
    if ((reach > 1e9) | (reach < 1e-9)).any():
        points, scales = points / reach, scales * reach
    scales /= np.maximum(scales.max(axis=1, keepdims=True, initial=0), np.finfo(float).tiny)
    centre = points.mean(axis=0)
    blocks = (points[start : start + _ROWS_AT_ONCE] - centre for start in range(0, len(points), _ROWS_AT_ONCE))
    scorer = KMeansScorer(blocks, len(centre), labels, objective, count_threads(n_jobs))
    seed = draw_seed(make_rng(random_state))
    return scorer.cluster(np.arange(scales.shape[1]), scales, seed, check_count("n_init", n_init)).scores
