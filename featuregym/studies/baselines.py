"""The usual models that a command sets beside its own."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

from featuregym.data.estimator import TableEncoder
from featuregym.data.folds import shuffled_splits
from featuregym.data.sampling import stratified_sample, take_rows
from featuregym.scoring.objectives import balanced_accuracy, count

_TREE_CELLS = 1_000_000  # scikit-learn's tree cannot be interrupted, so on a big table it learns from a sample.
_PRUNING = (0.03, 0.01, 0.003, 0.001, 0.0)  # Costs of a leaf; of two that tie, the first wins.
_VALIDATION_ROWS = 500


def pruned_tree(X: pd.DataFrame, y: Any, seed: int, groups: np.ndarray | None = None) -> Pipeline:
    """Return a tree with balanced class weights, pruned as far as suits its balanced accuracy on inner folds."""
    rng, labels = np.random.default_rng(seed), pd.factorize(y)[0].astype(np.int32)
    rows = stratified_sample(labels, max(2000, _TREE_CELLS // X.shape[1]), rng, least=200)
    encoder, labels = TableEncoder(), labels[rows]
    points = encoder.fit_transform(X.iloc[rows], labels)
    trees = [DecisionTreeClassifier(class_weight="balanced", ccp_alpha=cost, random_state=seed) for cost in _PRUNING]

    splits = shuffled_splits(labels, 3, rng, None if groups is None else groups[rows])[
        : 1 if len(rows) > 3 * _VALIDATION_ROWS else 3
    ]
    guesses = [[tree.fit(points[a], labels[a]).predict(points[b]) for tree in trees] for a, b in splits]
    truth = labels[np.concatenate([test for _, test in splits])]
    scores = balanced_accuracy(count(truth, np.bincount(truth, minlength=labels.max() + 1), np.hstack(guesses)))
    return make_pipeline(encoder, trees[scores.argmax()].fit(points, take_rows(y, rows)))
