"""The meaning of a table: which column is the label, and what each of the others is."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError, warn
from featuregym._base.files import FilePath
from featuregym._base.text import listing
from featuregym.data.labels import holds_numbers
from featuregym.data.plan import ReadingPlan
from featuregym.data.pooling import MOST_CATEGORIES
from featuregym.data.reading.bookkeeping import (
    A_DATE,
    IDENTIFIER,
    Suspicion,
    is_identifiers_name,
    numeric_suspects,
    text_suspect,
)
from featuregym.data.reading.columns import Interpreter
from featuregym.data.reading.formats import find_columns, name_columns, read_grid
from featuregym.data.reading.grid import Grid, Request
from featuregym.data.reading.grouping import likely_groups, named_groups
from featuregym.data.reading.label import find_target, read_label
from featuregym.data.reading.options import ReadOptions

_CELLS_AT_ONCE = 1 << 20
_ON_REQUEST, _AS_GROUP = "dropped on request", "it groups the rows"


@dataclass(frozen=True)
class Reading:
    """A labelled table, and what had to be decided to read it.

    Parameters
    ----------
    X : pandas.DataFrame
    y : pandas.Series
    groups : ndarray or None
        A number for each row, from the `group` column or else from an identifier that repeats.
    keep : list of str
        The `keep` columns, as the table spells them.
    left_out : dict
        Why each column that is not in `X` was left out.
    notes : list of str
        All else that was decided.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: np.ndarray | None
    keep: list[str]
    left_out: dict[str, str]
    notes: list[str]

    def describe(self) -> list[str]:
        """Return sentences that say what was read."""
        text = [name for name, dtype in self.X.dtypes.items() if dtype.kind != "f"]
        kinds = f"{self.X.shape[1] - len(text):,} of numbers, {len(text):,} of text" + f" ({listing(text)})" * bool(
            text
        )
        values = "different numbers" if holds_numbers(self.y) else "classes"
        summary = (
            f"Read {len(self.X):,} rows. The label is {self.y.name!r}, with {self.y.nunique():,} {values}. "
            f"Feature columns: {kinds}."
        )
        return [summary, *_left_out_lines(self.left_out), *self.notes]


def _left_out_lines(left_out: dict[str, str]) -> list[str]:
    return [
        f"Left out {listing((repr(name) for name, why in left_out.items() if why == reason), 50)}: {reason}."
        for reason in dict.fromkeys(left_out.values())
    ]


