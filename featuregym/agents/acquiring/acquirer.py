"""A trained way to measure rows and answer, and how it is made."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.agents.acquiring.budget import best_rule, other_budgets
from featuregym.agents.acquiring.embedding import Cells
from featuregym.agents.acquiring.guide import Guide, Limits, Reader
from featuregym.agents.acquiring.lessons import States
from featuregym.agents.acquiring.network import Network
from featuregym.agents.acquiring.paths import Paths, Stopping
from featuregym.agents.acquiring.training import Trainer
from featuregym.data.folds import Split, held_out_rows
from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table
from featuregym.lcs.ucs.calibration import log_losses

_HELD_OUT_SHARE, _MOST_HELD_OUT, _MOST_SEEN = 0.15, 5000, 3000
_LEAST_ROWS, _MOST_LOGITS, _ROWS_A_SECOND = 600, 150_000, 3000  # Of the samples that set the threshold.
_SCALES = np.geomspace(0.1, 1.1, 24)


class Acquirer(NamedTuple):
    """The `guide` says what to measure, `stopping` how far, and the `answer`'s logits times `scale` what it means."""

    guide: Guide
    stopping: Stopping
    answer: Network
    scale: float

    def measure(self, read: Reader, rows: np.ndarray) -> Paths:
        return self.guide.walk(read, rows, self.stopping)

    def next_feature(self, cells: Cells) -> int | None:
        """Return what to measure on one row of which some `cells` are known."""
        guide, n_known = self.guide, len(cells.features)
        is_known = np.isin(np.arange(len(guide.prices)), cells.features)[None]
        feature, stake, gain = guide.advise(guide.network.add(guide.network.blank(1), cells), is_known)
        goes_on = n_known < guide.longest and self.stopping.worth(stake, gain, n_known)[0] > self.stopping.threshold
        return int(feature[0]) if goes_on else None

    def probabilities(self, cells: Cells, n_rows: int, balanced: bool) -> np.ndarray:
        """Return those of the classes for partial rows: as if they were equally common, or at their true shares."""
        logits = self.scale * _logits(self.answer, cells, n_rows, len(self.guide.shares)).astype(float)
        return softmax(logits if balanced else logits + np.log(self.guide.shares), axis=1)


def split_rows(table: Table, rng: np.random.Generator) -> Split:
    """Return the rows that the guide learns from, and those that are kept from it."""
    try:
        return held_out_rows(table, min(_HELD_OUT_SHARE, _MOST_HELD_OUT / table.n_rows), rng)
    except InputError:  # A handful of rows.
        return np.arange(table.n_rows), np.arange(table.n_rows)


def fit_acquirer(
    table: Table,
    split: Split,
    prices: np.ndarray,
    limits: Limits,
    openings: Sequence[tuple[int, ...]],
    agent: Callable[[States], np.ndarray] | None,
    rng: np.random.Generator,
    monitor: Monitor,
) -> tuple[Acquirer, pd.DataFrame]:
    """Return an acquirer, and what it would cost and score under other budgets.

    The test rows of the `split` are kept from the guide. They settle how long it trains, its opening, its threshold and
    the scale of the probabilities. Only the answer's last steps see them, and those change nothing that is measured.
    """
    train, test = split
    trainer = Trainer(table, train, test, rng)
    guide, reader = trainer.train_guide(prices, limits, openings, agent, monitor.part(0.7).within(0.6))

    most = max(_LEAST_ROWS, int(min(_MOST_LOGITS / table.n_classes, _ROWS_A_SECOND * monitor.seconds_left)))
    test, seen = (
        rows[stratified_sample(table.labels[rows], size, rng, 1)]
        for rows, size in ((test, most), (train, min(most, _MOST_SEEN)))
    )
    samples = [(guide.walk(trainer.read, rows, Stopping()), table.labels[rows]) for rows in (test, seen)]
    stopping, (paths, labels) = best_rule(guide, samples), samples[0]
    logits = _logits(reader, cells := paths.until(stopping).cells(), len(test), table.n_classes)
    scale = _SCALES[log_losses(logits, labels, 1 / np.bincount(labels)[labels], _SCALES).argmin()]
    front = other_budgets(stopping, guide, samples)
    answer = trainer.train_answer(guide, stopping, reader, monitor)
    # Further training stretches the logits more than it improves them.
    spreads = [each.std(axis=1).mean() + 1e-9 for each in (logits, _logits(answer, cells, len(test), table.n_classes))]
    scale *= min(1, spreads[0] / spreads[1])
    monitor.advance(0.3)
    return Acquirer(guide, stopping, answer, float(scale)), front


def _logits(network: Network, cells: Cells, n_rows: int, n_classes: int) -> np.ndarray:
    return network.outputs(network.add(network.blank(n_rows), cells))[:, :n_classes]
