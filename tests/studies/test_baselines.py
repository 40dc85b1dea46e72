import numpy as np
import pandas as pd

from featuregym.studies.baselines import pruned_tree


def test_the_tree_is_pruned_and_counts_a_rare_class_as_much_as_a_common_one():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.random(3000) < 0.05)
    X = pd.DataFrame(rng.normal(size=(3000, 5))).assign(x=2 * y + rng.normal(size=3000)).rename(columns=str)
    tree = pruned_tree(X[:2000], y[:2000], 0)
    assert tree[-1].get_n_leaves() <= 8
    assert tree.predict(X[2000:])[y[2000:]].mean() > 0.7  # The best cut recalls 0.84; an unweighted one, 0.3.
