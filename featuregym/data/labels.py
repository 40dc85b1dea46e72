"""Check a label, and number its classes."""

from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError, checking_input, warn

MAX_CLASSES = 1000
TASKS = {"classes": False, "number": True}  # Whether the label is a number.
_FEW_CLASSES = 20
_SURELY_CLASSES = 10
_N_RANGES = 5
_ONE_ROWS_SHARE = 0.7
FOR_NUMBERS = "To predict a number, use featuregym shortlist, or ShortlistRegressor in Python."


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
            f"{FOR_NUMBERS} Otherwise choose a column of classes, or cut this one into ranges."
        )
    if not declared and (k == n > 2 or k > max(_FEW_CLASSES, n // 2)):
        how = "different in every row" if k == n else f"different in most rows ({k:,} values in {n:,})"
        hint = f" {FOR_NUMBERS}" * (classes.dtype.kind in "fiu")
        raise InputError(f"The label is {how}, like an identifier or a continuous value, so it has no classes.{hint}")
    if k > MAX_CLASSES:
        raise InputError(f"The label has {k:,} classes; the limit is {MAX_CLASSES:,}. {FOR_NUMBERS}")
    return codes.astype(np.int32), classes.astype(vector.dtype)


def as_numbers(y: Any, n_rows: int) -> np.ndarray:
    """Return a label that is a number, as floats."""
    try:
        numbers = as_vector(y, n_rows).astype(np.float64)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The label must be a number here, but {error}.") from None
    if np.ptp(as_vector(numbers)) == 0:
        rows = "1 sample" if n_rows == 1 else f"{n_rows:,} rows"
        raise InputError(f"The label is constant: it is {numbers[0]:g} in all {rows}, so there is nothing to predict.")
    squares = ((numbers - np.median(numbers)) / np.ptp(numbers)) ** 2
    if n_rows >= _FEW_CLASSES and squares.max() > _ONE_ROWS_SHARE * squares.sum():
        warn(
            f"One value of the label, {numbers[squares.argmax()]:g}, holds most of its variance, and will rule any "
            "squared error. If it marks a missing value, pass --missing; if the label is skewed, take its logarithm."
        )
    return numbers


def in_ranges(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cut numbers into ranges of about equal count, and return them as `encode_labels` would. Ties stay together."""
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    classes, codes = np.unique(even_bands(counts, _N_RANGES), return_inverse=True)
    return codes[places].astype(np.int32), classes


def even_bands(counts: np.ndarray, n_bands: int) -> np.ndarray:
    """Return a band for each distinct value, given their counts. One common value does not swallow the rest."""
    sizes = np.minimum(counts, max(1, (counts.sum() - counts.max()) // 3))
    return ((np.cumsum(sizes) - sizes / 2) / sizes.sum() * n_bands).astype(np.int64)


def check_classes(y: Any, n_rows: int, what: str) -> None:
    """Refuse a label that looks like a measurement, where `what` has no use for one."""
    if not holds_numbers(y):
        return
    values, counts = np.unique(as_vector(y, n_rows), return_counts=True)
    # Codes of many classes fill evenly, where a measurement has thin tails.
    if len(values) > _SURELY_CLASSES and not (2 * counts.min() >= counts.mean() >= 3 and not np.any(values % 1)):
        raise InputError(
            f"{what} needs a label of classes, and this one looks like a continuous number. {FOR_NUMBERS} "
            "If its numbers are classes, pass --task classes, or in Python make it a pandas categorical."
        )


def holds_numbers(y: Any) -> bool:
    """Return whether a label is more likely a measurement than classes that are written as numbers."""
    vector = as_vector(y)
    if vector.dtype.kind not in "fiu" or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return False
    values, counts = np.unique(vector, return_counts=True)
    if (values % 1 != 0).any():
        return len(values) > max(2, min(_SURELY_CLASSES, len(vector) // 5))
    if len(values) > max(2, len(vector) // 2):
        return True
    if len(values) <= _SURELY_CLASSES or str(getattr(y, "name", "")).lower() == "class":
        return False
    # Codes of classes run without gaps, and have no thin tails.
    return not (len(values) <= 30 and np.ptp(values) == len(values) - 1 and 2 * counts.min() >= counts.mean())
