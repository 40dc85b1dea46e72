"""The study behind `featuregym rules`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from featuregym._base.monitor import Monitor
from featuregym.data.labels import encode_labels
from featuregym.data.table import Table
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.scoring.objectives import balanced_accuracy, count
from featuregym.selection.feature_clusters import FeatureClusterSelector
from featuregym.studies.baselines import pruned_tree
from featuregym.studies.held_out import Problem, Trial, hold_out
from featuregym.studies.study import ALL_FEATURES, SELECTED, TRIVIAL, Comparison, Study

TREE = "Decision tree"


@dataclass(frozen=True)
class RuleStudy(Study):
    """A study whose `model` is a pipeline: a `FeatureClusterSelector`, then a compact `UCSClassifier`."""

    model: Pipeline

    def summary(self) -> dict[str, Any]:
        selector, classifier = self.model
        return super().summary() | {
            "clusters": selector.clusters_.to_dict("records"),
            "rules": classifier.rules_[["rule", "prediction", "support", "accuracy", "vote"]].to_dict("records"),
        }


def study_rules(problem: Problem, monitor: Monitor) -> RuleStudy:
    """Select features and learn compact rules on every row, then the baselines, then all of it inside folds."""
    X, y, seed = problem.X, problem.y, problem.seed
    labels, classes = encode_labels(y, len(X))

    def fit(rows: Any, n_threads: int, monitor: Monitor) -> dict[str, Any]:
        seen, known = X.iloc[rows], y.iloc[rows]
        size = problem.max_features and min(problem.max_features, max(1, int(Table.unlabelled(seen).usable.sum())))
        chooser = FeatureClusterSelector(size, keep=problem.keep, n_jobs=n_threads, random_state=seed)
        chooser.fit(seen, known, monitor=monitor.part(0.7))
        rules = UCSClassifier(random_state=seed).fit(chooser.transform(seen), known, monitor=monitor.part(0.15))
        models: dict[str, Any] = {SELECTED: Pipeline([("select", chooser), ("rules", rules.compact())])}
        if not monitor.stop.is_set():
            models[ALL_FEATURES] = UCSClassifier(random_state=seed).fit(seen, known, monitor=monitor.part(0.15))
            models[TREE] = pruned_tree(seen, pd.Series(labels[rows]), seed)
        return models

    def predict(models: dict[str, Any], rows: Any) -> dict[str, np.ndarray]:
        numbers = pd.Index(classes)
        predictions = {method: model.predict(X.iloc[rows]) for method, model in models.items()}
        predictions |= {method: numbers.get_indexer(predictions[method]) for method in models if method != TREE}
        return predictions | {TRIVIAL: np.full_like(predictions[SELECTED], np.bincount(labels).argmax())}

    def chosen(models: dict[str, Any]) -> tuple:
        return tuple(X.columns[models[SELECTED][0].get_support()])

    def try_fold(train: np.ndarray, test: np.ndarray, monitor: Monitor) -> Trial:
        models = fit(train, 1, monitor)
        return Trial(predict(models, test), chosen(models))

    share = 1 / (problem.n_folds + 1)
    models = fit(slice(None), problem.n_threads, monitor.part(share))
    predictions = predict(models, slice(None))
    scores = balanced_accuracy(count(labels, np.bincount(labels), np.array(list(predictions.values()), np.int32)))
    sizes = {SELECTED: len(chosen(models)), TRIVIAL: 0}
    comparisons = {
        method: Comparison(sizes.get(method, X.shape[1]), float(score))
        for method, score in zip(predictions, scores, strict=True)
    }
    held_out = hold_out(problem, labels, try_fold, balanced_accuracy, monitor.part(1 - share))
    return RuleStudy(
        problem, chosen(models), "balanced accuracy", comparisons, held_out, monitor.expired, models[SELECTED]
    )
