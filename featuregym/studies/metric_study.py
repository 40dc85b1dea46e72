"""The study behind `featuregym select`.

It calls the searches directly. Importing scikit-learn takes longer than a small search, so the estimator is
made only for those who ask for `model`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.data.table import Table
from featuregym.envs.front import front_frame
from featuregym.evolution.metrics import SEARCH_ROWS
from featuregym.scoring.objectives import OBJECTIVES, f_measure, trivial_score
from featuregym.selection.edml_search import EDMLSettings, run_edml
from featuregym.selection.metric_model import MetricModel, Outcome
from featuregym.selection.redml_search import REDMLSearch, REDMLSettings
from featuregym.studies.held_out import Problem, Trial, hold_out
from featuregym.studies.study import ALL_FEATURES, SELECTED, TRIVIAL, Comparison, Study

# EDML clusters on every column, so as a baseline on a big table it gets fewer generations: rows × columns × classes.
_EDML_WORK = 10_000_000
_PLAIN_K_MEANS = EDMLSettings(n_generations=0)


@dataclass(frozen=True)
class MetricStudy(Study):
    """A study of R-EDML."""

    table: Table
    settings: REDMLSettings
    outcome: Outcome

    @cached_property
    def model(self) -> Any:
        """The `REDML` that fitting with the same seed would give."""
        from featuregym.selection.redml import REDML

        estimator = REDML(**vars(self.settings), random_state=self.problem.seed)
        return estimator._remember_columns(self.problem.X, self.table.schema)._adopt(self.outcome, self.table)

    @property
    def front(self) -> Any:
        return front_frame([model.entry for model in self.outcome.front], self.table.schema.names)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "f_measure": self.comparisons[SELECTED].f_measure,
            "weights": self.outcome.model.weights.tolist(),
            "front": self.front.to_dict("records"),
        }


def study_metric(problem: Problem, monitor: Monitor, agent: Any, matrix: str) -> MetricStudy:
    """Search every row, then fit the baselines, then do it all again inside folds."""
    X, table = problem.X, Table.labelled(problem.X, problem.y)
    settings = REDMLSettings(problem.max_features, matrix=matrix, keep=problem.keep, agent=agent)
    labels, share = table.labels, 1 / (problem.n_folds + 1.5)

    def search(table: Table, n_jobs: int, monitor: Monitor) -> Outcome:
        return REDMLSearch(table, replace(settings, n_jobs=n_jobs), np.random.default_rng(problem.seed)).run(monitor)

    def baseline(table: Table, settings: EDMLSettings, monitor: Monitor) -> MetricModel:
        return run_edml(table, settings, np.random.default_rng(problem.seed), monitor, with_front=False).model

    def compare(model: MetricModel) -> Comparison:
        return Comparison(
            len(model.features), model.score, f_measure(labels, model.predict(table.values, all_columns=True))
        )

    def try_fold(train: np.ndarray, test: np.ndarray, monitor: Monitor) -> Trial:
        seen = Table.labelled(X.iloc[train], labels[train])
        unseen, model = seen.schema.values(X.iloc[test]), search(seen, 1, monitor).model
        predictions = {
            SELECTED: model.predict(unseen, all_columns=True),
            ALL_FEATURES: baseline(seen, _PLAIN_K_MEANS, monitor).predict(unseen, all_columns=True),
            TRIVIAL: np.zeros(len(test)),
        }
        return Trial(predictions, tuple(X.columns[list(model.features)]))

    outcome = search(table, problem.n_threads, monitor.part(share))
    comparisons = {SELECTED: compare(outcome.model)}
    work = min(table.n_rows, SEARCH_ROWS) * table.n_features * table.n_classes
    edml = EDMLSettings(n_generations=int(np.clip(_EDML_WORK // work, 1, EDMLSettings.n_generations)))
    for method, each in (ALL_FEATURES, _PLAIN_K_MEANS), ("EDML", edml):
        model = (
            None
            if monitor.expired
            else baseline(table, replace(each, n_jobs=problem.n_threads), monitor.part(share / 2))
        )
        if model and not monitor.expired:
            comparisons[method] = compare(model)
    trivial = (trivial_score(np.bincount(labels), objective) for objective in (settings.objective, "f_measure"))
    comparisons[TRIVIAL] = Comparison(0, *trivial)

    held_out = hold_out(
        problem, labels, try_fold, OBJECTIVES[settings.objective], monitor.part(share * problem.n_folds)
    )
    features = tuple(X.columns[list(outcome.model.features)])
    return MetricStudy(problem, features, "ARI", comparisons, held_out, monitor.expired, table, settings, outcome)
