"""Columns that give the label away by themselves. Each may be the answer, or the label in disguise."""

from collections.abc import Hashable

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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
    if sample.target is None:
        truth, measure, trivial, tree = (
            labels,
            BALANCED_ACCURACY,
            1 / table.n_classes,
            DecisionTreeClassifier(class_weight="balanced"),
        )
    else:
        truth, measure, trivial, tree = standardised(sample.target, np.inf), R_SQUARED, 0, DecisionTreeRegressor()
    bar = 1 - (1 - LEAK_SHARE) * (1 - trivial) - 1e-9

    def gives_it_away(column: np.ndarray) -> bool:
        column = np.nan_to_num(column / (np.fmax.reduce(np.abs(column)) or 1), nan=2)[:, None]  # Trees use float32.
        guesses = truth.copy()
        for train, test in splits:
            guesses[test] = tree.set_params(random_state=0).fit(column[train], truth[train]).predict(column[test])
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
