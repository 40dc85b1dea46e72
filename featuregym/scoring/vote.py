"""The neighbour vote: R-EDML's diagonal metric, judged by how well each row's neighbours predict it.

Every other row votes, with a weight that is the product over the chosen features of (1 + g d²)⁻⁴. Rows of the same
group do not. The loss is the Brier score with the classes balanced, or the squared error.
"""

from collections.abc import Sequence
from copy import copy

import numpy as np
import pandas as pd

from featuregym.data.encoding import standardised
from featuregym.data.table import Table
from featuregym.kernels.compiling import kernel
from featuregym.kernels.lanes import WIDTH
from featuregym.kernels.threads import thread_map
from featuregym.scoring.vote_kernel import SPACING, Queries, Voters, vote_losses

MOST_ROWS = 1500
_CELLS = 40_000_000
_LEAST_ROWS, _ROWS_A_CLASS = 300, 4
# g for one feature and 500 rows, and the powers of the set's size and of the rows by which it falls and grows.
SHARPNESS, SHARPNESS_DECAY, SHARPNESS_GROWTH = 1.5, 0.7, 0.4
TEXT_APART, MISSING_APART = 2.0, 1.5  # Squared distances. Two z-scores are 2 apart on average.
PRIOR = 1e-4  # Of one row's vote.
_PAIRS_AT_ONCE = 300_000_000  # So that Ctrl-C is heard.
_PAIRS_A_THREAD = 5_000_000


