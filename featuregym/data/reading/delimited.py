"""CSV, TSV and the like: find the separator and the header, and let pandas read the rest."""

import csv
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym.data.reading.header import Layout, Row, find_layout
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.spelling import decimal_mark, fold, is_number
from featuregym.data.schema import check_size

SEPARATORS = ("\t", ";", ",", "|", " ")
_HEAD_ROWS, _HEAD_CHARACTERS = 300, 300_000
_LEAST_HEAD_ROWS = 16
_CELLS_SEEN = 500
_BLOCK = 1 << 20


class Grid(NamedTuple):
    """A file's cells. `names` is empty if it has no header; the frame's index is each row's number in the file."""

    names: list[str]
    frame: pd.DataFrame
    decimal: str | None
    notes: list[str]


class TextFile(NamedTuple):
    path: Path
    encoding: str
    has_bare_returns: bool

    def open(self, newline: str | None = "") -> TextIO:
        return self.path.open(encoding=self.encoding, newline=newline)


def survey(path: Path) -> TextFile:
    """Look a text file over. The detector of encodings sees only the first stretch that is not plain ASCII."""
    from charset_normalizer import from_bytes

    evidence, n_lines, bare_returns = b"", 0, False
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            if not evidence and (not block.isascii() or b"\0" in block):
                # Whole lines hold whole characters, and UTF-16's are two bytes wide.
                evidence = block = block if b"\0" in block else block + stream.readline()
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            bare_returns = bare_returns or (b"\r" in block and bool(re.search(b"\r[^\n]", block)))
            check_size(n_lines - _HEAD_ROWS, 0)
    encodings = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in evidence else ["utf_8", "cp1252"]
    matches = from_bytes(evidence, cp_isolation=encodings, threshold=1.0)
    # Its ranking goes by how much the text reads like prose, but bytes are never valid UTF-8 by accident.
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or cp1252. Save it as CSV, xlsx or parquet.")
    return TextFile(path, "utf-8-sig" if match.encoding == "utf_8" else match.encoding, bare_returns)


def read_delimited(path: Path, options: ReadOptions, expected: Collection[str], verbatim: bool) -> Grid:
    """Read a text table; with `verbatim`, leave every cell as the text that it is."""
    file = survey(path)
    try:
        with file.open() as stream:
            lines = list(_head_lines(stream))
        separator = options.separator or _find_separator(lines, expected)
        head = [Row(row.number, [cell.strip() for cell in row.cells]) for row in _rows(lines, separator)]
        check_size(0, max((row.width for row in head), default=0))
        layout = find_layout(head, options, expected)
        body = [row for row in head if row.number >= layout.first_row and row.number not in options.skip_row]
        decimal = options.decimal or decimal_mark(cell for row in body for cell in row.cells[:_CELLS_SEEN])
        if decimal is None and separator == ";":
            _check_no_thousands(body)
        names = _names(layout, [row for row in body if row.width])
        width = len(names) or mode(len(row.cells) for row in body if row.width)
        frame = _parse(file, separator, layout, width, decimal, options, verbatim or bool(options.text))
        _check_quotes(frame, separator)
    except UnicodeError as error:
        raise InputError(f"{path} mixes encodings ({error}). Save it again as UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read as a table ({error}); a quote may be left open.") from None
    return Grid(names, frame, decimal, layout.notes)


def _head_lines(stream: Iterable[str]) -> Iterator[str]:
    size = 0
    for number, line in enumerate(islice(stream, _HEAD_ROWS)):
        if size > _HEAD_CHARACTERS and number >= _LEAST_HEAD_ROWS:
            return
        size += len(line)
        yield line


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":  # Any run of blanks, as pandas reads it.
        lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
    return (Row(*each) for each in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1))


def _find_separator(lines: list[str], expected: Collection[str]) -> str:
    """Return the separator that cuts the most rows into the same number of cells; of equals, the first."""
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

    return max(SEPARATORS, key=regularity)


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
    file: TextFile,
    separator: str,
    layout: Layout,
    width: int,
    decimal: str | None,
    options: ReadOptions,
    verbatim: bool,
) -> pd.DataFrame:
    skipped = {number - 1 for number in (*range(1, layout.first_row), *options.skip_row)}

    def read(**more: object) -> pd.DataFrame:
        try:
            return read_as_given(**more)
        except pd.errors.DtypeWarning:  # pandas typed a column by chunks, and read "01" as 1 in only some of them.
            return read_as_given(low_memory=False, **more)

    def read_as_given(**more: object) -> pd.DataFrame:
        with warnings.catch_warnings(), file.open(newline=None) as stream:
            warnings.simplefilter("error", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)  # That a row is too long.
            return pd.read_csv(
                # pandas is quickest with a path, but miscounts rows that end in a bare carriage return.
                stream if file.has_bare_returns else file.path,
                encoding=file.encoding,
                compression=None,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                index_col=False,
                skiprows=skipped if options.skip_row else len(skipped),
                skip_blank_lines=False,
                skipinitialspace=True,
                decimal=decimal or ".",
                keep_default_na=False,
                na_values=[""] if verbatim else list(options.missing_marks),
                dtype=object if verbatim else None,
                **more,
            )

    def check_rows() -> int:
        with file.open() as stream:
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


def _check_quotes(frame: pd.DataFrame, separator: str) -> None:
    """Refuse a cell that has swallowed rows."""
    for j, dtype in frame.dtypes.items():
        for cell in frame[j].unique().tolist() if dtype.kind == "O" else ():
            if isinstance(cell, str) and "\n" in cell and cell.count(separator) >= max(frame.shape[1] - 1, 1):
                raise InputError(
                    f'Row {frame.index[frame[j] == cell][0]} opens a quote (") in column {j + 1} that runs on over '
                    "the next rows. Remove or close it."
                )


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
