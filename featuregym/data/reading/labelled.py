"""The meaning of a table: which column is the label, and what each of the others is."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym._base.text import listing
from featuregym.data.bundled import DATASETS, load_dataset
from featuregym.data.reading.bookkeeping import A_DATE, numeric_suspects, text_suspect
from featuregym.data.reading.columns import DistinctCells, Interpreter
from featuregym.data.reading.delimited import Grid
from featuregym.data.reading.formats import frame_grid, read_grid
from featuregym.data.reading.options import LABEL_NAMES, ReadOptions
from featuregym.data.reading.spelling import fold, to_number
from featuregym.data.schema import check_size

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Reading:
    """A labelled table, and what had to be decided to read it.

    Parameters
    ----------
    X : pandas.DataFrame
    y : pandas.Series
    groups : ndarray or None
        A number for each row, from the `group` column.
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
        lines = [
            f"Read {len(self.X):,} rows. The label is {self.y.name!r}, with {self.y.nunique():,} classes. "
            f"Feature columns: {kinds}."
        ]
        for reason in dict.fromkeys(self.left_out.values()):
            lines.append(
                f"Left out {listing(repr(name) for name, why in self.left_out.items() if why == reason)}: {reason}."
            )
        return lines + self.notes


@shares_docs(ReadOptions)
def read_table(path: FilePath, target: Hashable | None = None, **options: Any) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the label of a CSV, TSV, `.data`, ARFF, xlsx or parquet file.

    Numbers come back as floats, and text as text. Row counters, identifiers, dates and rows with no
    label are left out; `read_labelled` also says which. What is ambiguous raises an `InputError` that
    names the option that settles it: for ``--skip-row 2``, pass ``skip_row=2``.

    Parameters
    ----------
    path : str or path
    target : str or int, optional
        The label's column. By default the one named class, label or target, else the last.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "t.csv").write_text("Pets\\nweight;kind\\n4,5;cat\\n30,25;dog\\n")
    ...     X, y = read_table(Path(folder, "t.csv"))
    >>> X.weight.tolist(), y.tolist()
    ([4.5, 30.25], ['cat', 'dog'])
    """
    reading = read_labelled(path, ReadOptions(target, **options))
    return reading.X, reading.y


def read_labelled(source: FilePath, options: ReadOptions | None = None) -> Reading:
    """Read a file, or a bundled table by its name, with an account of what was done.

    Parameters
    ----------
    source : str or path
    options : ReadOptions, optional
    """
    options = options or ReadOptions()
    frame, interpreter = open_table(source, options, [options.target] if isinstance(options.target, str) else [])
    target = _find_target(frame, options)
    keep, drop, text = (find_columns(frame, each) for each in (options.keep, options.drop, options.text))
    group = find_columns(frame, [] if options.group is None else [options.group])
    if clash := [name for name in keep if name in (target, *drop, *group)] + [name for name in group if name == target]:
        raise InputError(f"Column {clash[0]!r} can be only one of: the label, kept, dropped, the group.")

    labels = interpreter.distinct(frame[target])
    labelled = labels.codes >= 0
    if not labelled.any():
        raise InputError(f"The label's column {target!r} is empty. Choose another with --target.")
    if not labelled.all():
        rows = frame.index[~labelled]
        interpreter.notes.append(f"Left out {len(rows):,} row(s) with no label: {listing(rows)}.")
        frame = frame[labelled]
        labels = interpreter.distinct(frame[target])
    y = _read_label(labels, interpreter, target in text)

    left_out = dict.fromkeys(drop, "dropped on request") | dict.fromkeys(group, "it groups the rows")
    X = _read_features(frame.drop(columns=[target, *left_out], errors="ignore"), interpreter, keep, text, left_out)
    if not X.shape[1]:
        why = "".join(f" {name!r}: {reason}." for name, reason in list(left_out.items())[:5])
        raise InputError(f"The table has no usable column besides the label {target!r}.{why or ' Check --separator.'}")
    groups = None
    if group:
        codes = interpreter.distinct(frame[group[0]]).codes
        groups = np.where(codes >= 0, codes, -1 - np.arange(len(codes)))  # A row with no group is its own.
    return Reading(X, y, groups, keep, left_out, interpreter.notes)


def open_table(
    source: FilePath, options: ReadOptions, expected: list[str], verbatim: bool = False
) -> tuple[pd.DataFrame, Interpreter]:
    """Return a table's cells under their names, without empty rows or nameless empty columns."""
    path = Path(source).expanduser()
    if str(source).lower() in DATASETS and not path.is_file():
        grid = frame_grid(pd.concat(load_dataset(str(source)), axis=1), options)
    elif not path.exists() and not path.suffix:
        raise FileNotFoundError(f"There is no file {source}. {unknown('bundled table', str(source), DATASETS)}")
    else:
        grid = read_grid(path, options, expected, verbatim)
    check_size(*grid.frame.shape)
    return _name_columns(grid, options), Interpreter(options, grid.decimal, list(grid.notes))


def find_columns(frame: pd.DataFrame, wanted: Iterable[Hashable], kind: str = "column") -> list[str]:
    """Return the table's own names for columns given by position, or by name in any letter case."""
    found: list[Any] = []
    for name in wanted:
        if isinstance(name, int) and -frame.shape[1] <= name < frame.shape[1]:
            name = frame.columns[name]
        matches = [name] if name in frame else [each for each in frame if fold(each) == fold(str(name))]
        if len(matches) != 1:
            raise unknown(kind, name, frame.columns)
        found += matches
    return found


