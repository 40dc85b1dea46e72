"""Keeps a DataFrame's identifier out of a search, as the reader does for a file."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from featuregym._base.errors import warn
from featuregym._base.text import listing
from featuregym.data.plan import ReadingPlan
from featuregym.data.reading.bookkeeping import MANY_UNITS, is_identifiers_name
from featuregym.data.schema import Cells


def without_identifiers(X: Cells, keep: Any) -> Cells:
    """Return `X` with zeros in each column that is named like an identifier, never repeats, and is not in `keep`.

    In a table that is sorted by class, such a column would win any search, and predict nothing about new rows.
    """
    if not isinstance(X, pd.DataFrame) or len(X) < MANY_UNITS or X.columns.has_duplicates or ReadingPlan.of(X):
        return X
    columns = (
        (j, name) for j, (name, kind) in enumerate(X.dtypes.items()) if kind.kind != "f" and isinstance(name, str)
    )
    named = {name: j for j, name in columns if is_identifiers_name(name) and X[name].is_unique}
    if not named or len(named) == X.shape[1] or isinstance(keep, Iterator):  # Reading an iterator would use it up.
        return X
    kept = list(keep) if pd.api.types.is_list_like(keep) else [keep]
    if len(kept) == X.shape[1] and pd.api.types.infer_dtype(kept) == "boolean":
        kept = X.columns[kept].tolist()
    if not (found := [name for name, j in named.items() if not {name, j}.intersection(kept)]):
        return X
    warn(f"Left out as an identifier: {listing(found)}. If it is a measurement, give it another name.")
    X = X.copy(deep=False)
    X[found] = 0
    return X
