"""Shufflings of rows that break their link with the label, and nothing else."""

import numpy as np

from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table

MOST_ROWS = 20_000
_SMALL_GROUP = 0.2  # The quantile of group sizes to which larger groups are cut.


class Shuffler:
    """Draws orders of `rows`, a sample of a table.

    With groups, whole groups trade places and then each is shuffled within. That suits replicates, whose label belongs
    to the group, as well as pairs, whose label differs inside it. Groups are first cut to a common size, and exact
    copies count once.
    """

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self._rng = rng
        rows = stratified_sample(table.labels, MOST_ROWS, rng, least=MOST_ROWS // (2 * table.n_classes))
        sample = table if len(rows) == table.n_rows else table.rows(rows)
        groups = sample.groups
        if groups is not None and len(np.unique(groups)) == len(groups):  # The caller vouches for every row.
            groups = None
        elif sample.copies is not None:
            cells = sample.copies * table.n_classes + sample.labels
            first = np.unique(cells if groups is None else cells * (groups.max() + 1) + groups, return_index=True)[1]
            rows, groups = rows[first], None if groups is None else groups[first]
        blocks = [np.arange(len(rows))[:, None]] if groups is None else _equal_blocks(groups, table.labels[rows], rng)
        self.rows = rows[np.concatenate([block.ravel() for block in blocks])]
        self._shapes = [block.shape for block in blocks]
        self.is_plain = all(size == 1 for _, size in self._shapes)

    def draw(self, n_orders: int) -> np.ndarray:
        """Return an array of shape (n_orders, len(rows)), of places among `rows`."""
        parts, start = [], 0
        for n_groups, size in self._shapes:
            firsts = self._rng.permuted(np.tile(np.arange(n_groups) * size + start, (n_orders, 1)), axis=1)
            if size > 1:
                within = self._rng.permuted(np.tile(np.arange(size), (n_orders, n_groups, 1)), axis=2)
                firsts = (firsts[:, :, None] + within).reshape(n_orders, -1)
            parts.append(firsts)
            start += n_groups * size
        return np.hstack(parts)


def _equal_blocks(groups: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return arrays of shape (n_groups, size). Each class has most of its groups in the first, so that they can mix."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(groups)), groups))
    starts, left, blocks = np.cumsum(sizes) - sizes, np.ones(len(sizes), bool), []
    while left.any():
        of_class = (np.unique(groups[(labels == label) & left[groups]]) for label in np.unique(labels[left[groups]]))
        size = min(int(np.quantile(sizes[each], _SMALL_GROUP, method="lower")) for each in of_class)
        taken = left & (sizes >= size)
        blocks.append(order[starts[taken, None] + np.arange(size)])
        left &= ~taken
    return blocks
