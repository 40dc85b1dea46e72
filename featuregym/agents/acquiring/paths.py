"""What rows have measured, step by step, and the rule that says where they stop."""

from typing import NamedTuple

import numpy as np

from featuregym.agents.acquiring.embedding import Cells
from featuregym.data.prices import fits


class Stopping(NamedTuple):
    """A row goes on while ``stake * gain**gain_power / n_measured**depth_power`` is over ``exp(threshold)``.

    Its stake is its chance of a wrong answer, over the next feature's price. A high `gain_power` stops rows that one
    more step would not help; a low one suits tables on which only several steps together pay.
    """

    gain_power: float = 0.5
    depth_power: float = 0.3
    threshold: float = -np.inf

    def worth(self, stakes: np.ndarray, gains: np.ndarray, n_measured: np.ndarray | int) -> np.ndarray:
        """Return the logarithm of that worth, from those of `stakes` and `gains`. The first step is always taken."""
        worths = stakes + self.gain_power * gains - self.depth_power * np.log(np.maximum(n_measured, 1))
        return np.where(np.isfinite(worths) & (n_measured == 0), np.inf, worths)


class Paths(NamedTuple):
    """Arrays of rows × steps: the features measured, then -1; their values; and the advice on which they were."""

    features: np.ndarray
    values: np.ndarray
    stakes: np.ndarray
    gains: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return (self.features >= 0).sum(axis=1)

    def worths(self, stopping: Stopping) -> np.ndarray:
        """Return the highest threshold under which each step is reached and taken."""
        steps = np.arange(self.features.shape[1])
        return np.minimum.accumulate(stopping.worth(self.stakes, self.gains, steps), axis=1)

    def until(self, stopping: Stopping) -> "Paths":
        """Return the paths as a stricter rule would have cut them."""
        return self._replace(features=np.where(self.worths(stopping) > stopping.threshold, self.features, -1))

    def spent(self, prices: np.ndarray) -> np.ndarray:
        """Return the price of each step."""
        return np.append(prices, 0)[self.features]

    def cells(self) -> Cells:
        return cells_of(self.features, self.values)


def cells_of(features: np.ndarray, values: np.ndarray) -> Cells:
    """Return the cells in two arrays of rows × steps, but for those whose feature is -1."""
    places = np.flatnonzero(features >= 0)
    return Cells(places // features.shape[1], features.take(places), values.take(places), np.zeros(len(places)))


def within_budget(
    stopping: Stopping, paths: Paths, prices: np.ndarray, budget: float, weights: np.ndarray | None = None
) -> Stopping:
    """Return the rule with the lowest threshold at which the rows' mean price, by any `weights`, is within `budget`."""
    weights = np.ones(len(paths.features)) if weights is None else weights
    is_taken = paths.features >= 0
    worths, spent = (
        paths.worths(stopping)[is_taken],
        (paths.spent(prices) * (weights / weights.sum())[:, None])[is_taken],
    )
    order = np.argsort(-worths)
    n_affordable = int(fits(np.cumsum(spent[order]), budget).sum())
    return stopping._replace(threshold=float(worths[order[n_affordable]]) if n_affordable < len(order) else -np.inf)
