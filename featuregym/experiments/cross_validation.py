"""Cross-validate any methods on any tables, with the runner."""

import warnings
from collections.abc import Mapping
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from featuregym import __version__
from featuregym._base.checks import check_count
from featuregym._base.files import FilePath
from featuregym.data.folds import seeded_splits
from featuregym.data.labels import encode_labels
from featuregym.data.sampling import take_rows
from featuregym.experiments.fingerprints import as_text, code_digest, table_digest
from featuregym.experiments.runner import Grid, Results, Run, run_grid

MEASURES = ("score", "n_features", "select_seconds", "train_seconds")
_SHAPING_CONFIG = "transform_output", "enable_metadata_routing", "assume_finite"


def run_experiment(
    tables: Mapping[str, tuple[Any, Any]],
    methods: Mapping[str, Any],
    out: FilePath,
    *,
    n_seeds: int = 5,
    n_folds: int = 5,
    scoring: Any = "balanced_accuracy",
    n_jobs: int | None = -1,
    scheduler: str | None = None,
    verbose: bool = False,
) -> Results:
    """Score each method on shuffled stratified folds of each table, storing every run in `out` as it ends.

    Call it again after a kill and it carries on. The scores do not depend on the workers.

    Parameters
    ----------
    tables : dict
        Names, and ``(X, y)``.
    methods : dict
        Names, and scikit-learn estimators or pipelines. Every `random_state` in them is set to the run's seed.
    out : str or path
        A new folder, or one from the same call.
    n_seeds, n_folds : int
    scoring : str or callable
        As in scikit-learn; None for the estimator's own `score`.
    n_jobs : int
        Local processes.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers are used instead.
    verbose : bool
        Draw a progress bar.

    Returns
    -------
    runs, failures : pandas.DataFrame
        `runs` is `results.csv`. `failures` lists the runs that raised an error, which do not stop the rest.

    Examples
    --------
    >>> import tempfile
    >>> from featuregym import UCSClassifier, load_dataset
    >>> tables, methods = {"wine": load_dataset("wine")}, {"ucs": UCSClassifier()}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results = run_experiment(tables, methods, folder, n_seeds=1, n_jobs=1)
    >>> len(results.runs), bool(results.runs.score.mean() > 0.9)
    (5, True)
    """
    seeds, folds = range(check_count("n_seeds", n_seeds)), range(check_count("n_folds", n_folds, 2))
    tables, methods = {str(name): tables[name] for name in tables}, {str(name): methods[name] for name in methods}
    config = get_config()
    settings = {
        "version": __version__,
        "tables": {name: [table_digest(part) for part in table] for name, table in tables.items()},
        "methods": {
            name: {key: as_text(value) for key, value in ({"": type(each)} | each.get_params()).items()}
            for name, each in methods.items()
        },
        "seeds": n_seeds,
        "folds": n_folds,
        "scoring": as_text(scoring),
        "code of the methods or the scoring": code_digest((methods, scoring)),
        "scikit-learn's configuration": {name: config[name] for name in _SHAPING_CONFIG},
    }
    runs = [
        Run(table, method, seed, fold) for seed in seeds for table in tables for method in methods for fold in folds
    ]

    def job(run: Run) -> tuple:
        return _configured, (config, methods[run.method], *tables[run.dataset], run, n_folds, True, scoring)

    return run_grid(Grid(settings, runs, MEASURES, job), out, n_jobs, scheduler, verbose)


def _configured(config: dict[str, Any], *arguments: Any) -> dict[str, float]:
    """Another process does not know of the caller's `sklearn.set_config`."""
    with config_context(**config):
        return score_fold(*arguments)


def split(X: Any, y: Any, run: Run, n_folds: int, shuffle: bool) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Return the run's training and test rows, each as ``(X, y)``."""
    train, test = seeded_splits(encode_labels(y)[0], n_folds, run.seed if shuffle else None)[run.fold]
    return (take_rows(X, train), take_rows(y, train)), (take_rows(X, test), take_rows(y, test))


def score_fold(method: Any, X: Any, y: Any, run: Run, n_folds: int, shuffle: bool, scoring: Any) -> dict[str, float]:
    """Fit a method on a run's training rows, and score it on the rest. A pipeline's last step is timed apart."""
    (seen, known), unseen = split(X, y, run, n_folds, shuffle)
    model = clone(method)
    model.set_params(**{name: run.seed for name in model.get_params() if name.rpartition("__")[2] == "random_state"})
    steps = (
        [step for _, step in model.steps if step not in (None, "passthrough")]
        if isinstance(model, Pipeline)
        else [model]
    )
    start = perf_counter()
    for step in steps[:-1]:
        seen = step.fit_transform(seen, known)
    selected = perf_counter()
    steps[-1].fit(seen, known)
    trained = perf_counter()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
        score = check_scoring(model, scoring)(model, *unseen)
    sizes = [step.get_support().sum() for step in (model, *model.get_params().values()) if _is_fitted_selector(step)]
    measured = (
        float(score),
        int(min(sizes, default=np.shape(X)[1])),
        round(selected - start, 4),
        round(trained - selected, 4),
    )
    return dict(zip(MEASURES, measured, strict=True))


def _is_fitted_selector(step: Any) -> bool:
    return hasattr(step, "get_support") and hasattr(step, "n_features_in_")
