"""What each feature costs to measure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import check_amount, unknown
from featuregym._base.errors import InputError
from featuregym.data.schema import Schema

_SLACK = 1e-9  # So that three prices of 0.1 fit a cap of 0.3.


def resolve_prices(costs: Any, schema: Schema, default: float) -> np.ndarray:
    """Return a price for each column, given a mapping from names to prices or a price for each in order."""
    names = schema.names
    if isinstance(costs, pd.Series) and not isinstance(costs.index, pd.RangeIndex):
        costs = costs.to_dict()
    if costs is None or isinstance(costs, Mapping):
        index, given = {name: j for j, name in enumerate(names)}, costs or {}
        if strangers := [name for name in given if name not in index]:
            raise InputError(
                f"There is a price for a column that the table lacks. {unknown('column', strangers[0], names)}"
            )
        pairs = [(index[name], price) for name, price in given.items()]
    elif np.ndim(costs) == 1 and len(costs) == len(names):
        pairs = list(enumerate(costs))
    else:
        raise InputError(f"costs must map columns to prices, or give a price for each of the {len(names)} columns.")
    prices = np.full(len(names), float(default))
    for j, price in pairs:
        if isinstance(price, int | float | np.number) and not 0 <= price < np.inf:
            raise InputError(f"The price of {names[j]!r} is {price}, but a price must be finite and not negative.")
        prices[j] = check_amount(f"The price of {names[j]!r}", price)
    return prices


def fits(price: Any, max_cost: float) -> Any:
    """Return whether a price, or each of many, is within a cap."""
    return price <= max_cost * (1 + _SLACK)


def check_cap(max_cost: float, prices: np.ndarray, keep: tuple[int, ...], usable: np.ndarray) -> None:
    """Refuse a cap under which nothing can be chosen."""
    check_amount("max_cost", max_cost)
    if not fits(needed := prices[list(keep)].sum(), max_cost):
        raise InputError(f"max_cost ({max_cost:g}) is below the price of the columns in keep ({needed:g}).")
    if not keep and not fits(needed := prices[usable].min(), max_cost):
        raise InputError(f"max_cost ({max_cost:g}) is below the price of the cheapest column ({needed:g}).")
