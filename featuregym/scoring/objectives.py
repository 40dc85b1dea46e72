"""How well clusters agree with classes. Each objective scores a batch of contingency tables."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.checks import look_up
from featuregym._base.errors import InputError
from featuregym.data.labels import as_vector
from featuregym.kernels.compiling import kernel


class Counts(NamedTuple):
    """Rows in each (class, cluster) cell, in each class, and in each cluster, along the last axis."""

    cells: np.ndarray
    classes: np.ndarray
    clusters: np.ndarray


def count_pairs(counts: np.ndarray) -> np.ndarray:
    """Return how many pairs of rows share a set, given the sets' sizes along the last axis."""
    return (counts * (counts - 1.0)).sum(axis=-1) / 2


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Divide, where 0 / 0 means that the two partitions are the same."""
    return np.divide(top, bottom, out=np.ones(np.shape(top)), where=bottom > 0)


def _pairwise_f(counts: Counts) -> np.ndarray:
    return _ratio(2 * count_pairs(counts.cells), count_pairs(counts.classes) + count_pairs(counts.clusters))


def _adjusted_rand(counts: Counts) -> np.ndarray:
    n = float(counts.classes.sum())
    return rand_of_pairs(
        count_pairs(counts.cells), count_pairs(counts.classes), count_pairs(counts.clusters), n * (n - 1) / 2
    )


def rand_of_pairs(in_both: Any, in_class: Any, in_cluster: Any, n_pairs: Any) -> np.ndarray:
    """Return the adjusted Rand index, given the pairs that share a class, a cluster, or both, out of `n_pairs`."""
    chance = in_class * in_cluster / max(n_pairs, 1)
    return _ratio(in_both - chance, (in_class + in_cluster) / 2 - chance)


def _normalised_information(counts: Counts) -> np.ndarray:
    shares = (each / counts.classes.sum() for each in counts)
    joint, of_class, of_cluster = (-(p * np.log(np.where(p > 0, p, 1))).sum(axis=-1) for p in shares)
    return _ratio(2 * np.maximum(of_class + of_cluster - joint, 0), of_class + of_cluster)


def balanced_accuracy(counts: Counts) -> np.ndarray:
    """Return the mean recall of the classes that are present, where cluster `c` predicts class `c`."""
    present = counts.classes > 0
    correct = counts.cells[..., :: len(present) + 1]
    return (correct[..., present] / counts.classes[present]).mean(axis=-1)


Objective = Callable[[Counts], np.ndarray]
AnyObjective = str | Callable[[np.ndarray, np.ndarray], float]  # A name, or a function of classes and clusters.
OBJECTIVES: dict[str, Objective] = {
    "f_measure": _pairwise_f,
    "ari": _adjusted_rand,
    "nmi": _normalised_information,
}


@kernel
def _tabulate(labels: np.ndarray, clusters: np.ndarray, cells: np.ndarray, sizes: np.ndarray) -> None:
    k = sizes.shape[1]
    for m in range(len(clusters)):
        for row in range(len(labels)):
            cells[m, labels[row] * k + clusters[m, row]] += 1
        for label in range(k):
            for cluster in range(k):
                sizes[m, cluster] += cells[m, label * k + cluster]


def count(labels: np.ndarray, class_sizes: np.ndarray, clusters: np.ndarray) -> Counts:
    """Tabulate each row of `clusters` against `labels`; there are as many clusters as classes."""
    k = len(class_sizes)
    cells, sizes = np.zeros((len(clusters), k * k), np.int32), np.zeros((len(clusters), k), np.int32)
    _tabulate(labels, clusters, cells, sizes)
    return Counts(cells, class_sizes, sizes)


def agreement(y: Any, clusters: Any, objective: AnyObjective) -> float:
    """Return an objective for any two labellings of the same rows."""
    if callable(objective):
        return _call(objective, pd.factorize(as_vector(y), sort=True)[0], clusters)
    labels = pd.factorize(as_vector(y))[0]
    groups = pd.factorize(as_vector(clusters, len(labels)))[0]
    cells = pd.factorize(labels * len(labels) + groups)[0]
    counts = Counts(np.bincount(cells), np.bincount(labels), np.bincount(groups))
    return float(look_up("objective", objective, OBJECTIVES)(counts))


def score_clusterings(
    objective: AnyObjective, labels: np.ndarray, class_sizes: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """Return the objective of each row of `clusters`."""
    if callable(objective):
        return np.array([_call(objective, labels, each) for each in clusters])
    return OBJECTIVES[objective](count(labels, class_sizes, clusters))


def _call(objective: Callable[..., float], labels: np.ndarray, clusters: Any) -> float:
    score = float(objective(labels.copy(), clusters))  # The kernels trust the labels, so no user may change them.
    if not np.isfinite(score):
        raise InputError(f"The objective returned {score}; it must return a finite number, higher being better.")
    return score


def trivial_score(class_sizes: np.ndarray, objective: AnyObjective) -> float:
    """Return the objective of one cluster that holds every row."""
    if callable(objective):
        labels = np.arange(len(class_sizes)).repeat(class_sizes)
        return _call(objective, labels, np.zeros_like(labels))
    counts = Counts(class_sizes, class_sizes, class_sizes.sum(keepdims=True))
    return round(float(look_up("objective", objective, OBJECTIVES)(counts)), 12) + 0.0


def f_measure(y: Any, clusters: Any) -> float:
    """Return the pairwise F-measure of a clustering.

    Precision is the share of pairs in one cluster that are also in one class; recall is the reverse.

    Parameters
    ----------
    y, clusters : array-like of shape (n_rows,)
        Each row's class, and its cluster.

    Examples
    --------
    >>> f_measure(["a", "a", "b", "b"], [1, 1, 0, 0]), f_measure(["a", "a", "b", "b"], [0, 0, 0, 0])
    (1.0, 0.5)
    """
    return agreement(y, clusters, "f_measure")
