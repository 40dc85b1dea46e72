"""The study behind `featuregym rules`."""

from typing import Any

from sklearn.pipeline import Pipeline

from featuregym._base.monitor import Monitor
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.selection.feature_clusters import FeatureClusterSelector
from featuregym.studies.baselines import pruned_tree
from featuregym.studies.conducting import conduct
from featuregym.studies.measures import BALANCED_ACCURACY
from featuregym.studies.problem import Fitted, Method, Problem, Rows
from featuregym.studies.study import ALL_FEATURES, CONFIDENCE, Study


class RuleStudy(Study):
    """A study whose `model` is a pipeline: a `FeatureClusterSelector`, then a compact `UCSClassifier`."""

    def glossary(self) -> list[str]:
        return [*super().glossary(), "All features is the same rule learner, UCS, with every column and every rule."]

    def summary(self) -> dict[str, Any]:
        selector, classifier = self.model
        return super().summary() | {
            "clusters": selector.clusters_.to_dict("records"),
            "rules": classifier.rules_[["rule", "prediction", "support", "accuracy", "vote"]].to_dict("records"),
        }


def study_rules(problem: Problem, monitor: Monitor) -> RuleStudy:
    """Compare compact rules on a few features with UCS on them all, and with a tree."""
    seed = problem.seed

    def few_rules(rows: Rows, monitor: Monitor) -> Fitted:
        selector = FeatureClusterSelector(max_features=problem.max_features, keep=rows.keep)
        selector.set_params(n_jobs=rows.n_threads, random_state=seed)
        kept = selector.fit(rows.X, rows.y, rows.groups, monitor=monitor.phase(0.8)).transform(rows.X)
        rules = UCSClassifier(random_state=seed).fit(kept, rows.y, monitor=monitor.part(0.2))
        model = Pipeline([("select", selector), ("rules", rules.compact())])
        extras = {CONFIDENCE: lambda X: model.predict_proba(X).max(axis=1)}
        return Fitted(model, tuple(kept.columns), lambda X: problem.numbered(model.predict(X)), extras)

    def all_rules(rows: Rows, monitor: Monitor) -> Fitted:
        model = UCSClassifier(random_state=seed).fit(rows.X, rows.y, monitor=monitor)
        return Fitted(model, tuple(rows.X.columns), lambda X: problem.numbered(model.predict(X)))

    def tree(rows: Rows, monitor: Monitor) -> Fitted:
        labels, classes = rows.y.factorize()  # scikit-learn refuses classes such as 0.5 and 1.5.
        model = pruned_tree(rows.X, labels, seed, rows.groups)
        return Fitted(model, tuple(rows.X.columns), lambda X: problem.numbered(classes.to_numpy())[model.predict(X)])

    baselines = {ALL_FEATURES: Method(all_rules, 0.25), "Decision tree": Method(tree, 0.05)}
    return RuleStudy(**conduct(problem, Method(few_rules, 1), baselines, BALANCED_ACCURACY, monitor))
