"""CSV, TSV and the like: find the separator and the header, and let pandas read the rest."""

import csv
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from io import BytesIO, TextIOWrapper
from itertools import count, islice
from pathlib import Path
from statistics import mode
from typing import Any, TextIO

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym.data.categories import fold, is_padded
from featuregym.data.reading.decoding import is_packed, read_text
from featuregym.data.reading.grid import Grid, Request
from featuregym.data.reading.header import Layout, Row, find_layout
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.spelling import decimal_mark, is_number
from featuregym.data.schema import check_size

SEPARATORS = ("\t", ";", ",", "|", " ")
_HEAD_ROWS, _HEAD_CHARACTERS = 300, 300_000
_LEAST_HEAD_ROWS = 16
_CELLS_SEEN = 500
_BLOCK = 1 << 20

Source = Path | bytes  # UTF-8.


def read_delimited(path: Path, request: Request) -> Grid:
    """Read a text table."""
    options, (source, encoding, notes) = request.options, _as_utf_8(path, request)
    try:
        with _open(source) as stream:
            lines = list(_head_lines(stream))
        separator = options.separator or _find_separator(lines, request)
        head = [Row(row.number, [cell.strip() for cell in row.cells]) for row in _rows(lines, separator)]
        check_size(0, max((row.width for row in head), default=0))
        layout = find_layout(head, options, request.expected)
        body = [row for row in head if row.number >= layout.first_row and row.number not in options.skip_row]
        decimal = options.decimal or decimal_mark(cell for row in body for cell in row.cells[:_CELLS_SEEN])
        if decimal is None and separator == ";" and request.plan.separator != ";":
            _check_no_thousands(body)
        body = [row for row in body if row.width]
        names = _names(layout, body)
        width = len(names) or mode(len(row.cells) for row in body)
        dtype = object if request.as_written is None else _text_columns(request.as_written, names, body, width)
        frame = _parse(source, separator, layout, width, decimal, options, dtype)
        notes += layout.notes + _check_quotes(frame, source, separator)
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table ({error}); a quote may be left open.") from None
    return Grid(names, frame, notes, False, decimal, separator, encoding)


def _as_utf_8(path: Path, request: Request) -> tuple[Source, str, list[str]]:
    """Return what pandas should parse, the file's encoding, and notes. A path to UTF-8 is parsed in parallel."""
    is_ready = not (is_packed(path) or request.options.encoding)
    if is_ready and _survey(path):
        return path, "utf-8", []
    text, encoding = decoded = read_text(path, request)
    if "\r" in text and re.search("\r(?!\n)", text):  # pandas miscounts rows that end in a bare carriage return.
        text, is_ready = text.replace("\r\n", "\n").replace("\r", "\n"), False
    if is_ready and encoding == "utf-8":
        return path, encoding, []
    check_size(text.count("\n") - _HEAD_ROWS, 0)
    return text.encode(), encoding, [] if request.options.encoding else decoded.notes


def _survey(path: Path) -> bool:
    """Refuse a file of too many rows before it fills the memory. Return whether it is plain lines of ASCII."""
    n_lines, is_plain = 0, True
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            block += stream.read(1) if block.endswith(b"\r") else b""
            is_plain = is_plain and block.isascii() and b"\0" not in block
            is_plain = is_plain and not (b"\r" in block and re.search(b"\r(?!\n)", block))
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            check_size(n_lines - _HEAD_ROWS, 0)
    return is_plain


def _open(source: Source) -> TextIO:
    return TextIOWrapper(source.open("rb") if isinstance(source, Path) else BytesIO(source), "utf-8-sig", newline="")


def _text_columns(
    as_written: Callable[[Grid], Collection[int]], names: list[str], body: list[Row], width: int
) -> dict[int, Any]:
    """Return the columns that pandas must not turn into numbers: those asked for, and codes such as 01."""
    cells = np.array([row.cells[:width] + [""] * (width - len(row.cells)) for row in body], object)
    head = pd.DataFrame(np.where(cells == "", np.array(None), cells), dtype=object)
    padded = {j for row in body for j, cell in enumerate(row.cells[:width]) if cell[:1] == "0" and is_padded(cell)}
    return dict.fromkeys({*as_written(Grid(names, head)), *padded}, "str")


def _head_lines(stream: Iterable[str]) -> Iterator[str]:
    size = 0
    for number, line in enumerate(islice(stream, _HEAD_ROWS)):
        if size > _HEAD_CHARACTERS and number >= _LEAST_HEAD_ROWS:
            return
        size += len(line)
        yield line


