"""Could held-out predictions this good be luck, and how sure is their score?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table
from featuregym.scoring.noise import NoiseTest
from featuregym.scoring.shuffling import Shuffler
from featuregym.studies.measures import Measure

SIGNIFICANCE = 0.05
N_SHUFFLES = 999
_N_RESAMPLES, _ROWS_RESAMPLED = 200, 5000


def p_value(table: Table, predictions: np.ndarray, features: Sequence[int], rng: np.random.Generator) -> float:
    """Return the chance of evidence this strong if the label had nothing to do with the table.

    There are two kinds, and each has half of the level: held-out predictions that beat shufflings, and a chosen column
    that tells more than the best of a shuffled table's. The second counts only if the predictions beat chance at all.
    """
    of_predictions, beats_chance = _against_shuffles(table, predictions, rng)
    of_columns = NoiseTest(table, rng).p_value(features) if beats_chance else 1.0
    return float(np.clip(2 * min(of_predictions, of_columns), 1 / (N_SHUFFLES + 1), 1))


def is_testable(table: Table, rng: np.random.Generator) -> bool:
    """Return whether even perfect predictions could be told from luck."""
    perfect = table.labels if table.target is None else table.target
    return 2 * _against_shuffles(table, perfect, rng, inflate=False)[0] < SIGNIFICANCE


def _against_shuffles(
    table: Table, predictions: np.ndarray, rng: np.random.Generator, inflate: bool = True
) -> tuple[float, bool]:
    shuffler = Shuffler(table, rng)
    labels, guesses = table.labels[shuffler.rows], predictions[shuffler.rows]
    sizes = np.bincount(labels, minlength=2)
    are_classes = predictions.dtype.kind != "f"
    if are_classes:
        guesses, weights = guesses.astype(np.int16), 1 / sizes[labels]
    else:  # Numbers, or scores that rise with the second of two classes.
        truth = labels if table.target is None else table.target[shuffler.rows]
        guesses, weights = (pd.Series(each).rank(pct=True).to_numpy() - 0.5 for each in (guesses, truth))

    def agreement(some: np.ndarray) -> np.ndarray:
        return (some == labels if are_classes else some) @ weights

    shuffled = np.concatenate([agreement(guesses[shuffler.draw(N_SHUFFLES // 9)]) for _ in range(9)])
    lead = agreement(guesses) - shuffled.mean()
    # Each fold is predicted by the rows that the others test, so a chance likeness of two rows counts twice, which
    # doubles the variance. Where a class has only a few rows, a likeness of three or more adds to that.
    variance = 2 + 5 / max(np.sort(sizes)[-2], 1) if inflate else 1
    n_as_good = np.sum(np.sqrt(variance) * (shuffled - shuffled.mean()) >= lead - 1e-12)
    return (1 + n_as_good) / (1 + N_SHUFFLES), lead > 1e-12


def interval(table: Table, predictions: np.ndarray, measure: Measure, rng: np.random.Generator) -> tuple[float, float]:
    """Return a 95% interval for a held-out score, by resampling whole groups."""
    assert table.groups is not None
    _, first, groups = np.unique(table.groups, return_index=True, return_inverse=True)
    some = stratified_sample(table.labels[first], max(_ROWS_RESAMPLED * len(first) // table.n_rows, 50), rng)
    truth = table.labels if table.target is None else table.target
    rows, n = np.flatnonzero(np.isin(groups, some)), len(some)
    places, labels, guesses = np.searchsorted(some, groups[rows]), truth[rows], predictions[rows]
    draws = (np.bincount(rng.integers(n, size=n), minlength=n)[places] for _ in range(_N_RESAMPLES))
    spread = np.std([measure.score(labels.repeat(times), guesses.repeat(times, axis=0)) for times in draws])
    # A perfect score has no spread, but 3 of the next as many groups could still be wrong.
    margin = max(1.96 * spread * np.sqrt(n / len(first)), 3 / len(first))
    score = measure.score(truth, predictions)
    return float(max(score - margin, measure.least)), float(min(score + margin, 1))
