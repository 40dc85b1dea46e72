"""A measured cell as a vector. A partial row is the sum of its cells' vectors, so an unmeasured cell adds nothing."""

from typing import NamedTuple

import numpy as np

from featuregym.data.pooling import MOST_CATEGORIES
from featuregym.data.table import Table
from featuregym.kernels.compiling import inlined, kernel
from featuregym.kernels.lanes import WIDTH, load, splat, store

MOST_KNOTS, _COARSE_KNOTS = 17, 5
# A feature's slots: one for a missing cell, one for any other, and then its categories or these three kinds.
_MISSING, _PRESENT, _LINEAR, _COARSE = range(4)
_FIRST_CATEGORY, _FINE = _LINEAR, _COARSE + _COARSE_KNOTS
_FINE_SHARE = 0.5
_ROWS_FOR_KNOTS, _TAIL, _MOST_Z = 20_000, 0.003, 5.0


class Cells(NamedTuple):
    """Cells of several partial rows: the one that each belongs to, its feature, its value, and noise in knots."""

    owners: np.ndarray
    features: np.ndarray
    values: np.ndarray
    noise: np.ndarray


class Embedding(NamedTuple):
    """Says which slots of a table of vectors a cell adds up.

    A category has a slot of its own. A number adds a straight line, a coarse curve and a fine one, each interpolated
    between knots; so a smooth effect is learned from every row, and a sharp one still can be.

    Attributes
    ----------
    counts : ndarray of shape (n_features,)
        Of each feature's categories or knots.
    knots, z_scores : ndarray of shape (n_features, 17)
        A number's quantiles, and the same standardised.
    starts : ndarray of shape (n_features + 1,)
        Each feature's first slot, and the number of slots.
    """

    is_text: np.ndarray
    counts: np.ndarray
    knots: np.ndarray
    z_scores: np.ndarray
    starts: np.ndarray


def fit_embedding(table: Table) -> Embedding:
    """Place the knots at a table's quantiles."""
    schema, n = table.schema, table.n_features
    is_text, counts = np.isin(np.arange(n), list(schema.categories)), np.zeros(n, np.int64)
    knots, z_scores = np.zeros((2, n, MOST_KNOTS))
    for j, column in enumerate(table.values[:: -(-table.n_rows // _ROWS_FOR_KNOTS)].T):
        if is_text[j]:
            counts[j] = schema.n_codes(j) if j in schema.pools else min(schema.n_codes(j), MOST_CATEGORIES)
            continue
        found, z = _knots(column[~np.isnan(column)].astype(float))
        counts[j], knots[j, : len(found)], z_scores[j, : len(found)] = len(found), found, z
    return Embedding(is_text, counts, knots, z_scores, slot_starts(is_text, counts))


def slot_starts(is_text: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return `Embedding.starts`."""
    return np.append(0, np.cumsum(counts + np.where(is_text, _FIRST_CATEGORY, _FINE)))


def _knots(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) < 2:
        return np.array([0.0, 1.0]), np.zeros(2)
    knots = values
    if len(values) > MOST_KNOTS:  # One common value, such as zero, does not use up the knots.
        ends = np.cumsum(np.minimum(counts, max(1, len(numbers) // 8)))
        shares = np.linspace(0, 1, MOST_KNOTS).clip(_TAIL, 1 - _TAIL)
        knots = np.unique(values[np.searchsorted(ends, shares * ends[-1])])
    unit = np.abs(knots).max()
    inside = numbers.clip(knots[0], knots[-1]) / unit
    return knots, ((knots / unit - inside.mean()) / inside.std()).clip(-_MOST_Z, _MOST_Z)


@kernel(allocates=False)
def exchange(embedding: Embedding, cells: Cells, vectors: np.ndarray, sums: np.ndarray, is_backward: bool) -> None:
    """Add each cell's `vectors` to its owner's `sums`. Backward, add the sums' gradient to that of the vectors."""
    for i in range(len(cells.owners)):
        owner, j, value = cells.owners[i], cells.features[i], cells.values[i]
        start, count = embedding.starts[j], embedding.counts[j]
        _add(vectors, start + (_MISSING if np.isnan(value) else _PRESENT), sums, owner, 1.0, is_backward)
        if np.isnan(value):
            continue
        if embedding.is_text[j]:
            if value < count:
                _add(vectors, start + _FIRST_CATEGORY + int(value), sums, owner, 1.0, is_backward)
            continue
        below = 0
        for knot in range(1, count - 1):
            below += value >= embedding.knots[j, knot]
        low, high = embedding.knots[j, below] / 2, embedding.knots[j, below + 1] / 2  # Halves cannot overflow.
        place = below + min(max((value / 2 - low) / (high - low), 0.0), 1.0)
        place = min(max(place + cells.noise[i] * (count - 1) / (MOST_KNOTS - 1), 0.0), count - 1 - 1e-6)
        below, coarse = int(place), place / (count - 1) * (_COARSE_KNOTS - 1)
        past, coarse_past = place - below, coarse - int(coarse)
        z = (1 - past) * embedding.z_scores[j, below] + past * embedding.z_scores[j, below + 1]
        for slot, weight in (
            (_LINEAR, z),
            (_COARSE + int(coarse), 1 - coarse_past),
            (_COARSE + int(coarse) + 1, coarse_past),
            (_FINE + below, _FINE_SHARE * (1 - past)),
            (_FINE + below + 1, _FINE_SHARE * past),
        ):
            _add(vectors, start + slot, sums, owner, weight, is_backward)


@inlined
def _add(vectors: np.ndarray, slot: int, sums: np.ndarray, owner: int, weight: float, is_backward: bool) -> None:
    n_runs = sums.shape[1] // WIDTH
    source, given, target, changed = (sums, owner, vectors, slot) if is_backward else (vectors, slot, sums, owner)
    for run in range(n_runs):
        place = changed * n_runs + run
        store(target, place, load(target, place) + splat(weight) * load(source, given * n_runs + run))


def random_vectors(embedding: Embedding, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return vectors to start from. That of a missing cell is zero, and stays so if training shows none."""
    vectors = np.zeros((embedding.starts[-1], width), np.float32)
    for start, stop, is_text in zip(embedding.starts, embedding.starts[1:], embedding.is_text, strict=False):
        drawn = slice(start + _PRESENT, stop if is_text else start + _COARSE)
        vectors[drawn] = rng.normal(0, 0.25, vectors[drawn].shape)
    return vectors
