"""The shortlist's predictor on any columns, for the comparisons of `featuregym shortlist`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.monitor import Monitor
from featuregym.data.table import Table
from featuregym.scoring.entropies import Entropies
from featuregym.selection.decision import Decision
from featuregym.selection.predictor import fit_predictor
from featuregym.studies.problem import Fitted, Problem, Rows

# The baseline on all columns, and the predictors of other sizes, are held to these so that a run takes seconds.
MOST_BASELINE_COLUMNS, _BASELINE_CELLS, ROWS_A_SIZE = 1000, 2_000_000, 3000


class Predicting(NamedTuple):
    """Fits predictors for a `problem`. Unless it `gives_classes`, two classes get the positive one's probability."""

    problem: Problem
    decision: Decision
    gives_classes: bool = False

    def as_predictions(self, outputs: np.ndarray, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return numbers, the probability of the positive class, or class numbers."""
        if self.problem.is_number:
            return outputs
        if self.decision.positive is not None and not self.gives_classes:
            return outputs[:, self.decision.positive]
        return self.problem.numbered(classes)[self.decision.classes(outputs, shares)]

    def on_columns(
        self, rows: Rows, columns: Sequence[Hashable], most_rows: int, monitor: Monitor, is_brief: bool = False
    ) -> Fitted:
        rng, some = np.random.default_rng(self.problem.seed), self._table(rows, columns)
        predictor = fit_predictor(some, rng, monitor, rows.n_threads, most_rows, is_brief)

        def predict(X: pd.DataFrame) -> np.ndarray:
            outputs = predictor.predict(some.schema.values(X[list(columns)]))
            return self.as_predictions(outputs, some.classes, predictor.scale)

        return Fitted(predictor, tuple(columns), predict)

    def on_all_columns(self, rows: Rows, monitor: Monitor) -> Fitted:
        columns = rows.X.columns
        if len(columns) > MOST_BASELINE_COLUMNS:
            sample = self._table(rows, columns).sample(2000, np.random.default_rng(self.problem.seed))
            information = Entropies.for_labels(sample).information(sample.labels)
            columns = columns[np.argsort(-information, kind="stable")[:MOST_BASELINE_COLUMNS]]
        return self.on_columns(rows, columns.tolist(), max(ROWS_A_SIZE, _BASELINE_CELLS // len(columns)), monitor)

    def _table(self, rows: Rows, columns: Any) -> Table:
        table = Table.unlabelled(rows.X[list(columns)]).for_label(rows.y, self.problem.is_number)
        return replace(table, groups=rows.groups)
