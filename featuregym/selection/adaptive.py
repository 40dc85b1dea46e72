"""The estimator that measures only what each row needs."""

from collections.abc import Hashable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from featuregym._base.checks import unknown
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import warn
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.acquiring.embedding import Cells
from featuregym.agents.acquiring.imitation import Teacher
from featuregym.agents.acquiring.paths import Paths, cells_of
from featuregym.data.estimator import AnyClassesMixin, TableEstimator
from featuregym.data.groups import encode_groups
from featuregym.data.labels import check_classes
from featuregym.data.sampling import Seed, make_rng
from featuregym.data.schema import as_cells
from featuregym.selection.adaptive_search import AdaptiveSettings, fit_adaptive
from featuregym.selection.decision import Decision

_ROWS_AT_ONCE = 8192
_OFTEN = 0.05  # A column that fewer rows ask for may be asked for only by odd ones, so its range is no news.


@shares_docs(TableEstimator)
class AdaptiveClassifier(AnyClassesMixin, ClassifierMixin, TableEstimator):
    """Measure one cell of a row at a time, until its class is clear enough for the price.

    A small network learns what each further feature would tell about a partial row, and takes the one that tells most
    for its price. Easy rows stop early, which leaves more for the hard ones. Every class counts equally.

    Parameters
    ----------
    mean_cost : float, default 4
        The most that a row may cost on average, on new rows like the training rows. One row may cost much more.
    costs : dict or array-like, optional
        A price for some columns by name, or for each in order, in any unit; 1 where absent. By default, the agent's.
    max_features, max_cost : int and float, optional
        Hard caps on one row's measurements, and on their price.
    keep : list, optional
        Features, by name or position, that every row measures first. They count towards its cost.
    agent : object, optional
        A Stable-Baselines3 model that was trained on `Acquisition-v0` with these columns. The network then learns to
        measure and to stop as it does, so the fitted model needs no torch. An agent that would overspend is cut short.
    balanced : bool, default True
        Give probabilities as if the classes were equally common, so that `predict` treats them equally.
    max_time : float, optional
        Seconds after which learning stops.
    random_state : int, default 0
    verbose : bool
        Draw a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        In the order of `predict_proba`'s columns.
    support_ : ndarray of bool
        Whether a row may ask for each input column. Of a wide table, about 100 are offered.
    prices_ : ndarray of shape (n_features_in_,)
        Of each column.
    front_ : pandas.DataFrame
        For a few values of the `budget`: the `mean_cost`, the balanced accuracy as `score`, and the `threshold` for
        stopping. They are from the 15% of the rows that settled how long to train, so they flatter a little.
    decision_ : tuple
        The `positive` class's place and the `threshold` that `featuregym shortlist` was given, for `featuregym apply`.
    acquirer_ : object
        The networks and the rule for stopping, as `predict` uses them.

    Examples
    --------
    >>> from featuregym import load_dataset
    >>> X, y = load_dataset("wine")
    >>> model = AdaptiveClassifier(mean_cost=3).fit(X, y)
    >>> bool(model.measured(X).sum(axis=1).mean() <= 3), model.score(X, y) > 0.9
    (True, True)
    >>> model.next_feature({}) in X.columns
    True
    """

    def __init__(
        self,
        mean_cost: float = 4,
        costs: Any = None,
        *,
        max_features: int | None = None,
        max_cost: float | None = None,
        keep: Any = None,
        agent: Any = None,
        balanced: bool = True,
        max_time: float | None = None,
        random_state: Seed = 0,
        verbose: bool = False,
    ) -> None:
        self.mean_cost = mean_cost
        self.costs = costs
        self.max_features = max_features
        self.max_cost = max_cost
        self.keep = keep
        self.agent = agent
        self.balanced = balanced
        self.max_time = max_time
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_clone__(self) -> Self:
        """A trained agent is shared, since it is never changed and may hold a live environment."""
        from sklearn.base import clone

        return type(self)(**clone(self.get_params(deep=False) | {"agent": None}, safe=False) | {"agent": self.agent})

    def fit(self, X: Any, y: Any, groups: Any = None, *, monitor: Monitor | None = None) -> Self:
        """Learn from the whole rows of `X` what to measure, when to stop, and which class of `y` to answer.

        Rows with the same value in `groups` are held out together; by default, exact copies are.
        A `Monitor` as `monitor` can follow the learning and stop it.
        """
        with monitoring("Adaptive", self.verbose, self.max_time, monitor) as monitor:
            table = self._training_table(cells := as_cells(X), None, needs_labels=False)
            check_classes(y, table.n_rows, "Measuring row by row")
            table = replace(table.for_label(y, is_number=False), groups=encode_groups(groups, table.n_rows))
            teacher = None if self.agent is None else Teacher(self.agent, cells, y)
            found = fit_adaptive(table, self._settings(AdaptiveSettings), teacher, make_rng(self.random_state), monitor)
        self.schema_ = replace(self.schema_, pools=found.pools)
        self.acquirer_, self.front_, self.prices_ = found.acquirer, found.front, found.prices
        self.classes_, self.decision_ = table.classes, Decision()
        self.support_ = np.isin(np.arange(table.n_features), found.columns)
        self._remember_rows(X, table, found.columns)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability for each row of `X`. Only the cells that `measured` flags are read."""
        parts = [
            self.acquirer_.probabilities(each.cells(), len(each.features), self.balanced) for each in self._paths(X)
        ]
        return np.concatenate(parts)

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row of `X`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def measured(self, X: Any) -> np.ndarray:
        """Return flags of the shape of `X`: the cells that each row asks for. ``measured(X) @ prices_`` is its cost."""
        order = self.measuring_order(X)
        flags = np.zeros((len(order), self.n_features_in_ + 1), bool)
        np.put_along_axis(flags, order, True, axis=1)
        return flags[:, :-1].copy()

    def measuring_order(self, X: Any) -> np.ndarray:
        """Return the positions of the columns that each row of `X` asks for, in that order, padded with -1."""
        features = np.concatenate([each.features for each in self._paths(X)])
        return np.append(np.flatnonzero(self.support_), -1)[features[:, : max((features >= 0).sum(axis=1).max(), 1)]]

    def next_feature(self, known: Mapping[Hashable, Any]) -> Hashable | None:
        """Return the name of the column to measure next on one case, or None once enough is `known`.

        `known` maps columns to their values so far. None or NaN says that a value cannot be had or, in a column of
        one value and blanks, that it is blank.
        """
        cells = self._known_cells(known)
        feature = self.acquirer_.next_feature(cells)
        return None if feature is None else self.schema_.names[np.flatnonzero(self.support_)[feature]]

    def probabilities(self, known: Mapping[Hashable, Any]) -> pd.Series:
        """Return each class's probability for one case, from all that is `known` of it, as for `next_feature`."""
        cells = self._known_cells(known)
        return pd.Series(self.acquirer_.probabilities(cells, 1, self.balanced)[0], self.classes_)

    def _known_cells(self, known: Mapping[Hashable, Any]) -> Cells:
        check_is_fitted(self)
        known, places = dict(known), {name: j for j, name in enumerate(self.schema_.names)}
        if strangers := [name for name in known if name not in places]:
            raise unknown("column", strangers[0], places)
        used = [places[name] for name in known if self.support_[places[name]]]
        schema = self.schema_.take(used)
        row = pd.DataFrame({i: pd.Series([known[name]], dtype=object) for i, name in enumerate(schema.names)}, [0])
        values = schema.values(row).astype(float)
        for i in schema.categories:
            if values[0, i] == schema.n_codes(i):
                warn(f"Column {schema.names[i]!r} has a value that the model never saw: {row.iloc[0, i]}.")
        return cells_of((np.cumsum(self.support_) - 1)[None, used], values)

    def _paths(self, X: Any) -> Iterator[Paths]:
        """Measure the rows, some at a time. Warn where the cells that the first ones read are unlike training."""
        check_is_fitted(self)
        cells, columns = self._cells(X), np.flatnonzero(self.support_)
        read_column = self.schema_.cell_reader(cells)

        def read(rows: np.ndarray, features: np.ndarray) -> np.ndarray:
            values = np.empty(len(rows))
            for feature in np.flatnonzero(np.bincount(features)).tolist():
                asks = np.flatnonzero(features == feature)
                values[asks] = read_column(rows[asks], int(columns[feature]))
            return values

        for start in range(0, len(cells), _ROWS_AT_ONCE):
            paths = self.acquirer_.measure(read, np.arange(start, min(start + _ROWS_AT_ONCE, len(cells))))
            if not start and len((seen := paths.cells()).owners):
                values = np.full((len(paths.features), len(columns)), np.nan)
                values[seen.owners, seen.features] = seen.values
                often = np.flatnonzero(np.bincount(seen.features) >= _OFTEN * len(values))
                for complaint in self.profile_.complaints(
                    self.schema_, cells, columns[often].tolist(), values[:, often]
                ):
                    warn(complaint)
            yield paths


def at_true_shares(model: AdaptiveClassifier) -> AdaptiveClassifier:
    """Return a fitted copy whose probabilities suit the training rows' class shares, as the commands show them."""
    return copy(model).set_params(balanced=False)
