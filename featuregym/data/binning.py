"""Features as a few levels each, for counting information."""

import numpy as np

from featuregym.data.pooling import MOST_CATEGORIES
from featuregym.data.table import Table
from featuregym.kernels.compiling import kernel

MAX_TEXT_LEVELS = MOST_CATEGORIES


def bin_by_rank(table: Table, n_bins: int) -> np.ndarray:
    """Return uint8 levels of shape (n_features, n_rows).

    Numbers fall into `n_bins` bins of equal count, so the levels do not depend on units; a column with
    no more values than that keeps them all. Text keeps its commonest values and pools the rest.
    A missing cell has the level after the last.
    """
    columns = np.array(table.values.T, np.float64, order="C")
    text = list(table.schema.categories)
    columns[text] = np.minimum(columns[text], MAX_TEXT_LEVELS - 1)
    most = np.full(len(columns), n_bins)
    most[text] = MAX_TEXT_LEVELS
    levels = np.empty(columns.shape, np.uint8)
    _fill_levels(columns, np.argsort(columns, axis=1), most, levels)
    return levels


@kernel
def _fill_levels(columns: np.ndarray, orders: np.ndarray, most: np.ndarray, levels: np.ndarray) -> None:
    for j in range(len(columns)):
        column, order = columns[j], orders[j]
        n_known, n_distinct = 0, 0
        while n_known < len(order) and not np.isnan(column[order[n_known]]):
            n_distinct += n_known == 0 or column[order[n_known]] != column[order[n_known - 1]]
            n_known += 1
        start, level, last_bin = 0, -1, -1
        while start < n_known:
            stop = start + 1
            while stop < n_known and column[order[stop]] == column[order[start]]:
                stop += 1
            # Equal values share the bin of their middle rank.
            this_bin = start if n_distinct <= most[j] else (start + stop) * most[j] // (2 * n_known)
            level += this_bin != last_bin
            for place in range(start, stop):
                levels[j, order[place]] = level
            start, last_bin = stop, this_bin
        for place in range(n_known, len(order)):
            levels[j, order[place]] = level + 1
