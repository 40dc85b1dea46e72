"""Held-out balanced accuracy of UCS, its compact form and the feature clusters, beside trees."""

import sys
import warnings
from math import ceil, sqrt

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from peers import forest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from timing import header, row

import featuregym as fg
from featuregym.studies.baselines import pruned_tree

PAPER_K = {"wine": 5, "sonar": 10, "zoo": 6, "mushroom": 10}


def tables():
    bundled = {name: fg.load_dataset(name) for name in ("glass", "wine", "vehicle", "sonar", "zoo", "mushroom", "cube")}
    return bundled | {
        "breast cancer": load_breast_cancer(return_X_y=True, as_frame=True),
        "digits": load_digits(return_X_y=True, as_frame=True),
    }


def one_fold(name, X, y, train, test, seed):
    warnings.simplefilter("ignore")  # A fold of Zoo may lack a class.
    k = PAPER_K.get(name, ceil(sqrt(X.shape[1])) + 2)

    def fitted(model, table=X):
        return model.fit(table.iloc[train], y.iloc[train])

    def score(model, table=X):
        return balanced_accuracy_score(y.iloc[test], model.predict(table.iloc[test]))

    def selected(**settings):
        selector = fg.FeatureClusterSelector(k, random_state=seed, **settings)
        return score(fitted(make_pipeline(selector, fg.UCSClassifier(random_state=seed))))

    ucs, dummies = fitted(fg.UCSClassifier(random_state=seed)), pd.get_dummies(X)
    return {
        "table": name,
        "k": k,
        "Tree": score(pruned_tree(X.iloc[train], y.iloc[train], seed)),
        "Forest": score(fitted(forest(random_state=seed), dummies), dummies),
        "UCS": score(ucs),
        "Compact": score(ucs.compact()),
        "Default selector": selected(),
        "k-medoids, VI": selected(method="kmedoids", dissimilarity="vi", representative="central"),
        "Rules": len(ucs.rules_),
        "Compact rules": len(ucs.compact().rules_),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    n_repeats = int(sys.argv[1]) if sys.argv[1:] else 3
    runs = Parallel(-1)(
        delayed(one_fold)(name, X, y, train, test, seed)
        for name, (X, y) in tables().items()
        for seed in range(n_repeats)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y)
    )
    means = pd.DataFrame(runs).groupby("table", sort=False).mean()
    means.loc["**Mean**"] = means.mean()
    header(f"Balanced accuracy, {n_repeats} × 5 shuffled folds", "Table", *means)
    for name, values in means.iterrows():
        row(name, *(int(np.round(value)) if value > 1 else value for value in values))
