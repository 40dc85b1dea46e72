"""Follow a network's advice from cell to cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from featuregym.agents.acquiring.embedding import Cells
from featuregym.agents.acquiring.network import Network
from featuregym.agents.acquiring.paths import Paths, Stopping, cells_of
from featuregym.data.prices import fits

Reader = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Gives the values at some rows and features, pair by pair.

_SURE = 5e-4  # A row with a smaller chance of error stops, however much of the budget is left.
_FORCED = 1e4  # The merit of an opening's feature.
_FREE = 1e-6  # A feature with no price is ranked as if it cost this share of the budget.


class Limits(NamedTuple):
    """The mean price of a row, and the most that one may cost and measure."""

    budget: float
    max_cost: float
    max_features: int


class Advice(NamedTuple):
    """For each of some partial rows: the next feature, and the logarithms of its stake and of its gain."""

    features: np.ndarray
    stakes: np.ndarray
    gains: np.ndarray


@dataclass(frozen=True)
class Guide:
    """Measures the feature with the most expected information for its price.

    The network gives the logits of equally common classes, and then each feature's gain: the logarithm of the share
    of the entropy that measuring it would remove.

    Attributes
    ----------
    shares : ndarray of shape (n_classes,)
        The classes' true shares. The budget is a mean over real rows, so a rare class is cheap to measure further.
    budget : float
        The mean price of a row. No first measurement may cost more, since every row has it.
    max_cost, longest : float, int
        The most that one row may cost, and its most measurements.
    opening : tuple of int
        Features that every row measures first. Greed alone would never start on columns that tell only together.
    imitates : bool
        If so, the gains are instead the logits of an agent's choices, against 0 for stopping.
    """

    network: Network
    prices: np.ndarray
    shares: np.ndarray
    budget: float
    max_cost: float
    longest: int
    opening: tuple[int, ...] = ()
    imitates: bool = False

    def advise(self, sums: np.ndarray, is_known: np.ndarray, noise: np.ndarray | float = 0.0) -> Advice:
        """Choose a feature that is not known for each partial row. The stake is -inf where it must stop."""
        outputs, k = self.network.outputs(sums).astype(float), len(self.shares)
        logits, gains, prices = outputs[:, :k], outputs[:, k:], np.log(self.prices / self.budget + _FREE)
        merits = gains - prices * (not self.imitates)
        merits[:, list(self.opening)] = _FORCED * np.arange(len(self.opening), 0, -1)
        merits[is_known] = -np.inf
        if self.max_cost < np.inf:
            merits[~fits((is_known * self.prices).sum(axis=1, keepdims=True) + self.prices, self.max_cost)] = -np.inf
        if len(blank := np.flatnonzero(~is_known.any(axis=1))):
            merits[np.ix_(blank, ~fits(self.prices, self.budget))] = -np.inf
        rows, best = np.arange(len(sums)), merits.argmax(axis=1)
        probabilities, merit = softmax(logits, axis=1), merits[rows, best]
        errors = 1 - probabilities.max(axis=1)
        stakes = np.log(np.maximum(errors, _SURE) / (k * (probabilities * self.shares).sum(axis=1))) - prices[best]
        stakes[merit < 0 if self.imitates else np.isinf(merit) | (errors < _SURE)] = -np.inf
        stakes[merit >= _FORCED] = np.inf
        return Advice((merits + noise).argmax(axis=1), stakes, gains[rows, best] * (not self.imitates))

    def walk(
        self, read: Reader, rows: np.ndarray, stopping: Stopping, noise: Callable[..., np.ndarray] | None = None
    ) -> Paths:
        """Measure some `rows` until each stops. `noise` of those that go on makes them explore."""
        shape = len(rows), self.longest
        paths = Paths(np.full(shape, -1), np.zeros(shape), np.full(shape, -np.inf), np.zeros(shape))
        going, sums = np.arange(len(rows)), self.network.blank(len(rows))
        is_known = np.zeros((len(rows), len(self.prices)), bool)
        for step in range(self.longest):
            features, stakes, gains = self.advise(sums, is_known, noise(going) if noise else 0.0)
            if not (goes_on := stopping.worth(stakes, gains, step) > stopping.threshold).all():
                going, sums, is_known, features, stakes, gains = (
                    each[goes_on] for each in (going, sums, is_known, features, stakes, gains)
                )
            if not len(going):
                break
            values, owners = read(rows[going], features), np.arange(len(going))
            for kept, new in zip(paths, (features, values, stakes, gains), strict=True):
                kept[going, step] = new
            is_known[owners, features] = True
            self.network.add(sums, Cells(owners, features, values, np.zeros(len(going))))
        return paths

    def beliefs_along(self, paths: Paths, labels: np.ndarray) -> np.ndarray:
        """Return, after each step of each row: the likeliest class, its probability, and that of the row's label."""
        sums, beliefs = self.network.blank(len(labels)), np.zeros((3, *paths.features.shape))
        for step in range(paths.features.shape[1]):
            cells = cells_of(paths.features[:, step : step + 1], paths.values[:, step : step + 1])
            logits = self.network.outputs(self.network.add(sums, cells)[cells.owners])[:, : len(self.shares)]
            chances, beliefs[:, :, step] = softmax(logits, axis=1), beliefs[:, :, step - 1]
            own = chances[np.arange(len(chances)), labels[cells.owners]]
            beliefs[:, cells.owners, step] = chances.argmax(axis=1), chances.max(axis=1), own
        return beliefs
