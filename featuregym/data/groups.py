"""Rows that belong together: those of one subject, and exact copies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from featuregym._base.errors import InputError

_CELLS_AT_ONCE = 1 << 18
_LEAST_DISTINCT_ROWS = 10
_ROWS_SHUFFLED, _COLUMNS_SHUFFLED, _N_SHUFFLES = 20_000, 100, 4
_USUAL_COUNT = 5  # A row that chance would give this often is a common case, not a copy.
_FINE_GRAIN = 20


def encode_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    """Return a number for each row's group."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise InputError(f"groups must name a group for each of the {n_rows:,} rows; its shape is {np.shape(groups)}.")
    codes = pd.factorize(np.asarray(groups))[0]
    if (codes < 0).any():
        raise InputError(f"groups is missing (NaN) in {(codes < 0).sum():,} rows.")
    return codes


def join_groups(one: np.ndarray | None, other: np.ndarray | None) -> np.ndarray | None:
    """Return the smallest groups that split none of either grouping."""
    if one is None or other is None:
        return other if one is None else one
    size = one.max() + other.max() + 2
    links = sparse.coo_array((np.ones(len(one)), (one, one.max() + 1 + other)), (size, size))
    return pd.factorize(connected_components(links, directed=False)[1][one])[0]


def find_copies(values: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Return a number that the copies of a row share, or None if rows repeat no more than chance explains.

    In a table of few values, rows repeat although each is its own evidence. Chance is what the table gives once each
    column is shuffled within each class.
    """
    kinds = _distinct_rows(values)
    n_kinds = kinds.max() + 1
    if n_kinds == len(values) or _has_few_values(values, kinds) or not _repeats_beyond_chance(values, labels, kinds):
        return None
    repeated = np.flatnonzero(np.bincount(kinds)[kinds] >= _USUAL_COUNT)
    expected = np.full(len(repeated), float(len(values)))
    for column in values.T:
        if not (expected >= _USUAL_COUNT).any():
            break
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes[repeated]] / len(values)
    common = repeated[expected >= _USUAL_COUNT]
    kinds[common] = n_kinds + np.arange(len(common))
    copies = pd.factorize(kinds)[0]
    return None if copies.max() + 1 == len(values) else copies


def _has_few_values(values: np.ndarray, kinds: np.ndarray) -> bool:
    """A handful of distinct rows are the cells of a design, unless each is several measurements of its own."""
    if kinds.max() + 1 >= _LEAST_DISTINCT_ROWS:
        return False
    distinct = np.sort(values[np.unique(kinds, return_index=True)[1]], axis=0)
    is_measured = (np.diff(distinct, axis=0) > 0).all(axis=0) & (distinct % 1 > 0).any(axis=0)
    return len(distinct) < 4 or is_measured.sum() < 3


def _repeats_beyond_chance(values: np.ndarray, labels: np.ndarray, kinds: np.ndarray) -> bool:
    gaps = np.diff(distinct := np.unique(np.nan_to_num(values[:_ROWS_SHUFFLED, 0])))
    if len(gaps) >= _LEAST_DISTINCT_ROWS and np.ptp(distinct) > _FINE_GRAIN * len(gaps) * gaps.min():
        return True  # So fine a measurement does not repeat, though shuffling a lone column could not show that.
    rng, sizes = np.random.default_rng(0), np.bincount(labels)
    for rows in np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1]):
        rows = rng.choice(rows, min(len(rows), _ROWS_SHUFFLED), replace=False)
        if (found := len(np.unique(kinds[rows]))) < len(rows):
            some = values[rows, :: -(-values.shape[1] // _COLUMNS_SHUFFLED)]
            chance = np.mean([_distinct_rows(rng.permuted(some, axis=0)).max() + 1 for _ in range(_N_SHUFFLES)])
            if chance - found > 3 * np.sqrt(min(chance, len(rows) - chance) / 2):
                return True
    return False


def _distinct_rows(values: np.ndarray) -> np.ndarray:
    """Number the distinct rows, going by a 64-bit hash."""
    factors = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * np.uint64(
        2
    ) + np.uint64(1)
    return pd.factorize(np.concatenate([(block * factors).sum(axis=1) for block in cell_hashes(values)]))[0]


def cell_hashes(values: np.ndarray) -> Iterator[np.ndarray]:
    """Yield a 64-bit hash of each cell, a few rows at a time."""
    step = max(1, _CELLS_AT_ONCE // values.shape[1])
    for start in range(0, len(values), step):
        block = values[start : start + step].astype(np.float64) + 0.0  # Adding zero gives -0 the bits of 0.
        bits = np.where(np.isnan(block), np.inf, block).view(np.uint64)
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        yield bits ^ (bits >> np.uint64(29))
