"""Read rows for a model that is already fitted, by the plan of its training file."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym._base.text import listing
from featuregym.data.categories import fold
from featuregym.data.plan import DATE_UNIT, ReadingPlan
from featuregym.data.reading.columns import Interpreter
from featuregym.data.reading.formats import find_columns, name_columns, read_grid
from featuregym.data.reading.grid import Grid, Request
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.spelling import decimal_mark, is_number
from featuregym.data.schema import Schema


class NewRows(NamedTuple):
    """A file's rows.

    Attributes
    ----------
    cells : pandas.DataFrame
        As they stand, under the file's own names.
    needed : pandas.DataFrame
        The model's columns, named and typed as it knows them. `places` says where they are among `cells`.
    is_typed : bool
        Whether text among the `cells` is known to be text, and not a number as it was written.
    """

    cells: pd.DataFrame
    needed: pd.DataFrame
    places: list[int]
    is_typed: bool
    notes: list[str]


def read_new_rows(
    source: FilePath,
    schema: Schema,
    plan: ReadingPlan | None,
    options: ReadOptions,
    any_unit: Collection[str] = (),
    needs_all: bool = True,
) -> NewRows:
    """Find the columns of `schema` by name, in any order. Other columns are not interpreted.

    Options win over what the file shows, and that wins over the `plan`. Columns in `any_unit` may have changed theirs.
    Unless it `needs_all`, those that the file lacks are left out.
    """
    names, known = schema.text_names(), plan or ReadingPlan()
    duplicates = options.number_duplicates or known.number_duplicates
    options = replace(options, missing=[*options.missing, *known.missing], number_duplicates=duplicates)
    grid = read_grid(source, Request(options, [name.strip() for name in names], known))
    cells, in_grid = name_columns(grid, options, keep_empty_rows=grid.is_typed)
    interpreter = Interpreter(options, grid, known.decimal, may_be_text=False)
    if cells.shape[1] == 1:  # An empty line is then a row with a missing cell.
        cells = grid.frame.loc[: cells.index[-1], in_grid].set_axis(cells.columns, axis=1)
    if n_empty := cells.index[-1] - cells.index[0] + 1 - len(cells):
        interpreter.notes.append(f"{n_empty:,} empty or skipped row(s) inside the table are not in the output.")
    own_names = ["".join(grid.names[j : j + 1]) for j in in_grid] if grid.names else list(cells)
    if not grid.names and known.unnamed:
        cells = cells.set_axis(_names_by_position(cells.shape[1], *known.unnamed), axis=1)
    places = _find(names, list(cells))
    if needs_all or not places:
        check_present([name for j, name in enumerate(names) if j not in places])
    accepted = find_columns(cells, any_unit)

    needed: dict[Any, np.ndarray] = {}
    for j, place in places.items():
        column = cells.iloc[:, place].infer_objects()
        if j in schema.categories:
            distinct = interpreter.distinct(column, schema.categories[j])
            needed[schema.names[j]] = distinct.spread(distinct.texts, object)
            continue
        _check_decimal(column, grid, known)
        values = interpreter.finite(interpreter.numbers(column)[:, None], [str(column.name)], cells.index)[:, 0]
        if plan and column.name not in accepted and not np.isnan(values).all():
            _check_unit(str(column.name), interpreter.units.get(str(column.name)), plan.units.get(names[j]))
        needed[schema.names[j]] = values
    as_written = cells.reset_index(drop=True).set_axis(own_names, axis=1)
    return NewRows(
        as_written, pd.DataFrame(needed), list(places.values()), grid.is_typed and not grid.encoding, interpreter.notes
    )


def _find(names: list[str], columns: list[str]) -> dict[int, int]:
    exact = {name: j for j, name in enumerate(columns)}
    by_folded: dict[str, list[int]] = {}
    for name in exact.keys() - set(names):  # Two features may differ only in letter case.
        by_folded.setdefault(fold(name), []).append(exact[name])
    found = [[exact[name]] if name in exact else by_folded.pop(fold(name), []) for name in names]
    return {j: places[0] for j, places in enumerate(found) if len(places) == 1}


def check_present(lacking: list[Any]) -> None:
    """Refuse a file that is `lacking` any of a model's columns."""
    if lacking:
        raise InputError(f"The model needs these columns, which the table lacks: {listing(lacking, 20)}.")


def _names_by_position(width: int, training_width: int, label: int) -> list[str]:
    if width not in (training_width, training_width - 1):
        raise InputError(
            f"Neither this file nor the training file names its columns, and this has {width} where that had "
            f"{training_width}. Give it the same columns, with or without the label, or a header such as column_3."
        )
    return [f"column_{j + 1}" for j in range(training_width) if j != label or width == training_width]


def _check_decimal(column: pd.Series, grid: Grid, plan: ReadingPlan) -> None:
    """A file that was saved with another separator may have the other decimal mark too."""
    if (
        grid.decimal
        or grid.separator == plan.separator
        or (plan.decimal, grid.separator) not in [(",", ","), (".", ";")]
    ):
        return
    texts = [text for text in column.dropna().astype(str).str.strip().unique() if "." in text or "," in text]
    if texts and is_number(texts[0]) and not decimal_mark(texts):
        raise InputError(
            f"Column {column.name!r} has {texts[0]!r}, and this file is not saved as the training file was. "
            "Pass --decimal , or --decimal . to say which mark it uses."
        )


def _check_unit(name: str, unit: str | None, training_unit: str | None) -> None:
    def phrase(each: str | None) -> str:
        return "dates" if each == DATE_UNIT else f"the unit {each!r}" if each else "no unit"

    if unit != training_unit:
        raise InputError(
            f"Column {name!r} had {phrase(training_unit)} in training, and has {phrase(unit)} here. No unit is "
            f"converted. If its numbers mean the same as they did, pass --accept-unit {name!r}."
        )
