"""The weights of rows, and a form of a table that depends on neither their order nor that of its columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from featuregym._base.errors import InputError, checking_input
from featuregym.data.groups import cell_hashes
from featuregym.data.table import Table

_ROWS_HASHED = 500


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    """Return a weight for each row, if any were given."""
    if sample_weight is None:
        return None
    with checking_input():
        weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have the shape ({n_rows},), got {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError("sample_weight must be finite and not negative, and not every weight may be zero.")
    return weights


def merged_and_sorted(table: Table) -> Table:
    """Turn exact copies into one heavier row, and put the rows in an order that follows from what they hold."""
    label = table.labels if table.target is None else table.target
    if table.copies is not None:
        keys = [table.copies, label, *([] if table.groups is None else [table.groups])]
        _, first, places = np.unique(keys, axis=1, return_index=True, return_inverse=True)
        weights = np.bincount(places, table.weights).astype(float)
        table, label = replace(table.rows(first), weights=weights), label[first]
    hashes = np.concatenate([block.sum(axis=1) for block in cell_hashes(table.values)])
    return table.rows(np.lexsort((label, hashes)))


def column_order(table: Table) -> np.ndarray:
    """Return an order of the columns that follows from their cells, and then their names."""
    values, start = table.values[:: -(-table.n_rows // _ROWS_HASHED)], 0
    hashes = np.zeros(table.n_features, np.uint64)
    for block in cell_hashes(values):
        hashes += (block * (2 * np.arange(start, start + len(block), dtype=np.uint64) + np.uint64(1))[:, None]).sum(
            axis=0
        )
        start += len(block)
    return np.lexsort((np.array(table.schema.text_names()), hashes))
