"""The usual models that a command sets beside its own."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier

from featuregym._base.monitor import Monitor
from featuregym.data.estimator import TableEncoder
from featuregym.data.sampling import stratified_sample, take_rows

# scikit-learn's trees cannot be interrupted, so on a big table they learn from a sample.
_TREE_CELLS, _FOREST_CELLS = 1_000_000, 200_000
_N_TREES, _TREES_AT_ONCE = 100, 5


def small_tree(X: pd.DataFrame, y: Any, seed: int, n_leaves: int) -> Pipeline:
    """Return a tree of at most `n_leaves`, with balanced class weights."""
    tree = DecisionTreeClassifier(max_leaf_nodes=max(n_leaves, 2), class_weight="balanced", random_state=seed)
    return make_pipeline(TableEncoder(), tree).fit(*_sampled(X, y, seed, _TREE_CELLS))


def random_forest(X: pd.DataFrame, y: Any, seed: int, monitor: Monitor | None = None) -> Pipeline:
    """Return 100 trees with at least two rows a leaf, and balanced class weights; or as many as there is time for."""
    from sklearn.ensemble import RandomForestClassifier

    step = _TREES_AT_ONCE if monitor and monitor.deadline < np.inf else _N_TREES
    forest = RandomForestClassifier(step, min_samples_leaf=2, class_weight="balanced", random_state=seed)
    X, y = _sampled(X, y, seed, _FOREST_CELLS)
    points = (encoder := TableEncoder()).fit_transform(X, y)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "class_weight presets")  # They are sound, since the rows stay the same.
        for size in range(step, _N_TREES + 1, step):
            forest.set_params(n_estimators=size, warm_start=True).fit(points, y)
            if monitor and monitor.expired:
                break
    return make_pipeline(encoder, forest)


def _sampled(X: pd.DataFrame, y: Any, seed: int, n_cells: int) -> tuple[pd.DataFrame, Any]:
    rng, labels = np.random.default_rng(seed), pd.factorize(y)[0].astype(np.int32)
    rows = stratified_sample(labels, max(2000, n_cells // max(X.shape[1], 20)), rng, least=200)
    return X.iloc[rows], take_rows(y, rows)
