"""The study behind `featuregym select`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from featuregym._monitor import Monitor
from featuregym.clustering.objectives import OBJECTIVES, f_measure, trivial_score
from featuregym.data.labels import encode_labels
from featuregym.evolution.metrics import SEARCH_ROWS
from featuregym.selection.edml_search import EDMLSettings
from featuregym.selection.held_out import Problem, Trial, hold_out
from featuregym.selection.redml import EDML, REDML
from featuregym.selection.study import ALL_FEATURES, SELECTED, TRIVIAL, Comparison, Study

# EDML clusters on every column, so as a baseline on a big table it gets fewer generations: rows × columns × classes.
_EDML_WORK = 30_000_000


@dataclass(frozen=True)
class MetricStudy(Study):
    """A study whose `model` is a fitted `REDML`."""

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "f_measure": self.comparisons[SELECTED].f_measure,
            "weights": self.model.model_.weights.tolist(),
            "front": self.model.front_.to_dict("records"),
        }


def study_metric(problem: Problem, monitor: Monitor, agent: Any) -> MetricStudy:
    """Fit `REDML` on every row, then its baselines, then all of it again inside folds."""
    X, y, objective = problem.X, problem.y, "ari"
    labels, classes = encode_labels(y, len(X))
    share = 1 / (problem.n_folds + 1.5)
    search = REDML(problem.max_features, objective=objective, agent=agent, keep=problem.keep, random_state=problem.seed)
    plain = EDML(objective=objective, n_generations=0, random_state=problem.seed)

    def compare(model: REDML | EDML) -> Comparison:
        return Comparison(int(model.get_support().sum()), model.score_, f_measure(labels, model.predict(X)))

    def try_fold(train: np.ndarray, test: np.ndarray, monitor: Monitor) -> Trial:
        seen, unseen = X.iloc[train], X.iloc[test]
        model = clone(search).fit(seen, labels[train], monitor)
        predictions = {
            SELECTED: model.predict(unseen),
            ALL_FEATURES: clone(plain).fit(seen, labels[train]).predict(unseen),
            TRIVIAL: np.zeros(len(test)),
        }
        return Trial(predictions, tuple(X.columns[model.get_support()]))

    model = clone(search).set_params(n_jobs=problem.n_threads).fit(X, y, monitor.part(share))
    comparisons = {SELECTED: compare(model)}
    work = min(len(X), SEARCH_ROWS) * X.shape[1] * len(classes)
    n_generations = int(np.clip(_EDML_WORK // work, 1, EDMLSettings.n_generations))
    edml = clone(plain).set_params(n_generations=n_generations, n_jobs=problem.n_threads)
    for method, baseline in (ALL_FEATURES, clone(plain)), ("EDML", edml):
        if not monitor.stop.is_set():
            comparisons[method] = compare(baseline.fit(X, labels, monitor.part(share / 2)))
    comparisons[TRIVIAL] = Comparison(0, *(trivial_score(np.bincount(labels), o) for o in (objective, "f_measure")))

    held_out = hold_out(problem, labels, try_fold, OBJECTIVES[objective], monitor.part(share * problem.n_folds))
    features = tuple(X.columns[model.get_support()])
    return MetricStudy(problem, model, features, "ARI", comparisons, held_out, monitor.stop.is_set())
