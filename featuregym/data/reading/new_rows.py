"""Read rows for a model that is already fitted, and write them out with its predictions."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym._base.text import listing, printable
from featuregym.data.reading.labelled import open_table
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.spelling import fold, is_number
from featuregym.data.schema import Schema

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class NewRows(NamedTuple):
    """The file's `cells` as they stand, and the `needed` columns, named and typed as the model knows them."""

    cells: pd.DataFrame
    needed: pd.DataFrame
    notes: list[str]


def read_new_rows(source: FilePath, schema: Schema, options: ReadOptions) -> NewRows:
    """Find the columns of `schema` by name, in any order. Other columns are not interpreted."""
    names = schema.text_names()
    cells, interpreter = open_table(source, options, names, verbatim=True)
    interpreter.may_be_text = False
    if n_empty := cells.index[-1] - cells.index[0] + 1 - len(cells):
        interpreter.notes.append(f"{n_empty:,} empty or skipped row(s) inside the table are not in the output.")
    by_folded: dict[str, list[str]] = {}
    for name in cells:
        by_folded.setdefault(fold(name), []).append(name)
    places = {name: [name] if name in cells else by_folded.get(fold(name), []) for name in names}
    # Two features may differ only in letter case, and then one column must not stand in for both.
    lacking = [name for name, found in places.items() if len(found) != 1 or (found[0] != name and found[0] in places)]
    if lacking:
        raise InputError(f"The model needs these columns, which the table lacks: {listing(lacking, 20)}.")

    needed: dict[Any, np.ndarray] = {}
    for j, name in enumerate(names):
        column = interpreter.distinct(cells[places[name][0]])
        if j not in schema.categories:
            needed[schema.names[j]] = interpreter.numbers(column)
            continue
        known = set(schema.categories[j])
        spelling = {} if options.case == "keep" else {fold(text): text for text in reversed(schema.categories[j])}
        spelt = [text if text in known else spelling.get(fold(text), text) for text in column.texts]
        if unseen := [text for text in spelt if text not in known]:
            interpreter.notes.append(f"Column {name!r} has values that the model never saw: {listing(unseen)}.")
        needed[schema.names[j]] = column.spread(spelt, object)
    frame = pd.DataFrame(needed)
    if n_incomplete := int(frame.isna().any(axis=1).sum()):
        interpreter.notes.append(f"{n_incomplete:,} row(s) lack a value that the model uses.")
    return NewRows(cells.reset_index(drop=True), frame, interpreter.notes)


def without_formulas(frame: pd.DataFrame, for_terminal: bool = False) -> pd.DataFrame:
    """Put an apostrophe before each name or cell that a spreadsheet would run. Numbers stay as they are."""

    def defuse(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        # The csv module leaves a lone carriage return unquoted, and a spreadsheet would start a new row there.
        cell = printable(cell) if for_terminal else cell.replace("\r\n", "\n").replace("\r", "\n")
        runs = cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)
        return f"'{cell}" if runs and not is_number(cell.strip()) else cell

    safe = frame.apply(lambda column: column if column.dtype.kind in "fiubmM" else column.astype(object).map(defuse))
    return safe.rename(columns=defuse)
