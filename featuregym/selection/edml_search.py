"""EDML: jDE evolves the metric with no agent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import check_count, look_up
from featuregym._base.monitor import Monitor
from featuregym.data.schema import check_keep
from featuregym.data.table import Table
from featuregym.envs.base import DEFAULT_MAX_FEATURES
from featuregym.envs.front import Entry
from featuregym.evolution.full_metrics import MATRICES
from featuregym.evolution.jde import MIN_POPULATION
from featuregym.evolution.metrics import CountingScorer, MetricScorer, first_generation, search_restarts
from featuregym.kernels.threads import count_threads
from featuregym.selection.finalists import (
    FINALISTS_PER_SET,
    fill_in,
    fit_model,
    leaving_time_to_finish,
    most_reliable,
    on_every_row,
)
from featuregym.selection.metric_model import Generation, Outcome


@dataclass(frozen=True)
class EDMLSettings:
    """The parameters of `EDML` that shape its search."""

    max_features: int | None = None
    objective: str = "ari"
    matrix: str = "diagonal"
    keep: Any = None
    population_size: int = 20
    n_generations: int = 30
    n_init: int = 10
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_count("population_size", self.population_size, MIN_POPULATION)
        check_count("n_generations", self.n_generations, 0)
        look_up("matrix", self.matrix, MATRICES)
        check_count("n_init", self.n_init)
        if self.max_features is not None:
            check_count("max_features", self.max_features)


def run_edml(
    table: Table, settings: EDMLSettings, rng: np.random.Generator, monitor: Monitor, with_front: bool = True
) -> Outcome:
    """Evolve dense matrices. With no generations, the result is the identity: plain k-means."""
    table = table.as_time_allows(monitor, rng)
    n_init = search_restarts(settings.n_init, table)
    scorer = CountingScorer(MetricScorer(table, settings.objective, n_init, rng, count_threads(settings.n_jobs)))
    whole, monitor = monitor, leaving_time_to_finish(monitor, table)
    scorer.kmeans.monitor = monitor
    keep = table.schema.positions(settings.keep)
    features = np.union1d(np.flatnonzero(table.usable), keep).astype(np.int64)
    size = min(settings.max_features or len(features), len(features))
    check_keep(keep, size)
    kept = np.isin(features, keep)

    def heaviest(scales: np.ndarray, n: int) -> np.ndarray:
        """Mask all but the `n` largest elements, counting the kept ones first."""
        if n == len(features):
            return scales
        return scales * (np.argsort(-(scales + kept), kind="stable").argsort() < n)

    def as_entry(scales: np.ndarray, n: int) -> Entry:
        masked = heaviest(scales, n)
        return Entry(tuple(features[masked > 0].tolist()), masked[masked > 0] ** 2, np.nan)

    jde, history = first_generation(settings.population_size, len(features), rng), []
    for generation in range(settings.n_generations):
        if monitor.expired:
            break
        jde.step(lambda scales: scorer.score(features, heaviest(scales, size)))
        weights = np.zeros(table.n_features)
        weights[features] = jde.best**2
        names = tuple(table.schema.names[j] for j in as_entry(jde.best, size).features)
        history.append(Generation(generation, "edml", scorer.n_evaluations, jde.scores.max(), names, weights))
        monitor.advance(1 / settings.n_generations)

    leaders = np.argsort(-jde.scores, kind="stable")[: 0 if monitor.expired else 2 * FINALISTS_PER_SET]
    best = most_reliable(
        [as_entry(scales, size) for scales in jde.vectors[leaders]] or [as_entry(jde.best, size)], scorer, rng
    )
    scales = np.zeros(len(features))
    scales[np.searchsorted(features, best.features)] = np.sqrt(best.weights)
    smaller = (
        range(max(len(keep), 1), min(size, DEFAULT_MAX_FEATURES + 1))
        if history and with_front and not monitor.expired
        else []
    )
    front = [fit_model(as_entry(scales, n), scorer, rng) for n in [*smaller, size]]
    if MATRICES[settings.matrix]:
        front = [fill_in(model, [], scorer, rng, monitor) for model in front]
    front = on_every_row(front, len(front) - 1, table, scorer, whole)
    return Outcome(front, len(front) - 1, pd.DataFrame(history, columns=Generation._fields), scorer.n_evaluations)
