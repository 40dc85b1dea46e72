"""From a table to a trained acquirer: the prices, the columns worth offering, and the openings to try."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.checks import check_amount, check_count
from featuregym._base.errors import InputError, SearchWarning, warn
from featuregym._base.monitor import Monitor
from featuregym.agents.acquiring.acquirer import Acquirer, fit_acquirer, split_rows
from featuregym.agents.acquiring.guide import Limits
from featuregym.agents.acquiring.imitation import Teacher
from featuregym.data.prices import check_cap, fits, resolve_prices
from featuregym.data.sampling import stratified_sample
from featuregym.data.schema import check_keep
from featuregym.data.table import Table
from featuregym.scoring.entropies import Entropies
from featuregym.scoring.noise import ALONE, NoiseTest
from featuregym.selection.shortlist_search import DEFAULT_AGENT, ShortlistSettings, choose_shortlist

MOST_COLUMNS, _LEAST_COLUMNS, _ROWS_A_COLUMN = 100, 16, 10
_SCREENING_ROWS = 10_000
_NEAR_CHANCE = 1.2  # Times the accuracy of guessing.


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
    table = table if teacher else table.as_time_allows(monitor, rng)  # A teacher knows the rows by position.
    table.check_usable()
    prices = resolve_prices(teacher.prices if teacher and settings.costs is None else settings.costs, table.schema, 1)
    keep = tuple(dict.fromkeys((*(teacher.keep if teacher else ()), *table.schema.positions(settings.keep))))
    budget, _, most = limits = _limits(settings, prices, keep, table.usable)
    pooled = table.with_labels(table.labels, table.classes, table.groups)
    columns, openings, split = np.arange(table.n_features), [keep], split_rows(pooled, rng)
    if teacher is None:
        # The held-out rows must not help to choose the columns, or they would trust them too far.
        train, least = split[0], _SCREENING_ROWS // (2 * table.n_classes)
        seen = train[stratified_sample(table.labels[train], _SCREENING_ROWS, rng, least)]
        seen = seen if table.rows(seen).usable.any() else np.arange(table.n_rows)
        shortlist = _shortlist(table.rows(seen), prices, keep, rng, monitor.phase(0.1))
        columns = _worth_offering(pooled, seen, prices, budget, shortlist)
        n_affordable = min(most, int(fits(np.cumsum(prices[shortlist]), budget).sum()))
        sizes = {len(keep), *(min(len(keep) + more, n_affordable) for more in (2, 4))}
        openings = [tuple(np.searchsorted(columns, shortlist[:size]).tolist()) for size in sorted(sizes)]
    acquirer, front = fit_acquirer(
        pooled.columns(columns), split, prices[columns], limits, openings, teacher, rng, monitor.part(0.9)
    )
    if teacher:
        _doubt_agent(pooled, front, prices, rng)
    return Adaptive(acquirer, columns, front, prices, pooled.schema.pools)


def _doubt_agent(table: Table, front: pd.DataFrame, prices: np.ndarray, rng: np.random.Generator) -> None:
    """Warn of an agent from which there was nothing to learn."""
    is_near_chance = front.score.max() < _NEAR_CHANCE / table.n_classes
    if not front.mean_cost.any() and prices.all():
        warn("The agent answers without measuring anything. Train it longer, or with a lower cost.", SearchWarning)
    elif is_near_chance and NoiseTest(table, rng).p_value(np.flatnonzero(table.usable)) > ALONE:
        warn("The agent's columns tell no more about the label than noise would. Do not rely on it.", SearchWarning)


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
    table: Table, seen: np.ndarray, prices: np.ndarray, budget: float, shortlist: list[int]
) -> np.ndarray:
    """Return the shortlist, a column that every row can afford, and those with the most information for their price.

    A network that is offered many columns on few rows finds chance patterns in them.
    """
    size = int(np.clip(table.n_rows // _ROWS_A_COLUMN, _LEAST_COLUMNS, MOST_COLUMNS))
    order = np.flatnonzero(table.usable)
    if len(order) > size:
        sample = table.rows(seen)
        merits = np.maximum(Entropies.for_labels(sample).information(sample.labels), 0) / np.sqrt(
            prices + 1e-6 * budget
        )
        order = order[np.argsort(-merits[order], kind="stable")]
    return np.unique([*shortlist, order[fits(prices[order], budget).argmax()], *order[:size]])