def vote_sample(table: Table, rng: np.random.Generator) -> Table:
    """Return the rows that vote. Of a long table, rare classes keep all that they have, up to half an even share."""
    size = max(np.clip(_CELLS // table.n_features, _LEAST_ROWS, MOST_ROWS), _ROWS_A_CLASS * table.n_classes)
    least = 0 if table.target is not None else max(size // table.n_classes // 2, _ROWS_A_CLASS)
    return table.sample(int(size), rng, int(least))


class NeighbourVote:
    """Scores sets of a sample's features, from 0 for knowing nothing to 1 for perfect."""

    def __init__(self, sample: Table, rng: np.random.Generator, n_threads: int = 1) -> None:
        is_number, n = sample.target is not None, sample.n_rows
        classes = np.zeros(n, np.int64) if is_number else np.unique(sample.labels, return_inverse=True)[1]
        order = np.argsort(classes, kind="stable")
        self.sample, classes, self._n_threads = sample.rows(order), classes[order], n_threads
        sample, sizes = self.sample, np.bincount(classes)
        masses = np.ones(n) if sample.weights is None else sample.weights / sample.weights.mean()
        groups = np.arange(n) if sample.units is None else pd.factorize(sample.units)[0]
        targets = classes if sample.target is None else standardised(sample.target)
        points, apart = _as_points(sample)
        self.voters = Voters(
            points=points,
            apart=apart,
            masses=masses.astype(np.float32),
            groups=groups.astype(np.float32),
            targets=targets.astype(np.float32),
            class_starts=np.append(0, np.cumsum(sizes)),
            prior=PRIOR / n * len(sizes),
        )
        # With the classes balanced, the rarest sets how noisy a vote is.
        self.effective_rows = len(sizes) / float(np.mean(1 / sizes))
        # The classes take turns, so that the first blocks alone are a fair sample.
        turns = rng.permutation(n)
        places = np.empty(n, np.int64)
        places[np.argsort(classes[turns], kind="stable")] = np.arange(n) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        own = np.bincount(groups * len(sizes) + classes, masses, (groups.max() + 1) * len(sizes))
        own = own.reshape(-1, len(sizes))
        turns = turns[np.argsort(places, kind="stable")]
        self._ask_about(turns, classes[turns], masses[turns], own.sum(axis=0) - own[groups[turns]])

    def on_new_rows(self, new: Table) -> "NeighbourVote":
        """Return the vote of the same rows on others, which take no part in the scaling either."""
        vote, voters, sample = copy(self), self.voters, self.sample
        if sample.target is None or new.target is None:
            new = new.rows(np.flatnonzero(np.isin(new.labels, sample.labels)))
            targets = classes = np.searchsorted(np.unique(sample.labels), new.labels)
        else:
            order, classes = np.argsort(sample.target), np.zeros(new.n_rows, np.int64)
            targets = np.interp(new.target, sample.target[order], voters.targets[order])
        vote.voters = voters._replace(
            points=np.hstack([voters.points, _as_new_points(new, sample, voters.points)]),
            groups=np.append(voters.groups, np.full(new.n_rows, -1, np.float32)),
            targets=np.append(voters.targets, targets.astype(np.float32)),
        )
        outside = np.tile(np.add.reduceat(voters.masses.astype(float), voters.class_starts[:-1]), (new.n_rows, 1))
        masses = np.ones(new.n_rows) if new.weights is None else new.weights
        vote._ask_about(sample.n_rows + np.arange(new.n_rows), classes, masses, outside)
        return vote

    def _ask_about(self, rows: np.ndarray, classes: np.ndarray, masses: np.ndarray, outside: np.ndarray) -> None:
        """Lay out the rows to be predicted, given each class's mass `outside` each one's group."""
        places = np.arange(-(-len(rows) // WIDTH) * WIDTH)
        padded = places % len(rows)
        self._rows, self._classes, self._masses = rows[padded], classes[padded], masses[padded] * (places < len(rows))
        shares = np.divide(1, outside, out=np.zeros_like(outside), where=outside > 1e-9)[padded]
        self._shares = np.ascontiguousarray(shares.reshape(-1, WIDTH, shares.shape[1]).transpose(0, 2, 1), np.float32)
        self._queries: dict[int, tuple[Queries, float]] = {}
        self._last: tuple[object, float] = None, 0.0

    @property
    def n_blocks(self) -> int:
        return len(self._shares)

    def sharpness(self, size: int) -> float:
        """Return g. A larger set looks further along each feature, so that a row still has neighbours."""
        return SHARPNESS * (self.effective_rows / 500) ** SHARPNESS_GROWTH / max(size, 1) ** SHARPNESS_DECAY

    def score(self, features: Sequence[int], breadth: float = 1.0) -> float:
        """Return the score of one set."""
        key = tuple(features), breadth  # A step asks for the same set as its score and for its descriptors.
        if self._last[0] != key:
            self._last = key, float(self.scores(features[:-1], features[-1:], breadth=breadth)[0]) if key[0] else 0.0
        return self._last[1]

    def scores(
        self,
        shared: Sequence[int],
        candidates: Sequence[int] | np.ndarray,
        n_blocks: int | None = None,
        breadth: float = 1.0,
    ) -> np.ndarray:
        """Return the score of `shared` with each candidate.

        With `n_blocks`, only that many blocks of 64 rows are predicted. `breadth` divides g.
        """
        features = np.concatenate([shared, candidates], dtype=np.int64, casting="unsafe")
        if len(features) and features.view(np.uint64).max() >= self.sample.n_features:  # A negative one wraps round.
            raise IndexError(f"A feature's position must be from 0 to {self.sample.n_features - 1}.")
        g = self.sharpness(len(shared) + 1) / breadth
        queries, trivial = self._first_blocks(min(n_blocks or self.n_blocks, self.n_blocks))
        losses, pairs = np.zeros(len(candidates)), len(queries.rows) * self.sample.n_rows
        step = max(
            1, min(_PAIRS_AT_ONCE // pairs, max(-(-len(candidates) // self._n_threads), _PAIRS_A_THREAD // pairs))
        )

        def run(start: int) -> None:
            some = np.concatenate([features[: len(shared)], features[len(shared) + start :][:step]])
            vote_losses(self.voters, queries, some, g, len(shared), losses[start : start + step])

        thread_map(run, range(0, len(candidates), step), self._n_threads)
        return np.maximum(1 - losses / trivial, -1)

    def contributions(self, features: Sequence[int]) -> list[tuple[int, float]]:
        """Return some features in the order that adds most at each step, with the score after each."""
        steps: list[tuple[int, float]] = []
        left = list(features)
        while left:
            scores = self.scores([j for j, _ in steps], left)
            steps.append((left.pop(int(scores.argmax())), float(scores.max())))
        return steps

    def _first_blocks(self, n_blocks: int) -> tuple[Queries, float]:
        """Return their queries, and the loss of knowing nothing."""
        if n_blocks not in self._queries:
            rows, classes, masses = (each[: n_blocks * WIDTH] for each in (self._rows, self._classes, self._masses))
            weights = masses / np.bincount(classes, masses)[classes]
            queries, trivial = Queries(rows, weights.astype(np.float32), self._shares[:n_blocks]), np.zeros(1)
            vote_losses(self.voters, queries, np.zeros(1, np.int64), 0.0, 0, trivial)
            self._queries[n_blocks] = queries, max(trivial[0], 1e-9)
        return self._queries[n_blocks]


def _as_points(sample: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's points, and how far apart two are that differ in kind."""
    columns = np.array(sample.values.T, np.float64, order="C")
    points, apart = np.empty(columns.shape, np.float32), np.full(len(columns), MISSING_APART, np.float32)
    _fill_points(columns, np.argsort(columns, axis=1), points)
    text = list(sample.schema.categories)
    points[text], apart[text] = SPACING * np.nan_to_num(columns[text], nan=-1), TEXT_APART
    return points, apart


def _as_new_points(new: Table, sample: Table, points: np.ndarray) -> np.ndarray:
    """Place each number between the points of the sample's nearest two."""
    columns = np.array(new.values.T, np.float64)
    for j, (column, known) in enumerate(zip(columns, sample.values.T, strict=True)):
        order = np.argsort(known)[: np.count_nonzero(~np.isnan(known))]
        if j in sample.schema.categories:
            column[:] = SPACING * np.where(np.isnan(column), -1, column)
        else:
            placed = np.interp(column, known[order], points[j, order]) if len(order) else 0
            column[:] = np.where(np.isnan(column), -2 * SPACING, placed)
    return columns.astype(np.float32)


@kernel
def _fill_points(columns: np.ndarray, orders: np.ndarray, points: np.ndarray) -> None:
    """A number is the mean of its z-score, clipped at 3, and the z-score of its rank."""
    for j in range(len(columns)):
        column, order = columns[j], orders[j]
        n = 0
        while n < len(order) and not np.isnan(column[order[n]]):
            n += 1
        points[j] = -2 * SPACING
        if n == 0:
            continue
        low, span = column[order[0]], column[order[n - 1]] - column[order[0]]
        values, ranks, start = np.empty(n), np.empty(n), 0
        while start < n:
            stop = start + 1
            while stop < n and column[order[stop]] == column[order[start]]:
                stop += 1
            values[start:stop], ranks[start:stop] = (column[order[start]] - low) / (span or 1), (start + stop) / 2
            start = stop
        mean, spread, middle, rank_spread = values.mean(), values.std() or 1, ranks.mean(), ranks.std() or 1
        for i in range(n):
            z, rank = (values[i] - mean) / spread, (ranks[i] - middle) / rank_spread
            points[j, order[i]] = (min(max(z, -3), 3) + min(max(rank, -3), 3)) / 2
