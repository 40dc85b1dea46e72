"""The study behind `featuregym select`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from featuregym._base.monitor import Monitor
from featuregym.evolution.metrics import SEARCH_ROWS
from featuregym.scoring.objectives import f_measure
from featuregym.selection.redml import EDML, REDML
from featuregym.studies.conducting import conduct
from featuregym.studies.measures import adjusted_rand
from featuregym.studies.problem import Fitted, Method, Problem, Rows
from featuregym.studies.study import ALL_FEATURES, SELECTED, Comparison, Study

# EDML clusters on every column, so as a baseline on a big table it gets fewer generations: rows × columns × classes.
_EDML_WORK = 10_000_000
_THREADED_WORK = 12_000


class MetricStudy(Study):
    """A study whose `model` is an `REDML`."""

    def plain_f(self, comparison: Comparison) -> float:
        """Return the paper's measure, on the rows seen."""
        return f_measure(self.problem.table.labels, comparison.predictions)

    def glossary(self) -> list[str]:
        return [
            self.measure.meaning,
            "All features is plain k-means. EDML (evolutionary distance metric learning) weights every column. "
            "Trivial is one cluster.",
        ]

    def summary(self) -> dict[str, Any]:
        front = self.model.front_
        return super().summary() | {
            "f_measure": self.plain_f(self.comparisons[SELECTED]),
            "weights": list(front.weights[front.n_features == len(self.features)].item()),
            "front": front.to_dict("records"),
        }

    def _plain(self, name: str, comparison: Comparison) -> dict[str, Any]:
        return super()._plain(name, comparison) | {"f_measure": self.plain_f(comparison)}


def study_metric(problem: Problem, monitor: Monitor, agent: Any = "linear", matrix: str = "diagonal") -> MetricStudy:
    """Compare R-EDML with plain k-means and with EDML."""

    def redml(rows: Rows, monitor: Monitor) -> Fitted:
        model = REDML(problem.max_features, matrix=matrix, keep=rows.keep, agent=agent)
        return _fit(model, problem, rows, monitor)

    def edml(n_generations: int, rows: Rows, monitor: Monitor) -> Fitted:
        return _fit(EDML(n_generations=n_generations), problem, rows, monitor)

    work = min(len(problem.X), SEARCH_ROWS) * problem.X.shape[1] * problem.table.n_classes
    if work < _THREADED_WORK:  # Python's own work is then most of the search, and threads would only take turns at it.
        problem = replace(problem, n_threads=1)
    n_generations = int(np.clip(_EDML_WORK // work, 1, EDML().n_generations))
    baselines = {
        ALL_FEATURES: Method(partial(edml, 0), 0.1),
        "EDML": Method(partial(edml, n_generations), 0.5, is_held_out=False),
    }
    return MetricStudy(**conduct(problem, Method(redml, 1), baselines, adjusted_rand(problem.table.n_classes), monitor))


def _fit(model: Any, problem: Problem, rows: Rows, monitor: Monitor) -> Fitted:
    """Each cluster takes the name of a different class, so that clusters can be tested as predictions."""
    model.set_params(n_jobs=rows.n_threads, random_state=problem.seed).fit(rows.X, rows.y, rows.groups, monitor=monitor)
    labels, classes = pd.factorize(np.asarray(rows.y))
    k = len(classes)
    shares = np.bincount(model.predict(rows.X) * k + labels, minlength=k * k).reshape(k, k) / np.bincount(labels)
    names = problem.numbered(classes[linear_sum_assignment(shares, maximize=True)[1]])
    return Fitted(model, tuple(rows.X.columns[model.get_support()]), lambda X: names[model.predict(X)])
