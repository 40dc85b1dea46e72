"""How often a selector's defaults let in one of 30 columns of noise, and what stopping early costs."""

import sys
import warnings
from math import ceil, sqrt

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from peers import with_noise
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from timing import header, row

import featuregym as fg
from featuregym.data.estimator import TableEncoder
from featuregym.data.folds import seeded_splits
from featuregym.data.sampling import stratified_sample

TABLES = (
    "glass",
    "wine",
    "vehicle",
    "sonar",
    "zoo",
    "mushroom",
    "cube",
    "segment",
    "spambase",
    "chess",
    "splice",
    "satimage",
)
MOST_ROWS = 1000


def judge(kind, selector, seen, unseen):
    """Score each selector as it is meant to be used."""
    if kind == "Shortlist":
        return balanced_accuracy_score(unseen[1], selector.predict(unseen[0]))
    if kind == "REDML":
        return selector.score(*unseen)
    learner = (
        fg.UCSClassifier(random_state=0)
        if kind == "Clusters"
        else make_pipeline(TableEncoder(), KNeighborsClassifier())
    )
    learner.fit(selector.transform(seen[0]), seen[1])
    return balanced_accuracy_score(unseen[1], learner.predict(selector.transform(unseen[0])))


def one_fit(kind, name, seed):
    warnings.simplefilter("ignore")
    rng, (X, y) = np.random.default_rng(seed), fg.load_dataset(name)
    rows = stratified_sample(y.factorize()[0], MOST_ROWS, rng)
    X, y = with_noise(X.iloc[rows], 30, rng), y.iloc[rows]
    seen, unseen = ((X.iloc[each], y.iloc[each]) for each in seeded_splits(y.factorize()[0], 4, seed)[0])
    default, untested = {
        "Shortlist": (fg.ShortlistClassifier(), fg.ShortlistClassifier(n_features=10)),
        "REDML": (fg.REDML(), fg.REDML(tolerance=0.01)),
        "Clusters": (fg.FeatureClusterSelector(), fg.FeatureClusterSelector(ceil(sqrt(X.shape[1])) + 2)),
        "AgentSelector": (fg.AgentSelector(), fg.AgentSelector(tolerance=0.01)),
    }[kind]
    result = {"selector": kind, "table": name}
    for title, selector in ("Default", default), ("No test", untested):
        kept = X.columns[selector.set_params(random_state=seed).fit(*seen).get_support()]
        noisy = kept.str.startswith(("noise", "fake")).any()
        scores = {"noise let in": noisy, "columns": len(kept), "held out": judge(kind, selector, seen, unseen)}
        result |= {f"{title}: {measure}": float(value) for measure, value in scores.items()}
    return result


if __name__ == "__main__":
    n_seeds, kinds = (
        int(sys.argv[1]) if sys.argv[1:] else 3,
        sys.argv[2:] or ("Shortlist", "REDML", "Clusters", "AgentSelector"),
    )
    jobs = (delayed(one_fit)(kind, name, seed) for kind in kinds for name in TABLES for seed in range(n_seeds))
    runs = pd.DataFrame(Parallel(-1)(jobs)).set_index(["selector", "table"])
    header(f"30 columns of noise added to each table; {n_seeds} splits of each", "Selector", "Table", *runs)
    for kind, part in runs.groupby("selector", sort=False):
        for name, means in [*part.groupby("table", sort=False).mean().iterrows(), ("**Mean**", part.mean())]:
            row(kind, name, *means)
