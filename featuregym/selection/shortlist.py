"""The estimators that choose the few columns that predict, and predict from them."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from featuregym._base.docstrings import shares_docs
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.solving import solve
from featuregym.data.estimator import AnyClassesMixin
from featuregym.data.groups import encode_groups
from featuregym.data.labels import as_vector
from featuregym.data.sampling import Seed, make_rng, take_rows
from featuregym.data.schema import as_cells
from featuregym.data.table import Table
from featuregym.data.weights import check_weights, merged_and_sorted
from featuregym.envs.front import front_frame
from featuregym.kernels.threads import count_threads
from featuregym.scoring.shuffling import MOST_ROWS
from featuregym.selection.columns import ColumnSelector
from featuregym.selection.decision import Decision
from featuregym.selection.predictor import fit_predictor
from featuregym.selection.shortlist_search import DEFAULT_AGENT, ShortlistSettings, choose_shortlist


class _Shortlist(ColumnSelector):
    """The surface that `ShortlistClassifier` and `ShortlistRegressor` share."""

    max_time: float | None
    n_jobs: int | None
    random_state: Seed
    verbose: bool

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, monitor: Monitor | None = None
    ) -> Self:
        """Choose columns of `X` that predict `y`, and fit a predictor on them.

        `sample_weight` says how much each row counts. Rows with the same value in `groups` never predict each other;
        by default, exact copies do not. A `Monitor` as `monitor` can follow the search and stop it.
        """
        settings, rng = self._settings(ShortlistSettings), make_rng(self.random_state)
        with monitoring("Shortlist", self.verbose, self.max_time, monitor) as monitor:
            table = self._weighted_table(X, y, sample_weight, groups)
            found = choose_shortlist(table, settings, rng, monitor.phase(0.5))
            # The predictor too takes its columns in an order that does not depend on the user's.
            kept = found.order[: len(found.chosen.features)]
            self.predictor_ = fit_predictor(table.columns(kept), rng, monitor, count_threads(self.n_jobs))
        self.support_ = np.isin(np.arange(table.n_features), kept)
        self.ranking_ = found.order.argsort() + 1
        self.front_ = front_frame(found.front, table.schema.names, found.prices).drop(columns="weights")
        self.score_, self.n_evaluations_ = found.chosen.score, found.n_evaluations
        self._remember_rows(X, table, found.chosen.features)
        return self

    def _weighted_table(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Table:
        cells = as_cells(X)
        weights, groups = check_weights(sample_weight, len(cells)), encode_groups(groups, len(cells))
        if weights is not None and not weights.all():  # A row with no weight is as if it were not there.
            rows = np.flatnonzero(weights)
            y, cells, weights = as_vector(y, len(cells))[rows], take_rows(cells, rows), weights[rows]
            groups = None if groups is None else groups[rows]
        table = replace(self._training_table(cells, None, needs_labels=False), groups=groups, weights=weights)
        table = self._with_label(table, y)
        return merged_and_sorted(table) if table.n_rows <= MOST_ROWS else table

    def _with_label(self, table: Table, y: Any) -> Table:
        raise NotImplementedError

    def _outputs(self, X: Any) -> np.ndarray:
        kept = self.get_support(indices=True)
        return self.predictor_.predict(self._values(X, kept.tolist())[:, self.ranking_[kept].argsort()])


@shares_docs(solve, ColumnSelector)
class ShortlistClassifier(AnyClassesMixin, ClassifierMixin, _Shortlist):
    """Choose the few columns that predict a class, and predict it from them.

    An agent picks columns by how well each row's neighbours predict it. The predictor blends a linear model with
    boosted trees, and is calibrated on inner folds.

    Parameters
    ----------
    max_features : int, default 10
        A hard cap. A text column counts as one feature.
    n_features : int, optional
        Keep exactly this many, whatever `max_features`. By default it is the fewest that do about as well as the best,
        less those that tell no more than shuffled columns would. If none is left, the best stays, with a warning.
    costs : dict or array-like, optional
        A price for some columns by name, or for each in order, in any unit; 1 where absent. The shortlist is then the
        cheapest set that does about as well as the best.
    max_cost : float, optional
        A hard cap on the sum of the prices.
    keep : list, optional
        Features that must stay, by name or position. They count towards both caps.
    balanced : bool, default False
        Give probabilities as if the classes were equally common, so that `predict` treats them equally. Columns are
        chosen with the classes balanced either way.
    max_time : float, optional
        Seconds after which the best found so far is fitted and returned.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    random_state : int, default 0

    Attributes
    ----------
    classes_ : ndarray
        In the order of `predict_proba`'s columns.
    decision_ : tuple
        The `positive` class's place and the `threshold` that `featuregym shortlist` was given, for `featuregym apply`.
    front_ : pandas.DataFrame
        The best set of each size or, with prices, at each `cost`. Its `score` is the neighbours' vote on the training
        rows, from 0 for knowing nothing to 1 for perfect. The search saw those rows, so it flatters.
    score_ : float
        That of the kept set.
    ranking_ : ndarray of shape (n_features_in_,)
        A place for every column, 1 the best: first the kept ones by what they add, then the rest by what they would.
    n_evaluations_ : int
        The sets that were scored, apart from the estimates among the descriptors.
    predictor_ : object
        The linear model and the trees, as `predict` uses them.

    Examples
    --------
    >>> from featuregym import make_cube
    >>> X, y = make_cube(random_state=0)
    >>> model = ShortlistClassifier().fit(X, y)
    >>> {name[:4] for name in model.get_feature_names_out()}, model.score(X, y)
    ({'real'}, 1.0)
    """

    def __init__(
        self,
        max_features: int = 10,
        n_features: int | None = None,
        *,
        costs: Any = None,
        max_cost: float | None = None,
        keep: Any = None,
        agent: Any = DEFAULT_AGENT,
        balanced: bool = False,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.max_features = max_features
        self.n_features = n_features
        self.costs = costs
        self.max_cost = max_cost
        self.keep = keep
        self.agent = agent
        self.balanced = balanced
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability for each row of `X`. Only the kept columns are read."""
        probabilities = self._outputs(X)
        if self.balanced:
            probabilities = probabilities / self.predictor_.scale
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _with_label(self, table: Table, y: Any) -> Table:
        table = table.for_label(y, is_number=False)
        self.classes_, self.decision_ = table.classes, Decision()
        return table


@shares_docs(ShortlistClassifier, leaving_out=("classes_", "decision_"))
class ShortlistRegressor(RegressorMixin, _Shortlist):
    """Choose the few columns that predict a number, and predict it from them.

    An agent picks columns by how well each row's neighbours predict it. The predictor blends a linear model with
    boosted trees.

    Examples
    --------
    >>> from featuregym import load_dataset
    >>> X, y = load_dataset("concrete")
    >>> ShortlistRegressor(n_features=4).fit(X, y).score(X, y) > 0.8
    True
    """

    def __init__(
        self,
        max_features: int = 10,
        n_features: int | None = None,
        *,
        costs: Any = None,
        max_cost: float | None = None,
        keep: Any = None,
        agent: Any = DEFAULT_AGENT,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.max_features = max_features
        self.n_features = n_features
        self.costs = costs
        self.max_cost = max_cost
        self.keep = keep
        self.agent = agent
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def predict(self, X: Any) -> np.ndarray:
        """Return a number for each row of `X`. Only the kept columns are read."""
        return self._outputs(X)

    def _with_label(self, table: Table, y: Any) -> Table:
        return table.for_label(y, is_number=True)
