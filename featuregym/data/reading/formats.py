"""A file as a grid of cells, with one library call for each format."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.data.reading.delimited import Grid, read_delimited, survey
from featuregym.data.reading.header import Row, find_layout
from featuregym.data.reading.options import ReadOptions
from featuregym.data.schema import check_size

_HEAD_ROWS = 100
# liac-arff fails on ranges and dates, and cuts the fraction off whatever is declared an integer.
_ARFF_NUMBER = re.compile(r"^(\s*@attribute\s.*\s)(integer|real|numeric)\s*([\[(].*)?$", re.I | re.M)
_ARFF_DATE = re.compile(r"""^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*$""", re.I | re.M)


def read_grid(path: Path, options: ReadOptions, expected: Collection[str], verbatim: bool = False) -> Grid:
    """Read any supported file, telling the format from its suffix. The rest are taken as delimited text."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    reader = _READERS.get(path.suffix.lower())
    return reader(path, options, expected) if reader else read_delimited(path, options, expected, verbatim)


@contextmanager
def _opening(path: Path, kind: str) -> Iterator[None]:
    """Libraries raise all sorts of things for a damaged file."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and the like.
            yield
    except Exception as error:
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None


def _read_xlsx(path: Path, options: ReadOptions, expected: Collection[str]) -> Grid:
    with _opening(path, "an xlsx workbook"):
        book = pd.ExcelFile(path, engine="openpyxl")
    with book:
        filled = [sheet.title for sheet in book.book.worksheets if any(map(any, sheet.values))]
        if options.sheet is None and len(filled) != 1:
            raise InputError(
                f"The workbook has {len(filled)} sheets with data: {listing(filled)}. Choose one with --sheet."
            )
        sheet = filled[0] if options.sheet is None else options.sheet
        if sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        with _opening(path, "an xlsx workbook"):
            frame = book.parse(sheet, header=None, dtype=object, keep_default_na=False, na_values=[""])
    frame.index += 1
    texts = frame[:_HEAD_ROWS].map(lambda cell: str(cell).strip(), na_action="ignore").fillna("")
    layout = find_layout([Row(number, cells) for number, *cells in texts.itertuples()], options, expected)
    frame = frame.loc[layout.first_row :].drop(index=list(options.skip_row), errors="ignore")
    return Grid(layout.header.cells if layout.header else [], frame.infer_objects(), options.decimal, layout.notes)


def _read_parquet(path: Path, options: ReadOptions, expected: Collection[str]) -> Grid:
    from pyarrow import parquet

    with _opening(path, "parquet"):
        metadata = parquet.read_metadata(path)
    check_size(metadata.num_rows, metadata.num_columns)
    with _opening(path, "parquet"):
        frame = pd.read_parquet(path)
    return frame_grid(frame if frame.index.names == [None] else frame.reset_index(allow_duplicates=True), options)


def _read_arff(path: Path, options: ReadOptions, expected: Collection[str]) -> Grid:
    import arff

    encoding = survey(path).encoding
    with _opening(path, "ARFF"):
        text = _ARFF_DATE.sub(r"\1string", _ARFF_NUMBER.sub(r"\1numeric", path.read_text(encoding)))
        content = arff.loads(text)
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    nominal = {name: "category" for name, kind in content["attributes"] if isinstance(kind, list)}
    return frame_grid(frame.astype(nominal), options)


def frame_grid(frame: pd.DataFrame, options: ReadOptions) -> Grid:
    """Return the grid of a table that already has names and types."""
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(np.arange(1, len(frame) + 1))
    if options.skip_row:
        cells = cells.drop(index=list(options.skip_row), errors="ignore")
    return Grid([str(name).strip() for name in frame.columns], cells, options.decimal, [])


_READERS: dict[str, Callable[[Path, ReadOptions, Collection[str]], Grid]] = {
    ".xlsx": _read_xlsx,
    ".xlsm": _read_xlsx,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".arff": _read_arff,
}
