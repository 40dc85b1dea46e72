"""Columns that give the label away by themselves. Each may be the answer, or the label in disguise."""

from collections.abc import Hashable

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from featuregym.data.folds import shuffled_splits
from featuregym.data.table import Table
from featuregym.scoring.entropies import Entropies
from featuregym.studies.measures import BALANCED_ACCURACY

LEAK_SHARE = 0.98
_ROWS, _MOST_MISSES, _N_FOLDS = 5000, 10, 5


def suspected_leaks(table: Table, rng: np.random.Generator) -> list[Hashable]:
    """Return the columns on which a tree gets `LEAK_SHARE` of the way to perfect, on held-out rows."""
    sample = table.sample(_ROWS, rng, least=_ROWS // (2 * table.n_classes))
    labels, splits = sample.labels, shuffled_splits(sample.labels, _N_FOLDS, rng, sample.groups)
    bar = 1 - (1 - LEAK_SHARE) * (1 - 1 / table.n_classes) - 1e-9

    def gives_it_away(column: np.ndarray) -> bool:
        column = np.nan_to_num(column / (np.fmax.reduce(np.abs(column)) or 1), nan=2)[:, None]  # Trees use float32.
        guesses = labels.copy()
        for train, test in splits:
            tree = DecisionTreeClassifier(class_weight="balanced", random_state=0).fit(column[train], labels[train])
            guesses[test] = tree.predict(column[test])
            if BALANCED_ACCURACY.score(labels, guesses) < bar:
                return False
        return True

    leaks: list[int] = []
    for place, j in enumerate(np.argsort(-Entropies.for_labels(sample).information(labels), kind="stable").tolist()):
        if place - len(leaks) == _MOST_MISSES:
            break
        if gives_it_away(sample.values[:, j]):
            leaks.append(j)
    return [table.schema.names[j] for j in sorted(leaks)]
