"""Tables 1 to 4 of Ali et al. (2018). The paper defines none of its methods exactly; these are our readings."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.feature_selection import f_classif
from sklearn.preprocessing import scale

from featuregym import __version__
from featuregym.agents.solving import solve
from featuregym.data.bundled import load_dataset
from featuregym.envs.element_insertion import ElementInsertionEnv
from featuregym.experiments.cross_validation import split
from featuregym.experiments.runner import Grid, Run
from featuregym.experiments.statistics import margin, paired_test
from featuregym.scoring.kmeans_scorer import score_metrics
from featuregym.scoring.objectives import f_measure
from featuregym.selection.redml import EDML, REDML

N_SEEDS, N_FOLDS = 10, 5
ALL_ROWS = -1  # The `fold` of a run that searches and scores every row, as the paper does.
MEASURE = "Pairwise F on the rows searched"
BASELINE = "edml"
IMPORTANT_SHARE = 0.1  # Of EDML's largest weight.

# The paper's F and number of features. It does not say which scenarios it numbered 1 to 3.
PUBLISHED: dict[str, dict[str, tuple]] = {
    "glass": {
        "edml": (0.5416, 3.3),
        "r-edml": (0.5386, 1),
        "subset-selection": (0.5377, 4.5),
        "feature-scoring": (0.5348, 3.5),
    },
    "wine": {
        "edml": (0.9497, 6.3),
        "r-edml": (0.8990, 2.9),
        "subset-selection": (0.8652, 5.5),
        "feature-scoring": (0.9311, 7),
    },
    "vehicle": {
        "edml": (0.4285, 3.6),
        "r-edml": (0.4453, 2.2),
        "subset-selection": (0.4187, 3.5),
        "feature-scoring": (0.4363, 6.5),
    },
    "cube": {"after": (1, 2.4), "feedback": (0.9820, 2), "parallel": (0.9210, 1.6), "merged": (None, None)},
}

Fitted = tuple[Any, list[str]]  # A model, and the columns that it takes.


def _edml(X: pd.DataFrame, y: pd.Series, seed: int, **settings: Any) -> Fitted:
    return EDML(objective="f_measure", random_state=seed, **settings).fit(X, y), list(X)


def _redml(X: pd.DataFrame, y: pd.Series, seed: int, **settings: Any) -> Fitted:
    return REDML(objective="f_measure", random_state=seed, **settings).fit(X, y), list(X)


def _subset_selection(X: pd.DataFrame, y: pd.Series, seed: int) -> Fitted:
    """Forward selection with equal weights, until a further feature does not help."""
    env = ElementInsertionEnv(X=X, y=y, population=np.ones(X.shape[1]), max_features=X.shape[1], random_state=seed)
    front = solve(env, "greedy")
    last = int(np.argmax(np.diff(front.score, append=-np.inf) <= 0))
    return _edml(X[list(front.features[last])], y, seed, n_generations=0)


def _feature_scoring(X: pd.DataFrame, y: pd.Series, seed: int) -> Fitted:
    """The best prefix of the features, ranked by ANOVA F."""
    ranked = X.iloc[:, np.argsort(-f_classif(X, y)[0], kind="stable")]
    best = score_metrics(scale(ranked), y, np.tri(X.shape[1]), random_state=seed).argmax()
    return _edml(ranked.iloc[:, : best + 1], y, seed, n_generations=0)


_as_published = partial(_redml, tolerance=0.01, agent="tabular", policy="renew", reference="edml")
METHODS: dict[str, Callable[..., Fitted]] = {
    "edml": _edml,
    "r-edml": _as_published,
    "r-edml-default": _redml,
    "subset-selection": _subset_selection,
    "feature-scoring": _feature_scoring,
}
SCENARIOS = {name: partial(_as_published, scenario=name) for name in PUBLISHED["cube"]}

_table = cache(load_dataset)


def grid(n_seeds: int) -> Grid:
    """Return a run on every row, and one for each held-out fold, of each method on each table."""
    runs = [
        Run(table, method, seed, fold)
        for seed in range(n_seeds)
        for table in PUBLISHED
        for method in (SCENARIOS if table == "cube" else METHODS)
        for fold in range(ALL_ROWS, N_FOLDS)
    ]
    settings = {"paper": "r-edml", "version": __version__, "seeds": n_seeds}
    return Grid(
        settings, runs, ("score", "n_features", "refit_score", "trivial_score"), lambda run: (carry_out, (run,))
    )


def carry_out(run: Run) -> dict[str, float]:
    """Search, and score on the held-out rows or, for `ALL_ROWS`, on the rows searched."""
    whole = _table(run.dataset)
    seen, (X, y) = (whole, whole) if run.fold == ALL_ROWS else split(*whole, run, N_FOLDS, shuffle=True)
    model, columns = (METHODS | SCENARIOS)[run.method](*seen, run.seed)
    weights = np.diag(model.metric_)
    measured = {
        "score": model.score(X[columns], y),
        "n_features": int((weights >= IMPORTANT_SHARE * weights.max()).sum()) if run.method == "edml" else len(weights),
        "trivial_score": f_measure(y, np.zeros(len(y))),
    }
    if run.fold == ALL_ROWS:
        refit = KMeans(y.nunique(), n_init=10, random_state=run.seed).fit_predict(model.transform(X[columns]))
        measured["refit_score"] = f_measure(y, refit)
    return measured


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each table and method. Intervals and tests are over seeds."""
    rows = []
    for (table, method), part in runs.groupby(["dataset", "method"], sort=False):
        searched, held_out = part[part.fold == ALL_ROWS], part[part.fold != ALL_ROWS]
        baseline = runs[(runs.dataset == table) & (runs.method == BASELINE) & (runs.fold == ALL_ROWS)]
        paper_score, paper_size = PUBLISHED[table].get(method, (None, None))
        rows.append(
            {
                "dataset": table,
                "method": method,
                "paper": paper_score,
                "score": searched.score.mean(),
                "margin": margin(searched.score),
                "refit": searched.refit_score.mean(),
                "held out": held_out.score.mean(),
                "trivial": searched.trivial_score.mean(),
                "paper's features": paper_size,
                "features": searched.n_features.mean(),
                f"p against {BASELINE}": paired_test(searched, baseline, "seed"),
            }
        )
    return pd.DataFrame(rows)


def comparable(runs: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the runs that can be paired, and the column that pairs them."""
    return runs[runs.fold == ALL_ROWS], "seed"
