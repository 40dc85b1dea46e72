"""The MDP of choosing features for any scikit-learn estimator."""

from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError, SearchWarning, checking_input, warn
from featuregym._base.text import listing
from featuregym.data.estimator import TableEncoder
from featuregym.data.folds import seeded_splits, shuffled_splits, splits_for
from featuregym.data.labels import as_vector, holds_numbers
from featuregym.data.sampling import draw_seed, stratified_sample, take_rows
from featuregym.data.schema import Cells, Schema, as_cells
from featuregym.data.table import Table
from featuregym.envs.base import ANY_SCORE, Choices, SelectionEnv
from featuregym.envs.front import Entry, Features, front_frame
from featuregym.envs.record import SearchOver
from featuregym.envs.score_scale import score_scale, suited_scoring
from featuregym.envs.views import Descriptors
from featuregym.evolution.metrics import search_sample

_TRIAL_TEST_ROWS, _TRIAL_CLASS_ROWS = 2000, 40


@shares_docs(SelectionEnv)
class FeatureSelectionEnv(SelectionEnv):
    """Add a feature. The score of a state is an estimator's cross-validated score on those columns.

    The estimator gets the columns untouched, so it must handle their text and missing cells itself.
    A set that it cannot fit gets the trivial score, that of scikit-learn's dummy, and stays out of the front.
    `SelectionEnv` describes the episode.

    Parameters
    ----------
    estimator : classifier or regressor, optional
        By default five nearest neighbours on encoded features, as a regressor if the label looks like a number.
        Seeds that it leaves unset are fixed.
    cv : int, splitter or iterable of splits, default 5
        As in scikit-learn, but split once. With `groups`, a number of folds keeps each group whole.
    shuffle : bool, default True
        Whether `random_state` shuffles the rows of a number of folds. If not, they are scikit-learn's own.
    scoring : str or callable, optional
        As in scikit-learn. "auto" is the estimator's own, unless that is accuracy and one class has 80% of the rows:
        then it is ROC AUC, or else balanced accuracy.
    groups : array-like of shape (n_rows,), optional
        For the splitter. With a number of folds and no groups, exact copies of a row share a fold.
    feature_groups : dict or list, optional
        Columns that are one choice: ``{"name": [columns]}``, a list of such lists, or a group's name for
        every column. Other columns are choices of their own. Actions follow the order of first columns.
    n_jobs : int, optional
        Processes for the folds.

    Examples
    --------
    >>> import gymnasium
    >>> env = gymnasium.make("featuregym:featuregym/FeatureSelection-v0", dataset="wine")
    >>> _ = env.reset(seed=0)
    >>> env.step(6)[-1]["score"] > 0.7
    True
    """

    name = "FeatureSelection"
    guide = ("partial_relevance", "correction", "separation")
    score_range = ANY_SCORE

    def __init__(
        self,
        dataset: Any = None,
        X: Any = None,
        y: Any = None,
        *,
        estimator: Any = None,
        cv: Any = 5,
        shuffle: bool = True,
        scoring: Any = None,
        groups: Any = None,
        feature_groups: Any = None,
        n_jobs: int | None = None,
        **episode: Any,
    ) -> None:
        self.estimator = estimator
        self.scoring, self.n_jobs, self._shuffles = scoring, n_jobs, shuffle
        self._cv = check_cv(cv) if hasattr(cv, "__next__") else cv  # A generator can be read only once.
        self._groups, self._feature_groups = groups, feature_groups
        self._is_number = None if estimator is None else not is_classifier(estimator)
        if episode.get("test_rows") and not (cv is None or isinstance(cv, Integral) or hasattr(cv, "split")):
            raise InputError("With test_rows, cv must be a number or a splitter, since splits name rows of all X.")
        super().__init__(dataset, X, y, **episode)

    def columns(self, features: Features) -> Features:
        """Return the positions of the input columns behind the choices at the positions `features`."""
        return tuple(sorted(column for choice in self._as_set(features) for column in self._members[choice]))

    def found(self) -> list[Entry]:
        """Return the best set of each size. If the estimator could fit none, raise its error."""
        if self._failure is not None and not self.front.ranked:
            raise self._failure
        return super().found()

    def standard_error(self) -> float:
        """Return how far a good set's score would move on other rows, going by the folds of the best ten so far."""
        return float(np.median([error for _, error in sorted(self._standard_errors)[-10:]]))

    def front_frame(self, entries: Sequence[Entry] | None = None) -> pd.DataFrame:
        """Return the front or other `entries`, with each group as its columns. `n_features` counts choices."""
        best = self.front.shown() if entries is None else entries
        spelt = [(self.columns(entry.features), entry.score) for entry in best]
        frame = front_frame([Entry(each, np.ones(len(each)), score) for each, score in spelt], self.sample.schema.names)
        costs = {"cost": [self.prices[list(entry.features)].sum() for entry in best]} if self.is_priced else {}
        return frame.assign(n_features=[len(entry.features) for entry in best], **costs)

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        self._X = as_cells(X)
        self._y = as_vector(y, len(self._X))
        estimator = _default_estimator(y) if self.estimator is None else self.estimator
        classifies = is_classifier(estimator)
        labelled = Table.labelled if classifies else Table.measured
        self.table = table = labelled(_describable(self._X), y, self._of_rows(self._groups))
        table.check_usable()
        self.sample = search_sample(table, rng)

        seed = draw_seed(rng)
        unseeded = [
            key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
        ]
        self._estimator = clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
        is_count = self._cv is None or isinstance(self._cv, Integral)
        if is_count and (units := table.units) is not None and units.max() + 1 < len(units):
            self._splits = shuffled_splits(table.labels, self._cv or 5, np.random.default_rng(seed), units)
        elif is_count and self._shuffles:
            self._splits = seeded_splits(self._y, self._cv or 5, seed, classifies)
        else:
            groups = None if is_count else self._of_rows(self._groups)
            self._splits = splits_for(self._cv, self._X, self._y, groups, classifies)
        self._scoring = (
            suited_scoring(self._estimator, self._y, self._splits) if self.scoring == "auto" else self.scoring
        )
        with checking_input():
            check_scoring(self._estimator, self._scoring)
        self.trivial_score, self.perfect_score = score_scale(
            self._estimator, self._scoring, self._y, self._cross_validate
        )
        self._standard_errors: deque[tuple[float, float]] = deque(maxlen=1000)
        self._failure: Exception | None = None

        names, self._members = _gather(self._feature_groups, table.schema)
        usable = table.usable
        return Choices(Schema(names, {}), np.array([usable[members].any() for members in self._members]))

    def trial(self, features: Features, n_rows: int, turn: int) -> float:
        """Return a rough score of some `features` from one fit on `n_rows` rows, or -inf if they cannot be fitted.

        Trials with the same `turn` use the same rows, of one of the folds. They are not evaluations.
        """
        (train, test), rng = self._splits[turn % len(self._splits)], np.random.default_rng(turn)
        labels, sizes = self.table.labels, (n_rows, max(n_rows, _TRIAL_TEST_ROWS))
        train, test = (
            rows[stratified_sample(labels[rows], size, rng, _TRIAL_CLASS_ROWS)]
            for rows, size in zip((train, test), sizes, strict=True)
        )
        X = _take(self._X, list(self.columns(features)))
        try:
            model = clone(self._estimator).fit(take_rows(X, train), self._y[train])
            score = float(check_scoring(model, self._scoring)(model, take_rows(X, test), self._y[test]))
        except ValueError:
            return -np.inf
        return score if np.isfinite(score) else -np.inf

    @property
    def n_training_rows(self) -> int:
        """The rows of the smallest fold's training part."""
        return min(len(train) for train, _ in self._splits)

    def _cross_validate(self, estimator: Any, X: Cells, scoring: Any) -> np.ndarray:
        """A time limit is heeded between fits. Only a search's first set may rest on some of the folds."""
        monitor, n_folds = self.budget and self.budget.monitor, len(self._splits)
        step, scores = effective_n_jobs(self.n_jobs) if monitor and monitor.deadline < np.inf else n_folds, np.empty(0)
        for start in range(0, n_folds, step):
            if start and monitor and monitor.expired:
                if self.front.ranked:
                    raise SearchOver
                break
            options = {"cv": self._splits[start : start + step], "scoring": scoring, "n_jobs": self.n_jobs}
            scores = np.append(scores, cross_val_score(estimator, X, self._y, error_score="raise", **options))
        if not np.isfinite(scores).all():
            raise InputError(f"The cross-validated score is {scores.mean()}: a fold may be too small or lack a class.")
        return scores

    def _measure(self, features: Features) -> Entry:
        columns = list(self.columns(features))
        try:
            scores = self._cross_validate(self._estimator, _take(self._X, columns), self._scoring)
        except ValueError as error:
            if self._failure is None:
                self._failure, names = error, listing(self.sample.schema.names[j] for j in columns)
                warn(f"Sets that the estimator cannot fit are skipped. The first was {names}: {error}", SearchWarning)
            return Entry(features, np.ones(len(features)), np.nan)
        self._standard_errors.append((scores.mean(), scores.std() / max(len(scores) - 1, 1) ** 0.5))
        return Entry(features, np.ones(len(features)), float(scores.mean()))

    def _score_new_rows(self, entry: Entry, X: Any, y: Any) -> float:
        columns = list(self.columns(entry.features))
        model = clone(self._estimator).fit(_take(self._X, columns), self._y)
        return float(check_scoring(model, self._scoring)(model, _take(X, columns), as_vector(y)))

    def _kept(self, keep: Any) -> Features:
        columns = set(self.sample.schema.positions(keep, dict(zip(self.feature_names, self._members, strict=True))))
        return tuple(choice for choice, members in enumerate(self._members) if not columns.isdisjoint(members))

    def _make_descriptors(self) -> Descriptors:
        of_columns = super()._make_descriptors()
        return of_columns if self._feature_groups is None else partial(_describe_groups, of_columns, self._members)


