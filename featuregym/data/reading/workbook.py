"""A sheet of an xlsx workbook, as its user sees it."""

from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError, opening
from featuregym._base.text import listing
from featuregym.data.reading.decoding import read_bytes
from featuregym.data.reading.grid import Grid, Request
from featuregym.data.reading.header import Row, find_layout

_HEAD_ROWS = 100
_KIND = "an xlsx workbook"

Filled = dict[tuple[int, int], Any]  # Cells by their row and column, which count from 1.


def read_workbook(path: Path, request: Request) -> Grid:
    """Read the only sheet with data, or the one asked for. A formula counts as its stored value."""
    from openpyxl import load_workbook

    options, data = request.options, read_bytes(path)
    with opening(path, _KIND):
        book = load_workbook(BytesIO(data), data_only=True, keep_links=False)
    sheets = {sheet.title: _filled(sheet) for sheet in book.worksheets}
    with_data = [title for title, cells in sheets.items() if cells]
    if options.sheet is None and len(with_data) != 1:
        raise InputError(
            f"The workbook has {len(with_data)} sheets with data: {listing(with_data)}. Choose one with --sheet."
        )
    title = with_data[0] if options.sheet is None else options.sheet
    if title not in sheets:
        raise unknown("sheet", title, sheets)
    filled, sheet = sheets[title], book[title]

    numbers = sorted({row for row, _ in filled})
    places = {number: i for i, number in enumerate(numbers)}
    values = np.full((len(numbers), max((column for _, column in filled), default=0)), None, object)
    for (row, column), cell in filled.items():
        values[places[row], column - 1] = cell.value
    texts = (["" if cell is None else str(cell).strip() for cell in row] for row in values[:_HEAD_ROWS])
    layout = find_layout([Row(*each) for each in zip(numbers, texts, strict=False)], options, request.expected)

    for merged in sheet.merged_cells.ranges:
        rows = slice(*np.searchsorted(numbers, [merged.min_row, merged.max_row + 1]))
        first = filled.get((merged.min_row, merged.min_col))
        # A heading or a footnote across the table is alone in its row, and is no value of any column.
        if first and merged.min_row >= layout.first_row and pd.notna(values[rows]).sum() > 1:
            values[rows, merged.min_col - 1 : merged.max_col] = first.value

    frame = pd.DataFrame(values, numbers, dtype=object).loc[layout.first_row :]
    frame = frame.drop(index=list(options.skip_row), errors="ignore")
    errors = [cell for (row, _), cell in filled.items() if cell.data_type == "e" and row >= layout.first_row]
    notes = layout.notes + _counted(
        [cell.coordinate for cell in errors], f"an error such as {errors and errors[0].value}"
    )
    notes += _counted(_formulas_without_values(path, data, sheet), "a formula with no stored value")
    names, marks = layout.header.cells if layout.header else [], {cell.value for cell in errors}
    return Grid(names, frame, notes, decimal=options.decimal, error_marks=frozenset(marks))


def _filled(sheet: Any) -> Filled:
    # `iter_rows` would make a cell for every place up to the furthest that has a style.
    return {place: cell for place, cell in sheet._cells.items() if cell.value not in (None, "")}


def _formulas_without_values(path: Path, data: bytes, sheet: Any) -> list[str]:
    """A program that writes formulas does not compute them. openpyxl shows either a cell's formula or its value."""
    from openpyxl import load_workbook

    empty = {place for place, cell in sheet._cells.items() if cell.value is None and cell.data_type == "n"}
    if not empty:
        return []
    with opening(path, _KIND):
        formulas = load_workbook(BytesIO(data), read_only=True, keep_links=False)[sheet.title]
        formulas.reset_dimensions()
        cells = (cell for row in formulas.iter_rows() for cell in row if cell.data_type == "f")
        return [cell.coordinate for cell in cells if (cell.row, cell.column) in empty]


def _counted(cells: Collection[str], what: str) -> list[str]:
    return [f"{len(cells):,} cell(s) hold {what}, and count as missing: {listing(cells)}."] if cells else []
