"""Tables with a planted answer."""

from typing import Any

import numpy as np
import pandas as pd

from featuregym.data.sampling import Seed, make_rng

_PARTS = ("informative", "redundant", "interacting", "nominal", "noise")


def make_cube(random_state: Seed = None) -> tuple[pd.DataFrame, pd.Series]:
    """Return the R-EDML paper's Cube: 210 rows in [0, 1], with 3 real and 10 fake features.

    Each of the 3 classes sits at its own corner of a cube whose axes are `real_0` to `real_2`, so
    any two of them tell the classes apart. `fake_0` to `fake_9` are uniform noise. Rows and columns
    are shuffled.

    Parameters
    ----------
    random_state : int, optional
        The same seed gives the same table.

    Examples
    --------
    >>> X, y = make_cube(random_state=0)
    >>> X.shape, sorted(X.filter(like="real"))
    ((210, 13), ['real_0', 'real_1', 'real_2'])
    """
    rng = make_rng(random_state)
    labels = rng.permutation(np.repeat(np.arange(3), 70))
    values = np.hstack([np.eye(3)[labels] + rng.normal(0, 0.12, (210, 3)), rng.random((210, 10))])
    values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    names = [f"real_{i}" for i in range(3)] + [f"fake_{i}" for i in range(10)]
    return pd.DataFrame(values, columns=names).iloc[:, rng.permutation(13)], pd.Series(labels, name="class")


def make_table(n_features: int = 24, random_state: Seed = None) -> tuple[pd.DataFrame, pd.Series]:
    """Return a random labelled table of 120 to 500 rows and 2 to 8 classes of uneven size.

    Each column is named for its part: `informative` ones shift with the class, `redundant` ones blend
    those, `interacting` ones matter only in pairs, `nominal` ones are text that leans towards the class,
    and `noise` is noise. Some are then skewed or given outliers, and many share hidden factors that have
    nothing to do with the class. The mix and the difficulty differ from table to table.

    Parameters
    ----------
    n_features : int, default 24
        The number of columns.
    random_state : int, optional
        The same seed gives the same table.

    Examples
    --------
    >>> X, y = make_table(30, random_state=0)
    >>> X.shape[1], y.nunique() >= 2
    (30, True)
    """
    rng = make_rng(random_state)
    n, k = int(rng.integers(120, 501)), int(rng.choice([2, 2, 2, 3, 3, 4, 5, 6, 8]))
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 6.0)))
    labels[: 4 * k] = np.arange(4 * k) % k
    # A class may consist of several blobs.
    n_blobs = rng.choice([1, 1, 2, 3])
    blobs = labels * n_blobs + rng.integers(n_blobs, size=n)
    strength = np.exp(rng.uniform(np.log(0.35), np.log(1.5)))
    factors, sharing = rng.normal(size=(n, 4)), rng.uniform(0, 1.2)

    def noise() -> np.ndarray:
        return rng.normal(size=n) + sharing * rng.normal() * factors[:, rng.integers(4)]

    def informative() -> np.ndarray:
        centres = rng.normal(size=k) * rng.gamma(3, strength / 3)
        offsets = rng.normal(0, 0.6, k * n_blobs) * (n_blobs > 1)
        return centres[labels] + offsets[blobs] + noise() * np.exp(rng.normal(0, 0.2, k))[labels]

    parts = rng.choice(_PARTS, n_features, p=rng.dirichlet([6, 4, 0.7, 0.7, 4]))
    parts[:2] = "informative"
    sources: list[np.ndarray] = []
    columns: dict[str, Any] = {}
    partner = None
    for j, part in enumerate(parts):
        if part == "informative":
            sources.append(column := informative())
        elif part == "redundant":
            first, second = (sources[i] for i in rng.integers(len(sources), size=2))
            column = first + rng.choice([0, rng.normal()]) * second + rng.uniform(0.1, 0.8) * noise()
        elif part == "interacting":
            side = (
                rng.choice([-1, 1], n)
                if partner is None
                else partner * rng.permutation(np.arange(k) % 2 * 2 - 1)[labels]
            )
            column, partner = side * 2 * strength + rng.normal(size=n), side if partner is None else None
        else:
            column = informative() if part == "nominal" else noise()
        if part == "nominal":
            edges = np.quantile(column, np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 5))))
            columns[f"{part}_{j}"] = pd.Categorical.from_codes(np.searchsorted(edges, column), list("abcde"))
        else:
            columns[f"{part}_{j}"] = _distort((column - column.mean()) / column.std(), rng)
    names = rng.permutation(list(columns)).tolist()
    return pd.DataFrame({name: columns[name] for name in names}), pd.Series(labels, name="class")


def _distort(column: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    draw = rng.random()
    if draw < 0.25:
        return np.exp(column * rng.uniform(0.2, 0.8))
    if draw < 0.35:
        return column.clip(rng.uniform(-1, 0.8), rng.uniform(1, 3))
    if draw < 0.4:
        return column + 8 * rng.normal(size=len(column)) * (rng.random(len(column)) < 0.015)
    return column
