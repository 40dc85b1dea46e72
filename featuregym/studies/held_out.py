"""Repeat a whole search inside folds, and score it on the rows that it did not see."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.folds import Split, dealt_splits
from featuregym.data.sampling import stratified_sample
from featuregym.kernels.threads import thread_map
from featuregym.scoring.objectives import Objective, count

SIGNIFICANCE = 0.05
N_SHUFFLES = 999
_MOST_ROWS_TESTED = 1000


@dataclass(frozen=True)
class Problem:
    """A labelled table, what to select from it, and how to judge that. Rows with the same `groups` share a fold."""

    X: pd.DataFrame
    y: pd.Series
    max_features: int | None = None
    keep: list[str] | None = None
    n_folds: int = 5
    groups: np.ndarray | None = None
    seed: int = 0
    n_threads: int = 1

    def __post_init__(self) -> None:
        most, unit = (len(self.X), "rows") if self.groups is None else (len(np.unique(self.groups)), "groups")
        if self.n_folds == 1 or not 0 <= self.n_folds <= most:
            raise InputError(f"The folds must number 0, or from 2 to the table's {most} {unit}; got {self.n_folds}.")


class Trial(NamedTuple):
    """What came of one fold: each method's class or cluster numbers for the test rows, ours first."""

    predictions: dict[str, np.ndarray]
    features: tuple[Hashable, ...]


class HeldOut(NamedTuple):
    """Each method's score on each fold, the features chosen there, and the chance of doing as well by luck."""

    scores: pd.DataFrame
    features: list[tuple[Hashable, ...]]
    p_value: float
    is_testable: bool  # Whether even perfect predictions could have beaten chance.

    @property
    def found_signal(self) -> bool:
        return self.p_value < SIGNIFICANCE


def hold_out(
    problem: Problem,
    labels: np.ndarray,
    try_fold: Callable[[np.ndarray, np.ndarray, Monitor], Trial],
    objective: Objective,
    monitor: Monitor,
) -> HeldOut | None:
    """Call ``try_fold(train, test, monitor)`` on stratified folds. Return None if stopped, or if there are none."""
    groups, rng = problem.groups, np.random.default_rng(problem.seed)
    # A fold of one class gives a constant guess a perfect score, so there are no more folds than can each hold two.
    units = labels if groups is None else labels[np.unique(groups, return_index=True)[1]]
    n_folds = min(problem.n_folds, np.sort(np.bincount(units, minlength=2))[-2])
    if n_folds < 2:
        return None
    splits = dealt_splits(labels, n_folds, rng, groups)
    tests = [test for _, test in splits]

    def run(split: Split) -> Trial | None:
        train, test = split
        try:
            return None if monitor.expired else try_fold(train, test, monitor.part(1 / len(tests)))
        except InputError:  # The whole table passed the checks, but this part of it is too small to learn from.
            return None

    trials = [
        (test, trial) for test, trial in zip(tests, thread_map(run, splits, problem.n_threads), strict=True) if trial
    ]
    if monitor.expired or not trials:
        return None

    def score(rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        sizes = np.bincount(labels[rows], minlength=labels.max() + 1)
        step = max(1, 4_000_000 // len(sizes) ** 2)
        batches = (predictions[i : i + step].astype(np.int32) for i in range(0, len(predictions), step))
        return np.concatenate([objective(count(labels[rows], sizes, batch)) for batch in batches])

    scores, shuffled = [], np.zeros((2, 1 + N_SHUFFLES))
    for test, trial in trials:
        predictions = np.array(list(trial.predictions.values()))
        scores.append(score(test, predictions))
        tested = _independent_rows(labels[test], None if groups is None else groups[test], rng)
        orders = np.tile(tested, (1 + N_SHUFFLES, 1))
        rng.permuted(orders[1:], axis=1, out=orders[1:])
        shuffled += [score(test[tested], guesses[orders]) for guesses in (predictions[0], labels[test])]
    p_value, p_if_perfect = np.mean(shuffled >= shuffled[:, :1] - 1e-12, axis=1).tolist()
    frame = pd.DataFrame(scores, columns=list(trials[0][1].predictions))
    return HeldOut(frame, [trial.features for _, trial in trials], p_value, p_if_perfect < SIGNIFICANCE)


def _independent_rows(labels: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Return rows for the shuffling test. Those of one group and class are one piece of evidence, not many."""
    rows = np.arange(len(labels))
    if groups is not None:
        rows = np.unique(np.column_stack([groups, labels]), axis=0, return_index=True)[1]
    return rows[stratified_sample(labels[rows], _MOST_ROWS_TESTED, rng, least=50)]
