"""What happens to a drawn table before a task gets it: padding, prices, and the test rows."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym.data.drawn import Columns
from featuregym.data.folds import held_out_rows
from featuregym.data.prices import resolve_prices
from featuregym.data.sampling import take_rows
from featuregym.data.schema import Schema, as_cells
from featuregym.data.table import Table
from featuregym.envs.sources import Drawn

TEST_SHARE = 0.25


def widened(drawn: Drawn, width: int) -> Drawn:
    """Add constant columns, which are always masked. A generator's or a suite's columns lose their telling names."""
    X = drawn.X
    if isinstance(X, Columns):
        X = X.anonymous(width)
        return drawn._replace(X=X, prices=None if X.prices is None else dict(zip(X.names, X.prices, strict=True)))
    X = as_cells(X)
    if (n_more := width - X.shape[1]) < 0:
        raise InputError(f"A table has {X.shape[1]} columns, but there is room for {width}. Pass a larger n_features.")
    if n_more and isinstance(X, pd.DataFrame):
        X = X.reindex(columns=[*X.columns, *(f"(none {j})" for j in range(n_more))], fill_value=0.0)
    elif n_more:
        X = np.hstack([X, np.zeros((len(X), n_more), X.dtype)])
    return drawn._replace(X=X)


def table_prices(
    costs: Any, drawn: Drawn, schema: Schema, default: float, elsewhere: frozenset[Hashable], rng: np.random.Generator
) -> np.ndarray:
    """Return each feature's price. `costs` may also name columns that are `elsewhere`, in the source's other tables."""
    if isinstance(costs, str):
        if costs != "random":
            raise InputError(f'costs must be prices, or "random"; got {costs!r}.')
        level = np.exp(rng.uniform(np.log(0.002), np.log(0.03)))
        return np.minimum(level * rng.lognormal(0, 1, len(schema.names)), 1)
    if isinstance(costs, Mapping) and elsewhere:
        absent = elsewhere.difference(schema.names)
        costs = {name: price for name, price in costs.items() if name not in absent}
    return resolve_prices(drawn.prices if costs is None else costs, schema, default)


def as_given(drawn: Drawn, takes_table: bool = False) -> tuple[Any, Any]:
    """Return ``(X, y)``. For a task that `takes_table`, X may be a `Table`, which is quicker to make."""
    if not isinstance(drawn.X, Columns):
        return drawn.X, drawn.y
    return (drawn.X.table(), None) if takes_table else drawn.X.frame()


def with_test_rows(
    drawn: Drawn, check: Callable[[Any, Any], Table], n_spare_parts: int, rng: np.random.Generator
) -> tuple[Any, Any, np.ndarray, tuple[Any, Any]]:
    """Return the X, y and positions of the rows that the task gets, and the X and y of the others."""
    X, y = as_given(drawn)
    table = check(X := as_cells(X), y)
    share = TEST_SHARE if drawn.n_seen is None else (1 - drawn.n_seen / len(X)) / n_spare_parts
    rows, test = held_out_rows(table, share, rng)
    return take_rows(X, rows), take_rows(y, rows), rows, (take_rows(X, test), take_rows(y, test))
