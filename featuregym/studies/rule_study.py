"""The study behind `featuregym rules`."""

from collections.abc import Callable
from functools import cached_property, partial
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv
from sklearn.pipeline import Pipeline

from featuregym._base.errors import warn
from featuregym._base.monitor import Monitor
from featuregym.data.table import Table
from featuregym.lcs.clusters.dissimilarity import MAX_FEATURES
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.lcs.ucs.wording import Condition, describe_fallback
from featuregym.selection.feature_clusters import FeatureClusterSelector
from featuregym.studies.baselines import random_forest, small_tree
from featuregym.studies.conducting import conduct
from featuregym.studies.measures import BALANCED_ACCURACY
from featuregym.studies.problem import Fitted, Method, Problem, Rows
from featuregym.studies.study import ALL_FEATURES, CONFIDENCE, Study

_DISTINCT_CUTS = 8
_MOST_WIDE_FEATURES = 20


class RuleStudy(Study):
    """A study whose `model` is a pipeline: a `FeatureClusterSelector`, then a compact `UCSClassifier`."""

    @cached_property
    def rules(self) -> pd.DataFrame:
        """Every rule, with a 95% interval for its precision that allows for its having been chosen."""
        table, rules = self.problem.table, self.model[1].rules_
        matches = self.model[1].matches(self.model[0].transform(self.problem.X))
        units = np.arange(table.n_rows) if table.units is None else table.units
        low, high = precision_interval(
            rules.accuracy.to_numpy(),
            np.array([_effective_rows(units[flags]) for flags in matches.T]),
            np.array([sum(map(partial(_ways_to_choose, table), each)) for each in rules.conditions]),
        )
        limits = {"low": np.floor(100 * low) / 100, "high": np.ceil(100 * high) / 100}
        return rules[["rule", "prediction", "support", "accuracy", "vote"]].assign(**limits)

    @property
    def fallback(self) -> str:
        """The line that ends the rules."""
        return describe_fallback(self.model[1].fallback_.to_numpy(), self.model[1].classes_)

    def glossary(self) -> list[str]:
        return [
            *super().glossary(),
            "All features is UCS's whole population, on every column. The tree has one more leaf than there are rules.",
        ]

    def summary(self) -> dict[str, Any]:
        selector, classifier = self.model
        return super().summary() | {
            "clusters": selector.clusters_.to_dict("records"),
            "rules": self.rules.to_dict("records"),
            "fallback": {str(name): vote for name, vote in classifier.fallback_.items()},
        }


def precision_interval(precision: np.ndarray, n_rows: np.ndarray, log_rivals: np.ndarray) -> tuple[Any, Any]:
    """Return Clopper and Pearson's limits. Choosing can only flatter, so the lower is shared among all rival rules."""
    right, wrong = precision * n_rows, (1 - precision) * n_rows
    low = betaincinv(np.maximum(right, 1e-9), wrong + 1, 0.025 * np.exp(-np.minimum(log_rivals, 200)))
    return np.nan_to_num(low), np.where(wrong > 0, betaincinv(right + 1, np.maximum(wrong, 1e-9), 0.975), 1.0)


def _effective_rows(units: np.ndarray) -> float:
    """Kish's count: the rows of a group are one piece of evidence."""
    return len(units) ** 2 / max(float((np.bincount(units) ** 2).sum()), 1)


def _ways_to_choose(table: Table, condition: Condition) -> float:
    """Return the logarithm of how many conditions of its kind there are. Neighbouring cuts count as one."""
    (j,) = table.schema.positions([condition.feature])
    if j not in table.schema.categories:
        return np.log(table.n_features * _DISTINCT_CUTS)
    n_codes = table.schema.n_codes(j)
    return np.log(2.0 * table.n_features * comb(n_codes, min(len(condition.value), n_codes // 2)))


def study_rules(problem: Problem, monitor: Monitor, max_rules: int | None = None) -> RuleStudy:
    """Compare a few rules on a few features with UCS on them all, with a tree as small, and with a forest."""
    seed, is_too_wide = problem.seed, problem.X.shape[1] > MAX_FEATURES
    sizes: list[int] = []  # The first is that of the model of all the rows, which is fitted before any other.

    def few_rules(rows: Rows, monitor: Monitor) -> Fitted:
        selector = FeatureClusterSelector(max_features=problem.max_features, keep=rows.keep)
        selector.set_params(n_jobs=rows.n_threads, random_state=seed)
        if is_too_wide:
            warn(f"With more than {MAX_FEATURES:,} columns, they are chosen without being clustered first.")
            selector.set_params(method=None, max_features=problem.max_features or _MOST_WIDE_FEATURES)
        kept = selector.fit(rows.X, rows.y, rows.groups, monitor=monitor.phase(0.5)).transform(rows.X)
        rules = UCSClassifier(max_rules=max_rules, random_state=seed)
        rules = rules.fit(kept, rows.y, rows.groups, monitor=monitor.part(0.5)).compact()
        sizes.append(len(rules.rules_))
        model = Pipeline([("select", selector), ("rules", rules)])
        extras = {CONFIDENCE: lambda X: model.predict_proba(X).max(axis=1)}
        return Fitted(model, tuple(kept.columns), lambda X: problem.numbered(model.predict(X)), extras)

    def all_rules(rows: Rows, monitor: Monitor) -> Fitted:
        model = UCSClassifier(random_state=seed).fit(rows.X, rows.y, rows.groups, monitor=monitor)
        return Fitted(model, tuple(rows.X.columns), lambda X: problem.numbered(model.predict(X)))

    def trees(fit: Callable[..., Any], rows: Rows, monitor: Monitor) -> Fitted:
        labels, classes = rows.y.factorize()  # scikit-learn refuses classes such as 0.5 and 1.5.
        model = fit(rows.X, labels, seed, monitor)
        return Fitted(model, tuple(rows.X.columns), lambda X: problem.numbered(classes.to_numpy())[model.predict(X)])

    baselines = {
        ALL_FEATURES: Method(all_rules, 0.5),
        "Decision tree": Method(partial(trees, lambda X, y, seed, _: small_tree(X, y, seed, sizes[0] + 1)), 0.05),
        "Random forest": Method(partial(trees, random_forest), 0.5),
    }
    return RuleStudy(**conduct(problem, Method(few_rules, 1), baselines, BALANCED_ACCURACY, monitor))
