"""Two disjoint sets of bundled tables, and the many small tasks that can be cut from them."""

from functools import cache

import numpy as np

from featuregym.data.bundled import load_dataset
from featuregym.data.drawn import Columns
from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table

SUITES = {
    "train": ("glass", "vehicle", "zoo", "mushroom", "segment", "spambase", "splice", "concrete"),
    "test": ("wine", "sonar", "chess", "satimage"),
}
_NUMBER_LABELS = ("concrete",)
_LEAST_ROWS_A_CLASS = 8
_LEAST_VALUES = 30  # Of a column that may serve as a label that is a number.


def draw_task(suite: str, n_rows: int, width: int, is_number: bool, rng: np.random.Generator) -> Columns:
    """Return about `n_rows` rows and at most `width` columns of one table, some of them shuffled copies."""
    tables = _tables(suite, is_number)
    table = tables[rng.integers(len(tables))]
    features = np.flatnonzero(table.usable)
    if not is_number:
        rows = _rows_of_some_classes(table.labels, n_rows, rng)
        label = table.labels[rows]
    else:
        rows = rng.permutation(table.n_rows)[:n_rows]
        if table.target is None:  # One of its measurements becomes the label.
            chosen = rng.choice(_measurements(table))
            label, features = table.values[rows, chosen], features[features != chosen]
        else:
            label = table.target[rows]
    n_real = min(len(features), int(rng.integers(-(-width // 3), width)))
    real = rng.choice(features, n_real, replace=False)
    features = np.append(real, rng.choice(real, rng.integers(1, width - n_real + 1)))
    values = table.values[np.ix_(rows, features)]
    values[:, n_real:] = rng.permuted(values[:, n_real:], axis=0)
    order, is_text = rng.permutation(len(features)), np.isin(features, list(table.schema.categories))
    return Columns(values[:, order], is_text[order], label, ["real" if j < n_real else "shuffled" for j in order])


def _rows_of_some_classes(labels: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    classes = rng.permutation(np.flatnonzero(np.bincount(labels) >= _LEAST_ROWS_A_CLASS))
    enough = np.searchsorted(np.cumsum(np.bincount(labels)[classes]), min(n_rows, 100)) + 1
    n_classes = len(classes) if rng.random() < 0.5 else max(enough, rng.integers(2, len(classes) + 1))
    rows = np.flatnonzero(np.isin(labels, classes[:n_classes]))
    return rows[stratified_sample(labels[rows], n_rows, rng, _LEAST_ROWS_A_CLASS)]


def _measurements(table: Table) -> list[int]:
    """Return the columns of many values, no gaps, and no long tail."""
    found = []
    for j, column in enumerate(table.values[:: -(-table.n_rows // 500)].T):
        if len(np.unique(column)) >= _LEAST_VALUES and np.abs(column - column.mean()).max() < 5 * column.std():
            found.append(j)
    return found


@cache
def _tables(suite: str, is_number: bool) -> list[Table]:
    names = (name for name in SUITES[suite] if is_number or name not in _NUMBER_LABELS)
    tables = [(Table.measured if name in _NUMBER_LABELS else Table.labelled)(*load_dataset(name)) for name in names]
    return [table for table in tables if not is_number or _measurements(table)]
