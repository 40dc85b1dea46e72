"""Where an environment's tables come from."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from featuregym._base.checks import check_count
from featuregym._base.errors import InputError
from featuregym.data.bundled import load_dataset
from featuregym.data.generators import make_table


class TableSource(Protocol):
    """Gives ``(X, y)``. If it `varies`, each reset draws from it again."""

    varies: bool

    def draw(self, rng: np.random.Generator) -> tuple[Any, Any]: ...


@dataclass
class OneTable:
    """Always the same table."""

    X: Any
    y: Any
    varies: bool = False

    def draw(self, rng: np.random.Generator) -> tuple[Any, Any]:
        return self.X, self.y


@dataclass
class GeneratedTables:
    """A new table from `make_table` each time."""

    n_features: int
    varies: bool = True

    def draw(self, rng: np.random.Generator) -> tuple[Any, Any]:
        return make_table(self.n_features, rng)


def table_source(dataset: str | None, X: Any, y: Any, n_features: int) -> TableSource:
    """Return the source that an environment's arguments ask for."""
    if X is not None and dataset is not None:
        raise InputError("Give either dataset, or X and y, not both.")
    if X is not None:
        return OneTable(X, y)
    if y is not None:
        raise InputError("y was given without X.")
    if dataset == "generated":
        return GeneratedTables(check_count("n_features", n_features, 2))
    return OneTable(*load_dataset(dataset or "wine"))
