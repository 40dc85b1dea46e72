"""R-EDML's MDP."""

from typing import Any

import numpy as np
from gymnasium import spaces

from featuregym._base.checks import check_count, look_up
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym.data.table import Table
from featuregym.envs.base import ANY_SCORE, Choices, Observation, SelectionEnv
from featuregym.envs.descriptors import Describer
from featuregym.envs.front import Entry, Features
from featuregym.envs.views import View
from featuregym.evolution.full_metrics import MATRICES, informed_factors
from featuregym.evolution.metrics import MetricScorer, first_generation
from featuregym.kernels.threads import count_threads
from featuregym.scoring.objectives import AnyObjective, agreement, trivial_score

POPULATION_SIZE = 8
WARM_UP_GENERATIONS = 3


@shares_docs(SelectionEnv)
class ElementInsertionEnv(SelectionEnv):
    """Insert a feature's diagonal element into every metric matrix of a population.

    The score of a state is the best agreement with the classes that k-means reaches under any of the
    matrices, with every other element at zero. `SelectionEnv` describes the episode.

    Parameters
    ----------
    population : array-like of shape (n_matrices, n_features), optional
        Diagonals over z-scored features. By default, eight from a short run of jDE.
    objective : {"f_measure", "ari", "nmi"} or callable
        A function takes each row's class number and its cluster, as scikit-learn's scores do. Higher is better.
    matrix : {"diagonal", "full"}
        With "full", three full matrices that follow the classes' shape compete too, and an insertion adds
        a row and a column to each. The front's weights are still those of the best diagonal.
    n_init : int, default 10
        k-means restarts.
    n_jobs : int, optional
        Threads.

    Notes
    -----
    Observations
        Also ``metrics``: the diagonals one after another, each divided by its largest element, with
        zero for what is not inserted.

    Examples
    --------
    >>> import gymnasium
    >>> env = gymnasium.make("featuregym:featuregym/ElementInsertion-v0", dataset="wine")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(6)
    >>> round(info["score"], 2)
    0.66
    """

    name = "ElementInsertion"
    _is_number, _takes_tables = False, True

    def __init__(
        self,
        dataset: Any = None,
        X: Any = None,
        y: Any = None,
        *,
        population: Any = None,
        objective: AnyObjective = "f_measure",
        matrix: str = "diagonal",
        n_init: int = 10,
        n_jobs: int | None = None,
        **episode: Any,
    ) -> None:
        self.objective, self._given_population = objective, population
        self.is_full = look_up("matrix", matrix, MATRICES)
        self._n_init, self._n_threads = check_count("n_init", n_init), count_threads(n_jobs)
        if callable(objective):
            self.score_range = ANY_SCORE
        super().__init__(dataset, X, y, **episode)
        self._declare_metrics()

    @property
    def scorer(self) -> MetricScorer:
        """What runs k-means. It is closed while a search runs."""
        self._refuse_in_search("scorer")
        return self._scorer

    def set_population(self, population: Any, *, threshold: float | None = None) -> None:
        """Replace the matrices with the diagonals in `population`, and the `threshold` if one is given.

        This clears the cache and keeps the front; call `reset` next. It is refused while a search runs.
        """
        self._refuse_in_search("set_population")
        self._adopt(population)
        self.threshold = self.threshold if threshold is None else threshold
        self._record.expire_scores()
        self._declare_metrics()

    def _adopt(self, population: Any) -> None:
        population, n = np.array(population, np.float64, ndmin=2), self.sample.n_features
        if population.ndim != 2 or population.shape[1] != n or not len(population):
            raise InputError(f"population must have the shape (n_matrices, {n}), got {population.shape}.")
        if not (np.isfinite(population) & (population >= 0)).all():
            raise InputError("population must be finite and not negative.")
        self.population = population
        relative = population / np.maximum(population.max(axis=1, keepdims=True), np.finfo(float).tiny)
        self._scales, self._shown = np.sqrt(relative), relative.astype(np.float32)

    def _declare_metrics(self) -> None:
        assert isinstance(self.observation_space, spaces.Dict)
        known = self.observation_space.spaces.get("metrics")
        if known is None or known.shape != (self.population.size,):
            self.observation_space["metrics"] = spaces.Box(0, 1, (self.population.size,), np.float32)

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        table = X if isinstance(X, Table) else Table.labelled(X, y)
        self._scorer = MetricScorer(table, self.objective, self._n_init, rng, self._n_threads)
        self.sample = self._scorer.sample
        self.trivial_score = trivial_score(self._scorer.kmeans.class_sizes, self.objective)
        if callable(self.objective):
            self.perfect_score = agreement(self.sample.labels, self.sample.labels, self.objective)
        population = self._given_population
        if population is None:
            jde = first_generation(POPULATION_SIZE, table.n_features, rng)
            for _ in range(WARM_UP_GENERATIONS):  # With one restart where every reset may have to pay for it.
                self._scorer.evolve(jde, np.flatnonzero(table.usable), 1 if self._source else None)
            population = jde.vectors**2
        self._adopt(population)
        return Choices(table.schema, table.usable)

    def _measure(self, features: Features) -> Entry:
        columns = list(features)
        scores = self._scorer.score(features, self._scales[:, columns])
        best = scores.argmax()
        if self.is_full:
            factors = informed_factors(self._scorer.kmeans, self._scorer.encoder.coordinates(features)[0])
            scores = np.append(scores, self._scorer.score(features, factors))
        return Entry(features, self.population[best, columns], float(scores.max()))

    def _score_new_rows(self, entry: Entry, X: Any, y: Any) -> float:
        """Give each new row to the nearest of the centroids that the set's best diagonal leads to."""
        scorer, new, scales = (
            self._scorer,
            self.sample.with_new_rows(X, y),
            np.sqrt(entry.weights / entry.weights.max()),
        )
        centroids = scorer.cluster(entry.features, scales[None], np.array([scorer.seed]), scorer.n_init).centroids[0]
        coordinates, owners = scorer.encoder.coordinates(entry.features)
        points = scorer.encoder.encode(new.values[:, list(entry.features)], entry.features) - scorer.centre[coordinates]
        nearest = (points * scales[owners] @ centroids.T - (centroids**2).sum(axis=1) / 2).argmax(axis=1)
        return agreement(new.labels, nearest, self.objective)

    def _make_descriptors(self) -> Describer:
        return Describer(self.sample, self._scorer.encoder, self._scorer.kmeans)

    def _observe(self, view: View, score: float) -> Observation:
        observation = super()._observe(view, score)
        observation["metrics"] = (self._shown * view.inserted).ravel()
        return observation
