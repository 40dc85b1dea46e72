"""From a table to a trained acquirer: the prices, the columns worth offering, and the openings to try."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.checks import check_amount, check_count
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.agents.acquiring.acquirer import Acquirer, fit_acquirer
from featuregym.agents.acquiring.guide import Limits
from featuregym.agents.acquiring.imitation import Teacher
from featuregym.data.prices import check_cap, fits, resolve_prices
from featuregym.data.schema import check_keep
from featuregym.data.table import Table
from featuregym.scoring.entropies import Entropies
from featuregym.selection.shortlist_search import DEFAULT_AGENT, ShortlistSettings, choose_shortlist

MOST_COLUMNS, _LEAST_COLUMNS, _ROWS_A_COLUMN = 100, 16, 10
_SCREENING_ROWS = 5000


@dataclass(frozen=True)
class AdaptiveSettings:
    """The parameters of an `AdaptiveClassifier` that shape its training."""

    mean_cost: float
    costs: Any
    max_features: int | None
    max_cost: float | None
    keep: Any


class Adaptive(NamedTuple):
    """An acquirer, the input `columns` that are its features, its `front`, and every column's price and pools."""

    acquirer: Acquirer
    columns: np.ndarray
    front: pd.DataFrame
    prices: np.ndarray
    pools: dict[int, tuple[int, ...]]


def fit_adaptive(
    table: Table, settings: AdaptiveSettings, teacher: Teacher | None, rng: np.random.Generator, monitor: Monitor
) -> Adaptive:
    """Train on a table whose text is not yet pooled. With a `teacher`, learn to measure as it does."""
    table.check_usable()
    prices = resolve_prices(settings.costs, table.schema, 1)
    keep = tuple(dict.fromkeys((*(teacher.keep if teacher else ()), *table.schema.positions(settings.keep))))
    budget, _, most = limits = _limits(settings, prices, keep, table.usable)
    pooled = table.with_labels(table.labels, table.classes, table.groups)
    columns, openings = np.arange(table.n_features), [keep]
    if teacher is None:
        shortlist = _shortlist(table, prices, keep, rng, monitor.phase(0.1))
        columns = _worth_offering(pooled, prices, budget, shortlist, rng)
        n_affordable = min(most, int(fits(np.cumsum(prices[shortlist]), budget).sum()))
        sizes = {len(keep), *(min(len(keep) + more, n_affordable) for more in (2, 4))}
        openings = [tuple(np.searchsorted(columns, shortlist[:size]).tolist()) for size in sorted(sizes)]
    acquirer, front = fit_acquirer(
        pooled.columns(columns), prices[columns], limits, openings, teacher, rng, monitor.part(0.9)
    )
    return Adaptive(acquirer, columns, front, prices, pooled.schema.pools)


def _limits(settings: AdaptiveSettings, prices: np.ndarray, keep: tuple[int, ...], usable: np.ndarray) -> Limits:
    """Return limits under which every row can measure something."""
    budget, cap = (
        check_amount("The mean cost", settings.mean_cost),
        np.inf if settings.max_cost is None else settings.max_cost,
    )
    most = len(prices) if settings.max_features is None else check_count("max_features", settings.max_features)
    check_keep(keep, most)
    check_cap(cap, prices, keep, usable)
    if not fits(needed := prices[list(keep)].sum(), budget):
        raise InputError(f"The mean cost ({budget:g}) is below the price of the columns in keep ({needed:g}).")
    if not fits(needed := prices[usable].min(), budget):
        raise InputError(f"The mean cost ({budget:g}) is below the price of the cheapest column ({needed:g}).")
    # Prices are measured against the budget, so that of free columns alone must still be more than zero.
    return Limits(
        float(min(budget, cap, prices.sum()) or 1e-9 * np.min(prices, where=prices > 0, initial=1)), float(cap), most
    )


def _shortlist(
    table: Table, prices: np.ndarray, keep: tuple[int, ...], rng: np.random.Generator, monitor: Monitor
) -> list[int]:
    """Return the columns to keep, and then the fixed shortlist's from the best down."""
    costs = prices if np.ptp(prices) else None
    settings = ShortlistSettings(
        max(10, len(keep)), None, costs, None, np.isin(np.arange(len(prices)), keep), DEFAULT_AGENT, None
    )
    found = choose_shortlist(table, settings, rng, monitor)
    return list(dict.fromkeys([*keep, *found.order[: len(found.chosen.features)].tolist()]))


def _worth_offering(
    table: Table, prices: np.ndarray, budget: float, shortlist: list[int], rng: np.random.Generator
) -> np.ndarray:
    """Return the shortlist, a column that every row can afford, and those with the most information for their price.

    A network that is offered many columns on few rows finds chance patterns in them.
    """
    size = int(np.clip(table.n_rows // _ROWS_A_COLUMN, _LEAST_COLUMNS, MOST_COLUMNS))
    order = np.flatnonzero(table.usable)
    if len(order) > size:
        sample = table.sample(_SCREENING_ROWS, rng, least=_SCREENING_ROWS // (2 * table.n_classes))
        merits = np.maximum(Entropies.for_labels(sample).information(sample.labels), 0) / np.sqrt(
            prices + 1e-6 * budget
        )
        order = order[np.argsort(-merits[order], kind="stable")]
    return np.unique([*shortlist, order[fits(prices[order], budget).argmax()], *order[:size]])
