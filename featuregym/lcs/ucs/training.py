"""Run UCS on rows of levels."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from featuregym._base.checks import check_amount, check_count
from featuregym._base.monitor import Monitor
from featuregym.data.sampling import draw_seed, stratified_sample
from featuregym.lcs.ucs.cycle import Niche, Rates, learn
from featuregym.lcs.ucs.guidance import make_guide
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.population import empty_population
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.variation import Space

MAX_POPULATION = 1_000_000
MAX_CONDITIONS = 20
RULES_A_CLASS, SIZE_RANGE = 1200, (4000, 12_000)
ITERATIONS_PER_ROW = 60
ITERATION_RANGE = (50_000, 300_000)
_MOST_PER_ROW, _LEAST_ITERATIONS = 600, 10_000  # For a tiny table.
_RARE = 20
_GUIDING_ROWS = 1280
_WORK_AT_ONCE = 40_000_000  # Iterations × rules between looks at the clock.


@dataclass(frozen=True)
class UCSSettings:
    """The parameters of `UCSClassifier` that shape its learning."""

    population_size: int | None = None
    n_iterations: int | None = None
    max_conditions: int | None = MAX_CONDITIONS
    p_spec: float | None = None
    nu: int = 20
    theta_ga: float = 25
    tournament_share: float = 0.1
    crossover_rate: float = 0.8
    mutation_rate: float = 0.18
    balanced: bool = True
    feature_clusters: Any = None
    max_rules: int | None = None

    def __post_init__(self) -> None:
        check_count("nu", self.nu)
        check_amount("theta_ga", self.theta_ga)
        for name in "population_size", "n_iterations", "max_conditions", "max_rules":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_amount("population_size", self.population_size or 0, MAX_POPULATION)
        if self.p_spec is not None:
            check_amount("p_spec", self.p_spec, 1)
        for name in "tournament_share", "crossover_rate", "mutation_rate":
            check_amount(name, getattr(self, name), 1)

    def size_for(self, n_classes: int) -> int:
        """Return the most rules. Each class needs enough to vote on every one of its niches."""
        return self.population_size or int(np.clip(RULES_A_CLASS * n_classes * (self.p_spec is None), *SIZE_RANGE))

    def iterations_for(self, labels: np.ndarray) -> int:
        """Return how many rows are shown in all. Beside one very common class, the others are soon learned."""
        sizes = np.bincount(labels)
        n_rows = min(len(labels), _RARE * (len(labels) - sizes.max())) if self.balanced else len(labels)
        least = min(ITERATION_RANGE[0], max(_MOST_PER_ROW * len(labels), _LEAST_ITERATIONS))
        return self.n_iterations or int(np.clip(ITERATIONS_PER_ROW * n_rows, least, ITERATION_RANGE[1]))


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

    def take(self, rows: np.ndarray) -> "Examples":
        """Return some of the rows."""
        return self._replace(rows=self.rows[rows], labels=self.labels[rows])


class Evolution:
    """One population, which can be run in stages. `odds` weights the features that new conditions fall on."""

    def __init__(
        self,
        examples: Examples,
        settings: UCSSettings,
        rng: np.random.Generator,
        odds: np.ndarray | None = None,
        clusters: np.ndarray | None = None,
    ) -> None:
        (levels, rows, labels, n_classes), is_guided = examples, settings.p_spec is None
        self._examples, self._settings, self._rng, self._now = examples, settings, rng, 0
        features = np.arange(rows.shape[1])
        # Mutation tries a new condition for each free place. A narrow table gets the usual number of places all the
        # same, since with fewer tries its rules stay too general.
        width = min(settings.max_conditions or len(features), max(len(features), MAX_CONDITIONS))
        self._population = empty_population(size := settings.size_for(n_classes), width, levels.counts, n_classes)
        guiding = examples.take(stratified_sample(labels, _GUIDING_ROWS, rng, least=50) if is_guided else features[:1])
        self._space = Space(
            rows=rows,
            counts=levels.counts,
            is_text=levels.is_text,
            clusters=features if clusters is None else clusters,
            mates_apart=clusters is not None,
            lottery=features if odds is None else features.repeat(odds),
            stream=np.array([draw_seed(rng)], np.uint64),
            guide=make_guide(guiding.rows, guiding.labels, levels.counts, guiding.class_weights(settings), is_guided),
        )
        rates = vars(settings) | {"population_size": size, "p_spec": settings.p_spec or 0, "n_coverings": 0}
        self._rates = Rates(*(kind(rates[name]) for name, kind in Rates.__annotations__.items()))

    def run(self, n_iterations: int, monitor: Monitor, least_rows: int = 1, n_coverings: int = 0) -> RuleSet:
        """Show rows, and return the rules so far, not yet measured."""
        (levels, rows, labels, n_classes), rng, population = self._examples, self._rng, self._population
        space = self._space._replace(guide=self._space.guide._replace(least_rows=least_rows))
        alive, rates = population.lookup.alive, self._rates._replace(n_coverings=n_coverings)
        niche = Niche(np.empty_like(alive), np.empty_like(alive), np.empty_like(population.free))
        sizes = np.bincount(labels, minlength=n_classes)
        by_class, firsts = np.argsort(labels.astype(np.int16), kind="stable"), np.cumsum(sizes) - sizes
        at_once = int(np.clip(_WORK_AT_ONCE // rates.population_size, 100, 20_000))
        for start in range(0, n_iterations, at_once):
            n = min(at_once, n_iterations - start)
            if self._settings.balanced:
                classes = rng.choice(np.flatnonzero(sizes), n)
                shown = by_class[firsts[classes] + (rng.random(n) * sizes[classes]).astype(np.int64)]
            else:
                shown = rng.integers(len(rows), size=n)
            learn(population, space, niche, rates, shown, labels[shown], self._now)
            self._now += n
            monitor.advance(n / n_iterations)
            if monitor.expired:
                break

        kept = np.flatnonzero(population.numerosity)
        unmeasured = np.zeros(len(kept))
        return RuleSet(
            counts=levels.counts,
            conditions=population.conditions.take(kept),
            labels=population.labels[kept],
            numerosity=population.numerosity[kept].astype(np.int64),
            support=unmeasured,
            correct=unmeasured,
            votes=unmeasured,
            prior=sizes / sizes.sum(),
        )


def with_votes(rules: RuleSet, examples: Examples, settings: UCSSettings) -> RuleSet:
    """Measure rules on some rows. The paper's vote is fitness × numerosity.

    A guided rule is accurate by design, so what sets it apart is its reach: a narrow one knows its rows better.
    """
    rules, accuracy = rules.measured(examples.rows, examples.labels, examples.class_weights(settings))
    fitness = accuracy**settings.nu if settings.p_spec is not None else accuracy**3 / np.sqrt(rules.correct + 1)
    return rules.changed(votes=fitness * rules.numerosity)


def made_strict(rules: RuleSet) -> RuleSet:
    """Let each mistake cost a rule much of its vote, which suits a table with no noise."""
    return rules.changed(votes=rules.votes / (1 + rules.support - rules.correct) ** 2)


def train(examples: Examples, settings: UCSSettings, rng: np.random.Generator, monitor: Monitor) -> RuleSet:
    """Evolve one population, and return its rules."""
    rules = Evolution(examples, settings, rng).run(settings.iterations_for(examples.labels), monitor)
    return with_votes(rules, examples, settings)
