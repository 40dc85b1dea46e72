"""Which row of a file names the columns, and where its data starts."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

from featuregym._base.errors import InputError
from featuregym.data.categories import fold
from featuregym.data.reading.bookkeeping import is_identifiers_name
from featuregym.data.reading.options import LABEL_NAMES, ReadOptions
from featuregym.data.reading.spelling import DATE, DRESSED_NUMBER, is_number, to_number

_COLUMNS_SEEN = 60


class Row(NamedTuple):
    """A row's number in the file, and its cells without the spaces round them."""

    number: int
    cells: list[str]

    @property
    def width(self) -> int:
        """Its cells up to the last that is filled."""
        return next((j + 1 for j in range(len(self.cells) - 1, -1, -1) if self.cells[j]), 0)

    def cell(self, j: int) -> str:
        return self.cells[j] if j < len(self.cells) else ""


class Layout(NamedTuple):
    """The row of names, if there is one, and the number of the first row of data."""

    header: Row | None
    first_row: int
    notes: list[str]


def find_layout(head: Sequence[Row], options: ReadOptions, expected: Collection[str]) -> Layout:
    """Read the first rows of a file. `expected` are names that the header is known to hold, if there is one."""
    rows = [row for row in head if any(row.cells) and row.number not in options.skip_row]
    if not rows:
        raise InputError("The file holds no table.")
    if options.header_row:
        header = next((row for row in rows if row.number == options.header_row), None)
        if header is None:
            raise InputError(f"Row {options.header_row} is empty, or too far down to be the header (--header-row).")
        return Layout(header, header.number + 1, [])
    if options.header_row == 0:
        return Layout(None, rows[0].number, [])

    columns = _Columns(rows, options, expected)
    n_titles = next((i for i, row in enumerate(rows) if not columns.is_title(row)), 0)
    notes = [f"Row {row.number} was taken as a title, not as data." for row in rows[:n_titles]]
    top, *below = rows[n_titles:]
    if not columns.is_header(top, below):
        return Layout(None, top.number, [*notes, "No row names the columns, so they are column_1, column_2, ..."])
    if below and (j := columns.text_over_numbers(below[0], most=True)) is not None:
        second = below[0].number
        raise InputError(
            f"Row {second} holds {below[0].cell(j)!r} in column {top.cell(j) or j + 1!r}, above numbers. If it is a "
            f"row of units, pass --skip-row {second}; if it names the columns, pass --header-row {second}."
        )
    return Layout(top, top.number + 1, notes)


class _Columns:
    """What the columns look like well below the top, where the rows are surely data."""

    def __init__(self, rows: list[Row], options: ReadOptions, expected: Collection[str]) -> None:
        self.missing, body = options.missing_marks, rows[len(rows) // 2 :]
        self.names = {fold(name) for name in (*LABEL_NAMES, *expected)}
        self.typical_fill = median_high(sum(map(bool, row.cells)) for row in body)
        width = max(row.width for row in body)
        half = _COLUMNS_SEEN // 2
        self.numeric: list[int] = []
        self.textual: list[int] = []
        for j in sorted({*range(min(width, half)), *range(max(0, width - half), width)}):
            cells = [row.cell(j) for row in body if row.cell(j) not in self.missing]
            if cells:
                (self.numeric if 2 * sum(map(_is_value, cells)) > len(cells) else self.textual).append(j)

    def is_title(self, row: Row) -> bool:
        """A title is words that fill far fewer cells than the data does."""
        filled = [cell for cell in row.cells if cell]
        holds_data = sum(is_number(row.cell(j)) for j in self.numeric) > len(filled) / 2 or (
            not self.numeric and len(filled) > 2
        )
        return 2 * len(filled) <= self.typical_fill + (len(filled) > 1) * (self.typical_fill > 3) and not holds_data

    def text_over_numbers(self, row: Row, most: bool = False) -> int | None:
        """Return a numeric column in which the row has a word; with `most`, only if that is the rule in the row."""
        filled = [j for j in self.numeric if row.cell(j) not in self.missing]
        texts = [j for j in filled if not _is_value(row.cell(j))]
        return texts[0] if texts and (not most or 2 * len(texts) > len(filled)) else None

    def numbers_name_columns(self, top: Row, below: list[Row]) -> bool:
        """Wavelengths or years name columns: they run in order, and are unlike the values under them."""
        table = np.array([[_as_float(row.cell(j)) for j in self.numeric] for row in (top, *below)])
        table = table[:, ~np.isnan(table[0])]
        if table.shape[1] < 3 or len(below) < 5:
            return False
        first, body, steps = table[0], table[1:], np.diff(table, axis=1)
        low, high = np.fmin.reduce(body), np.fmax.reduce(body)
        is_far = 2 * ((first < 2 * low - high) | (first > 2 * high - low)).sum() > len(first)
        in_order = np.abs(np.sign(steps).sum(axis=1)) == steps.shape[1]
        even = in_order & np.isclose(steps, steps[:, :1]).all(axis=1)
        is_odd = (even[0] and len(first) > 3 and not even[1:].any()) or (
            in_order[0] and len(first) > 7 and not in_order[1:].any()
        )
        if is_far and in_order[0]:
            return True
        if is_odd or (is_far and (first % 1 == 0).all()):
            raise InputError(
                f"Row {top.number} holds numbers, but they are unlike those below. If it names the columns, pass "
                f"--header-row {top.number}; if it is data, pass --header-row 0."
            )
        return False

    def is_header(self, top: Row, below: list[Row]) -> bool:
        if self.text_over_numbers(top, most=True) is not None:
            return True
        counts = {j: Counter(fold(row.cell(j)) for row in below) for j in self.textual}
        novel = [j for j in self.textual if fold(top.cell(j)) not in counts[j] and top.cell(j) not in self.missing]
        if any(
            fold(top.cell(j)) in self.names
            for j in (*self.textual, *self.numeric)
            if counts.get(j, Counter())[fold(top.cell(j))] < len(below) / 10 + 1
        ):
            return True
        if any(is_identifiers_name(top.cell(j)) for j in novel) or self.numbers_name_columns(top, below):
            return True
        if top.width > 2 and any(top.cells[: top.width] == [str(i + j) for j in range(top.width)] for i in (0, 1)):
            return True  # Numbered columns, as pandas writes those of an array.
        # Only a column whose values repeat can say whether its top cell is one of them.
        repeating = [j for j in self.textual if 2 * len(counts[j]) <= len(below)]
        strangers = [j for j in repeating if j in novel]
        if not self.numeric and (2 * len(strangers) != len(repeating) or not repeating):
            return 2 * len(strangers) >= len(repeating)
        odd = self.text_over_numbers(top)
        if odd is None and (not strangers or len(strangers) < len(repeating) / 2):
            return False
        j = strangers[0] if odd is None else odd
        raise InputError(
            f"Row {top.number} looks like data, but has {top.cell(j)!r} in column {j + 1}, unlike the rows below. "
            f"If it names the columns, pass --header-row {top.number}; if it is data, pass --header-row 0."
        )


def _is_value(cell: str) -> bool:
    if is_number(cell) or DATE.fullmatch(cell):
        return True
    dressed = DRESSED_NUMBER.fullmatch(cell)
    return bool(dressed and (dressed[1] or not dressed[3].isalpha() if dressed[3] else dressed[1]))


def _as_float(cell: str) -> float:
    return next((number for mark in ".," if (number := to_number(cell, mark)) is not None), np.nan)
