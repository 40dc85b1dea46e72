"""Where an environment's tables come from."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from featuregym._base.checks import check_count, unknown
from featuregym._base.errors import InputError
from featuregym.data.bundled import DATASETS, load_dataset
from featuregym.data.generators import GeneratorSettings, generate
from featuregym.data.schema import as_cells
from featuregym.data.suites import SUITES, draw_task

GENERATED = {"generated": "easy", "hard": "hard"}
GENERATED_WIDTH, SUITE_WIDTH = 24, 40
SEEN_ROWS, SPARE_ROWS = (60, 250), 320
_TRIAL_CALLS = 8


class Drawn(NamedTuple):
    """One table. A source that chooses how many rows to draw says how many of them are meant to be seen."""

    X: Any  # `Columns`, or the user's own cells.
    y: Any = None
    prices: Mapping[Hashable, float] | None = None
    n_seen: int | None = None


@dataclass(frozen=True)
class Needs:
    """What an environment wants of its tables."""

    n_features: int | None = None
    n_rows: int | tuple[int, int] | None = None
    is_number: bool = False
    n_spare_parts: int = 0  # Sets of rows beyond the seen ones: hidden rows, test rows.

    def __post_init__(self) -> None:
        if self.n_features is not None:
            check_count("n_features", self.n_features, 2)
        if self.n_rows is not None:
            low, high = self._row_range
            check_count("n_rows", high, check_count("n_rows", low, 32))

    @property
    def _row_range(self) -> tuple[int, int]:
        rows = SEEN_ROWS if self.n_rows is None else self.n_rows
        return (rows[0], rows[-1]) if isinstance(rows, Sequence) else (rows, rows)

    def draw_rows(self, rng: np.random.Generator) -> tuple[int, int]:
        """Return the rows to be seen, and all that are wanted."""
        n_seen = int(rng.integers(*self._row_range, endpoint=True))
        return n_seen, n_seen + SPARE_ROWS * self.n_spare_parts


class TableSource:
    """Gives tables of at most `width` columns. If it `varies`, resets draw from it again."""

    varies, is_priced = True, False
    width: int
    names: frozenset[Hashable] = frozenset()  # Of columns, where they are known beforehand.

    def draw(self, rng: np.random.Generator) -> Drawn:
        raise NotImplementedError


class OneTable(TableSource):
    """Always the same table."""

    varies = False

    def __init__(self, X: Any, y: Any) -> None:
        self._table, self.names = Drawn(X, y), frozenset(getattr(X, "columns", ()) if hasattr(X, "shape") else ())

    @property
    def width(self) -> int:  # type: ignore[override]
        return as_cells(self._table.X).shape[1]

    def draw(self, rng: np.random.Generator) -> Drawn:
        return self._table


class GeneratedTables(TableSource):
    """New tables from the generator."""

    def __init__(self, tier: str, needs: Needs) -> None:
        self.width, self.is_priced, self._needs = needs.n_features or GENERATED_WIDTH, tier == "hard", needs
        self._settings = GeneratorSettings(self.width, tier=tier, is_number=needs.is_number)

    def draw(self, rng: np.random.Generator) -> Drawn:
        if self._needs.n_rows is None and not self._needs.n_spare_parts:
            return Drawn(generate(self._settings, rng))
        n_seen, n_rows = self._needs.draw_rows(rng)
        return Drawn(generate(replace(self._settings, n_rows=n_rows), rng), n_seen=n_seen)


class Suite(TableSource):
    """Tasks cut from a set of bundled tables."""

    def __init__(self, name: str, needs: Needs) -> None:
        self.width, self._name, self._needs = needs.n_features or SUITE_WIDTH, name, needs

    def draw(self, rng: np.random.Generator) -> Drawn:
        n_seen, n_rows = self._needs.draw_rows(rng)
        task = draw_task(self._name, n_rows, self.width, self._needs.is_number, rng)
        return Drawn(task, n_seen=min(n_seen, 2 * len(task.label) // (2 + self._needs.n_spare_parts)))


class CalledTables(TableSource):
    """Whatever a user's function returns. A few trial calls show how wide that is."""

    def __init__(self, function: Callable[[np.random.Generator], Any], n_features: int | None) -> None:
        self._function, rng = function, np.random.default_rng(0)
        trials = [self._call(rng) for _ in range(1 if n_features else _TRIAL_CALLS)]
        widths = {each.X.shape[1] for each in trials}
        self.width = n_features or (max(widths) if len(widths) == 1 else max(widths) * 3 // 2)
        self.is_priced = trials[0].prices is not None

    def draw(self, rng: np.random.Generator) -> Drawn:
        return self._call(rng)

    def _call(self, rng: np.random.Generator) -> Drawn:
        if not _is_table(pair := self._function(rng)):
            raise InputError(f"A function given as dataset must return (X, y); it returned {type(pair).__name__}.")
        X = as_cells(pair[0])
        return Drawn(X, pair[1], getattr(X, "attrs", {}).get("costs"))


class Mixture(TableSource):
    """Draws from one of several sources, each as likely as the others."""

    def __init__(self, sources: list[TableSource], n_features: int | None) -> None:
        self._sources, self.width = sources, max(n_features or 0, *(source.width for source in sources))
        self.is_priced = any(source.is_priced for source in sources)
        self.names = frozenset().union(*(source.names for source in sources))

    def draw(self, rng: np.random.Generator) -> Drawn:
        return self._sources[rng.integers(len(self._sources))].draw(rng)


def table_source(dataset: Any, X: Any, y: Any, needs: Needs) -> TableSource:
    """Return the source that an environment's arguments ask for."""
    if X is not None and dataset is not None:
        raise InputError("Give either dataset, or X and y, not both.")
    if X is not None:
        return OneTable(X, y)
    if y is not None:
        raise InputError("y was given without X.")
    if dataset is None or isinstance(dataset, str | PathLike):
        return _named("wine" if dataset is None else dataset, needs)
    if callable(dataset):
        return CalledTables(dataset, needs.n_features)
    if _is_table(dataset):
        return OneTable(*dataset)
    if isinstance(dataset, list | tuple) and dataset:
        return Mixture([table_source(each, None, None, needs) for each in dataset], needs.n_features)
    raise InputError("dataset must be a name, a path, a pair (X, y), a list of those, or a function of a generator.")


def _is_table(pair: Any) -> bool:
    if not isinstance(pair, list | tuple) or len(pair) != 2 or isinstance(pair[1], str | PathLike) or callable(pair[1]):
        return False
    return len(getattr(pair[0], "shape", ())) == 2 or (isinstance(pair[0], list) and np.isscalar(pair[1][0]))


def _named(name: str | PathLike[str], needs: Needs) -> TableSource:
    key = name.lower() if isinstance(name, str) else None
    if key in GENERATED:
        return GeneratedTables(GENERATED[key], needs)
    if key in SUITES:
        return Suite(key, needs)
    if key in DATASETS:
        X, y = load_dataset(key)
        return OneTable(X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1) if key == "cube" else X, y)
    if key is not None and not Path(name).exists() and not Path(name).suffix:
        raise unknown("data set", name, [*GENERATED, *SUITES, *DATASETS])
    from featuregym.data.reading import read_table

    return OneTable(*read_table(name))
