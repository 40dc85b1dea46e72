"""Check a label, and number its classes."""

from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError, checking_input

MAX_CLASSES = 1000
_FEW_CLASSES = 20


def as_vector(y: Any, n_rows: int | None = None) -> np.ndarray:
    """Return `y` as a 1-D array with no missing value."""
    if y is None:
        raise InputError("This method requires y to be passed, but the target y is None.")
    vector = np.asarray(y)
    if vector.ndim != 1 or vector.dtype.kind == "c":
        from sklearn.utils import column_or_1d

        with checking_input():
            vector = column_or_1d(y, warn=True)
    if vector.dtype == object and pd.api.types.infer_dtype(vector) in ("integer", "floating", "boolean"):
        vector = np.array(vector.tolist())
    if n_rows is not None and len(vector) != n_rows:
        raise InputError(f"X has {n_rows} rows but y has {len(vector)}: inconsistent numbers of samples.")
    missing = pd.isna(vector)
    if missing.any():
        raise InputError(f"The label y is missing (NaN) in {missing.sum()} rows: leave those rows out.")
    if vector.dtype.kind == "f" and np.isinf(vector).any():
        raise InputError("The label y holds an infinite value (inf).")
    return vector


def encode_labels(y: Any, n_rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class number and the sorted classes, refusing a label that has no classes.

    A pandas categorical says that its values are classes, however few rows each has.
    """
    vector = as_vector(y, n_rows)
    codes, classes = pd.factorize(vector, sort=True)
    n, k = len(vector), len(classes)
    if k == 1:
        raise InputError(f"The label has only one class ({classes[0]}); at least two are needed.")
    fractional = classes.dtype.kind == "f" and (classes % 1 != 0).any()
    declared = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
    if fractional and not declared and k > min(_FEW_CLASSES, n // 5):
        raise InputError(
            f"The label is continuous: it has {k:,} different numbers in {n:,} rows. "
            "Choose a column of classes, or cut this one into ranges."
        )
    if not declared and (k == n > 2 or k > max(_FEW_CLASSES, n // 2)):
        how = "different in every row" if k == n else f"different in most rows ({k:,} values in {n:,})"
        raise InputError(f"The label is {how}, like an identifier or a continuous value, so it has no classes.")
    if k > MAX_CLASSES:
        raise InputError(f"The label has {k:,} classes; the limit is {MAX_CLASSES:,}.")
    return codes.astype(np.int32), classes.astype(vector.dtype)
