"""What a study's scores mean."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from featuregym.scoring.objectives import OBJECTIVES, Objective, balanced_accuracy, count


class Measure(NamedTuple):
    """A score of predictions against the truth, from `least` to 1 for perfect."""

    name: str
    meaning: str
    score: Callable[[np.ndarray, np.ndarray], float]
    least: float = 0.0


def _of_classes(objective: Objective, labels: np.ndarray, predictions: np.ndarray) -> float:
    sizes = np.bincount(labels, minlength=predictions.max() + 1)
    score = float(objective(count(labels, sizes, predictions[None].astype(np.int32)))[0])
    return score if abs(score) > 1e-12 else 0.0


ARI = Measure(
    "ARI",
    "ARI, the adjusted Rand index, is how well the clusters match the classes: 0 by chance, 1 if they are the same.",
    partial(_of_classes, OBJECTIVES["ari"]),
    least=-1.0,
)
BALANCED_ACCURACY = Measure(
    "balanced accuracy",
    "Balanced accuracy is the share of each class that is named rightly, averaged over the classes.",
    partial(_of_classes, balanced_accuracy),
)
