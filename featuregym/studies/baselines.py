"""The usual models that a command sets beside its own."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

from featuregym.data.estimator import TableEncoder
from featuregym.data.sampling import stratified_sample, take_rows

# scikit-learn's trees cannot be interrupted, so on a big table they learn from a sample.
_TREE_CELLS, _FOREST_CELLS = 1_000_000, 200_000


def small_tree(X: pd.DataFrame, y: Any, seed: int, n_leaves: int) -> Pipeline:
    """Return a tree of at most `n_leaves`, with balanced class weights."""
    tree = DecisionTreeClassifier(max_leaf_nodes=max(n_leaves, 2), class_weight="balanced", random_state=seed)
    return _fit(tree, X, y, seed, _TREE_CELLS)


def random_forest(X: pd.DataFrame, y: Any, seed: int) -> Pipeline:
    """Return 100 trees with at least two rows a leaf, and balanced class weights."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(min_samples_leaf=2, class_weight="balanced", random_state=seed)
    return _fit(forest, X, y, seed, _FOREST_CELLS)


def _fit(model: Any, X: pd.DataFrame, y: Any, seed: int, n_cells: int) -> Pipeline:
    rng, labels = np.random.default_rng(seed), pd.factorize(y)[0].astype(np.int32)
    rows = stratified_sample(labels, max(2000, n_cells // max(X.shape[1], 20)), rng, least=200)
    return make_pipeline(TableEncoder(), model).fit(X.iloc[rows], take_rows(y, rows))
