"""Every way in which rows are cut into folds. A split is its training rows and its test rows."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np

from featuregym._base.errors import InputError, checking_input
from featuregym.data.table import Table

_MOST_GROUPS = 200

Split = tuple[np.ndarray, np.ndarray]


def shuffled_splits(
    labels: np.ndarray, n_folds: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> list[Split]:
    """Return stratified folds that keep each group whole. There are fewer if the rows or groups cannot fill them."""
    if groups is None or not 1 < len(np.unique(groups)) < len(groups):
        # scikit-learn's splitters refuse a table in which every class has fewer rows than there are folds.
        folds = fold_numbers(labels, n_folds, rng, None)
        return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]

    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    numbers = rng.permutation(len(first))
    if len(first) > _MOST_GROUPS:  # The splitter places groups one by one, so many are bundled first, class by class.
        numbers = labels[first].astype(np.int64) * _MOST_GROUPS + numbers % max(
            4 * n_folds, _MOST_GROUPS // (labels.max() + 1)
        )
    n_folds = max(2, min(n_folds, len(first), np.bincount(labels).max()))
    return [split for split in splits_for(n_folds, labels, labels, numbers[groups]) if all(map(len, split))]


def fold_numbers(labels: np.ndarray, n_folds: int, rng: np.random.Generator, groups: np.ndarray | None) -> np.ndarray:
    """Return each row's fold, quickly: the groups of each class are dealt out in turn, whatever their sizes."""
    if groups is not None:
        _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
        return fold_numbers(labels[first], n_folds, rng, None)[groups]
    order = rng.permutation(len(labels))
    folds = np.empty(len(labels), np.int64)
    folds[order[np.argsort(labels[order].astype(np.int16), kind="stable")]] = np.arange(len(labels)) % n_folds
    return folds


def held_out_rows(table: Table, share: float, rng: np.random.Generator) -> Split:
    """Hold out about `share` of each class, in whole groups. A class's last group is never held out."""
    labels, units = table.labels, np.arange(table.n_rows) if table.units is None else table.units
    _, first, units, sizes = np.unique(units, return_index=True, return_inverse=True, return_counts=True)
    order, is_out = rng.permutation(len(first)), np.zeros(len(first), bool)
    for label in np.unique(labels[first]):
        members = order[labels[first[order]] == label]
        middles = np.cumsum(sizes[members]) - sizes[members] / 2
        is_out[members[:-1]] = middles[:-1] < share * sizes[members].sum()
    if not is_out.any():
        raise InputError(f"The table has too few rows or groups to hold out {share:.0%} of them.")
    return np.flatnonzero(~is_out[units]), np.flatnonzero(is_out[units])


def seeded_splits(y: np.ndarray, n_folds: int, seed: int | None, classifies: bool = True) -> list[Split]:
    """Return scikit-learn's folds, so that a user can make the same ones. With no seed, they are in row order."""
    from sklearn.model_selection import KFold, StratifiedKFold

    with checking_input():
        splitter = (StratifiedKFold if classifies else KFold)(n_folds, shuffle=seed is not None, random_state=seed)
    return splits_for(splitter, y, y)


def splits_for(cv: Any, X: Any, y: np.ndarray, groups: Any = None, classifies: bool = True) -> list[Split]:
    """Return the splits of scikit-learn's `cv` argument. With `groups`, a number of folds keeps each one whole."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

    with checking_input(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        if groups is not None and (cv is None or isinstance(cv, Integral)):
            cv = (StratifiedGroupKFold if classifies else GroupKFold)(cv or 5)
        splits = list(check_cv(cv, y, classifier=classifies).split(X, y, groups))
    if not splits:
        raise InputError("cv gave no splits. A generator is used up by one fit; pass list(cv) to fit again.")
    return splits
