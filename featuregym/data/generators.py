"""Tables with a planted answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featuregym._base.checks import check_amount, check_count, look_up
from featuregym._base.errors import InputError
from featuregym.data.drawn import Columns
from featuregym.data.labels import TASKS
from featuregym.data.sampling import Seed, make_rng

_PARTS = ("informative", "redundant", "interacting", "nominal", "noise")
_USUAL_PRICES = {"planted": 0.01, "decoy": 0.025, "twin": 0.06, "noise": 0.01}

_Tier = tuple[list[str], list[np.ndarray], np.ndarray, np.ndarray | None]  # Parts, columns, label and prices.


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


def make_look_ahead(n_rows: int = 8000, random_state: Seed = None) -> tuple[pd.DataFrame, pd.Series]:
    """Return a task on which measuring what tells most, step by step, loses to looking ahead.

    `route` costs a tenth of the others and says nothing about the class, but names the one `test` of six that does;
    the other five are noise. Each of six `hint` columns tells a little on its own, and more than a test that is
    picked blindly. So a greedy policy buys hints, while the best one buys `route` and one test, and is right 98 times
    in 100. The prices are in ``X.attrs["costs"]``.

    Parameters
    ----------
    n_rows : int, default 8000
    random_state : int, optional

    Examples
    --------
    >>> X, y = make_look_ahead(random_state=0)
    >>> X.shape, X.attrs["costs"]["route"]
    ((8000, 13), 0.1)
    """
    rng, letters = make_rng(random_state), "abcdef"
    y, route = rng.integers(2, size=check_count("n_rows", n_rows)), rng.integers(len(letters), size=n_rows)
    tests, hints = rng.standard_normal((2, len(letters), n_rows))
    hints += 0.45 * (2 * y - 1)
    # A test is 2 from zero either way. Only where the route names it does its sign follow the class.
    tests += 2 * np.where(route == np.arange(len(letters))[:, None], 2 * y - 1, rng.choice([-1, 1], tests.shape))
    columns = {
        f"{kind}_{letter}": each[i]
        for kind, each in (("test", tests), ("hint", hints))
        for i, letter in enumerate(letters)
    }
    X = pd.DataFrame({"route": pd.Categorical.from_codes(route, list(letters))} | columns)
    X.attrs["costs"] = dict.fromkeys(X, 1.0) | {"route": 0.1}
    return X, pd.Series(y, name="class")


def make_table(
    n_features: int = 24,
    random_state: Seed = None,
    *,
    n_rows: int | None = None,
    n_classes: int | None = None,
    strength: float | None = None,
    tier: str = "easy",
    task: str = "classes",
) -> tuple[pd.DataFrame, pd.Series]:
    """Return a random labelled table, whose columns are named for their parts.

    In the easy tier, `informative` columns shift with the class, `redundant` ones blend those, `interacting` ones
    matter only in pairs, `nominal` ones are text that leans towards the class, and `noise` is noise. Some are then
    skewed or given outliers, and many share hidden factors that have nothing to do with the class.

    In the hard tier, three or four `planted` columns decide the class, and most of them tell only together. Each
    `decoy` is better alone and dearer, but they all make the same mistakes. A `twin` is a planted column at several
    times its price. ``X.attrs["costs"]`` has the prices, in units of the score.

    Parameters
    ----------
    n_features : int, default 24
        The number of columns; at least 2, or 8 in the hard tier.
    random_state : int, optional
        The same seed gives the same table.
    n_rows : int, optional
        By default from 120 to 500.
    n_classes : int, optional
        By default from 2 to 8, of uneven size. The hard tier has 2 or 4.
    strength : float, optional
        How far the classes lie apart, in units of the noise. By default from 0.35 to 1.5, or 1.6 to 2.4 if hard.
    tier : {"easy", "hard"}
    task : {"classes", "number"}
        A number is a noisy sum of curves of the informative columns and products of the interacting ones. Easy only.

    Examples
    --------
    >>> X, y = make_table(30, random_state=0)
    >>> X.shape[1], y.nunique() >= 2
    (30, True)
    """
    settings = GeneratorSettings(n_features, n_rows, n_classes, strength, tier, look_up("task", task, TASKS))
    return generate(settings, make_rng(random_state)).frame()


@dataclass(frozen=True)
class GeneratorSettings:
    """The parameters of `make_table`."""

    n_features: int = 24
    n_rows: int | None = None
    n_classes: int | None = None
    strength: float | None = None
    tier: str = "easy"
    is_number: bool = False

    def __post_init__(self) -> None:
        is_hard = look_up("tier", self.tier, _TIERS) is _hard
        check_count("n_features", self.n_features, 8 if is_hard else 2)
        check_amount("strength", self.strength or 0)
        if self.n_classes is not None:
            check_count("n_classes", self.n_classes, 2)
        if self.n_rows is not None:
            check_count("n_rows", self.n_rows, 4 * (self.n_classes or 8))
        if is_hard and (self.is_number or self.n_classes not in (None, 2, 4)):
            raise InputError("The label of a hard table is 2 or 4 classes.")


def generate(settings: GeneratorSettings, rng: np.random.Generator) -> Columns:
    """Draw a table, with its columns in random order."""
    n_rows = settings.n_rows or int(rng.integers(120, 501))
    parts, columns, label, prices = _TIERS[settings.tier](settings, n_rows, rng)
    order = rng.permutation(len(parts))
    names, is_text = [f"{parts[j]}_{j}" for j in order], np.array(parts)[order] == "nominal"
    return Columns(np.array(columns, float)[order].T, is_text, label, names, None if prices is None else prices[order])


def _easy(settings: GeneratorSettings, n: int, rng: np.random.Generator) -> _Tier:
    k = settings.n_classes or int(rng.choice([2, 2, 2, 3, 3, 4, 5, 6, 8]))
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 6.0)))
    labels[: 4 * k] = np.arange(4 * k) % k
    # A class may consist of several blobs.
    n_blobs = rng.choice([1, 1, 2, 3])
    blobs = labels * n_blobs + rng.integers(n_blobs, size=n)
    strength = np.exp(rng.uniform(np.log(0.35), np.log(1.5))) if settings.strength is None else settings.strength
    factors, sharing = rng.normal(size=(n, 4)), rng.uniform(0, 1.2)

    def noise() -> np.ndarray:
        return rng.normal(size=n) + sharing * rng.normal() * factors[:, rng.integers(4)]

    def informative() -> np.ndarray:
        centres = rng.normal(size=k) * rng.gamma(3, strength / 3)
        offsets = rng.normal(0, 0.6, k * n_blobs) * (n_blobs > 1)
        return centres[labels] + offsets[blobs] + noise() * np.exp(rng.normal(0, 0.2, k))[labels]

    parts = rng.choice(_PARTS, settings.n_features, p=rng.dirichlet([6, 4, 0.7, 0.7, 4])).tolist()
    parts[:2] = "informative", "informative"
    sources: list[np.ndarray] = []
    columns, partner = [], None
    for part in parts:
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
            columns.append(np.searchsorted(edges, column))
        else:
            columns.append(_distort(_z_scores(column), rng))
    return parts, columns, _number_from(parts, columns, strength, rng) if settings.is_number else labels, None


def _number_from(parts: list[str], columns: list[np.ndarray], strength: float, rng: np.random.Generator) -> np.ndarray:
    def of(*wanted: str) -> list[np.ndarray]:
        return [_z_scores(each).clip(-3, 3) for part, each in zip(parts, columns, strict=True) if part in wanted]

    paired = of("interacting")
    terms = [x + rng.choice([0, 0, 1, 3]) * np.sin(x + rng.uniform(0, 7)) for x in of("informative", "nominal")]
    terms[2:2] = [a * b for a, b in zip(paired[::2], paired[1::2], strict=False)]
    weights = rng.choice([-1, 1], len(terms)) * rng.uniform(0.5, 0.95) ** np.arange(len(terms))
    signal = _z_scores(weights @ np.array([_z_scores(term) for term in terms]))
    return 3 * strength * signal + rng.normal(size=len(signal))


def _hard(settings: GeneratorSettings, n: int, rng: np.random.Generator) -> _Tier:
    """Each bit of the class is the parity of a team of planted columns."""
    teams = [(3,)] * (settings.n_classes != 4) + [(2, 1), (2, 2)] * (settings.n_classes != 2)
    sizes = teams[rng.integers(len(teams))]
    strength = rng.uniform(1.6, 2.4) if settings.strength is None else settings.strength
    labels = rng.permutation(n) % 2 ** len(sizes)
    planted: list[np.ndarray] = []
    for bit, size in enumerate(sizes):
        # A lean in each column leaves its partners a faint trace of the class, by which a careful search finds them.
        sides = np.where(rng.random((size, n)) < rng.uniform(0.5, 0.65, (size, 1)), 1, -1)
        sides[-1] = sides[:-1].prod(axis=0) * (2 * (labels >> bit & 1) - 1)
        planted += list(strength * sides + rng.normal(size=(size, n)))
    n_decoys = int(rng.integers(2, min(6, settings.n_features - len(planted) - 1)))
    mistaken = np.where(rng.random(n) < rng.uniform(0.35, 0.55), rng.permutation(labels), labels)
    decoys = [2 * rng.permutation(2 ** len(sizes))[mistaken] + rng.normal(size=n) for _ in range(n_decoys)]
    twin = planted[rng.integers(len(planted))] + rng.normal(0, 0.2, n)
    n_noise = settings.n_features - len(planted) - n_decoys - 1
    noise = [rng.choice([0, strength]) * rng.choice([-1, 1], n) + rng.normal(size=n) for _ in range(n_noise)]
    parts = ["planted"] * len(planted) + ["decoy"] * n_decoys + ["twin"] + ["noise"] * n_noise
    prices = np.array([_USUAL_PRICES[part] for part in parts]) * rng.lognormal(0, 0.4, len(parts))
    return parts, [_z_scores(each) for each in (*planted, *decoys, twin, *noise)], labels, prices


_TIERS = {"easy": _easy, "hard": _hard}


def _z_scores(column: np.ndarray) -> np.ndarray:
    centred = column - column.sum() / len(column)
    return centred / (np.sqrt((centred * centred).sum() / len(column)) or 1)


def _distort(column: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    draw = rng.random()
    if draw < 0.25:
        return np.exp(column * rng.uniform(0.2, 0.8))
    if draw < 0.35:
        return column.clip(rng.uniform(-1, 0.8), rng.uniform(1, 3))
    if draw < 0.4:
        return column + 8 * rng.normal(size=len(column)) * (rng.random(len(column)) < 0.015)
    return column
