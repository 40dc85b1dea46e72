"""A checked table: what every search and learner starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.groups import encode_groups, find_copies
from featuregym.data.labels import as_numbers, as_vector, encode_labels, in_ranges
from featuregym.data.pooling import MOST_CATEGORIES, pool_by_class
from featuregym.data.sampling import stratified_sample
from featuregym.data.schema import Schema, as_cells

_CELLS_A_SECOND, _LEAST_ROWS = 5e6, 20_000


@dataclass(frozen=True)
class Table:
    """Feature values as `Schema.values` gives them, and each row's class number.

    A label that is a number is the `target`, and its classes are ranges of about equal count.
    `groups` and `weights` are the user's, if any.
    """

    schema: Schema
    values: np.ndarray
    labels: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None = None
    target: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def unlabelled(cls, X: Any) -> "Table":
        """Check `X`, and put all its rows in one class."""
        X = as_cells(X)
        schema = Schema.infer(X)
        table = cls(schema, schema.values(X), np.zeros(len(X), np.int32), np.zeros(1, np.int64))
        low, high = table.extremes
        blanks = {j: np.isnan(table.values[:, j]) for j in np.flatnonzero(low == high).tolist()}
        ticks = {j: low[j] for j, blank in blanks.items() if blank.any() and not blank.all()}
        return table._recoded(schema.with_blanks(ticks), {j: blanks[j] for j in ticks})

    @classmethod
    def labelled(cls, X: Any, y: Any, groups: Any = None) -> "Table":
        """Check `X`, `y` and `groups`."""
        table = cls.unlabelled(X)
        return table.with_labels(*encode_labels(y, table.n_rows), encode_groups(groups, table.n_rows))

    @classmethod
    def measured(cls, X: Any, y: Any, groups: Any = None) -> "Table":
        """Check `X`, `groups`, and a label `y` that is a number."""
        table = cls.unlabelled(X).for_label(y, is_number=True)
        return table.with_labels(table.labels, table.classes, encode_groups(groups, table.n_rows))

    def for_label(self, y: Any, is_number: bool) -> "Table":
        """Return the table with the label `y`, and its text not pooled."""
        target = as_numbers(y, self.n_rows) if is_number else None
        labels, classes = encode_labels(y, self.n_rows) if target is None else in_ranges(target)
        return replace(self, labels=labels, classes=classes, target=target)

    def with_new_rows(self, X: Any, y: Any) -> "Table":
        """Return other rows under this table's schema and classes, without those of a class that it lacks."""
        values = self.schema.values(as_cells(X))
        if self.target is not None:
            return Table(
                self.schema, values, np.zeros(len(values), np.int32), self.classes, target=np.asarray(y, float)
            )
        labels = pd.Index(self.classes).get_indexer(as_vector(y)).astype(np.int32)
        return Table(self.schema, values, labels, self.classes).rows(np.flatnonzero(labels >= 0))

    def with_labels(self, labels: np.ndarray, classes: np.ndarray, groups: np.ndarray | None = None) -> "Table":
        """Return the table with these class numbers, by which its text columns of many values are pooled."""
        table = replace(self, labels=labels, classes=classes, groups=groups)
        vars(table)["extremes"] = self.extremes
        crowded = (j for j, categories in self.schema.categories.items() if len(categories) > MOST_CATEGORIES)
        found = {j: pooling for j in crowded if (pooling := pool_by_class(self.values[:, j], labels, groups))}
        schema = replace(self.schema, pools={j: pools for j, (pools, _) in found.items()})
        return table._recoded(schema, {j: codes for j, (_, codes) in found.items()})

    def weighted(self, weights: np.ndarray | None) -> "Table":
        """Return the table with these weights, and without the rows that have none."""
        table = self if weights is None else replace(self, weights=weights)
        return table if weights is None or weights.all() else table.rows(np.flatnonzero(weights))

    def _recoded(self, schema: Schema, columns: dict[int, np.ndarray]) -> "Table":
        if not columns:
            return self
        values = self.values.copy()  # It may be the user's own array.
        for j, codes in columns.items():
            values[:, j] = codes
        return replace(self, schema=schema, values=values)

    @property
    def n_rows(self) -> int:
        return self.values.shape[0]

    @property
    def n_features(self) -> int:
        return self.values.shape[1]

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def extremes(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each column; zero for an empty one."""
        low, high = np.fmin.reduce(self.values, axis=0), np.fmax.reduce(self.values, axis=0)
        return np.nan_to_num(low).astype(float), np.nan_to_num(high).astype(float)

    @property
    def usable(self) -> np.ndarray:
        """Whether each column has two different values."""
        return self.extremes[0] < self.extremes[1]

    @cached_property
    def copies(self) -> np.ndarray | None:
        """A number that the exact copies of a row share, if there are more of them than chance gives."""
        return find_copies(self.values, self.labels)

    @property
    def units(self) -> np.ndarray | None:
        """The rows that are one piece of evidence: the user's groups, or else copies."""
        return self.copies if self.groups is None else self.groups

    def check_usable(self) -> None:
        """Refuse a table in which no column varies."""
        if not self.usable.any():
            rows = "1 sample" if self.n_rows == 1 else f"{self.n_rows:,} rows"
            raise InputError(f"The table has no usable column: each is constant or empty in its {rows}.")

    def check_distinct_rows(self) -> None:
        """Refuse a table that k-means cannot cut into as many clusters as it has classes."""
        distinct: set[bytes] = set()
        for start in range(0, self.n_rows, 256):
            block = np.nan_to_num(self.values[start : start + 256], nan=np.inf) + 0.0
            distinct.update(map(bytes, block))
            if len(distinct) >= self.n_classes:
                return
        raise InputError(
            f"The table has fewer distinct rows ({len(distinct)}) than classes ({self.n_classes}), "
            "so no clustering can match the label."
        )

    def rows(self, rows: np.ndarray) -> "Table":
        """Return the table of the given rows."""
        by_row = {name: getattr(self, name) for name in ("values", "labels", "groups", "target", "weights")}
        return replace(self, **{name: each[rows] for name, each in by_row.items() if each is not None})

    def split(self, seen: np.ndarray, unseen: np.ndarray) -> tuple["Table", "Table"]:
        """Return two tables from one whose text is not yet pooled. The labels of the `seen` rows alone pool it."""
        first, second = self.rows(seen), self.rows(unseen)
        first = first.with_labels(first.labels, first.classes, first.groups)
        codes = {j: np.nan_to_num(second.values[:, j], nan=-1).astype(int) for j in first.schema.pools}
        return first, second._recoded(
            first.schema, {j: np.array([*first.schema.pools[j], np.nan])[codes[j]] for j in codes}
        )

    def columns(self, features: np.ndarray) -> "Table":
        """Return the table of the given features."""
        if np.array_equal(features, np.arange(self.n_features)):
            return self
        return replace(self, schema=self.schema.take(features.tolist()), values=self.values[:, features])

    def sample(self, size: int, rng: np.random.Generator, least: int = 5) -> "Table":
        """Return a stratified sample of about `size` rows, or the table itself if it is no longer."""
        return self if self.n_rows <= size else self.rows(stratified_sample(self.labels, size, rng, least))

    def as_time_allows(self, monitor: Monitor, rng: np.random.Generator) -> "Table":
        """Return a sample if the passes over every row would alone use up a time limit."""
        size = max(monitor.seconds_left * _CELLS_A_SECOND / max(self.n_features, 20), _LEAST_ROWS)
        if self.n_rows <= size:
            return self
        monitor.ran_out.set()
        return self.sample(int(size), rng, least=20)
