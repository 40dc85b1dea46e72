"""The study behind `featuregym shortlist --adaptive`."""

from collections import Counter
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError, warnings_as_notes
from featuregym._base.monitor import Monitor
from featuregym.agents.acquiring.budget import OTHER_BUDGETS
from featuregym.data.labels import check_classes
from featuregym.data.prices import fits
from featuregym.data.sampling import stratified_sample
from featuregym.selection.adaptive import AdaptiveClassifier, at_true_shares
from featuregym.selection.decision import Decision
from featuregym.selection.predictor import MOST_ROWS
from featuregym.selection.shortlist import ShortlistClassifier
from featuregym.studies.conducting import conduct
from featuregym.studies.measures import BALANCED_ACCURACY
from featuregym.studies.predicting import ROWS_A_SIZE, Predicting
from featuregym.studies.problem import Fitted, Method, Problem, Rows
from featuregym.studies.significance import interval
from featuregym.studies.study import ALL_FEATURES, CONFIDENCE, Study

ROW_BY_ROW, FIXED = "Row by row", "Fixed shortlist"
N_PATHS = 8
_ROWS_FOR_PATHS = 20_000
_LEAST_USE = 0.01  # A column counts among the features if this share of the rows asks for it.


class Path(NamedTuple):
    """The columns that some rows measure, in order; those rows' share; and the shares of their commonest answers."""

    columns: tuple[Hashable, ...]
    share: float
    answers: dict[str, float]

    def answers_in_words(self) -> str:
        return ", ".join(f"{name} {share:.0%}" for name, share in self.answers.items())


@dataclass(frozen=True)
class AdaptiveStudy(Study):
    """A study whose `model` is an `AdaptiveClassifier`."""

    @cached_property
    def curves(self) -> pd.DataFrame:
        """For each `method` and `budget`: the held-out `mean_cost`, and the `score` from `low` to `high`."""
        found, table = [], self.problem.table
        extras = self.out_of_fold.extras if self.out_of_fold else {}
        for (method, share), both in ((key, each) for key, each in extras.items() if isinstance(key, tuple)):
            predictions, rng = both[:, 0].astype(np.int64), np.random.default_rng(self.problem.seed)
            score, span = self.measure.score(table.labels, predictions), interval(table, predictions, self.measure, rng)
            if (method, share) == (ROW_BY_ROW, 1) and self.verdict:
                span = self.verdict.interval
            found.append((method, share * self.model.mean_cost, float(both[:, 1].mean()), score, *span))
        curves = pd.DataFrame(found, columns=["method", "budget", "mean_cost", "score", "low", "high"])
        is_asked = curves.budget == self.model.mean_cost
        # A budget that changes nothing is no new point.
        repeats = (
            curves.assign(is_asked=is_asked)
            .sort_values("is_asked", ascending=False, kind="stable")
            .duplicated(["method", "mean_cost", "score"])
        )
        return curves[~repeats.sort_index() & (curves.mean_cost > 0) | is_asked].reset_index(drop=True)

    @property
    def held_out_cost(self) -> float | None:
        """The mean price of a held-out row."""
        ours = self.curves[(self.curves.method == ROW_BY_ROW) & (self.curves.budget == self.model.mean_cost)]
        return float(ours.mean_cost.iloc[0]) if len(ours) else None

    @cached_property
    def sample(self) -> pd.DataFrame:
        """The rows that the paths are counted on."""
        return self.problem.X.iloc[
            stratified_sample(self.problem.table.labels, _ROWS_FOR_PATHS, np.random.default_rng(0))
        ]

    @cached_property
    def use(self) -> pd.Series:
        """The share of the rows that ask for each of the features."""
        return _use(self.model, self.sample)[list(self.features)]

    @cached_property
    def paths(self) -> list[Path]:
        """The commonest paths."""
        with warnings_as_notes():
            order, answers = self.model.measuring_order(self.sample), _answers(self.model, self.sample)
        paths, places, counts = np.unique(order, axis=0, return_inverse=True, return_counts=True)
        found = []
        for i in np.argsort(-counts, kind="stable")[:N_PATHS]:
            usual = Counter(answers[places == i].tolist()).most_common(3)
            shares = {
                str(self.model.classes_[answer]): n / counts.item(i) for answer, n in usual if n >= counts[i] / 200
            }
            found.append(
                Path(tuple(self.problem.X.columns[paths[i][paths[i] >= 0]]), counts.item(i) / len(order), shares)
            )
        return found

    def glossary(self) -> list[str]:
        shares = self.model.acquirer_.guide.shares
        return [
            self.measure.meaning,
            f"{FIXED} measures the same columns on every row: the best that the budget buys.",
            "Row by row, the other budgets only move where the same model stops; one trained for them may do better.",
            self.model.decision_.in_words(self.model.classes_, shares),
        ]

    def conclusion(self) -> str:
        if (cost := self.held_out_cost) is None:
            return super().conclusion()
        allowed = self.model.mean_cost
        return f"A held-out row costs {cost:.3g} on average, of the {allowed:g} allowed. {super().conclusion()}"

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "task": "classes",
            "mean_cost": self.model.mean_cost,
            "held_out_mean_cost": self.held_out_cost,
            "curves": self.curves.to_dict("records"),
            "use": self.use.to_dict(),
            "paths": [path._asdict() for path in self.paths],
        }


