"""How every estimator takes a table in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from featuregym._base.errors import InputError, checking_input, warn
from featuregym.data.encoding import Encoder
from featuregym.data.identifiers import without_identifiers
from featuregym.data.labels import as_vector, encode_labels
from featuregym.data.plan import ReadingPlan
from featuregym.data.profile import Profile
from featuregym.data.schema import Cells, Schema, as_cells
from featuregym.data.table import Table


class TableEstimator(BaseEstimator):
    """A scikit-learn estimator whose input may hold text and missing cells.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if all are text.
    schema_ : object
        Their `names`, and the `categories` of those that hold text.
    profile_ : object
        The kept columns' ranges and how their file was read, against which new rows are checked.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _training_table(self, X: Any, y: Any, groups: Any = None, needs_labels: bool = True) -> Table:
        cells = without_identifiers(as_cells(X), getattr(self, "keep", None))
        table = Table.labelled(cells, y, groups) if needs_labels else Table.unlabelled(cells)
        self._remember_columns(cells, table.schema)
        return table

    def _remember_columns(self, X: Any, schema: Schema) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # If this fit fails, no old model may be left to read the new columns.
        validate_data(self, as_cells(X), skip_check_array=True)
        plan = ReadingPlan.of(X)
        self.schema_ = replace(schema, case_matters=plan is not None and plan.case == "keep")

    def _remember_rows(self, X: Any, table: Table, *kept_sets: Any) -> None:
        self.profile_ = Profile.of(table, kept_sets, ReadingPlan.of(X))

    def _settings(self, kind: type) -> Any:
        """Return the parameters that the dataclass `kind` names."""
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def _cells(self, X: Any) -> Cells:
        """Check new rows against the training columns."""
        cells = as_cells(X)
        if isinstance(cells, pd.DataFrame):
            familiar = tuple(cells.columns.tolist()) == self.schema_.names
            # scikit-learn compares only names that are text.
            if (
                not familiar
                and not hasattr(self, "feature_names_in_")
                and set(cells.columns) == set(self.schema_.names)
            ):
                raise InputError("The columns must be in the same order as they were in fit.")
        else:
            familiar = cells.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_")
        # scikit-learn's check takes longer than a small prediction, so it only words the complaints.
        if familiar:
            return cells
        with checking_input():
            return validate_data(self, cells, skip_check_array=True, reset=False)

    def _values(self, X: Any, features: Sequence[int]) -> np.ndarray:
        """Read only `features` of new rows, and warn where they are unlike the training rows."""
        cells = self._cells(X)
        values = self.schema_.values(cells, features)
        for complaint in self.profile_.complaints(self.schema_, cells, features, values):
            warn(complaint)
        return values

    def _input_names(self, input_features: Any = None) -> list[str]:
        """Return the names of the input columns, as `get_feature_names_out` must check them."""
        check_is_fitted(self)
        if input_features is None:
            return self.schema_.text_names()
        names = [str(name) for name in input_features]
        if hasattr(self, "feature_names_in_") and names != list(self.feature_names_in_):
            raise InputError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}, got {len(names)}.")
        return names


class AnyClassesMixin:
    """Accuracy for any classes. scikit-learn's own refuses those such as 0.5 and 1.5."""

    predict: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows of `X`, by any `sample_weight`, whose class in `y` is predicted."""
        predicted = self.predict(X)
        return float(np.average(predicted == as_vector(y, len(predicted)), weights=sample_weight))


class TableEncoder(TransformerMixin, TableEstimator):
    """`Encoder` as a step of a pipeline, so that any estimator can take text and missing cells."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Unlike `transform`, this pools each row's categories without looking at its own label."""
        table = self._fit(X, y)
        return self.encoder_.encode(table.values, range(table.n_features))

    def transform(self, X: Any) -> np.ndarray:
        return self.encoder_.encode(self.schema_.values(self._cells(X)), range(self.n_features_in_))

    def _fit(self, X: Any, y: Any) -> Table:
        table = Table.unlabelled(X)
        if y is not None and table.schema.categories:
            with suppress(InputError):  # A number to predict has no classes to pool by.
                table = table.with_labels(*encode_labels(y, table.n_rows))
        self._remember_columns(X, table.schema)
        self.encoder_ = Encoder.fit(table)
        return table
