"""What a user's score is for knowing nothing and for knowing everything, whatever its units."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from featuregym.data.folds import Split

_LOPSIDED = 0.8

CrossValidate = Callable[[Any, np.ndarray, Any], np.ndarray]  # Of an estimator, its columns and a scorer.


def suited_scoring(estimator: Any, y: np.ndarray, splits: list[Split]) -> str | None:
    """Return a score that sees rare classes where plain accuracy would not; None for the estimator's own."""
    sizes = np.unique(y, return_counts=True)[1]
    if not is_classifier(estimator) or _own_score(estimator) or sizes.max() < _LOPSIDED * len(y):
        return None
    can_rank = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    has_both = len(sizes) == 2 and all(len(np.unique(y[rows])) == 2 for split in splits for rows in split)
    return "roc_auc" if can_rank and has_both else "balanced_accuracy"


def score_scale(estimator: Any, scoring: Any, y: np.ndarray, cross_validate: CrossValidate) -> tuple[float, float]:
    """Score a constant guess, and a model that is shown the label itself."""
    classifies = is_classifier(estimator)
    scoring = _own_score(estimator) if scoring is None else scoring

    def attempt(model: Any, column: np.ndarray) -> float | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return float(cross_validate(model, column.reshape(-1, 1).astype(float), scoring).mean())
        except Exception:  # A user's score may need more of a model or of its columns than these have.
            return None

    trivial = attempt(DummyClassifier() if classifies else DummyRegressor(), np.zeros(len(y)))
    if scoring is None:
        return trivial or 0.0, 1.0
    if trivial is None:
        trivial = attempt(estimator, np.random.default_rng(0).random(len(y))) or 0.0
    shown = np.unique(y, return_inverse=True)[1] if classifies else y
    perfect = attempt(DecisionTreeClassifier(random_state=0) if classifies else LinearRegression(), shown)
    if perfect is None or perfect <= trivial:
        perfect = 0.0 if trivial < 0 else max(1.0, 2 * trivial)
    return trivial, perfect


def _own_score(estimator: Any) -> Any:
    """Return an estimator's `score` as a scorer for any model, unless it is plain accuracy or R²."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    score = getattr(type(estimator), "score", None)
    if getattr(score, "__module__", "sklearn.").startswith(("sklearn.", "featuregym.")):
        return getattr(estimator, "scoring", None)  # That of a GridSearchCV, say.
    return partial(_score_as, estimator)


def _score_as(estimator: Any, model: Any, X: Any, y: Any) -> float:
    return (type(model) if isinstance(model, Pipeline) else type(estimator)).score(model, X, y)