def study_adaptive(
    problem: Problem,
    monitor: Monitor,
    mean_cost: float,
    agent: Any,
    costs: dict[str, float] | None = None,
    max_cost: float | None = None,
    positive: str | None = None,
    threshold: float | None = None,
) -> AdaptiveStudy:
    """Compare measuring row by row with the fixed shortlist that `agent` finds, under several budgets."""
    if problem.is_number:
        raise InputError("--adaptive needs a label of classes, and this one was taken as a number (see --task).")
    check_classes(problem.y, len(problem.y), "--adaptive")
    table = problem.table
    decision = Decision().given(table.classes, np.bincount(table.labels) / table.n_rows, positive, threshold)
    predicting = Predicting(problem, decision, gives_classes=True)

    def shared(rows: Rows) -> dict[str, Any]:
        prices = None if costs is None else {name: price for name, price in costs.items() if name in rows.X}
        return {"costs": prices, "keep": rows.keep, "random_state": problem.seed}

    def row_by_row(rows: Rows, monitor: Monitor) -> Fitted:
        model = AdaptiveClassifier(mean_cost, max_features=problem.max_features, max_cost=max_cost, **shared(rows))
        model.fit(rows.X, rows.y, rows.groups, monitor=monitor).decision_ = decision

        def predict(X: pd.DataFrame, model: AdaptiveClassifier = model) -> np.ndarray:
            return problem.numbered(model.classes_)[_answers(model, X)]

        def under(threshold: float, X: pd.DataFrame) -> np.ndarray:
            other, acquirer = copy(model), model.acquirer_
            other.acquirer_ = acquirer._replace(stopping=acquirer.stopping._replace(threshold=threshold))
            return np.column_stack([predict(X, other), other.measured(X) @ model.prices_])

        def confidence(X: pd.DataFrame) -> np.ndarray:
            return at_true_shares(model).predict_proba(X)[np.arange(len(X)), _answers(model, X)]

        extras: dict[Hashable, Any] = {
            (ROW_BY_ROW, share): partial(under, each)
            for share, each in zip(OTHER_BUDGETS, model.front_.threshold, strict=True)
        }
        use = _use(model, rows.X.iloc[:: -(-len(rows.X) // _ROWS_FOR_PATHS)])
        return Fitted(
            model, tuple(use.index[use >= min(_LEAST_USE, use.max())]), predict, extras | {CONFIDENCE: confidence}
        )

    def fixed(rows: Rows, monitor: Monitor) -> Fitted:
        prices = pd.Series(shared(rows)["costs"], rows.X.columns, float).fillna(1)
        most = problem.max_features or max(
            1, int(fits(prices.sort_values().cumsum(), max(OTHER_BUDGETS) * mean_cost).sum())
        )
        model = ShortlistClassifier(
            most, agent=agent, n_jobs=rows.n_threads, max_cost=max(OTHER_BUDGETS) * mean_cost, **shared(rows)
        )
        front = model.fit(rows.X, rows.y, groups=rows.groups, monitor=monitor.phase(0.5)).front_

        def best_within(share: float, most_rows: int) -> Fitted:
            affordable = front[fits(front.cost, share * mean_cost)]
            if affordable.empty:
                return Fitted(None, (), lambda X: np.zeros(len(X), np.int64))
            return predicting.on_columns(
                rows, affordable.features[affordable.score.idxmax()], most_rows, monitor.part(0)
            )

        def under(share: float, X: pd.DataFrame) -> np.ndarray:
            fitted = asked if share == 1 else best_within(share, ROWS_A_SIZE)
            return np.column_stack([fitted.predict(X), np.full(len(X), prices[list(fitted.features)].sum())])

        asked = best_within(1, MOST_ROWS)
        return asked._replace(extras={(FIXED, share): partial(under, share) for share in OTHER_BUDGETS})

    baselines = {FIXED: Method(fixed, 0.4), ALL_FEATURES: Method(predicting.on_all_columns, 0.15)}
    return AdaptiveStudy(**conduct(problem, Method(row_by_row, 1), baselines, BALANCED_ACCURACY, monitor))


def _answers(model: AdaptiveClassifier, X: pd.DataFrame) -> np.ndarray:
    return model.decision_.classes(at_true_shares(model).predict_proba(X), model.acquirer_.guide.shares)


def _use(model: AdaptiveClassifier, X: pd.DataFrame) -> pd.Series:
    with warnings_as_notes():
        return pd.Series(model.measured(X).mean(axis=0), X.columns).sort_values(ascending=False, kind="stable")
