"""The surface of selectors that return original columns."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featuregym._base.docstrings import shares_docs
from featuregym.data.estimator import TableEstimator


@shares_docs(TableEstimator)
class ColumnSelector(TransformerMixin, TableEstimator):
    """Keeps the columns flagged in `support_`. Unlike scikit-learn's mixin, it leaves a DataFrame a DataFrame.

    Attributes
    ----------
    support_ : ndarray of bool
        Whether each input column is kept.
    """

    support_: np.ndarray

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def transform(self, X: Any) -> Any:
        """Return the kept columns of `X` untouched, with their names, types and missing cells."""
        kept, cells = self.get_support(indices=True), self._cells(X)
        return cells.iloc[:, kept] if isinstance(cells, pd.DataFrame) else cells[:, kept]

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return a flag for each input column, or with `indices` the positions of the kept ones."""
        check_is_fitted(self)
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the kept columns, going by `input_features` if it is given."""
        return np.array(self._input_names(input_features), dtype=object)[self.support_]
