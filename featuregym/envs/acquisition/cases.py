"""The rows that episodes are about, and the terms on which they are measured."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from featuregym._base.checks import check_amount, check_count
from featuregym.data.encoding import Encoder
from featuregym.data.folds import held_out_rows
from featuregym.data.generators import make_look_ahead
from featuregym.data.groups import encode_groups
from featuregym.data.labels import check_classes
from featuregym.data.pooling import MOST_CATEGORIES
from featuregym.data.prices import check_cap, resolve_prices
from featuregym.data.sampling import Seed, make_rng, take_rows
from featuregym.data.schema import Schema, as_cells, check_keep
from featuregym.data.table import Table
from featuregym.envs.dealing import TEST_SHARE, as_given, widened
from featuregym.envs.sources import Drawn, Needs, table_source

MOST_Z = 5.0
DRAWN_ROWS = 4000
_PLAIN_TERMS = "classes", "usable", "prices", "keep", "max_features", "max_cost"


@dataclass(frozen=True)
class Cases:
    """A table as an agent may come to see it.

    Attributes
    ----------
    points : ndarray of shape (n_rows, n_coordinates)
        Each feature's coordinates, as `encoder` lays them out. A missing cell's are zero.
    labels : ndarray of shape (n_rows,)
        Each row's class number.
    rows : dict
        The positions of the "train" rows and of the "test" rows.
    """

    schema: Schema
    encoder: Encoder
    classes: np.ndarray
    points: np.ndarray
    is_missing: np.ndarray
    labels: np.ndarray
    rows: dict[str, np.ndarray]
    usable: np.ndarray
    prices: np.ndarray
    keep: tuple[int, ...]
    max_features: int
    max_cost: float

    def terms(self) -> dict[str, Any]:
        """Return all but the rows, as plain data. `from_terms` reads it, also from models that users have stored."""
        plain = {name: getattr(self, name) for name in _PLAIN_TERMS}
        return plain | {"schema": asdict(self.schema), "encoder": asdict(self.encoder)}

    @classmethod
    def from_terms(cls, terms: dict[str, Any], X: Any) -> "Cases":
        """Return the rows of `X`, whose classes are not known, on the scale and terms of other cases."""
        schema, encoder, n = Schema(**terms["schema"]), Encoder(**terms["encoder"]), len(X)
        points, is_missing = _laid_out(encoder, schema.values(X))
        rows: dict[str, Any] = {"labels": np.zeros(n, np.int32), "rows": {"train": np.arange(n)}}
        return cls(
            schema, encoder, points=points, is_missing=is_missing, **rows | {name: terms[name] for name in _PLAIN_TERMS}
        )

    def cell_text(self, row: int, j: int) -> str:
        """Return a cell in its column's own units, as far as its coordinates tell."""
        own = slice(*self.encoder.starts[j : j + 2])
        found = self.points[row, own] * self.encoder.scale[own] + self.encoder.mean[own]
        if self.is_missing[row, j]:
            return "(missing)"
        if j not in self.schema.categories:
            beyond = "" if abs(z := self.points[row, own][0]) < MOST_Z else " or more" if z > 0 else " or less"
            return f"{np.round(found[0], 5 - int(np.log10(self.encoder.scale[own][0]))) + 0:.5g}{beyond}"
        code = found.argmax() if found.max() > 0.5 else 1 if self.encoder.two_valued[own][0] else None
        return "(a rare value)" if code is None else ", ".join(self.schema.members(j)[code])


def make_cases(
    dataset: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    n_features: int | None = None,
    n_rows: int | None = None,
    test_size: float = TEST_SHARE,
    groups: Any = None,
    costs: Any = None,
    max_features: int | None = None,
    max_cost: float | None = None,
    keep: Any = None,
    random_state: Seed = 0,
) -> Cases:
    """Draw or read a table, and split it. `AcquisitionEnv` describes the arguments."""
    rng = make_rng(random_state)
    drawn = _one_table(dataset, X, y, Needs(n_features, n_rows or DRAWN_ROWS), n_rows, rng)
    X, y = as_given(drawn)
    whole = Table.unlabelled(X := as_cells(X))
    check_classes(y, whole.n_rows, "Acquisition-v0")
    whole = replace(whole.for_label(y, is_number=False), groups=encode_groups(groups, whole.n_rows))
    train, test = np.arange(whole.n_rows), np.arange(0)
    if check_amount("test_size", test_size, 0.9):
        train, test = held_out_rows(whole, test_size, rng)
    seen = _in_name_order(whole.rows(train), take_rows(X, train))
    seen.check_usable()
    schema = seen.schema

    if isinstance(costs, str) and costs == "random":
        costs = rng.lognormal(-0.5, 1, whole.n_features)
    elif costs is None and drawn.prices is not None:  # A generator's are in units of a score, so they are rescaled.
        costs = (given := resolve_prices(drawn.prices, schema, 1)) / (np.median(given) or 1)
    prices, kept = resolve_prices(costs, schema, 1), schema.positions(keep)
    most = whole.n_features if max_features is None else check_count("max_features", max_features)
    check_keep(kept, most)
    if max_cost is not None:
        check_cap(max_cost, prices, kept, seen.usable)
    values = np.array(schema.values(X))
    values[train] = seen.values  # A pooled category of a training row does not draw on that row's own label.
    encoder, cap = Encoder.fit(seen), np.inf if max_cost is None else float(max_cost)
    rows = {"train": train, "test": test}
    return Cases(
        schema,
        encoder,
        whole.classes,
        *_laid_out(encoder, values),
        whole.labels,
        rows,
        seen.usable,
        prices,
        kept,
        most,
        cap,
    )


def _laid_out(encoder: Encoder, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points = encoder.encode(values, range(values.shape[1])).clip(-MOST_Z, MOST_Z)
    return np.ascontiguousarray(points, np.float32), np.ascontiguousarray(np.isnan(values))


def _one_table(dataset: Any, X: Any, y: Any, needs: Needs, n_rows: int | None, rng: np.random.Generator) -> Drawn:
    if isinstance(dataset, str) and dataset.lower() == "look-ahead" and X is None:
        X, y = make_look_ahead(n_rows or 2 * DRAWN_ROWS, rng)
        return Drawn(X, y, X.attrs["costs"])
    source = table_source(dataset, X, y, needs)
    return widened(source.draw(rng), source.width) if source.varies else source.draw(rng)


def _in_name_order(rows: Table, X: Any) -> Table:
    """Return the training rows under a schema of their own.

    A few categories go in the order of their names, so that other rows of the same kind give the same observations.
    """
    categories = {}
    for j in rows.schema.categories:
        codes = rows.values[:, j]
        counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=1)
        names = rows.schema.categories[j]
        found = [names[code] for code in np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]]
        is_tick = not np.isnan(rows.schema.blank_code(j))
        categories[j] = names if is_tick else tuple(sorted(found) if len(found) <= MOST_CATEGORIES else found)
    schema = replace(rows.schema, categories=categories)
    return replace(rows, schema=schema, values=schema.values(X)).with_labels(rows.labels, rows.classes, rows.groups)