def _name_columns(grid: Grid, options: ReadOptions) -> pd.DataFrame:
    frame = grid.frame
    names = grid.names + [""] * (frame.shape[1] - len(grid.names))
    used = np.array([bool(name) or frame.iloc[:, j].notna().any() for j, name in enumerate(names)], dtype=bool)
    if not used.all() or frame.iloc[:, -1].hasnans:  # An empty row ends in an empty cell.
        frame = frame.loc[frame.notna().any(axis=1), used]
    if not len(frame):
        raise InputError("The table has no rows of data.")
    places, seen = np.flatnonzero(used).tolist(), Counter[str]()
    names = [names[j] or f"column_{i + 1}" for i, j in enumerate(places)]
    for i, name in enumerate(list(names)):
        seen[name] += 1
        if seen[name] > 1 and not options.number_duplicates:
            raise InputError(
                f"The header row has a duplicate name: columns {places[names.index(name)] + 1} and {places[i] + 1} are "
                f"both {name!r}. Rename one, or pass --number-duplicates to call the second '{name}_2'."
            )
        while seen[name] > 1 and names[i] in names[:i]:
            names[i] = f"{names[i]}_{seen[name]}"
    return frame.set_axis(names, axis=1)


def _find_target(frame: pd.DataFrame, options: ReadOptions) -> str:
    if options.target is not None:
        return find_columns(frame, [options.target], "target")[0]
    others = set(find_columns(frame, [*options.drop, *options.keep, *[options.group] * (options.group is not None)]))
    named = [name for name in frame if fold(name) in LABEL_NAMES and name not in others]
    if len(named) > 1:
        raise InputError(
            f"Any of the columns {listing(map(repr, named))} could be the label. Choose one with --target."
        )
    return (named or [name for name in frame if name not in others] or list(frame))[-1]


def _read_label(cells: DistinctCells, interpreter: Interpreter, is_text: bool) -> pd.Series:
    column = cells.column
    if (
        not is_text
        and column.name in cells.texts
        and cells.counts[place := cells.texts.index(column.name)] < len(column) / 10
    ):
        row = cells.first_row(place)
        raise InputError(f"Row {row} repeats the header, with {column.name!r} as its label. Pass --skip-row {row}.")
    try:
        numbers = None if is_text or not interpreter.holds_numbers(cells) else interpreter.numbers(cells)
    except InputError:  # Classes such as 1, 2 and "other" are only names.
        numbers = None
    if numbers is None:
        classes = interpreter.categories(cells, is_label=True)
        return pd.Series(classes.categories.array.take(classes.codes), name=column.name, dtype=classes.categories.dtype)
    whole = np.isfinite(numbers).all() and (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return pd.Series(numbers.astype(np.int64) if whole else numbers, name=column.name)


def _read_features(
    frame: pd.DataFrame, interpreter: Interpreter, keep: list[str], text: list[str], left_out: dict[str, str]
) -> pd.DataFrame:
    """Return the feature columns as floats and text, adding to `left_out` those that should not be used."""
    suspects: dict[str, str] = {}
    converted: dict[str, Any] = {}
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "fiu" and name not in text:
            continue
        cells = interpreter.distinct(frame[name])
        numeric = name not in text and interpreter.holds_numbers(cells)
        suspect = None if name in text else text_suspect(name, cells, numeric)
        if suspect and name not in keep:
            suspects[name] = suspect
        elif numeric or suspect == A_DATE:
            converted[name] = interpreter.numbers(cells)
        else:
            converted[name] = interpreter.categories(cells)
    X = frame.drop(columns=list(suspects)).reset_index(drop=True).assign(**converted)
    numeric_names = [name for name, dtype in X.dtypes.items() if dtype.kind in "fiu"]
    X = X.astype({name: float for name, dtype in X.dtypes.items() if dtype.kind in "fiu" and dtype != np.float64})

    if marks := [to_number(mark, interpreter.decimal or ".") for mark in map(str, interpreter.options.missing)]:
        X[numeric_names] = X[numeric_names].mask(X[numeric_names].isin(marks))  # Typed formats have no text to match.

    step = max(1, _CELLS_AT_ONCE // len(X))
    for start in range(0, len(numeric_names), step):
        names = numeric_names[start : start + step]
        values = X[names].to_numpy()
        suspects |= {name: what for name, what in numeric_suspects(names, values).items() if name not in keep}
        if np.isfinite(values).all():
            continue
        left_out |= {names[j]: "empty" for j in np.flatnonzero(np.isnan(values).all(axis=0)) if names[j] not in keep}
        for row, j in np.argwhere(np.isinf(values))[:1]:
            raise InputError(
                f"Column {names[j]!r} holds an infinite value in row {frame.index[row]}. "
                f"Pass --missing={values[row, j]} to treat it as missing, or --drop {names[j]!r}."
            )
    for name, column in converted.items():
        if isinstance(column, pd.Categorical) and len(column.categories) == 1 and column.isna().any():
            interpreter.notes.append(
                f"Column {name!r} holds only {column.categories[0]!r} and missing cells, so it cannot be selected. "
                "If a blank means no, fill it in."
            )
    left_out |= {name: f"it looks like {what} (--keep uses it)" for name, what in suspects.items()}
    return X.drop(columns=[name for name in left_out if name in X])
