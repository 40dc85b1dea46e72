"""Columns that give the label away by themselves. Each may be the answer, or the label in disguise."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from featuregym.data.encoding import standardised
from featuregym.data.folds import shuffled_splits
from featuregym.data.table import Table
from featuregym.scoring.entropies import Entropies
from featuregym.studies.measures import BALANCED_ACCURACY, R_SQUARED

LEAK_SHARE = 0.98
_ROWS, _MOST_MISSES, _N_FOLDS = 5000, 10, 5


def suspected_leaks(table: Table, rng: np.random.Generator) -> list[Hashable]:
    """Return the columns on which a tree gets `LEAK_SHARE` of the way to perfect, on held-out rows."""
    sample = table.sample(_ROWS, rng, least=_ROWS // (2 * table.n_classes))
    if sample.groups is not None and not np.ptp(sample.groups):  # No row can be held out.
        return []
    labels, splits = sample.labels, shuffled_splits(sample.labels, _N_FOLDS, rng, sample.groups)
    truth, measure, trivial = labels, BALANCED_ACCURACY, 1 / table.n_classes
    if sample.target is not None:
        truth, measure, trivial = standardised(sample.target, np.inf), R_SQUARED, 0
    bar = 1 - (1 - LEAK_SHARE) * (1 - trivial) - 1e-9

    def gives_it_away(column: np.ndarray) -> bool:
        column = np.nan_to_num(column / (np.fmax.reduce(np.abs(column)) or 1), nan=2).astype(np.float32).astype(float)
        guesses = truth.copy()
        for train, test in splits:
            guesses[test] = tree_on_one_column(column[train], truth[train], column[test])
            if measure.score(truth, guesses) < bar:
                return False
        return True

    leaks: list[int] = []
    for place, j in enumerate(np.argsort(-Entropies.for_labels(sample).information(labels), kind="stable").tolist()):
        if place - len(leaks) == _MOST_MISSES:
            break
        if gives_it_away(sample.values[:, j]):
            leaks.append(j)
    return [table.schema.names[j] for j in sorted(leaks)]


def tree_on_one_column(seen: np.ndarray, truth: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return what a fully grown tree would predict: the mean, or the balanced majority, at the nearest value seen."""
    values, places = np.unique(seen, return_inverse=True)
    if truth.dtype.kind == "f":
        answers = np.bincount(places, truth) / np.bincount(places)
    else:
        answers = np.ravel(sparse.csr_array((1 / np.bincount(truth)[truth], (places, truth))).argmax(axis=1))
    return answers[np.searchsorted((values[:-1] + values[1:]) / 2, new)]
