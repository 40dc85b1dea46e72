"""A text column of more values than the learners tell apart, as a few pools of values that lean to one class."""

import numpy as np
from scipy import sparse

MOST_CATEGORIES = 32
_SURE_SHARE = 0.8
_LEAST_Z = 4.0


def pool_by_class(
    codes: np.ndarray, labels: np.ndarray, groups: np.ndarray | None = None
) -> tuple[tuple[int, ...], np.ndarray] | None:
    """Return each category's pool and each row's, or None if the rarer categories say nothing about the label.

    A pool holds the categories that lean to one class, either surely or only somewhat. A row is pooled as if its own
    label were unknown, since otherwise any column of many values would seem to predict. With no other row of its
    category, it gets the code of an unseen value.
    """
    if groups is not None:  # The rows of a group that share a category are one piece of evidence.
        cells = groups * (np.nanmax(codes) + 2) + np.nan_to_num(codes + 1)
        _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        found = pool_by_class(codes[first], labels[first])
        return found and (found[0], found[1][inverse])
    known = np.flatnonzero(~np.isnan(codes))
    categories, classes = codes[known].astype(np.int64), labels[known]
    weights = 1 / np.maximum(np.bincount(classes), 1)
    counts = sparse.coo_array((np.ones(len(known)), (categories, classes))).tocsr()
    votes = counts.multiply(weights).tocsr()
    totals, first = votes.sum(axis=1), np.ravel(votes.argmax(axis=1))
    most = votes[np.arange(len(first)), first]
    others = votes - sparse.csr_array((most, (np.arange(len(first)), first)), votes.shape)
    second = np.ravel(others.argmax(axis=1))
    next_most = others[np.arange(len(first)), second]

    # Without its own row, a category leans the same way unless that row tipped it.
    own = weights[classes]
    lead = most[categories] - own * (classes == first[categories])
    tipped = lead < next_most[categories]
    leaning, lead = np.where(tipped, second[categories], first[categories]), np.maximum(lead, next_most[categories])
    has_company = np.bincount(categories)[categories] > 1
    judged = has_company & (categories >= MOST_CATEGORIES - 1)
    if not judged.any() or _z_score(leaning[judged], classes[judged]) < _LEAST_Z:
        return None

    kinds = 2 * first + (most < _SURE_SHARE * totals)
    sizes = np.bincount(kinds[categories], minlength=2 * len(weights))
    n_pools = np.count_nonzero(sizes)
    numbers = np.argsort(-sizes, kind="stable").argsort()
    row_kinds = 2 * leaning + (lead < _SURE_SHARE * (totals[categories] - own))
    row_kinds = np.where(sizes[row_kinds] > 0, row_kinds, row_kinds ^ 1)
    pooled = np.full(len(codes), np.nan)
    pooled[known] = np.where(has_company, np.minimum(numbers[row_kinds], n_pools), n_pools)
    return tuple(numbers[kinds].tolist()), pooled


def _z_score(guesses: np.ndarray, classes: np.ndarray) -> float:
    """Return by how many standard errors the guesses are right more often than unrelated ones would be."""
    chance = (np.bincount(guesses, minlength=classes.max() + 1) / len(guesses))[classes]
    # Two rows of a category guess each other's class, which doubles the variance.
    return float(((guesses == classes) - chance).sum() / np.sqrt(2 * (chance * (1 - chance)).sum() + 1))
