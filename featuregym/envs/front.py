"""The best sets of features known, by size."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

Features = tuple[int, ...]
DEPTH = 8


class Entry(NamedTuple):
    """Feature positions in column order, a weight for each, and their score."""

    features: Features
    weights: np.ndarray
    score: float


class Front:
    """Keeps the `DEPTH` best sets of each size. Of two that tie, the one found first leads.

    Given a price for each feature, it also keeps as `bargains` each set that beats all cheaper ones, cheapest first.
    """

    def __init__(self, prices: np.ndarray | None = None) -> None:
        self.ranked: dict[int, list[Entry]] = {}
        self.prices, self.bargains = prices, list[Entry]()

    def offer(self, entry: Entry) -> None:
        """Take note of an evaluation."""
        if self.prices is not None:
            self.bargains = best_for_their_price([*self.bargains, entry], self.prices)
        rivals = self.ranked.setdefault(len(entry.features), [])
        if len(rivals) == DEPTH and entry.score <= rivals[-1].score:
            return
        if any(rival.features == entry.features and rival.score >= entry.score for rival in rivals):
            return
        others = [rival for rival in rivals if rival.features != entry.features]
        rivals[:] = sorted([*others, entry], key=lambda each: -each.score)[:DEPTH]

    def shown(self) -> list[Entry]:
        """Return the bargains if there are prices, and else the best of each size."""
        return self.best() if self.prices is None else self.bargains

    def best(self) -> list[Entry]:
        """Return the best entry of each size, smallest first."""
        return [self.ranked[size][0] for size in sorted(self.ranked)]


def best_for_their_price(entries: Iterable[Entry], prices: np.ndarray) -> list[Entry]:
    """Return each entry that beats all cheaper ones, cheapest first."""
    kept: list[Entry] = []
    for entry in sorted(entries, key=lambda each: (round(prices[list(each.features)].sum(), 12), -each.score)):
        if not kept or entry.score > kept[-1].score:
            kept.append(entry)
    return kept


def smallest_within(entries: Sequence[Entry], tolerance: float, reference: float | None = None) -> int:
    """Return the place of the first entry within `tolerance` of `reference`, or of the best if that is lower."""
    best = max(entry.score for entry in entries)
    bar = min(best, best if reference is None else reference) - tolerance
    return next(place for place, entry in enumerate(entries) if entry.score >= bar - 1e-12)


def front_frame(entries: Sequence[Entry], names: Sequence[Hashable], prices: np.ndarray | None = None) -> pd.DataFrame:
    """Return a front as users see it; with `prices`, each set has its `cost`."""
    rows = [
        (len(features), tuple(names[j] for j in features), tuple(weights.tolist()), score)
        for features, weights, score in entries
    ]
    frame = pd.DataFrame(rows, columns=["n_features", "features", "weights", "score"])
    return frame if prices is None else frame.assign(cost=[prices[list(each.features)].sum() for each in entries])
