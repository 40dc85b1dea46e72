"""Features as coordinates: every feature gets a total variance of one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featuregym._base.text import listing
from featuregym.data.pooling import MOST_CATEGORIES
from featuregym.data.schema import Schema
from featuregym.data.table import Table

MAX_INDICATORS = MOST_CATEGORIES
_MOST_CLIPPINGS = 20
_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True)
class Encoder:
    """Z-scores for numbers, and centred indicators that share one scale for text.

    A missing cell sits at the mean. A text column gets an indicator for each of its `MAX_INDICATORS`
    commonest values (one in all, if it has two); a rarer or unseen value sets none of them.

    Attributes
    ----------
    starts : ndarray of shape (n_features + 1,)
        Feature `j` owns the coordinates from `starts[j]` up to `starts[j + 1]`.
    category, mean, scale : ndarray of shape (n_coordinates,)
        The category that a coordinate indicates (-1 for a number), and its centre and unit.
    two_valued : ndarray of shape (n_coordinates,)
        Whether it is the only indicator of two categories. An unseen value is neither, so it counts as missing.
    """

    starts: np.ndarray
    category: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    two_valued: np.ndarray

    @classmethod
    def fit(cls, table: Table) -> "Encoder":
        widths = np.ones(table.n_features, np.int64)
        n_codes = np.zeros(table.n_features, np.int64)
        for j in table.schema.categories:
            n_codes[j] = table.schema.n_codes(j)
            widths[j] = min(n_codes[j], MAX_INDICATORS) if n_codes[j] > 2 else 1
        starts = np.append(0, np.cumsum(widths))
        mean, scale = (np.repeat(moment, widths) for moment in _moments(table))
        category = np.full(starts[-1], -1)
        for j in table.schema.categories:
            codes = table.values[:, j]
            codes = codes[~np.isnan(codes)].astype(np.int64)
            shares = np.bincount(codes, minlength=widths[j])[: widths[j]] / max(len(codes), 1)
            own = slice(starts[j], starts[j + 1])
            category[own], mean[own] = np.arange(widths[j]), shares
            scale[own] = np.sqrt(np.sum(shares * (1 - shares)))
        return cls(starts, category, mean, np.where(scale > 0, scale, 1.0), np.repeat(n_codes == 2, widths))

    def coordinates(self, features: Sequence[int] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the coordinates of `features`, and for each its owner's place among them."""
        chosen = np.asarray(features, np.int64)
        if len(chosen) and chosen.view(np.uint64).max() >= len(self.starts) - 1:  # A negative one wraps round.
            raise IndexError(f"Features {chosen.tolist()} are not all among the {len(self.starts) - 1} encoded.")
        if len(self.starts) == len(self.mean) + 1:
            return chosen, np.arange(len(chosen))
        first = self.starts[chosen]
        widths = self.starts[chosen + 1] - first
        owners = np.repeat(np.arange(len(chosen)), widths)
        return np.arange(len(owners)) + (first - np.cumsum(widths) + widths)[owners], owners

    def encode(self, values: np.ndarray, features: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the coordinates of `values`, whose columns are `features`."""
        coordinates, owners = self.coordinates(features)
        encoded = values[:, owners].astype(np.float64, copy=False)
        missing = np.isnan(encoded)
        category = self.category[coordinates]
        text = np.flatnonzero(category >= 0)
        if len(text):
            missing[:, text] |= self.two_valued[coordinates[text]] & (encoded[:, text] > 1)
            encoded[:, text] = encoded[:, text] == category[text]
        encoded -= self.mean[coordinates]
        encoded /= self.scale[coordinates]
        if missing.any():
            encoded[missing] = 0.0
        return encoded

    def names(self, schema: Schema, features: Sequence[int], names: Sequence[str]) -> list[str]:
        """Return the name of each coordinate of `features`, such as ``odor=foul``."""
        labelled = []
        for j in features:
            members = schema.members(j)[: self.starts[j + 1] - self.starts[j]] if j in schema.categories else []
            labelled += [f"{names[j]}={listing(each, 2) if each[1:] else each[0]}" for each in members] or [names[j]]
        return labelled


def _moments(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation, a few rows at a time."""
    low, high = table.extremes
    span = np.where(high > low, high - low, 1.0)
    count, total, squares = np.zeros((3, table.n_features))
    step = max(16, _CELLS_AT_ONCE // table.n_features)
    for start in range(0, table.n_rows, step):
        # On [0, 1], squares can neither overflow nor cancel, whatever the units.
        block = (table.values[start : start + step] - low) / span
        missing = np.isnan(block)
        block[missing] = 0.0
        count += len(block) - missing.sum(axis=0)
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    count = np.maximum(count, 1)
    mean = total / count
    return low + span * mean, span * np.sqrt(np.maximum(squares / count - mean**2, 0))


def standardised(numbers: np.ndarray, most: float = 5.0) -> np.ndarray:
    """Return z-scores in any units. Those beyond `most` are drawn in, until no outlier sets the scale of the rest."""
    for _ in range(_MOST_CLIPPINGS):
        numbers = numbers / (np.abs(numbers).max() or 1)
        numbers = (numbers - numbers.mean()) / (numbers.std() or 1)
        if np.abs(numbers).max() <= 1.2 * most:
            break
        numbers = numbers.clip(-most, most)
    return numbers - numbers.mean()
