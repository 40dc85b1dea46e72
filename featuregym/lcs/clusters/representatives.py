"""Ways to say which feature should stand for a cluster. Each gives every feature a merit; the highest wins."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from featuregym._base.errors import InputError
from featuregym.data.binning import MAX_TEXT_LEVELS, bin_by_rank
from featuregym.data.table import Table
from featuregym.lcs.clusters.clustering import FeatureClusters
from featuregym.lcs.clusters.dissimilarity import is_nominal, knn_entropies
from featuregym.scoring.entropies import Entropies

_WIDTH_BINS = 16


class Evidence(NamedTuple):
    """What a representative may look at. `clusters` is None when features are only ranked."""

    table: Table
    clusters: FeatureClusters | None
    method: str | None
    dissimilarity: str
    rng: np.random.Generator


def closeness(evidence: Evidence) -> np.ndarray:
    """From 1 at a cluster's centre towards 0. The centre is the medoid for k-medoids, else the mean."""
    if evidence.clusters is None:
        raise InputError("With method=None there are no clusters, so no feature is central or close to a centre.")
    merits = np.ones(evidence.table.n_features)
    for members in evidence.clusters.members():
        distances = evidence.clusters.distances[np.ix_(members, members)]
        # The member nearest the mean is the one with the least sum of squared distances.
        remoteness = (distances ** (1 if evidence.method == "kmedoids" else 2)).sum(axis=1)
        merits[members] = 1 / (1 + remoteness / max(remoteness.mean(), np.finfo(float).tiny))
    return merits


def entropy(evidence: Evidence) -> np.ndarray:
    """In bits, on bins of equal width, since bins of equal count would tie. With `vi-knn`, as the authors ran it."""
    table = evidence.table
    if evidence.dissimilarity == "vi-knn" and not is_nominal(table):
        return knn_entropies(table, [(j,) for j in range(table.n_features)], evidence.rng)
    if evidence.dissimilarity != "vi-knn":
        low, high = table.extremes
        bins = np.floor((table.values - low) / np.where(high > low, high - low, 1) * _WIDTH_BINS * (1 - 1e-9))
        text = list(table.schema.categories)
        bins[:, text] = table.values[:, text]
        table = Table(table.schema, bins, table.labels, table.classes)
    return Entropies(bin_by_rank(table, MAX_TEXT_LEVELS)).joint()[0] / np.log(2)


def entropy_closeness(evidence: Evidence) -> np.ndarray:
    """Entropy weighted by closeness to the centre, as the paper proposes."""
    entropies = entropy(evidence)
    return (entropies - min(entropies.min(), 0)) * closeness(evidence)  # npeet's can be negative.


def relevance(evidence: Evidence) -> np.ndarray:
    """Mutual information with the label."""
    return Entropies.for_labels(evidence.table).information(evidence.table.labels)


REPRESENTATIVES: dict[str, Callable[[Evidence], np.ndarray]] = {
    "central": closeness,
    "entropy": entropy,
    "entropy-closeness": entropy_closeness,
    "relevance": relevance,
}
