"""Write a table in the format that its file's name asks for. No text in it can run as a spreadsheet's formula."""

import gzip
import re
from collections.abc import Callable
from datetime import date, datetime, time
from functools import partial
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.files import check_writable, writing
from featuregym._base.text import printable
from featuregym.data.reading.decoding import format_of, is_packed
from featuregym.data.reading.options import MISSING_MARKS
from featuregym.data.reading.spelling import decimal_mark, is_number

# Signs alone, as in + or +/-, give a spreadsheet nothing to run.
_FORMULA = re.compile(r"\s*[=+\-@].*?[^\W_]", re.DOTALL)
_UNPADDED = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d+)?(e[-+]?\d\d?)?", re.I | re.A)
_NOT_WRITTEN = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".xml", ".html", ".feather", ".pkl", ".h5"}
_NOT_WRITTEN |= {".sav", ".dta", ".rds", ".zip", ".bz2", ".xz", ".zst"}
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _SHEET_DIGITS = 1_048_576, 16_384, 32_767, 15


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse a file that could not be written, before any time is spent."""
    if format_of(path) in _NOT_WRITTEN:
        raise InputError(f"Cannot write {format_of(path)}. Choose .csv, .tsv, .xlsx, .parquet or .arff.")
    check_writable(path, overwrite)


def write_table(frame: pd.DataFrame, path: Path, overwrite: bool, is_typed: list[bool]) -> None:
    """Write CSV, unless the suffix names another format. Text in a column that is not typed may be numbers."""
    with writing(path, overwrite) as draft, gzip.open(draft, "wb") if is_packed(path) else draft.open("wb") as stream:
        _WRITERS.get(format_of(path), _write_text)(frame, stream, is_typed)


def write_csv(frame: pd.DataFrame, stream: IO[str], separator: str = ",") -> None:
    """Write delimited text, with an apostrophe before each name or cell that a spreadsheet would run."""
    for_terminal = stream.isatty()

    def defuse(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        if for_terminal:
            cell = printable(cell)
        elif "\r" in cell:  # The csv module leaves a lone one unquoted, and a spreadsheet would start a new row there.
            cell = re.sub("\r(?!\n)", "\n", cell)
        return f"'{cell}" if _would_run(cell) else cell

    safe = _mapped(frame, lambda j, column: column if column.dtype.kind in "fiubmM" else _each(column, defuse))
    safe.rename(columns=defuse).to_csv(stream, sep=separator, index=False, lineterminator="\n")


def _would_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not is_number(text.strip().removesuffix("%").rstrip())


def _each(column: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    return pd.Series([change(cell) for cell in column.tolist()], dtype=object)


def _mapped(frame: pd.DataFrame, change: Callable[[int, pd.Series], pd.Series]) -> pd.DataFrame:
    """Columns go by position, because names may repeat."""
    columns = {j: change(j, frame.iloc[:, j]) for j in range(frame.shape[1])}
    return pd.DataFrame(columns).set_axis(frame.columns, axis=1)


def _as_numbers(column: pd.Series) -> pd.Series | None:
    """Return a column of text as numbers, if that loses nothing. So 007 stays text, and so does 1.10 beside 1.1."""
    codes, cells = pd.factorize(column)
    if pd.api.types.infer_dtype(cells) != "string":
        return None
    texts = [cell.strip() for cell in cells]
    mark, numbers = decimal_mark(texts) or ".", list[Any]()
    for text in texts:
        plain = text.replace(",", ".") if mark == "," and "." not in text else text
        if text in MISSING_MARKS:
            numbers.append(None)
        elif not _UNPADDED.fullmatch(plain) or (mark == "," and "." in text):
            return None
        else:
            numbers.append(int(plain) if plain.lstrip("-").isdigit() else float(plain))
    known = [number for number in numbers if number is not None]
    is_whole = all(isinstance(number, int) for number in known)
    largest = max((abs(number) for number in known if isinstance(number, int)), default=0)
    if not known or len(set(known)) < len(set(texts) - set(MISSING_MARKS)) or largest >= 2 ** (63 if is_whole else 53):
        return None
    return pd.Series(pd.array([*numbers, None], "Int64" if is_whole else "Float64")[codes])


def _typed(column: pd.Series, is_typed: bool) -> pd.Series:
    """Give a column one type, for a format that needs it."""
    if is_typed:
        return column
    if (numbers := _as_numbers(column)) is not None:
        return numbers
    plain = column.convert_dtypes()  # A workbook's cells have types of their own.
    return plain if plain.dtype != object else column.astype("string")


def _write_text(frame: pd.DataFrame, stream: Any, is_typed: list[bool], separator: str = ",") -> None:
    with TextIOWrapper(stream, "utf-8", newline="") as text:
        write_csv(frame, text, separator)


def _write_parquet(frame: pd.DataFrame, stream: Any, is_typed: list[bool]) -> None:
    if frame.columns.has_duplicates:
        raise InputError("Parquet cannot hold two columns of one name. Write .csv or .xlsx.")
    _mapped(frame, lambda j, column: _typed(column, is_typed[j])).to_parquet(stream, index=False)


def _write_arff(frame: pd.DataFrame, stream: Any, is_typed: list[bool]) -> None:
    def quoted(cell: Any) -> str:
        text = re.sub(r"[\\']", r"\\\g<0>", str(cell))
        return "'" + text.replace("\n", "\\n").replace("\r", "\\r") + "'"

    lines, columns = ["@relation predictions"], []
    for j, name in enumerate(frame.columns):
        column = _typed(frame.iloc[:, j], is_typed[j])
        spell = str if column.dtype.kind in "fiu" else quoted
        columns.append(
            ["?" if blank else spell(cell) for cell, blank in zip(column.tolist(), column.isna(), strict=True)]
        )
        values = "{" + ",".join(sorted(set(columns[-1]) - {"?"})) + "}"
        lines.append(f"@attribute {quoted(name)} {'numeric' if spell is str else values}")
    stream.write("\n".join([*lines, "@data", *map(",".join, zip(*columns, strict=True)), ""]).encode())


def _write_workbook(frame: pd.DataFrame, stream: Any, is_typed: list[bool]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(frame) >= _SHEET_ROWS or frame.shape[1] > _SHEET_COLUMNS:
        raise InputError("The table is larger than a sheet. Write .csv or .parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def as_cell(value: Any) -> Any:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        if isinstance(value, bool) or (isinstance(value, date | datetime | time) and not getattr(value, "tzinfo", 0)):
            return value
        # A spreadsheet would round a longer whole number, so that goes as text.
        is_numeric = (
            np.isfinite(value)
            if isinstance(value, float)
            else isinstance(value, int) and abs(value) < 10**_SHEET_DIGITS
        )
        text = ILLEGAL_CHARACTERS_RE.sub(lambda control: f"_x{ord(control[0]):04X}_", str(value))
        if len(text) > _CELL_CHARACTERS:
            raise InputError("A cell is longer than a sheet allows. Write .csv or .parquet.")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = (
            "n" if is_numeric else "s"
        )  # Left to itself, openpyxl makes formulas, and drops a float's last digit.
        if not is_numeric and _would_run(text):
            cell.quotePrefix = True
        return cell

    typed = _mapped(frame, lambda j, column: column if is_typed[j] or (found := _as_numbers(column)) is None else found)
    try:
        sheet.append(list(map(as_cell, frame.columns)))
        for row in zip(*(typed.iloc[:, j].tolist() for j in range(frame.shape[1])), strict=True):
            sheet.append(list(map(as_cell, row)))
    finally:
        book.save(saved := BytesIO())  # A zip needs to seek, which a gzip stream cannot.
    stream.write(saved.getvalue())


_WRITERS: dict[str, Callable[[pd.DataFrame, Any, list[bool]], None]] = {
    ".tsv": partial(_write_text, separator="\t"),
    ".tab": partial(_write_text, separator="\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".pq": _write_parquet,
    ".arff": _write_arff,
}