@shares_docs(ReadOptions)
def read_table(path: FilePath, target: Hashable | None = None, **options: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the label of a CSV, TSV, `.data`, ARFF, xlsx or parquet file, or its `.gz`.

    Numbers come back as floats, and text as text. Row counters, identifiers, dates and rows with no
    label are left out, each with an `InputWarning`. `X.attrs` records how the file was read, and a model fitted
    on `X` stores that for `featuregym apply`. What is ambiguous raises an `InputError` that
    names the option that settles it: for ``--skip-row 2``, pass ``skip_row=2``.

    Parameters
    ----------
    path : str or path
    target : str or int, optional
        The label's column. By default the one named class, label or target, else the last.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "t.csv").write_text("weight;kind\\n4,5;cat\\n30,25;dog\\n")
    ...     X, y = read_table(Path(folder, "t.csv"))
    >>> X.weight.tolist(), y.tolist()
    ([4.5, 30.25], ['cat', 'dog'])
    """
    reading = read_labelled(path, ReadOptions(target, **options))
    unasked = {name: why for name, why in reading.left_out.items() if why not in (_ON_REQUEST, _AS_GROUP)}
    for line in _left_out_lines(unasked) + reading.notes:
        warn(line)
    return reading.X, reading.y


def read_labelled(source: FilePath, options: ReadOptions | None = None) -> Reading:
    """Read a file, or a bundled table by its name, with an account of what was done.

    Parameters
    ----------
    source : str or path
    options : ReadOptions, optional
    """
    options = options or ReadOptions()
    expected = [options.target] if isinstance(options.target, str) else []
    grid = read_grid(source, Request(options, expected, as_written=partial(_written_columns, options)))
    (frame, places), interpreter = name_columns(grid, options), Interpreter(options, grid)
    target = find_target(frame, options)
    keep, use, drop, text = (find_columns(frame, getattr(options, each)) for each in ("keep", "use", "drop", "text"))
    group = find_columns(frame, [] if options.group is None else [options.group])
    if clash := [name for name in keep + use if name in (target, *drop, *group)] + [target] * (target in group):
        raise InputError(f"Column {clash[0]!r} can be only one of: the label, used or kept, dropped, the group.")

    y, spellings = read_label(frame[target], interpreter, target in text)
    if not len(y):
        raise InputError(f"The label's column {target!r} is empty. Choose another with --target.")
    if len(y) < len(frame):
        rows = frame.index.difference(y.index)
        interpreter.notes.append(f"Left out {len(rows):,} row(s) with no label: {listing(rows)}.")
        frame = frame.loc[y.index]

    left_out = dict.fromkeys(drop, _ON_REQUEST) | dict.fromkeys(group, _AS_GROUP)
    nameless = {
        name for name, j in zip(frame, places, strict=True) if grid.names and not "".join(grid.names[j : j + 1])
    }
    columns = frame.drop(columns=[target, *left_out], errors="ignore")
    X, suspects = _read_features(columns, interpreter, {*keep, *use}, text, nameless)
    left_out |= _settle(X, suspects, {*keep, *use}, interpreter.notes)
    X = X.drop(columns=[name for name in left_out if name in X])
    if not X.shape[1]:
        why = "".join(f" {name!r}: {reason}." for name, reason in list(left_out.items())[:5])
        raise InputError(f"The table has no usable column besides the label {target!r}.{why or ' Check --separator.'}")
    groups = None
    if group:
        groups = named_groups(frame[group[0]], interpreter)
    elif not options.no_group:
        identifiers = [
            name for name in left_out if suspects.get(name) == Suspicion(IDENTIFIER) or is_identifiers_name(name)
        ]
        groups = likely_groups(frame[identifiers], y, interpreter)
        if used := [repr(name) for name in keep + use if is_identifiers_name(name) and X[name].duplicated().any()]:
            interpreter.notes.append(f"{listing(used)} repeats, but as an input it does not keep its rows in one fold.")
    ReadingPlan(
        missing=options.own_marks,
        decimal=interpreter.decimal,
        separator=grid.separator,
        encoding=None if (grid.encoding or "utf").startswith("utf") else grid.encoding,
        case=options.case,
        number_duplicates=options.number_duplicates,
        units=interpreter.units,
        label_spellings=spellings,
        unnamed=None if grid.names else [frame.shape[1], list(frame).index(target)],
    ).attach(X)
    return Reading(X, y.reset_index(drop=True), groups, keep, left_out, interpreter.notes)


def _written_columns(options: ReadOptions, head: Grid) -> list[int]:
    """Return the columns that are names, whatever they look like: the classes, the group and those given as text."""
    frame, places = name_columns(head, options)
    names = find_columns(frame, [*options.text, *[options.group] * (options.group is not None)])
    label = frame[find_target(frame, options)]
    is_measurement = label.nunique() > max(200, 0.9 * len(label))
    return [places[list(frame).index(name)] for name in names + [label.name] * (not is_measurement)]


def _read_features(
    frame: pd.DataFrame, interpreter: Interpreter, wanted: set[str], text: list[str], nameless: set[str]
) -> tuple[pd.DataFrame, dict[str, Suspicion]]:
    """Return the columns as floats and text, and what those that may be bookkeeping look like."""
    suspects: dict[str, Suspicion] = {}
    X = frame.copy(deep=False)
    X = X.infer_objects() if not interpreter.grid.is_typed else X
    for name, dtype in X.dtypes.items():
        if dtype.kind in "fiu" and name not in text:
            continue
        cells = interpreter.distinct(X[name])
        numeric = name not in text and interpreter.holds_numbers(cells)
        suspect = None if name in text else text_suspect("" if name in nameless else name, cells, numeric)
        if suspect and name not in wanted:
            suspects[name] = suspect
            if suspect.is_sure:
                continue
        is_date = suspect == Suspicion(A_DATE)
        X[name] = interpreter.numbers(X[name]) if numeric or is_date else interpreter.categories(cells)
    X = X.astype({name: float for name, dtype in X.dtypes.items() if dtype.kind in "fiu" and dtype != np.float64})

    numeric_names = [name for name, dtype in X.dtypes.items() if dtype.kind == "f"]
    step = max(1, _CELLS_AT_ONCE // len(X))
    for names in (numeric_names[start : start + step] for start in range(0, len(numeric_names), step)):
        values = interpreter.finite(X[names].to_numpy(), names, X.index)
        if interpreter.options.missing:
            X.loc[:, names] = values
        found = numeric_suspects(["" if name in nameless else name for name in names], values)
        suspects |= {names[j]: suspect for j, suspect in found.items() if names[j] not in wanted}
    return X.reset_index(drop=True), suspects


def _settle(X: pd.DataFrame, suspects: dict[str, Suspicion], wanted: set[str], notes: list[str]) -> dict[str, str]:
    """Return why each column that must go is left out, and add notes on doubtful ones that stay."""
    maybe_empty = X.loc[:, X.iloc[0].isna().to_numpy()] if X.shape[1] else X
    left_out = {name: "empty" for name in maybe_empty.columns[maybe_empty.isna().all()] if name not in wanted}
    left_out |= {
        name: f"it looks like {kind} (--use brings it back)" for name, (kind, sure) in suspects.items() if sure
    }
    for kind in dict.fromkeys(each.kind for each in suspects.values() if not each.is_sure):
        names = listing(repr(name) for name, each in suspects.items() if each == (kind, False))
        notes.append(
            f"Kept {names}, though it may be {kind}. If it is, pass --drop{' or --group' * (kind == IDENTIFIER)}."
        )
    crowded = [
        repr(name)
        for name, dtype in X.dtypes.items()
        if name not in left_out and len(getattr(dtype, "categories", ())) > MOST_CATEGORIES
    ]
    if crowded:
        notes.append(
            f"There are more than {MOST_CATEGORIES} values in {listing(crowded)}. For clusters and rules they are "
            "pooled by the class that they lean to or, if they lean to none, only the commonest are told apart."
        )
    return left_out
