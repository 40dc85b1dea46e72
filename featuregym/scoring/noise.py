"""Does a column tell more about the label than the best of the table's columns would, were they all shuffled?

Each kind of evidence is a statistic that follows a chi-squared law for a shuffled column. Real shufflings set that
law's scale, which allows for groups and sparse cells, and its tail stands in for the thousands of shufflings that a
wide table would need.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import chdtrc

from featuregym.data.binning import bin_by_rank
from featuregym.data.encoding import Encoder, standardised
from featuregym.data.table import Table
from featuregym.scoring.entropies import Entropies
from featuregym.scoring.linear import class_basis, orthonormal
from featuregym.scoring.shuffling import Shuffler

# The chance that some noise column of the table passes: by itself, beside columns that have passed, or in company.
ALONE, BESIDE, TOGETHER = 0.08, 0.05, 0.02
_MOST_SHUFFLES, _LEAST_SHUFFLES, _SHUFFLED_CELLS = 400, 24, 1_000_000
_SURE = 1e-4  # A chance this far under the bar needs no shufflings.
_MOST_PARTNERS = 10
_ROWS_A_CELL = 5
_SKEWED = 1.0

Statistic = Callable[[np.ndarray], np.ndarray]  # Of orders of the column's rows.


class NoiseTest:
    """Tests columns of one table."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self._shuffler = shuffler = Shuffler(table, rng)
        self._table, self._width = table, max(int(table.usable.sum()), 1)
        self._labels = np.unique(table.labels[shuffler.rows], return_inverse=True)[1]
        self._target = None if table.target is None else standardised(table.target[shuffler.rows])[:, None]
        self._n, self._k = len(self._labels), self._labels.max() + 1
        self._orders = np.empty((0, self._n), np.int64)
        self._levels, self._points, self._chance = cache(self._bin), cache(self._encode), cache(self._measure)

    def p_value(self, features: Iterable[int]) -> float:
        """Return the chance that a shuffled table has a column which alone tells as much as the best of these."""
        chances = (self._chance(kind, j, (), 1 / self._width) for j in features for kind in ("linear", "binned"))
        return min(1.0, 2 * self._width * min(chances, default=1))

    def real(self, features: Sequence[int], trusted: Sequence[int] = ()) -> tuple[int, ...]:
        """Return those of `features` that are `trusted`, or that tell something alone or with others of them."""
        passed = [j for j in features if j in trusted or self.p_value([j]) < ALONE]
        while doubtful := [j for j in features if j not in passed]:
            joining = [j for j in doubtful if self._tells_beside(j, passed)]
            if not (joining := joining or next(self._telling_together(doubtful, passed), [])):
                break
            passed += joining
        return tuple(sorted(passed))

    def adds_linearly(self, j: int, given: Sequence[int]) -> bool:
        """Return whether a column improves a linear model on some others by more than noise would."""
        return self._passes("linear", j, tuple(sorted(given)), BESIDE / 2 / self._width)

    def _tells_beside(self, j: int, passed: list[int]) -> bool:
        if not passed:
            return False
        everyone, bar = tuple(sorted(passed)), BESIDE / self._width
        partners = dict.fromkeys([*((i,) for i in passed[:_MOST_PARTNERS]), everyone])
        return self._passes("linear", j, everyone, bar / 2) or any(
            self._passes("binned", j, given, bar / 2 / len(partners)) for given in partners
        )

    def _telling_together(self, doubtful: list[int], passed: list[int]) -> Iterator[list[int]]:
        """Yield pairs, then larger companies. Each had as many rivals as there are such sets in the table."""
        doubtful, company = doubtful[:_MOST_PARTNERS], passed[:_MOST_PARTNERS]
        teams = [team for size in (2, 3) for team in combinations(doubtful + company, size) if team[0] in doubtful]
        for j, *others in [*teams, *[doubtful] * (len(doubtful) > 3)]:
            new = [j, *(i for i in others if i in doubtful)]
            rivals = comb(self._width, len(new)) * max(1, comb(len(company), 1 + len(others) - len(new)))
            bar = TOGETHER / 4 / max(rivals, 1)
            if self._passes("binned", j, tuple(others), bar) or (
                len(new) == 2 == 1 + len(others) and self._passes("linear", j, (*others, *passed), bar)
            ):
                # A passenger beside a pair that tells would pass too, but then the pair has passed first.
                yield new

    def _passes(self, kind: str, j: int, given: tuple[int, ...], bar: float) -> bool:
        return self._chance(kind, j, given, bar) < bar

    def _measure(self, kind: str, j: int, given: tuple[int, ...], bar: float) -> float:
        """Return the chance of such a statistic. It is rough where it is far from `bar`."""
        statistic, freedom = self._linear(j, given) if kind == "linear" else self._binned(j, given)
        if freedom < 1:
            return 1.0
        observed = statistic(np.arange(self._n)[None])[0]
        chance = chdtrc(freedom, max(observed, 0))
        if self._shuffler.is_plain and (kind == "linear" or (chance < _SURE * bar and observed > 2 * freedom)):
            return chance
        if kind == "binned" and chance > 30 * bar and self._n > 2 * freedom:
            return chance
        n_orders = int(
            np.clip(min(2 * _MOST_SHUFFLES / freedom, _SHUFFLED_CELLS / self._n), _LEAST_SHUFFLES, _MOST_SHUFFLES)
        )
        if len(self._orders) < n_orders:
            self._orders = np.vstack([self._orders, self._shuffler.draw(n_orders - len(self._orders))])
        usual = max(statistic(self._orders[:n_orders]).mean(), 1e-9)
        if kind == "binned" and usual < freedom:  # Empty cells take freedom away.
            return chdtrc(max(usual, 1), max(observed, 0))
        return chdtrc(freedom, max(observed, 0) * freedom / usual)

    def _binned(self, j: int, given: tuple[int, ...]) -> tuple[Statistic, int]:
        """The G statistic of the column's bins against the label, within each cell of the `given` columns."""
        n_bins = int(
            np.clip((self._n / self._k / (4 * _ROWS_A_CELL)) ** (1 / (1 + len(given))) + 0.5, 2 if given else 3, 8)
        )
        cells = np.zeros(self._n, np.int64)
        for i in given:
            cells = np.unique(cells * 256 + self._levels(i, n_bins), return_inverse=True)[1]
        with_label = np.unique(cells * self._k + self._labels, return_inverse=True)[1]
        column = self._levels(j, n_bins)
        n_levels = np.bincount(np.unique(cells * 256 + column) // 256)
        n_classes = np.bincount(np.unique(cells * self._k + self._labels) // self._k)

        def statistic(orders: np.ndarray) -> np.ndarray:
            entropies = Entropies(np.vstack([np.zeros_like(column), column[orders]]))
            conditional_entropy = entropies.joint(with_label)[0] - entropies.joint(cells)[0]
            return 2 * self._n * (conditional_entropy[0] - conditional_entropy[1:])

        return statistic, int(((n_levels - 1) * (n_classes - 1)).sum())

    def _linear(self, j: int, given: tuple[int, ...]) -> tuple[Statistic, int]:
        """The share of the column that the label explains, once both are regressed on the `given` columns."""
        column = self._points(j)
        # A column that is mostly one value has far heavier tails than the law. Its bins speak for it.
        is_lopsided = np.unique(column[:, 0], return_counts=True)[1].max() > 0.8 * self._n
        if column.shape[1] > 1 or is_lopsided:
            return partial(np.sum, axis=1), 0
        basis = orthonormal(np.hstack([np.ones((self._n, 1)), *map(self._points, given)]))
        explained, n_axes = self._explained_by_label(basis)
        n_free = self._n - basis.shape[1]

        def statistic(orders: np.ndarray) -> np.ndarray:
            versions = column[orders, 0]
            left = (versions**2).sum(axis=1) - ((versions @ basis) ** 2).sum(axis=1)
            share = explained(versions) / np.maximum(left, 1e-6 * self._n)
            return -(n_free - n_axes / 2 - 1) * np.log1p(-np.clip(share, 0, 1 - 1e-12))  # Bartlett's.

        return statistic, n_axes * (n_free > n_axes + 1)

    def _explained_by_label(self, basis: np.ndarray) -> tuple[Statistic, int]:
        """Return the sum of squares of each of some columns that the label explains beyond a basis, and its rank."""
        if self._target is not None:
            axis = orthonormal(self._target - basis @ (basis.T @ self._target))
            return lambda versions: ((versions @ axis) ** 2).sum(axis=1), axis.shape[1]
        classes = class_basis(self._labels, np.ones(self._n))
        within = orthonormal(basis - classes @ (classes.T @ basis))

        def explained(versions: np.ndarray) -> np.ndarray:
            by_class, beside, known = (((versions @ each) ** 2).sum(axis=1) for each in (classes, within, basis))
            return by_class + beside - known

        return explained, self._k + within.shape[1] - basis.shape[1]

    def _column(self, j: int) -> Table:
        table = self._table
        return Table(table.schema.take([j]), table.values[self._shuffler.rows, j, None], self._labels, table.classes)

    def _bin(self, j: int, n_bins: int) -> np.ndarray:
        return bin_by_rank(self._column(j), n_bins)[0]

    def _encode(self, j: int) -> np.ndarray:
        """Return a column's coordinates, with outliers drawn in. A skewed one gives its ranks."""
        column = self._column(j)
        points = Encoder.fit(column).encode(column.values, [0])
        if points.shape[1] > 1:
            return points
        if abs(np.mean(points**3)) > _SKEWED:
            _, places, counts = np.unique(points[:, 0], return_inverse=True, return_counts=True)
            return ((np.cumsum(counts) - counts / 2)[places, None] / self._n - 0.5) * 12**0.5
        return points.clip(*np.quantile(points, [0.025, 0.975]))
