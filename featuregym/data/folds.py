"""Every way in which rows are cut into folds. A split is its training rows and its test rows."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from featuregym._base.errors import InputError, checking_input

Split = tuple[np.ndarray, np.ndarray]


def dealt_splits(
    labels: np.ndarray, n_folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> list[Split]:
    """Deal out each class in turn. Unlike with scikit-learn's splitters, every class may have fewer rows than folds.

    Rows with the same number in `groups` are dealt together, under the class of the first.
    """
    _, first, inverse = np.unique(np.arange(len(labels)) if groups is None else groups, True, True)
    order = rng.permutation(len(first))
    order = order[np.argsort(labels[first][order].astype(np.int16), kind="stable")]
    folds = np.empty(len(first), np.int64)
    folds[order] = np.arange(len(first)) % n_folds
    folds = folds[inverse]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]


def stratified_splits(labels: np.ndarray, n_folds: int, seed: int | None) -> list[Split]:
    """Return scikit-learn's stratified folds, so that a user can make the same ones. With no seed, in row order."""
    from sklearn.model_selection import StratifiedKFold

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return splits_for(StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed), labels, labels)


def splits_for(cv: Any, X: Any, y: np.ndarray, groups: Any = None, classifies: bool = True) -> list[Split]:
    """Return the splits of scikit-learn's `cv` argument. With `groups`, a number of folds keeps each one whole."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

    with checking_input():
        if groups is not None and (cv is None or isinstance(cv, Integral)):
            cv = (StratifiedGroupKFold if classifies else GroupKFold)(cv or 5)
        splits = list(check_cv(cv, y, classifier=classifies).split(X, y, groups))
    if not splits:
        raise InputError("cv gave no splits. A generator is used up by one fit; pass list(cv) to fit again.")
    return splits
