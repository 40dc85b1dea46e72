import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featuregym import Monitor
from featuregym.studies.baselines import random_forest, small_tree
from featuregym.studies.leaks import tree_on_one_column
from featuregym.studies.rule_study import precision_interval


def test_the_tree_keeps_to_its_leaves_and_both_baselines_heed_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.05
    X = pd.DataFrame(rng.normal(size=(4000, 2)) + 2.5 * y[:, None] * [1, 0])
    tree, forest = small_tree(X[:2000], y[:2000], 0, 3), random_forest(X[:2000], y[:2000], 0)
    assert tree[-1].get_n_leaves() == 3
    assert min(balanced_accuracy_score(y[2000:], each.predict(X[2000:])) for each in (tree, forest)) > 0.78


def test_with_no_rival_the_interval_is_scipys_and_rivals_only_lower_it():
    from scipy.stats import binomtest

    low, high = precision_interval(np.full(2, 0.8), np.full(2, 50), np.array([0, 5]))
    np.testing.assert_allclose([low[0], high[0]], binomtest(40, 50).proportion_ci())
    assert low[1] < low[0] - 0.05 and high[1] == high[0]


@pytest.mark.parametrize("seed", range(4))
def test_the_leak_checks_tree_on_one_column_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    seen, new = rng.integers(60, size=(2, 200)) * [[1.0], [1.01]]
    for tree, truth in (
        (DecisionTreeClassifier(class_weight="balanced"), rng.permutation(np.arange(3).repeat([101, 62, 37]))),
        (DecisionTreeRegressor(), rng.normal(size=200)),
    ):
        expected = tree.fit(seen[:, None], truth).predict(new[:, None])
        np.testing.assert_allclose(tree_on_one_column(seen, truth, new), expected)


def test_under_a_time_limit_the_forest_is_the_same_or_else_smaller(wine):
    whole, in_time, late = (random_forest(*wine, 0, Monitor(deadline=each)) for each in (np.inf, 1e300, 0))
    assert (whole.predict_proba(wine[0]) == in_time.predict_proba(wine[0])).all()
    assert (len(whole[-1].estimators_), len(late[-1].estimators_)) == (100, 5)
