"""Diagonal metric matrices: how jDE breeds them, and how a table scores them.

A feature's *weight* is its diagonal element, and its *scale* is the square root of that: how far it is stretched.
jDE breeds scales. None reaches zero: a feature that every matrix had dropped could never come back.
"""

from collections.abc import Sequence

import numpy as np

from featuregym.data.encoding import Encoder
from featuregym.data.sampling import draw_seed
from featuregym.data.table import Table
from featuregym.evolution.jde import JDE
from featuregym.scoring.kmeans_scorer import Clusterings, KMeansScorer
from featuregym.scoring.objectives import AnyObjective

SCALE_BOUNDS = (0.03, 1.0)
SEARCH_ROWS = 2000
ROWS_PER_CLASS = 20
_FEW_CLASSES = 10


def first_generation(size: int, n_features: int, rng: np.random.Generator) -> JDE:
    """Return random matrices, led by the identity."""
    scales = rng.uniform(0.2, 1.0, (size, n_features))
    scales[0] = 1.0
    return JDE(scales, SCALE_BOUNDS, rng)


def shaped_generation(size: int, scorer: "MetricScorer", rng: np.random.Generator) -> JDE:
    """Return the identity, two matrices that follow the classes' shape, and random ones.

    The two stretch the features by how far apart the classes lie on them, mildly and fully.
    """
    kmeans, starts = scorer.kmeans, scorer.encoder.starts[:-1]
    columns = kmeans.columns[:, : len(kmeans.labels)]
    between = (kmeans.class_means() ** 2 * kmeans.class_sizes).sum(axis=1)
    overall = np.add.reduceat(np.einsum("ij,ij->i", columns, columns), starts)
    within = 1 - np.minimum(np.add.reduceat(between, starts) / (overall + 1e-9), 0.98)
    ratios = (1.02 - within) / within
    jde = first_generation(size, len(starts), rng)
    jde.vectors[2:4] = ((ratios / ratios.max()) ** [[0.25], [0.5]]).clip(*SCALE_BOUNDS)
    return jde


def search_restarts(n_init: int, table: Table) -> int:
    """Return how many restarts a search makes in place of `n_init`.

    Over many clusters a run's lucky and unlucky starts cancel out, so restarts differ little, and each costs more.
    """
    return min(n_init, -(-n_init * _FEW_CLASSES // table.n_classes))


def search_sample(table: Table, rng: np.random.Generator) -> Table:
    """Return the rows that a search looks at."""
    return table.sample(max(SEARCH_ROWS, ROWS_PER_CLASS * table.n_classes), rng)


def lay_out(
    sample: Table, encoder: Encoder, objective: AnyObjective, n_threads: int = 1
) -> tuple[np.ndarray, KMeansScorer]:
    """Return the mean of a sample's encoded rows, and those rows, less their mean, ready for the kernels."""
    points = encoder.encode(sample.values, np.arange(sample.n_features))
    centre = points.mean(axis=0)
    points -= centre
    return centre, KMeansScorer([points], len(centre), sample.labels, objective, n_threads)


class MetricScorer:
    """Scores metrics on a sample of a table, always with the same k-means seed unless given others."""

    def __init__(
        self, table: Table, objective: AnyObjective, n_init: int, rng: np.random.Generator, n_threads: int = 1
    ) -> None:
        table.check_usable()
        table.check_distinct_rows()
        self.encoder = Encoder.fit(table)
        self.sample = search_sample(table, rng)
        self.centre, self.kmeans = lay_out(self.sample, self.encoder, objective, n_threads)
        self.objective, self.n_init, self.seed = objective, n_init, draw_seed(rng)
        self._seeds = np.array([self.seed])

    def cluster(
        self, features: Sequence[int] | np.ndarray, scales: np.ndarray, seeds: np.ndarray, n_init: int
    ) -> Clusterings:
        """Run k-means once for each seed under each metric, metric by metric.

        A row of `scales` lines up with `features`, or is the square factor of a full matrix over their coordinates.
        """
        coordinates, owners = self.encoder.coordinates(features)
        if scales.ndim == 3:
            return self.kmeans.cluster_full(coordinates, scales, seeds, n_init)
        repeated = scales[:, owners].repeat(len(seeds), axis=0)
        return self.kmeans.cluster(coordinates, repeated, seeds[None].repeat(len(scales), axis=0).ravel(), n_init)

    def score(self, features: Sequence[int] | np.ndarray, scales: np.ndarray, n_init: int | None = None) -> np.ndarray:
        """Return the objective for each row of `scales`."""
        if len(features) == 1 and scales.ndim == 2 and scales.all():  # Stretching the only feature changes nothing.
            return self.cluster(features, np.ones((1, 1)), self._seeds, self.n_init).scores.repeat(len(scales))
        return self.cluster(features, scales, self._seeds, n_init or self.n_init).scores

    def expect(
        self, features: Sequence[int] | np.ndarray, scales: np.ndarray, seed: int, n_restarts: int
    ) -> np.ndarray:
        """Return what each row of `scales` can be relied on to score, with a seed that nobody has tried.

        Of `n_restarts` single runs, each counts by its chance of being the tightest of `n_init` drawn from
        them, so a good clustering that k-means seldom finds is marked down. The result is at most the
        score of the tightest run, which is the one that a patient k-means would return.
        """
        runs = self.cluster(features, scales, seed + np.arange(n_restarts), 1)
        order = runs.inertias.reshape(-1, n_restarts).argsort(axis=1, kind="stable")
        scores = runs.scores.reshape(-1, n_restarts)[np.arange(len(scales))[:, None], order]
        beaten = (np.arange(n_restarts, -1, -1) / n_restarts) ** self.n_init
        return np.minimum((scores * (beaten[:-1] - beaten[1:])).sum(axis=1), scores[:, 0])

    def evolve(self, jde: JDE, features: Sequence[int] | np.ndarray, n_init: int | None = None) -> None:
        """Breed one generation of dense matrices, masking all but `features` while they are scored."""
        jde.step(lambda scales: self.score(features, scales[:, list(features)], n_init), features)


class CountingScorer(MetricScorer):
    """Scores on the same rows as another scorer, and counts its matrices in `n_evaluations`.

    An environment counts its own evaluations, as sets. A search scores all else through one of these.
    """

    def __init__(self, scorer: MetricScorer) -> None:
        vars(self).update(vars(scorer))
        self.n_evaluations = 0

    def cluster(
        self, features: Sequence[int] | np.ndarray, scales: np.ndarray, seeds: np.ndarray, n_init: int
    ) -> Clusterings:
        self.n_evaluations += len(scales)
        return super().cluster(features, scales, seeds, n_init)
