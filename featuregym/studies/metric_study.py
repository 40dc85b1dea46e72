"""The study behind `featuregym select`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.data.labels import encode_labels
from featuregym.evolution.metrics import SEARCH_ROWS
from featuregym.scoring.objectives import OBJECTIVES, f_measure, trivial_score
from featuregym.selection.redml import EDML, REDML
from featuregym.studies.held_out import Problem, Trial, hold_out
from featuregym.studies.study import ALL_FEATURES, SELECTED, TRIVIAL, Comparison, Study

# EDML clusters on every column, so as a baseline on a big table it gets fewer generations: rows × columns × classes.
_EDML_WORK = 10_000_000


@dataclass(frozen=True)
class MetricStudy(Study):
    """A study of R-EDML."""

    model: REDML

    def summary(self) -> dict[str, Any]:
        front = self.model.front_
        return super().summary() | {
            "f_measure": self.comparisons[SELECTED].f_measure,
            "weights": list(front.weights[front.n_features == len(self.features)].item()),
            "front": front.to_dict("records"),
        }


def study_metric(problem: Problem, monitor: Monitor, agent: Any, matrix: str) -> MetricStudy:
    """Search every row, then fit the baselines, then do it all again inside folds."""
    X, y, seed = problem.X, problem.y, problem.seed
    (labels, classes), share = encode_labels(y, len(X)), 1 / (problem.n_folds + 1.5)

    def redml(n_jobs: int) -> REDML:
        settings = {"matrix": matrix, "keep": problem.keep, "agent": agent}
        return REDML(problem.max_features, **settings, n_jobs=n_jobs, random_state=seed)

    def compare(model: REDML | EDML) -> Comparison:
        return Comparison(int(model.get_support().sum()), model.score_, f_measure(labels, model.predict(X)))

    def try_fold(train: np.ndarray, test: np.ndarray, monitor: Monitor) -> Trial:
        seen, unseen = (X.iloc[train], labels[train]), X.iloc[test]
        model = redml(1).fit(*seen, monitor=monitor)
        plain = EDML(n_generations=0, random_state=seed).fit(*seen, monitor=monitor)
        predictions = {SELECTED: model.predict(unseen), ALL_FEATURES: plain.predict(unseen)}
        return Trial(predictions | {TRIVIAL: np.zeros(len(test))}, tuple(X.columns[model.get_support()]))

    model = redml(problem.n_threads).fit(X, y, monitor=monitor.part(share))
    comparisons = {SELECTED: compare(model)}
    work = min(len(X), SEARCH_ROWS) * X.shape[1] * len(classes)
    for method, n_generations in (ALL_FEATURES, 0), ("EDML", int(np.clip(_EDML_WORK // work, 1, EDML().n_generations))):
        if not monitor.expired:
            baseline = EDML(n_generations=n_generations, n_jobs=problem.n_threads, random_state=seed)
            baseline.fit(X, y, monitor=monitor.part(share / 2))
        if not monitor.expired:
            comparisons[method] = compare(baseline)
    trivial = (trivial_score(np.bincount(labels), objective) for objective in (model.objective, "f_measure"))
    comparisons[TRIVIAL] = Comparison(0, *trivial)

    held_out = hold_out(problem, labels, try_fold, OBJECTIVES[model.objective], monitor.part(share * problem.n_folds))
    return MetricStudy(
        problem, tuple(X.columns[model.get_support()]), "ARI", comparisons, held_out, monitor.expired, model
    )
