"""The study behind `featuregym shortlist`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.prices import fits
from featuregym.scoring.vote import NeighbourVote
from featuregym.selection.decision import Decision
from featuregym.selection.shortlist import ShortlistClassifier, ShortlistRegressor
from featuregym.selection.shortlist_search import DEFAULT_AGENT
from featuregym.studies.conducting import conduct
from featuregym.studies.measures import BALANCED_ACCURACY, R_SQUARED, auc
from featuregym.studies.predicting import ROWS_A_SIZE, Predicting
from featuregym.studies.problem import Fitted, Method, Problem, Rows
from featuregym.studies.significance import interval
from featuregym.studies.study import ALL_FEATURES, CONFIDENCE, SELECTED, Study


@dataclass(frozen=True)
class ShortlistStudy(Study):
    """A study whose `model` is a `ShortlistClassifier` or a `ShortlistRegressor`."""

    def further_measures(self) -> dict[str, Callable[[np.ndarray], float]]:
        """Return what is told of predictions besides the study's own measure."""
        truth, decide = self.problem.truth, self.measure.decide
        if self.problem.is_number:
            return {"typical error": lambda predictions: float(np.abs(predictions - truth).mean())}
        if (positive := self.model.decision_.positive) is None:
            return {}

        def recall(label: int, probabilities: np.ndarray) -> float:
            return float(np.mean(decide(probabilities[truth == label]) == label))

        return {"sensitivity": partial(recall, positive), "specificity": partial(recall, 1 - positive)}

    @cached_property
    def held_out_table(self) -> pd.DataFrame:
        """For each size and comparison: its held-out `score`, from `low` to `high`, and the further measures."""
        if self.out_of_fold is None:
            return pd.DataFrame(columns=["method", "n_features", "score", "low", "high"])
        found, table = self.out_of_fold, self.problem.table
        sizes = [(f"Top {size}", size, each) for size, each in found.extras.items() if isinstance(size, int)]
        others = [
            (name, len(each.features), found.predictions.get(name, each.predictions))
            for name, each in self.comparisons.items()
        ]
        rows = []
        for name, size, predictions in sizes + others:
            score, rng = self.measure.score(self.problem.truth, predictions), np.random.default_rng(self.problem.seed)
            low, high = (
                self.verdict.interval
                if name == SELECTED and self.verdict
                else interval(table, predictions, self.measure, rng)
                if size
                else (score, score)
            )
            further = {measure: of(predictions) for measure, of in self.further_measures().items()}
            rows.append({"method": name, "n_features": size, "score": score, "low": low, "high": high} | further)
        return pd.DataFrame(rows)

    def _in_order(self, vote: NeighbourVote) -> list[tuple[int, float]]:
        order = [vote.sample.schema.names.index(name) for name in self.features]  # The model's own ranking.
        return [(j, vote.score(order[: place + 1])) for place, j in enumerate(order)]

    @property
    def ranked(self) -> list[Hashable]:
        """Every column, from the best down."""
        return self.problem.X.columns[self.model.ranking_.argsort()].tolist()

    def glossary(self) -> list[str]:
        lines = [
            self.measure.meaning,
            "Top N is the N best columns, found again in each fold. Trivial gives every row the same answer.",
        ]
        if self.problem.is_number:
            return [
                *lines,
                f"The typical error is the mean distance from the true {self.problem.y.name}, in its units.",
            ]
        model = self.model
        if model.decision_.positive is not None:
            lines.append(
                "Sensitivity is the share of positive rows that are found; specificity, the same for the others."
            )
        return [*lines, model.decision_.in_words(model.classes_, model.predictor_.scale)]

    def summary(self) -> dict[str, Any]:
        held_out, model = self.held_out_table, self.model
        records = held_out.rename(columns=lambda name: name.replace(" ", "_")).to_dict("records")
        positive = None if self.problem.is_number else model.decision_.positive
        ours: dict[Any, Any] = next((each for each in records if each["method"] == SELECTED), {})
        return super().summary() | {
            "task": "number" if self.problem.is_number else "classes",
            "positive": None if positive is None else model.classes_.tolist()[positive],
            **{key: ours.get(key) for key in (name.replace(" ", "_") for name in self.further_measures())},
            "front": model.front_.to_dict("records"),
            "held_out": records,
            "ranking": self.ranked,
        }


def study_shortlist(
    problem: Problem,
    monitor: Monitor,
    agent: Any = DEFAULT_AGENT,
    costs: dict[str, float] | None = None,
    max_cost: float | None = None,
    positive: str | None = None,
    threshold: float | None = None,
) -> ShortlistStudy:
    """Compare the shortlist with each other size, and with its own predictor on all columns."""
    table, decision, measure = problem.table, Decision(), R_SQUARED
    if not problem.is_number:
        shares = np.bincount(table.labels) / table.n_rows
        decision, measure = decision.given(table.classes, shares, positive, threshold), BALANCED_ACCURACY
        if decision.positive is not None:
            measure = auc(decision.positive, shares[decision.positive] if threshold is None else threshold)
    elif positive is not None or threshold is not None:
        raise InputError(
            "--positive and --threshold need two classes, and the label was taken as a number (see --task)."
        )

    predicting = Predicting(problem, decision)

    def shortlist(rows: Rows, monitor: Monitor) -> Fitted:
        prices = None if costs is None else {name: price for name, price in costs.items() if name in rows.X}
        most = problem.max_features or max(10, len(rows.keep or ()))
        settings = {"costs": prices, "max_cost": max_cost, "keep": rows.keep, "agent": agent, "n_jobs": rows.n_threads}
        model: Any = (ShortlistRegressor if problem.is_number else ShortlistClassifier)(most, **settings)
        model.set_params(random_state=problem.seed).fit(rows.X, rows.y, groups=rows.groups, monitor=monitor)
        ranked = rows.X.columns[model.ranking_.argsort()].tolist()

        def predict(X: pd.DataFrame) -> np.ndarray:
            if problem.is_number:
                return model.predict(X)
            return predicting.as_predictions(model.predict_proba(X), model.classes_, model.predictor_.scale)

        def confidence(X: pd.DataFrame) -> np.ndarray:
            probabilities = model.predict_proba(X)
            return probabilities[np.arange(len(X)), decision.classes(probabilities, model.predictor_.scale)]

        def top(size: int, X: pd.DataFrame) -> np.ndarray:
            if size == model.support_.sum() and len(rows.X) <= ROWS_A_SIZE:
                return predict(X)
            return predicting.on_columns(rows, ranked[:size], ROWS_A_SIZE, monitor.part(0), is_brief=True).predict(X)

        spent = np.cumsum([(prices or {}).get(name, 1) for name in ranked[:most]])
        n_affordable = len(spent) if max_cost is None else int(fits(spent, max_cost).sum())
        extras: dict[Hashable, Any] = {CONFIDENCE: confidence} if measure is BALANCED_ACCURACY else {}
        extras |= {size: partial(top, size) for size in _sizes(min(most, n_affordable))}
        if not problem.is_number:
            model.decision_ = decision
        return Fitted(model, tuple(ranked[: model.support_.sum()]), predict, extras)

    return ShortlistStudy(
        **conduct(
            problem, Method(shortlist, 1), {ALL_FEATURES: Method(predicting.on_all_columns, 0.3)}, measure, monitor
        )
    )


def _sizes(most: int) -> list[int]:
    """Return every size up to ten, and a few beyond."""
    return sorted({*range(1, min(most, 10) + 1), *np.geomspace(min(most, 10), most, 4).round().astype(int).tolist()})
