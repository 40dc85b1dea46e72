"""Repeat whole searches inside folds, and predict each row from those that are not with it."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.folds import Split, shuffled_splits
from featuregym.kernels.threads import thread_map
from featuregym.studies.measures import Measure
from featuregym.studies.problem import Method, Problem

_SPARING = 0.8  # A search takes a moment to wrap up, so a fold plans for less than its share of the time.


class OutOfFold(NamedTuple):
    """Each method's prediction for every row, and the features that it used in each fold.

    `extras` are those of all the methods, where every fold gave them.
    """

    predictions: dict[str, np.ndarray]
    features: dict[str, list[tuple[Hashable, ...]]]
    extras: dict[Hashable, np.ndarray]


class _Trial(NamedTuple):
    predictions: np.ndarray
    features: tuple[Hashable, ...]
    extras: dict[Hashable, np.ndarray]
    error: str = ""


def make_folds(problem: Problem, notes: list[str]) -> list[Split]:
    """Return the folds, and add a note if there are fewer than were asked for."""
    if not problem.n_folds:
        return []
    labels, units, k = problem.table.labels, problem.units, problem.table.n_classes
    sizes = np.sort(np.bincount(np.unique(units.astype(np.int64) * k + labels) % k, minlength=2))
    what = "rows" if units.max() + 1 == len(units) else "groups of rows"
    if problem.is_number:  # Its ranges need not be in every fold.
        sizes = np.full(2, min(units.max() + 1, len(units) // 2))
    if sizes[-2] < 2:
        needed = f"four {what}" if problem.is_number else f"two classes with two {what} each"
        notes.append(f"No rows could be held out: that takes {needed}, and there are {units.max() + 1:,} in all.")
        return []
    splits = shuffled_splits(labels, min(problem.n_folds, sizes[-2]), np.random.default_rng(problem.seed), units)
    if len(splits) < problem.n_folds:
        notes.append(f"There are {len(splits)} folds, not {problem.n_folds}, because the classes have too few {what}.")
    return splits


def hold_out(
    problem: Problem,
    methods: Mapping[str, Method],
    splits: list[Split],
    measure: Measure,
    monitor: Monitor,
    notes: list[str],
) -> OutOfFold | None:
    """Fit each method on each fold. Return None if the job is stopped or runs out of time."""
    total = sum(method.cost for method in methods.values())
    n_rounds = -(-len(splits) // problem.n_threads)

    def run(fold: int) -> dict[str, _Trial] | None:
        (train, test), left = splits[fold], total
        results: dict[str, _Trial] = {}
        if monitor.expired:
            return None
        clock = monitor.within(_SPARING / (n_rounds - fold // problem.n_threads))
        for name, method in methods.items():
            if monitor.stop.is_set():
                return None
            try:
                step = clock.within(method.cost / left).part(method.cost / total / len(splits))
                fitted = method.fit(problem.rows(train), step)
            except InputError as error:  # The whole table passed the checks, but this part has too little in it.
                results[name] = _Trial(np.full(len(test), measure.constant(problem.truth)), (), {}, str(error))
            else:
                unseen = problem.X.iloc[test]
                extras = {key: extra(unseen) for key, extra in fitted.extras.items() if not step.expired}
                results[name] = _Trial(fitted.predict(unseen), fitted.features, extras)
            left -= method.cost
        return results

    folds = [fold for fold in thread_map(run, range(len(splits)), problem.n_threads) if fold]
    if monitor.stop.is_set() or not splits:
        return None
    if len(folds) < len(splits):
        notes.append(f"There was time for {len(folds)} of the {len(splits)} folds, so there is no held-out score.")
        return None
    for number, fold in enumerate(folds, 1):
        if problem_text := next((trial.error for trial in fold.values() if trial.error), None):
            notes.append(f"Fold {number} had too little to learn from, and counts as a constant guess. {problem_text}")
    order = np.concatenate([test for _, test in splits]).argsort()
    extras = [{key: each for trial in fold.values() for key, each in trial.extras.items()} for fold in folds]
    keys = (key for key in extras[0] if all(key in fold for fold in extras))
    return OutOfFold(
        {
            name: np.concatenate([measure.in_fold(fold[name].predictions, i) for i, fold in enumerate(folds)])[order]
            for name in methods
        },
        {name: [fold[name].features for fold in folds] for name in methods},
        {key: np.concatenate([fold[key] for fold in extras])[order] for key in keys},
    )
