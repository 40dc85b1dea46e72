"""The scikit-learn face of UCS."""

from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from featuregym._base.docstrings import shares_docs
from featuregym._base.monitor import Monitor, monitoring
from featuregym._base.text import printable
from featuregym.data.estimator import AnyClassesMixin, TableEstimator
from featuregym.data.sampling import Seed, make_rng
from featuregym.lcs.ucs.rule_model import fit_rules
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.training import UCSSettings
from featuregym.lcs.ucs.wording import describe, describe_fallback


@shares_docs(TableEstimator)
class UCSClassifier(AnyClassesMixin, ClassifierMixin, TableEstimator):
    """A supervised learning classifier system: a population of IF-THEN rules that vote.

    This is UCS (Bernadó-Mansilla and Garrell-Guiu, 2003). By default it departs from the paper: the label guides new
    conditions, and the population is four islands, each blind to a quarter of the rows. Those rows settle how fine the
    rules get, and calibrate the votes. `compact` gives a model of a few short rules.

    Parameters
    ----------
    population_size : int, optional
        The most rules, counting copies. By default 1,200 a class, but from 4,000 to 12,000; with `p_spec`, 4,000.
    n_iterations : int, optional
        Rows shown. By default 60 for each row, but from 50,000 to 300,000; fewer for a tiny or very lopsided table.
    max_conditions : int or None, default 20
        The most features in one rule.
    max_rules : int, optional
        `compact` is the best model of at most this many rules. By default it has the fewest that do about as well,
        and at most 20, or two for each class if that is more.
    p_spec : float, optional
        Asks for the paper's UCS: one population, blind mutation, and blind covering of this share of the features.
    nu : int, default 20
        Fitness is accuracy to this power.
    theta_ga : float, default 25
        The GA runs in a correct set whose rules have waited this many iterations, on average.
    tournament_share : float, default 0.1
        The share of the correct set that competes to be a parent.
    crossover_rate : float, default 0.8
        The chance that two parents are crossed.
    mutation_rate : float, default 0.18
        The chance that a condition is dropped and, with `p_spec`, that a free place is filled.
    balanced : bool, default True
        Show each class equally often, so that rare ones are learned, and give probabilities as if they were so.
    feature_clusters : array-like of shape (n_features,), optional
        Each column's cluster, such as `FeatureClusterSelector.labels_`; -1 for none. A rule then uses at
        most one feature of a cluster, and prefers a mate that draws on other clusters.
    max_time : float, optional
        Seconds after which learning stops.
    random_state : int, optional
    verbose : bool
        Draw a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        In the order of `predict_proba`'s columns.
    rules_ : pandas.DataFrame
        The rules, the most important first, with their support, accuracy and vote.
    fallback_ : pandas.Series
        In a compact model, the votes that each class starts with. Otherwise, the probabilities where no rule matches.
    model_ : object
        The rules and the cuts of each feature, as `predict` uses them.

    Examples
    --------
    >>> X = pd.DataFrame({"legs": [2, 2, 4, 4] * 50, "colour": ["red", "blue"] * 100})
    >>> model = UCSClassifier(random_state=0).fit(X, ["bird", "bird", "cat", "cat"] * 50)
    >>> sorted(model.compact().rules_.rule)
    ['IF legs <= 3 THEN bird', 'IF legs > 3 THEN cat']
    """

    def __init__(
        self,
        population_size: int | None = None,
        n_iterations: int | None = None,
        *,
        max_conditions: int | None = UCSSettings.max_conditions,
        max_rules: int | None = None,
        p_spec: float | None = UCSSettings.p_spec,
        nu: int = UCSSettings.nu,
        theta_ga: float = UCSSettings.theta_ga,
        tournament_share: float = UCSSettings.tournament_share,
        crossover_rate: float = UCSSettings.crossover_rate,
        mutation_rate: float = UCSSettings.mutation_rate,
        balanced: bool = True,
        feature_clusters: Any = None,
        max_time: float | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.population_size = population_size
        self.n_iterations = n_iterations
        self.max_conditions = max_conditions
        self.max_rules = max_rules
        self.p_spec = p_spec
        self.nu = nu
        self.theta_ga = theta_ga
        self.tournament_share = tournament_share
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.balanced = balanced
        self.feature_clusters = feature_clusters
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None, *, monitor: Monitor | None = None) -> Self:
        """Learn rules on `X` for the classes `y`.

        Rows with the same value in `groups` share an inner fold; by default, exact copies do.
        A `Monitor` as `monitor` can follow the learning and stop it.
        """
        with monitoring("UCS", self.verbose, self.max_time, monitor) as monitor:
            table = self._training_table(X, y, groups)
            self.model_ = fit_rules(table, self._settings(UCSSettings), make_rng(self.random_state), monitor)
        self.classes_ = table.classes
        self._remember_rows(X, table, self.used_features(), self.compact().used_features())
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability for each row of `X`, calibrated on rows that the rules had not seen."""
        rows = self._rows(X)
        return self.model_.rules.probabilities(rows)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the most votes, for each row of `X`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    @property
    def rules_(self) -> pd.DataFrame:
        """The rules, the most important first.

        `rule` is the text and `conditions` the same as data. `support` counts the training rows that it
        matches, `accuracy` is the share of those in its class, and `vote` is its weight in a prediction.
        """
        return self._describe(self.model_.rules)

    @property
    def fallback_(self) -> pd.Series:
        """In a compact model, the votes that each class starts with. Else, the probabilities where no rule matches."""
        rules = self.model_.rules
        return pd.Series(rules.head_starts if len(rules.head_starts) else rules.prior, self.classes_)

    def format_rules(self, limit: int | None = None) -> str:
        """Return the first `limit` rules as text, one a line. With no limit, a compact model ends with its fallback."""
        check_is_fitted(self)
        rules, is_additive = self.model_.rules, bool(len(self.model_.rules.head_starts))
        lines = []
        for each in self._describe(rules.take(np.arange(len(rules))[:limit])).itertuples():
            vote = f"vote {each.vote:.2f}, " * is_additive
            lines.append(f"{each.rule}  [{vote}support {each.support}, accuracy {each.accuracy:.3f}]")
        if is_additive and limit is None:
            lines.append(describe_fallback(rules.head_starts, self.classes_))
        return "\n".join(map(printable, lines))

    def matches(self, X: Any) -> np.ndarray:
        """Return flags of shape (n_rows, n_rules) for `X`, in the order of `rules_`."""
        rows = self._rows(X)
        return self.model_.rules.matches(rows)

    def explain(self, X: Any) -> pd.DataFrame:
        """Return the rules that match each row of `X`, with the `row`'s position and each rule's `share` of its vote.

        Within a row the largest share comes first. The index is that of `rules_`.
        """
        rows, rules = np.nonzero(self.matches(X))
        used, places = np.unique(rules, return_inverse=True)
        explained = self._describe(self.model_.rules.take(used)).set_axis(used).iloc[places]
        explained.insert(0, "row", rows)
        explained.insert(2, "share", explained.vote / np.bincount(rows, explained.vote)[rows])
        return explained.sort_values(["row", "share"], ascending=[True, False], kind="stable")

    def used_features(self) -> np.ndarray:
        """Return the positions of the input columns that some rule reads."""
        check_is_fitted(self)
        return np.array(self.model_.features)[self.model_.used]

    def compact(self) -> Self:
        """Return a fitted copy that is the short model: its rules add their votes to `fallback_`, and the most wins."""
        check_is_fitted(self)
        smaller = copy(self)
        smaller.model_ = self.model_.compacted()
        return smaller

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.rows(self._values(X, self.used_features().tolist()))

    def _describe(self, rules: RuleSet) -> pd.DataFrame:
        return describe(rules, self.model_.levels, self.schema_.take(self.model_.features), self.classes_)
