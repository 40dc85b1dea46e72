"""The column that says which rows belong together."""

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.data.categories import fold
from featuregym.data.groups import join_groups
from featuregym.data.reading.bookkeeping import MANY_UNITS
from featuregym.data.reading.columns import Interpreter

_MANY_BLANKS = 0.25
_CLEARLY = 0.1


def named_groups(column: pd.Series, interpreter: Interpreter) -> np.ndarray:
    """Return a number for each row, from the column that the user named."""
    codes = _codes(column, interpreter)
    if (codes < 0).any():
        raise InputError(
            f"The group column {column.name!r} is blank in {(codes < 0).sum():,} row(s): "
            f"{listing(column.index[codes < 0])}. Fill them in; if a blank means the same as above, fill down."
        )
    return codes


def likely_groups(identifiers: pd.DataFrame, y: pd.Series, interpreter: Interpreter) -> np.ndarray | None:
    """Return a number for each row, from the coarsest identifier that repeats and has many values.

    If another cuts across it, they are joined; or if that leaves too few groups, the one that has the label is taken.
    """
    found = {}
    for name, column in identifiers.items():
        codes, how = _codes(column, interpreter), ""
        blank, n_values = codes < 0, codes.max() + 1
        repeats = n_values < (~blank).sum()
        # Keeping too many rows together costs a little power. Parting those that belong together finds signal in noise.
        if not repeats and not blank[0] and blank.mean() >= _MANY_BLANKS:
            codes, repeats, how = np.maximum.accumulate(codes), True, " A blank was taken to mean the same as above."
        elif blank.any():
            codes = np.where(blank, n_values + np.cumsum(np.diff(blank, prepend=False) & blank) - 1, codes)
            how = " Each run of blanks was taken as one more."
        if repeats and n_values >= MANY_UNITS:
            found[str(name)] = n_values, codes, how
    if not found:
        return None
    name, *finer = sorted(found, key=lambda each: found[each][0])
    n_values, codes, how = found[name]
    for other in finer:
        joined = join_groups(codes, found[other][1])
        assert joined is not None
        if joined.max() + 1 == len(np.unique(codes)):
            continue
        if joined.max() + 1 >= MANY_UNITS:
            codes, how = joined, f"{how} {other!r} cuts across it, so rows that share either stay together."
            continue
        if _agreement(found[other][1], y) > _agreement(codes, y) + _CLEARLY:
            name, other, (n_values, codes, how) = other, name, found[other]
        how += f" {other!r} repeats too, across those groups, and is not kept together."
    interpreter.notes.append(
        f"{name!r} repeats, so its {n_values:,} values are taken as groups of rows that must share a fold "
        f"(--no-group or --group changes that; in Python, see read_labelled).{how}"
    )
    return codes


def _agreement(groups: np.ndarray, y: pd.Series) -> float:
    """Return how often a row has the label of the one before it in its group."""
    labels, order = y.factorize()[0], np.argsort(groups, kind="stable")
    return float((np.diff(labels[order]) == 0)[np.diff(groups[order]) == 0].mean())


def _codes(column: pd.Series, interpreter: Interpreter) -> np.ndarray:
    """P1 and p1 are one subject, and so are 7, 07 and 7.0."""
    cells = interpreter.distinct(column)
    keys = cells.texts
    if interpreter.options.case != "keep":
        keys = [fold(text).removesuffix(".0").lstrip("0") for text in keys]
    return np.append(pd.factorize(np.array(keys, object))[0], -1)[cells.codes]
