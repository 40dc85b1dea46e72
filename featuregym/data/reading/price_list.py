"""A file of prices: a column's name, and what it costs to measure."""

from collections.abc import Collection

import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym.data.reading.columns import Interpreter
from featuregym.data.reading.formats import find_columns, name_columns, read_grid
from featuregym.data.reading.grid import Request
from featuregym.data.reading.options import ReadOptions
from featuregym.data.reading.spelling import DRESSED_NUMBER


def read_prices(path: FilePath, X: pd.DataFrame, left_out: Collection[str], decimal: str | None) -> dict[str, float]:
    """Return the price of each column of `X` that the file names. The prices of `left_out` columns are ignored."""
    options = ReadOptions(header_row=0, decimal=decimal)
    try:
        grid = read_grid(path, Request(options))
        cells = name_columns(grid, options)[0]
        if cells.shape[1] != 2:
            raise InputError(f"it should have two columns, a name and a price, but has {cells.shape[1]}.")
        if not DRESSED_NUMBER.fullmatch(str(cells.iat[0, 1]).strip()) and not grid.is_typed:  # A header.
            cells = cells.iloc[1:]
        prices = Interpreter(options, grid, may_be_text=False).numbers(cells.iloc[:, 1].infer_objects().rename("price"))
        names = find_columns(pd.DataFrame(columns=[*X, *left_out]), cells.iloc[:, 0].astype(str).str.strip())
        if len(set(names)) < len(names):
            raise InputError(f"it names {next(name for name in names if names.count(name) > 1)!r} twice.")
    except InputError as error:
        raise InputError(f"In the prices, {path}: {str(error).partition(' Pass --missing')[0]}") from None
    return {name: price for name, price in zip(names, prices.tolist(), strict=True) if name in X}