def _records(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":  # Any run of blanks, as pandas reads it.
        lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    return (Row(*each) for each in enumerate(_records(lines, separator), 1))


def _find_separator(lines: list[str], request: Request) -> str:
    """Return the separator that cuts the most rows into the same number of cells; of equals, the first."""
    expected, usual_one = request.expected, request.plan.separator
    if len(expected) == 1 and fold(next(iter(expected))) in {fold(line).strip('"') for line in lines[:5]}:
        return SEPARATORS[0]  # One column, whose commas can only be decimal.
    text = re.sub(r'"[^"]*"', "", "".join(lines))

    def regularity(separator: str) -> int:
        # Blanks that follow another separator are only padding.
        if separator not in text or (separator == " " and re.search("[;|]|, ", text)):
            return 0
        try:
            shapes = [(row.width, len(row.cells)) for row in _rows(lines, separator) if row.width]
        except csv.Error:
            return 0
        usual = mode(n_cells for _, n_cells in shapes) if shapes else 0
        fitting = (sum(filled <= width <= n for filled, n in shapes) for width in {usual, usual - 1} if width > 1)
        return max(fitting, default=0)

    return max([*SEPARATORS, *filter(None, [usual_one])], key=regularity)


def _names(layout: Layout, body: list[Row]) -> list[str]:
    if layout.header is None:
        return []
    if not body:
        raise InputError(f"The file has no rows of data below its header in row {layout.header.number}.")
    names = layout.header.cells[: layout.header.width]
    # R writes no name above its row names.
    all_longer = all(row.width == len(layout.header.cells) + 1 for row in body)
    if (
        all_longer
        and len({row.cells[0] for row in body}) == len(body)
        and all(not _is_fraction(row.cells[0]) for row in body)
    ):
        layout.notes.append("The header is one name short, so the first column was taken as the rows' names.")
        return ["", *names]
    n_used = max(min(row.width, len(layout.header.cells)) for row in body)
    return names + [""] * (n_used - len(names))


def _is_fraction(cell: str) -> bool:
    return "." in cell and cell.replace(".", "").lstrip("-").isdigit()


def _parse(
    source: Source,
    separator: str,
    layout: Layout,
    width: int,
    decimal: str | None,
    options: ReadOptions,
    dtype: Any,
) -> pd.DataFrame:
    skipped = {number - 1 for number in (*range(1, layout.first_row), *options.skip_row)}

    def read(**more: object) -> pd.DataFrame:
        try:
            return read_as_given(**more)
        except pd.errors.DtypeWarning:  # pandas typed a column by chunks, and read "01" as 1 in only some of them.
            return read_as_given(low_memory=False, **more)

    def read_as_given(**more: object) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)  # That a row is too long.
            return pd.read_csv(
                source if isinstance(source, Path) else BytesIO(source),
                encoding="utf-8-sig",
                compression=None,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                index_col=False,
                skiprows=skipped if options.skip_row else len(skipped),
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal=decimal or ".",
                keep_default_na=False,
                na_values=[""] if dtype is object else list(options.missing_marks),
                dtype=dtype or None,
                **more,
            )

    def check_rows() -> int:
        with _open(source) as stream:
            rows = (row for row in _rows(stream, separator) if row.number - 1 not in skipped)
            return _check_widths(rows, width, layout)

    try:
        frame = read(names=range(width))
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        try:  # Perhaps the cells too many are only trailing separators.
            frame = read(names=range(check_rows())).iloc[:, :width]
        except pd.errors.ParserError as error:
            raise csv.Error(error) from None
    else:
        # pandas pads a short row without a word, but it then ends in a missing cell.
        if frame[frame[width - 1].isna()].notna().any(axis=None):
            check_rows()
    frame.index = np.delete(
        np.arange(1, len(frame) + len(skipped) + 1), [i for i in skipped if 0 <= i < len(frame) + len(skipped)]
    )[: len(frame)]
    return frame


def _check_no_thousands(body: list[Row]) -> None:
    """Files with semicolons often group thousands with a point, so there 1.234 alone is in doubt."""
    for row in body:
        for j, cell in enumerate(row.cells[:_CELLS_SEEN]):
            if "." in cell and is_number(cell):
                raise InputError(
                    f"Row {row.number} has {cell!r} in column {j + 1}, and nothing shows whether the point is decimal. "
                    "Pass --decimal . if it is, or --decimal , if it groups thousands."
                )


def _check_quotes(frame: pd.DataFrame, source: Source, separator: str) -> list[str]:
    """Refuse a stray quote that has swallowed rows. One that is properly closed is valid CSV, and gets a note."""
    suspects = [
        (frame.index[frame[j] == cell][0], j)
        for j, dtype in frame.dtypes.items()
        if dtype.kind == "O"
        for cell in islice((each for each in frame[j].unique().tolist() if _may_hold_rows(each, separator, frame)), 1)
    ]
    if not suspects:
        return []
    with _open(source) as stream:
        records = _records(stream, separator, strict=True)
        for number in count(1):
            first_line = records.line_num + 1
            try:
                if next(records, None) is None:
                    break
            except csv.Error:
                if records.line_num > first_line:
                    raise InputError(
                        f'Row {number} opens a quote (") that runs on over the next rows. Remove or close it.'
                    ) from None
    row, j = min(suspects)
    return [f"The quoted cell in row {row}, column {j + 1} runs over several lines, and was read as one cell."]


def _may_hold_rows(cell: Any, separator: str, frame: pd.DataFrame) -> bool:
    return isinstance(cell, str) and "\n" in cell and cell.count(separator) >= max(frame.shape[1] - 1, 1)


def _check_widths(rows: Iterable[Row], width: int, layout: Layout) -> int:
    """Refuse a row that has too few cells or fills too many. Return the most cells in any row."""
    longest = width
    for row in rows:
        longest = max(longest, len(row.cells))
        if len(row.cells) != width:
            filled = Row(row.number, [cell.strip() for cell in row.cells]).width
            if filled and (len(row.cells) < width or filled > width):
                last = layout.header.cell(min(len(row.cells), width - 1)) if layout.header else ""
                where = f"{'nothing for' if filled < width else 'more after'} column {last or min(filled + 1, width)!r}"
                raise InputError(
                    f"Row {row.number} is ragged: it has {max(filled, min(len(row.cells), width))} cells, not {width}, "
                    f"with {where}. Mend it, or pass --skip-row {row.number}."
                )
    return longest
