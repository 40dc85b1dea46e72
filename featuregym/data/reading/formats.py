"""Any supported file, or a bundled table, as cells under their names."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import unknown
from featuregym._base.errors import InputError, opening
from featuregym._base.files import FilePath
from featuregym.data.bundled import DATASETS, load_dataset
from featuregym.data.categories import fold
from featuregym.data.reading.arff import read_arff
from featuregym.data.reading.decoding import format_of, is_packed, read_bytes
from featuregym.data.reading.delimited import read_delimited
from featuregym.data.reading.grid import Grid, Request
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.workbook import read_workbook
from featuregym.data.schema import check_size


def read_grid(source: FilePath, request: Request) -> Grid:
    """Tell the format from the suffix. What is not known is taken as delimited text."""
    path = Path(source).expanduser()
    if str(source).lower() in DATASETS and not path.is_file():
        return Grid.typed(pd.concat(load_dataset(str(source)), axis=1), request.options)
    if not path.is_file():
        hint = "" if path.exists() or path.suffix else f" {unknown('bundled table', str(source), DATASETS)}"
        raise FileNotFoundError(f"There is no file {source}.{hint}")
    grid = _READERS.get(format_of(path), read_delimited)(path, request)
    check_size(*grid.frame.shape)
    return grid


def name_columns(grid: Grid, options: ReadOptions, keep_empty_rows: bool = False) -> tuple[pd.DataFrame, list[int]]:
    """Return the cells without empty rows or nameless empty columns, and the place in the grid of each column."""
    frame = grid.frame
    names = [name.strip() for name in grid.names] + [""] * (frame.shape[1] - len(grid.names))
    used = np.array([bool(name) or frame.iloc[:, j].notna().any() for j, name in enumerate(names)], dtype=bool)
    if keep_empty_rows:
        frame = frame.loc[:, used]
    elif not used.all() or frame.iloc[:, -1].hasnans:  # An empty row ends in an empty cell.
        frame = frame.loc[frame.notna().any(axis=1), used]
    if not frame.size:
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
    return frame.set_axis(names, axis=1), places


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


def _read_parquet(path: Path, request: Request) -> Grid:
    from pyarrow import parquet

    source: Any = BytesIO(read_bytes(path)) if is_packed(path) else path
    with opening(path, "parquet"):
        metadata = parquet.read_metadata(source)
    check_size(metadata.num_rows, metadata.num_columns)
    with opening(path, "parquet"):
        # With NumPy's own types, whole numbers would turn into floats beside a missing cell, and lose digits.
        frame = pd.read_parquet(source, dtype_backend="numpy_nullable")
    frame.attrs = {}
    named = frame if frame.index.names == [None] else frame.reset_index(allow_duplicates=True)
    return Grid.typed(named, request.options)


_READERS: dict[str, Callable[[Path, Request], Grid]] = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".arff": read_arff,
}
