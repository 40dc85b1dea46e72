"""The label's column. Classes are compared as they are written, so 1.1 and 1.10 are two; 1 and 1.0 are one."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.data.categories import fold, is_padded
from featuregym.data.labels import MAX_CLASSES
from featuregym.data.reading.columns import DistinctCells, Interpreter
from featuregym.data.reading.formats import find_columns
from featuregym.data.reading.options import LABEL_NAMES, ReadOptions

_POINT_ZERO = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+)\.0+")


def find_target(frame: pd.DataFrame, options: ReadOptions) -> str:
    """Return the name of the label's column."""
    if options.target is not None:
        return find_columns(frame, [options.target], "target")[0]
    group: list[Hashable] = [] if options.group is None else [options.group]
    others = set(find_columns(frame, [*options.drop, *options.keep, *options.use, *group]))
    named = [name for name in frame if fold(name) in LABEL_NAMES and name not in others]
    if len(named) > 1:
        raise InputError(
            f"Any of the columns {listing(map(repr, named))} could be the label. Choose one with --target."
        )
    return (named or [name for name in frame if name not in others] or list(frame))[-1]


def read_label(column: pd.Series, interpreter: Interpreter, is_text: bool) -> tuple[pd.Series, dict[str, str]]:
    """Return the label of each row that has one, and how the file spells classes that were read as numbers."""
    if column.dtype.kind in "fiu" and not is_text and not (column.abs() >= 2**53).any():
        return _as_numbers(interpreter.numbers(column), column, interpreter), {}
    cells = interpreter.distinct(column)
    if not is_text:
        _check_no_header(cells)
    numbers = None if is_text else _numbers_if_all(cells, interpreter)
    if numbers is not None:
        y = _as_numbers(numbers, column, interpreter)
        if y.dtype.kind == "f" and 5 * len(cells.texts) > max(len(y), 100):  # A measurement, not classes.
            return y, {}
    if not (is_text or interpreter.grid.is_typed):
        cells = _merge_whole_numbers(cells)
    if numbers is not None and not any(map(is_padded, cells.texts)) and not (y.abs() >= 2**53).any():
        known = cells.codes >= 0
        values = np.full(len(cells.texts), np.nan)
        values[cells.codes[known]] = numbers[known]
        if len(set(values)) == len(values):
            pairs = zip(map(str, values.astype(y.dtype).tolist()), cells.texts, strict=True)
            return y, {value: text for value, text in pairs if value != text and len(values) <= MAX_CLASSES}
    classes, known = interpreter.categories(cells, is_label=True), cells.codes >= 0
    return pd.Series(classes.categories.array.take(classes.codes[known]), column.index[known], name=column.name), {}


def _as_numbers(numbers: np.ndarray, column: pd.Series, interpreter: Interpreter) -> pd.Series:
    values = interpreter.finite(numbers[:, None], [str(column.name)], column.index)[:, 0]
    y = pd.Series(values, column.index, name=column.name).dropna()
    return y.astype(np.int64) if (y % 1 == 0).all() and y.abs().max() < 2**53 else y


def _numbers_if_all(cells: DistinctCells, interpreter: Interpreter) -> np.ndarray | None:
    try:
        return interpreter.numbers(cells.column) if interpreter.holds_numbers(cells) else None
    except InputError:  # Classes such as 1, 2 and "other" are only names.
        return None


def _merge_whole_numbers(cells: DistinctCells) -> DistinctCells:
    """Give 1 and 1.0 the commoner of their spellings."""
    usual: dict[str, str] = {}
    for place in np.argsort(-cells.counts, kind="stable").tolist():
        whole = _POINT_ZERO.fullmatch(text := cells.texts[place])
        cells.texts[place] = usual.setdefault(whole[1] or whole[2] if whole else text, text)
    if len(usual) == len(cells.texts):
        return cells
    return DistinctCells(
        pd.Series(cells.spread(cells.texts, object), cells.column.index, name=cells.column.name), (), False
    )


def _check_no_header(cells: DistinctCells) -> None:
    name = cells.column.name
    if name in cells.texts and cells.counts[place := cells.texts.index(name)] < len(cells.column) / 10:
        row = cells.first_row(place)
        raise InputError(f"Row {row} repeats the header, with {name!r} as its label. Pass --skip-row {row}.")
