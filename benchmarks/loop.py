"""What each part of R-EDML's generation loop adds, on tables that it was not tuned on."""

import warnings
from time import process_time
from unittest.mock import patch

import pandas as pd
from joblib import Parallel, delayed
from peers import keel_tables
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits
from timing import header, row

import featuregym as fg
from featuregym.evolution.metrics import first_generation
from featuregym.experiments.statistics import margin
from featuregym.selection import redml_search

CAP, N_SEEDS, MOST_ROWS = 5, 3, 600
DEFAULT = "Default"
# Each has settings, and replacements in the search's module.
VARIANTS = {
    DEFAULT: ({}, {}),
    "One generation, the same evaluations": ({"n_generations": 1, "agent_evaluations": 165}, {}),
    "Twelve times the generations": ({"n_generations": 72}, {}),
    "A random first population": (
        {},
        {"shaped_generation": lambda size, scorer, rng: first_generation(size, scorer.sample.n_features, rng)},
    ),
    "One step of jDE a generation": ({}, {"BREEDINGS": 1}),
    "A new agent each generation": ({"policy": "renew"}, {}),
}


def one_table(name, X, y, seed):
    warnings.simplefilter("ignore")
    fg.REDML(2, n_generations=1).fit(X, y)  # Loads the kernels.
    runs = []
    for variant, (settings, replacements) in VARIANTS.items():
        with patch.dict(vars(redml_search), replacements), threadpool_limits(1):
            start = process_time()
            model = fg.REDML(CAP, tolerance=0, random_state=seed, **settings).fit(X, y)
            seconds = process_time() - start
            clusters = KMeans(y.nunique(), n_init=10, random_state=seed).fit_predict(model.transform(X))
        runs.append((name, variant, adjusted_rand_score(y, clusters), seconds))
    return runs


if __name__ == "__main__":
    tables = keel_tables(8, MOST_ROWS)
    jobs = (delayed(one_table)(name, *table, seed) for name, table in tables.items() for seed in range(N_SEEDS))
    runs = pd.DataFrame(
        [run for some in Parallel(-1)(jobs) for run in some], columns=["table", "variant", "ari", "seconds"]
    )
    scores, seconds = (runs.pivot_table(each, "table", "variant") for each in ("ari", "seconds"))
    header(f"Refitted ARI with at most {CAP} features, on {len(tables)} tables", "", "ARI", "Difference", "CPU time")
    for variant in VARIANTS:
        gaps = scores[variant] - scores[DEFAULT]
        difference = f"{gaps.mean():+.3f} ± {margin(gaps):.3f}" * (variant != DEFAULT)
        row(variant, scores[variant].mean(), difference, f"{(seconds[variant] / seconds[DEFAULT]).median():.1f}x")
