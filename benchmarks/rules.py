"""UCS and its short model beside trees, on tables that they were not tuned on; and the selector before them."""

import sys
import warnings
from math import ceil, sqrt

import numpy as np
import pandas as pd
from imodels import FIGSClassifier
from joblib import Parallel, delayed
from peers import forest, keel_tables
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits
from timing import header, row

import featuregym as fg
from featuregym.experiments.statistics import margin

CAPS, MOST_ROWS = (10, 20), 2500


def brier(y, probabilities):
    return pd.Series(((probabilities - np.eye(probabilities.shape[1])[y]) ** 2).sum(axis=1)).groupby(y).mean().mean()


def against_trees(X, y, train, test):
    def score(model, table):
        return balanced_accuracy_score(y[test], model.predict(table.iloc[test]))

    dummies = pd.get_dummies(X).astype(float)
    ucs = fg.UCSClassifier(random_state=0).fit(X.iloc[train], y[train])
    trees = forest(random_state=0).fit(dummies.iloc[train], y[train])
    result = {"UCS": score(ucs, X), "Forest": score(trees, dummies)}
    result["UCS's Brier"] = brier(y[test], ucs.predict_proba(X.iloc[test]))
    result["Forest's"] = brier(y[test], trees.predict_proba(dummies.iloc[test]))
    result |= {"compact()": score(ucs.compact(), X), "Its rules": len(ucs.compact().rules_)}
    for cap in CAPS:
        few = fg.UCSClassifier(max_rules=cap, random_state=0).fit(X.iloc[train], y[train]).compact()
        tree = DecisionTreeClassifier(max_leaf_nodes=cap + 1, class_weight="balanced", random_state=0)
        figs = FIGSClassifier(max_rules=cap, random_state=0)
        figs.fit(dummies.iloc[train], y[train], sample_weight=compute_sample_weight("balanced", y[train]))
        result |= {
            f"{cap} rules": score(few, X),
            f"Tree, {cap}": score(tree.fit(dummies.iloc[train], y[train]), dummies),
            f"FIGS, {cap}": score(figs, dummies),
            f"Conditions, {cap}": few.rules_.conditions.map(len).sum(),
            f"In the tree's paths, {cap}": (tree.tree_.compute_node_depths() - 1)[tree.tree_.children_left < 0].sum(),
        }
    return result


def with_selectors(X, y, train, test):
    def selected(**settings):
        selector = fg.FeatureClusterSelector(min(ceil(sqrt(X.shape[1])) + 2, X.shape[1]), random_state=0, **settings)
        model = make_pipeline(selector, fg.UCSClassifier(random_state=0)).fit(X.iloc[train], y[train])
        return balanced_accuracy_score(y[test], model.predict(X.iloc[test]))

    papers = {"method": "kmedoids", "dissimilarity": "vi", "representative": "central"}
    return {"Default selector": selected(), "k-medoids, VI": selected(**papers)}


def one_fold(part, name, *fold):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        return {"table": name} | part(*fold)


def show(part, tables, pairs):
    coded = {name: (X, y.factorize()[0]) for name, (X, y) in tables.items()}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    jobs = (
        delayed(one_fold)(part, name, *table, *split) for name, table in coded.items() for split in folds.split(*table)
    )
    means = pd.DataFrame(Parallel(-1)(jobs)).groupby("table", sort=False).mean()
    header("Balanced accuracy over 3 folds", "Table", *means)
    for name, values in [*means.iterrows(), ("**Mean**", means.mean())]:
        row(name, *(round(value) if value > 1 else value for value in values))
    header("Paired differences", "What", "Mean", "Least")
    for ours, theirs in pairs:
        gaps = means[ours] - means[theirs]
        row(f"{ours} − {theirs}", f"{gaps.mean():+.3f} ± {margin(gaps):.3f}", f"{gaps.min():+.3f}, {gaps.idxmin()}")


if __name__ == "__main__":
    if "selectors" not in sys.argv:
        rivals = [(f"{cap} rules", f"{peer}, {cap}") for cap in CAPS for peer in ("Tree", "FIGS")]
        tables = keel_tables(most_rows=MOST_ROWS) | {"splice": fg.load_dataset("splice")}
        show(against_trees, tables, [("UCS", "Forest"), ("Forest's", "UCS's Brier"), *rivals])
    if "trees" not in sys.argv:
        show(with_selectors, keel_tables(11, 1000), [("Default selector", "k-medoids, VI")])
