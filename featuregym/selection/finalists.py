"""From the sets that a search liked to models that can be trusted: tune, re-score, and fit.

A search overfits its k-means seed, so nothing that it measured is reported.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.data.sampling import draw_seed
from featuregym.data.table import Table
from featuregym.envs.front import Entry, Features
from featuregym.evolution.full_metrics import informed_factors, population_around, symmetric
from featuregym.evolution.jde import JDE
from featuregym.evolution.metrics import SCALE_BOUNDS, MetricScorer, search_restarts
from featuregym.scoring.kmeans import MAX_ITERATIONS
from featuregym.scoring.kmeans_scorer import KMeansScorer
from featuregym.selection.metric_model import MetricModel

# Successive halving: how many sets stay in each round, and how many generations each then gets.
TUNING_ROUNDS = ((6, 2), (3, 4), (2, 8))
BRIEF_ROUNDS = ((1, 4),)
GENERATIONS_A_WEIGHT = 4  # At most, in one round. A pair of features has only one weight to find.
TUNING_POPULATION = 8
FINALISTS_PER_SET = 3
FRESH_RESTARTS = 60
FINAL_RESTARTS = 30
_LEAST_RESTARTS = 6
FULL_GENERATIONS = 12
_LONG = 20_000  # Rows.
# In rows × coordinates × clusters: one iteration of a run that is no burden, and what a slow core does in a second.
_QUICK_RUN, _WORK_A_SECOND = 1_000_000, 4e9
_PERFECT = 1 - 1e-6


def tune(
    rivals: list[Entry], scorer: MetricScorer, rng: np.random.Generator, monitor: Monitor, is_brief: bool = False
) -> list[Entry]:
    """Let jDE tune the weights of rival sets of one size, and return the most promising matrices."""
    if len(rivals[0].features) == 1 or monitor.expired:
        return rivals[:FINALISTS_PER_SET]
    runs = [(rival.features, _population_around(rival.weights, rng)) for rival in rivals]
    seed = draw_seed(rng)
    for n_kept, n_generations in BRIEF_ROUNDS if is_brief else TUNING_ROUNDS:
        del runs[n_kept:]
        for features, jde in runs:
            for _ in range(min(n_generations, GENERATIONS_A_WEIGHT * (len(features) - 1))):
                if not monitor.expired and jde.scores.max(initial=0) < _PERFECT:
                    jde.step(partial(scorer.expect, features, seed=seed, n_restarts=scorer.n_init))
        runs.sort(key=lambda run: -run[1].scores.max(initial=-np.inf))
    return [entry for features, jde in runs for entry in _fittest(features, jde)] or rivals[:1]


def _fittest(features: Features, jde: JDE) -> list[Entry]:
    """Return the best few individuals of a population whose scales line up with `features`."""
    order = np.argsort(-jde.scores, kind="stable")[:FINALISTS_PER_SET]
    return [Entry(features, jde.vectors[i] ** 2, float(jde.scores[i])) for i in order]


def without_each(entry: Entry, keep: Features, scorer: MetricScorer) -> list[Entry]:
    """Score a matrix with each of its elements removed in turn, apart from those in `keep`."""
    features = np.array(entry.features)
    stays = ~np.eye(len(features), dtype=bool)[~np.isin(features, keep)]
    scores = scorer.score(features, _scales(entry) * stays)
    return [
        Entry(tuple(features[flags].tolist()), entry.weights[flags], float(score))
        for flags, score in zip(stays, scores, strict=True)
    ]


def most_reliable(finalists: list[Entry], scorer: MetricScorer, rng: np.random.Generator) -> Entry:
    """Return the finalist that does best on fresh seeds."""
    if len(finalists) == 1:
        return finalists[0]
    seed = draw_seed(rng)
    return max(
        finalists,
        key=lambda entry: scorer.expect(entry.features, _scales(entry)[None], seed, _restarts(FRESH_RESTARTS, scorer))[
            0
        ],
    )


def fit_model(entry: Entry, scorer: MetricScorer, rng: np.random.Generator) -> MetricModel:
    """Cluster the sample under a diagonal matrix, with a fresh seed."""
    return _fit(entry.features, _scales(entry), scorer, rng)


def fill_in(
    diagonal: MetricModel,
    rivals: list[Features],
    scorer: MetricScorer,
    rng: np.random.Generator,
    monitor: Monitor,
) -> MetricModel:
    """Let jDE evolve the rows and columns of a full matrix. Return it, unless the diagonal one is as good.

    It starts from the diagonal and from `informed_factors`, on its features or on whichever rival set suits them best.
    """
    seed = draw_seed(rng)

    def starts(features: Features) -> np.ndarray:
        coordinates, _ = scorer.encoder.coordinates(features)
        plain = np.diag(diagonal.scales) if features == diagonal.features else np.eye(len(coordinates))
        return np.array([plain, *informed_factors(scorer.kmeans, coordinates)])

    def fitness(features: Features, factors: np.ndarray, n_restarts: int = scorer.n_init) -> np.ndarray:
        side = math.isqrt(factors[0].size)
        return scorer.expect(features, factors.reshape(-1, side, side), seed, n_restarts)

    if len(diagonal.scales) == 1 or monitor.expired:
        return diagonal
    features = max(dict.fromkeys([diagonal.features, *rivals]), key=lambda each: fitness(each, starts(each)).max())
    jde = population_around(starts(features), rng)
    for _ in range(FULL_GENERATIONS):
        if not monitor.expired:
            jde.step(partial(fitness, features))
    seed = draw_seed(rng)
    best = jde.vectors[fitness(features, jde.vectors, _restarts(FRESH_RESTARTS, scorer)).argmax()]
    full = _fit(features, symmetric(best.reshape(math.isqrt(len(best)), -1)), scorer, rng)
    return full if full.score > diagonal.score else diagonal


def _fit(features: Features, scales: np.ndarray, scorer: MetricScorer, rng: np.random.Generator) -> MetricModel:
    coordinates, owners = scorer.encoder.coordinates(features)
    result = scorer.cluster(features, scales[None], np.array([draw_seed(rng)]), _restarts(FINAL_RESTARTS, scorer))
    if scales.ndim == 1:
        weights, scales, centre = scales**2, scales[owners], scorer.centre[coordinates] * scales[owners]
    else:
        weights = np.bincount(owners, (scales**2).sum(axis=1)) / np.bincount(owners)
        centre = scorer.centre[coordinates] @ scales
    return MetricModel(scorer.encoder, features, weights, scales, result.centroids[0] + centre, float(result.scores[0]))


def on_every_row(
    front: list[MetricModel], favourite: int, table: Table, scorer: MetricScorer, monitor: Monitor
) -> list[MetricModel]:
    """On a long table, let the sample's centroids start a run on every row.

    The `favourite` goes first. Those for which no time is left are dropped, so that all scores mean the same.
    """
    if scorer.sample.n_rows == table.n_rows:
        return front
    refitted: list[MetricModel] = []
    for model in [front[favourite], *front[:favourite], *front[favourite + 1 :]]:
        if refitted and monitor.expired:
            break
        width = len(model.scales)
        kmeans = KMeansScorer(model.blocks(table.values, all_columns=True), width, table.labels, scorer.objective)
        affordable = monitor.seconds_left * _WORK_A_SECOND / (table.n_rows * (width + 2) * (table.n_classes + 4))
        n_iterations = int(np.clip(affordable, 1, MAX_ITERATIONS))
        result = kmeans.cluster(np.arange(width), np.ones((1, width)), 0, 0, model.centroids, n_iterations)
        refitted.append(replace(model, centroids=result.centroids[0].astype(np.float64), score=float(result.scores[0])))
    return sorted(refitted, key=lambda model: len(model.features))


def leaving_time_to_finish(monitor: Monitor, table: Table) -> Monitor:
    """Return a monitor for the search, which leaves a share of any time limit for the run on every row."""
    return monitor.within(0.75) if table.n_rows > _LONG else monitor


def _restarts(n_restarts: int, scorer: MetricScorer) -> int:
    """Return fewer restarts for many classes, and one if time is up and they would take long."""
    kmeans = scorer.kmeans
    if kmeans.monitor and kmeans.monitor.expired and kmeans.columns.size * len(kmeans.class_sizes) > _QUICK_RUN:
        return 1
    return max(search_restarts(n_restarts, scorer.sample), _LEAST_RESTARTS, scorer.n_init)


def _scales(entry: Entry) -> np.ndarray:
    return np.sqrt(entry.weights / entry.weights.max())


def _population_around(weights: np.ndarray, rng: np.random.Generator) -> JDE:
    """Return the agent's matrix, some near it, and some anywhere."""
    best = np.sqrt(weights / weights.max())
    scales = rng.uniform(0.2, 1.0, (TUNING_POPULATION, len(best)))
    near = TUNING_POPULATION // 2
    scales[:near] = best * np.exp(rng.normal(0, 0.25, (near, len(best))))
    scales[0] = best
    return JDE(scales.clip(*SCALE_BOUNDS), SCALE_BOUNDS, rng)
