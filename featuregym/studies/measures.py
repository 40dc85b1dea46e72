"""What a study's scores mean."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from featuregym.scoring.objectives import balanced_accuracy, count, count_pairs, rand_of_pairs

_LEAST_PAIRS = 10


class Measure(NamedTuple):
    """A score of predictions against the truth, from `least` to 1 for perfect.

    `constant` gives the trivial prediction for a truth. `decide` turns predictions into class numbers, if they are not.
    `evidence` turns them into what is tested against shufflings, where that is not their decision.
    `in_fold` marks a fold's predictions, where the score must tell the folds apart.
    """

    name: str
    meaning: str
    score: Callable[[np.ndarray, np.ndarray], float]
    least: float = 0.0
    constant: Callable[[np.ndarray], float] = lambda labels: int(np.bincount(labels).argmax())
    decide: Callable[[np.ndarray], np.ndarray] = np.asarray
    evidence: Callable[[np.ndarray], np.ndarray] | None = None
    in_fold: Callable[[np.ndarray, int], np.ndarray] = lambda predictions, fold: predictions


def _balanced_accuracy(labels: np.ndarray, predictions: np.ndarray) -> float:
    sizes = np.bincount(labels, minlength=predictions.max() + 1)
    return float(balanced_accuracy(count(labels, sizes, predictions[None].astype(np.int32)))[0])


def adjusted_rand(n_classes: int) -> Measure:
    """Return the measure of clusters that bear the numbers of classes.

    Each fold has clusters of its own, so only pairs of rows in the same fold count, unless there are too few of those.
    """

    def score(labels: np.ndarray, predictions: np.ndarray) -> float:
        folds, clusters = np.divmod(predictions, n_classes)
        if count_pairs(np.bincount(folds * n_classes + labels)) < _LEAST_PAIRS:
            folds = np.zeros_like(folds)
        keys = (
            (folds * n_classes + labels) * n_classes + clusters,
            folds * n_classes + labels,
            folds * n_classes + clusters,
            folds,
        )
        found = float(rand_of_pairs(*(count_pairs(np.bincount(each)) for each in keys)))
        return found if abs(found) > 1e-12 else 0.0

    return Measure(
        "ARI",
        "ARI, the adjusted Rand index, is how well the clusters match the classes: 0 by chance, 1 if the same.",
        score,
        least=-1.0,
        decide=lambda predictions: predictions % n_classes,
        in_fold=lambda predictions, fold: predictions + fold * n_classes,
    )


BALANCED_ACCURACY = Measure(
    "balanced accuracy",
    "Balanced accuracy is the share of each class that is named rightly, averaged over the classes.",
    _balanced_accuracy,
)


def _explained(truth: np.ndarray, predictions: np.ndarray) -> float:
    unit = np.abs(truth).max() or 1
    spread = np.var(truth / unit)
    return round(float(1 - np.mean((truth / unit - predictions / unit) ** 2) / spread), 12) + 0.0 if spread else 0.0


R_SQUARED = Measure(
    "R²",
    "R² is the share of the label's variance that is explained: 0 for always guessing the mean, 1 if perfect.",
    _explained,
    least=-np.inf,
    constant=lambda truth: float(truth.mean()),
)


def auc(positive: int, threshold: float) -> Measure:
    """Return the measure of probabilities of the class `positive`, which is predicted from `threshold` on."""

    def score(labels: np.ndarray, probabilities: np.ndarray) -> float:
        is_positive = labels == positive
        n_pairs, ranks = int(is_positive.sum()) * int((~is_positive).sum()), pd.Series(probabilities).rank().to_numpy()
        return (
            float((ranks[is_positive].sum() - is_positive.sum() * (is_positive.sum() + 1) / 2) / n_pairs)
            if n_pairs
            else 0.5
        )

    return Measure(
        "AUC",
        "AUC is the chance that a positive row gets a higher probability than another row: 0.5 by luck, 1 at best.",
        score,
        constant=lambda labels: float(np.mean(labels == positive)),
        evidence=lambda probabilities: probabilities if positive else -probabilities,
        decide=lambda probabilities: np.where(probabilities >= threshold, positive, 1 - positive),
    )