def _take(X: Cells, columns: list[int]) -> Cells:
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


def _describe_groups(of_columns: Descriptors, members: list[list[int]], inserted: Features) -> np.ndarray:
    """A group is described by the greatest value among its columns."""
    described = of_columns(tuple(sorted(column for choice in inserted for column in members[choice])))
    return np.maximum.reduceat(described[np.concatenate(members)], np.cumsum([0, *map(len, members[:-1])]))


def _default_estimator(y: Any) -> Any:
    """Up to 30 whole numbers may well be classes, however they are spread."""
    is_number = holds_numbers(y) and (len(values := np.unique(as_vector(y))) > 30 or (values % 1 != 0).any())
    return make_pipeline(TableEncoder(), KNeighborsRegressor() if is_number else KNeighborsClassifier())


def _describable(X: Cells) -> Cells:
    """Let the descriptors read times as numbers. The estimator still gets them as they are."""
    if not isinstance(X, pd.DataFrame):
        return X
    return (
        X.apply(lambda column: column.rank() if column.dtype.kind in "mM" else column)
        if any(dtype.kind in "mM" for dtype in X.dtypes)
        else X
    )


def _gather(feature_groups: Any, schema: Schema) -> tuple[tuple[Hashable, ...], list[list[int]]]:
    """Return the name and the columns of each choice."""
    if feature_groups is None:
        return schema.names, [[j] for j in range(len(schema.names))]
    if isinstance(feature_groups, Mapping):
        groups = {name: schema.positions(columns) for name, columns in feature_groups.items()}
    elif all(pd.api.types.is_list_like(each) for each in feature_groups):
        members = [schema.positions(columns) for columns in feature_groups]
        groups = {"+".join(schema.take(each).text_names()): each for each in members}
    elif len(feature_groups) == len(schema.names):
        groups = pd.Series(range(len(schema.names))).groupby(np.asarray(feature_groups)).agg(tuple).to_dict()
    else:
        raise InputError("feature_groups must be a dict or a list of lists of columns, or name every column's group.")
    grouped = [j for columns in groups.values() for j in columns]
    if len(set(grouped)) < len(grouped) or not all(groups.values()):
        raise InputError("In feature_groups, a column may be in only one group, and no group may be empty.")
    alone = [(schema.names[j], (j,)) for j in sorted(set(range(len(schema.names))) - set(grouped))]
    choices = sorted([*groups.items(), *alone], key=lambda choice: choice[1])
    return tuple(name for name, _ in choices), [list(columns) for _, columns in choices]
