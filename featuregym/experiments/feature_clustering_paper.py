"""Tables 2 and 3 of Andersen, Lensen and Browne (2022), under the protocol of the authors' code."""

from functools import cache
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from featuregym import __version__
from featuregym.data.bundled import load_dataset
from featuregym.experiments.cross_validation import MEASURES, score_fold
from featuregym.experiments.runner import Grid, Run
from featuregym.experiments.statistics import margin, paired_test
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.selection.feature_clusters import FeatureClusterSelector

N_SEEDS, N_FOLDS = 30, 10
OUR_SEEDS = 5  # Our selector runs UCS hundreds of times, so it gets fewer.
MEASURE = "Balanced accuracy"
BASELINE = "entropy-ranking"

# For each table: the features to keep, and the settings of UCS.
PROTOCOL: dict[str, tuple[int, dict[str, Any]]] = {
    "wine": (5, {"population_size": 1000, "n_iterations": 100_000, "p_spec": 0.6, "nu": 10}),
    "sonar": (10, {"population_size": 5000, "n_iterations": 100_000, "p_spec": 0.6, "nu": 10}),
    "zoo": (6, {"population_size": 150, "n_iterations": 10_000, "p_spec": 0.5, "nu": 5}),
    "mushroom": (10, {"population_size": 1000, "n_iterations": 10_000, "p_spec": 0.5, "nu": 5}),
}
# With `p_spec`, these give the paper's UCS.
AS_IN_ELCS: dict[str, Any] = {"max_conditions": None, "tournament_share": 0.3, "mutation_rate": 0.04, "balanced": False}

_CENTRAL = {"representative": "central", "min_cluster_size": 5}  # The hdbscan package's default size.
SELECTORS: dict[str, dict[str, Any] | None] = {
    "all-features": None,
    BASELINE: {"method": None, "dissimilarity": "vi-knn", "representative": "entropy"},
    "kmeans": {"method": "kmeans", "dissimilarity": "euclidean", **_CENTRAL},
    "kmedoids": {"method": "kmedoids", "dissimilarity": "euclidean", **_CENTRAL},
    "hdbscan": {"method": "hdbscan", "dissimilarity": "euclidean", **_CENTRAL},
    "kmedoids-vi": {"method": "kmedoids", "dissimilarity": "vi-knn", **_CENTRAL},
    "hdbscan-vi": {"method": "hdbscan", "dissimilarity": "vi-knn", **_CENTRAL},
    "default": {},
    "default-shuffled": {},
}
_NUMERIC = list(SELECTORS)[:7]
_NOMINAL = ["all-features", BASELINE, "kmedoids-vi", "hdbscan-vi"]
PUBLISHED = {
    "wine": dict(zip(_NUMERIC, [0.965, 0.955, 0.821, 0.857, 0.965, 0.943, 0.965], strict=True)),
    "sonar": dict(zip(_NUMERIC, [0.658, 0.566, 0.672, 0.658, 0.576, 0.641, 0.592], strict=True)),
    "zoo": dict(zip(_NOMINAL, [0.929, 0.703, 0.789, 0.929], strict=True)),
    "mushroom": dict(zip(_NOMINAL, [0.946, 0.949, 0.900, 0.944], strict=True)),
}

_table = cache(load_dataset)


def grid(n_seeds: int) -> Grid:
    """Return the paper's runs, and then those of our default selector."""
    theirs = [(table, method, seed) for seed in range(n_seeds) for table in PROTOCOL for method in PUBLISHED[table]]
    ours = [
        (table, method, seed)
        for seed in range(min(n_seeds, OUR_SEEDS))
        for table in PROTOCOL
        for method in ("default", "default-shuffled")
    ]
    runs = [Run(*each, fold) for each in theirs + ours for fold in range(N_FOLDS)]
    settings = {"paper": "feature-clustering", "version": __version__, "seeds": n_seeds}
    return Grid(settings, runs, MEASURES, lambda run: (carry_out, (run,)))


def carry_out(run: Run) -> dict[str, float]:
    """Select features and train UCS on one fold."""
    (k, learning), selecting = PROTOCOL[run.dataset], SELECTORS[run.method]
    selector = [] if selecting is None else [FeatureClusterSelector(k, **selecting)]
    method = make_pipeline(*selector, UCSClassifier(**learning, **AS_IN_ELCS))
    return score_fold(method, *_table(run.dataset), run, N_FOLDS, run.method.endswith("shuffled"), "balanced_accuracy")


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each table and method. Intervals are over seeds; the test pairs the ten folds."""
    rows = []
    for (table, method), part in runs.groupby(["dataset", "method"], sort=False):
        baseline = runs[(runs.dataset == table) & (runs.method == BASELINE)]
        rows.append(
            {
                "dataset": table,
                "method": method,
                "paper": PUBLISHED[table].get(method),
                "score": part.score.mean(),
                "margin": margin(part.groupby("seed").score.mean()),
                "features": part.n_features.mean(),
                "select s": part.select_seconds.mean(),
                "train s": part.train_seconds.mean(),
                f"p against {BASELINE}": None if "shuffled" in method else paired_test(part, baseline, "fold"),
            }
        )
    return pd.DataFrame(rows)


def comparable(runs: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the runs that can be paired, and the column that pairs them."""
    return runs[runs.method != "default-shuffled"], "fold"
