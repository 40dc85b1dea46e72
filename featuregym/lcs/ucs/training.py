"""Run UCS on rows of levels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from featuregym._base.checks import check_amount, check_count
from featuregym._base.monitor import Monitor
from featuregym.data.sampling import draw_seed
from featuregym.lcs.ucs.cycle import Niche, Rates, learn
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.population import empty_population
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.variation import Space

MAX_POPULATION = 1_000_000
MAX_CONDITIONS = 20
ITERATIONS_PER_ROW = 60
ITERATION_RANGE = (50_000, 300_000)
_WORK_AT_ONCE = 40_000_000  # Iterations × rules between looks at the clock.


@dataclass(frozen=True)
class UCSSettings:
    """The parameters of `UCSClassifier` that shape its learning."""

    population_size: int = 4000
    n_iterations: int | None = None
    max_conditions: int | None = MAX_CONDITIONS
    p_spec: float = 0.5
    nu: int = 20
    theta_ga: float = 25
    tournament_share: float = 0.1
    crossover_rate: float = 0.8
    mutation_rate: float = 0.18
    balanced: bool = True
    feature_clusters: Any = None

    def __post_init__(self) -> None:
        check_count("population_size", self.population_size)
        check_amount("population_size", self.population_size, MAX_POPULATION)
        check_count("nu", self.nu)
        check_amount("theta_ga", self.theta_ga)
        for name in "n_iterations", "max_conditions":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in "p_spec", "tournament_share", "crossover_rate", "mutation_rate":
            check_amount(name, getattr(self, name), 1)


class Examples(NamedTuple):
    """Training rows as levels, with their class numbers."""

    levels: Levels
    rows: np.ndarray
    labels: np.ndarray
    n_classes: int

    def class_weights(self, settings: UCSSettings) -> np.ndarray:
        """Return how much one row of each class counts."""
        sizes = np.bincount(self.labels, minlength=self.n_classes)
        return sizes.mean() / np.maximum(sizes, 1) if settings.balanced else np.ones(self.n_classes)


def train(
    examples: Examples,
    settings: UCSSettings,
    rng: np.random.Generator,
    monitor: Monitor,
    odds: np.ndarray | None = None,
    clusters: np.ndarray | None = None,
) -> RuleSet:
    """Evolve a population, and return its rules. `odds` weights the features that new conditions fall on."""
    levels, rows, labels, n_classes = examples
    features = np.arange(rows.shape[1])
    # Mutation tries a new condition for each free place. A narrow table gets the usual number of places all the
    # same, since with fewer tries its rules stay too general.
    width = min(settings.max_conditions or len(features), max(len(features), MAX_CONDITIONS))
    population = empty_population(settings.population_size, width, levels.counts, n_classes)
    space = Space(
        rows=rows,
        counts=levels.counts,
        is_text=levels.is_text,
        clusters=features if clusters is None else clusters,
        mates_apart=clusters is not None,
        lottery=features if odds is None else features.repeat(odds),
        stream=np.array([draw_seed(rng)], np.uint64),
    )
    alive = population.lookup.alive
    niche = Niche(np.empty_like(alive), np.empty_like(alive), np.empty_like(population.free))
    rates = Rates(*(kind(getattr(settings, name)) for name, kind in Rates.__annotations__.items()))

    sizes, weights = np.bincount(labels, minlength=n_classes), examples.class_weights(settings)
    by_class, firsts = np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(sizes) - sizes
    n_iterations = settings.n_iterations or int(np.clip(ITERATIONS_PER_ROW * len(rows), *ITERATION_RANGE))
    at_once = int(np.clip(_WORK_AT_ONCE // settings.population_size, 100, 20_000))
    for start in range(0, n_iterations, at_once):
        n = min(at_once, n_iterations - start)
        if settings.balanced:
            classes = rng.choice(np.flatnonzero(sizes), n)
            shown = by_class[firsts[classes] + (rng.random(n) * sizes[classes]).astype(np.int64)]
        else:
            shown = rng.integers(len(rows), size=n)
        learn(population, space, niche, rates, shown, labels[shown], start)
        monitor.advance(n / n_iterations)
        if monitor.expired:
            break

    kept = np.flatnonzero(population.numerosity)
    unmeasured = np.zeros(len(kept))
    rules = RuleSet(
        counts=levels.counts,
        conditions=population.conditions.take(kept),
        labels=population.labels[kept],
        numerosity=population.numerosity[kept].astype(np.int64),
        support=unmeasured,
        correct=unmeasured,
        votes=unmeasured,
        prior=sizes / sizes.sum(),
    )
    return rules.measured(rows, labels, weights, settings.nu)
