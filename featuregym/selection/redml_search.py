"""R-EDML: an agent chooses elements inside jDE's generation loop (Ali et al., 2018)."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import check_amount, check_count, look_up
from featuregym._base.monitor import Monitor
from featuregym.agents.solving import DEFAULT_AGENT, own_agent, run_agent
from featuregym.data.table import Table
from featuregym.envs.element_insertion import ElementInsertionEnv
from featuregym.envs.front import Entry, Features, smallest_within
from featuregym.evolution.metrics import CountingScorer, search_restarts, shaped_generation
from featuregym.scoring.noise import NoiseTest
from featuregym.selection.edml_search import EDMLSettings, run_edml
from featuregym.selection.finalists import (
    fill_in,
    fit_model,
    leaving_time_to_finish,
    most_reliable,
    on_every_row,
    tune,
    without_each,
)
from featuregym.selection.metric_model import Generation, MetricModel, Outcome
from featuregym.selection.sizing import DEFAULT_TOLERANCE, choose_without_noise

# Given the share of generations done: does the agent's choice mask the matrices that jDE scores?
# `after` takes EDML to have converged half way, and `merged` runs the other three.
MASKS: dict[str, Callable[[float], bool]] = {
    "feedback": lambda done: True,
    "after": lambda done: done >= 0.5,
    "parallel": lambda done: False,
}
SCENARIOS = {name: [name] for name in MASKS} | {"merged": list(MASKS)}
POLICIES = {"keep": False, "renew": True}
REFERENCES = {"best": False, "edml": True}

EVALUATIONS_PER_FEATURE = 5
LEAST_EVALUATIONS = 14
EVALUATIONS_PER_COLUMN = 2
_RIVAL_SIZES = 1
BREEDINGS = 3  # Steps of jDE in a generation. After only one, the fittest matrix has seldom moved.
_SEARCH_SHARE = 0.6


@dataclass(frozen=True)
class REDMLSettings(EDMLSettings):
    """The parameters of `REDML` that shape its search."""

    population_size: int = 8
    n_generations: int = 6
    tolerance: float | None = None
    agent: Any = DEFAULT_AGENT
    agent_evaluations: int | None = None
    scenario: str = "feedback"
    policy: str = "keep"
    reference: str = "best"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("n_generations", self.n_generations)
        check_amount("tolerance", self.tolerance or 0)
        look_up("scenario", self.scenario, SCENARIOS)
        look_up("policy", self.policy, POLICIES)
        look_up("reference", self.reference, REFERENCES)
        if self.agent_evaluations is not None:
            check_count("agent_evaluations", self.agent_evaluations)


class REDMLSearch:
    """One run of R-EDML on one table."""

    def __init__(self, table: Table, settings: REDMLSettings, rng: np.random.Generator) -> None:
        self.table, self.settings, self.rng = table, settings, rng
        self.agent = own_agent(settings.agent)
        self.env = ElementInsertionEnv(
            X=table,
            population=np.ones((settings.population_size, table.n_features)),
            objective=settings.objective,
            matrix=settings.matrix,
            max_features=settings.max_features,
            keep=settings.keep,
            n_init=search_restarts(settings.n_init, table),
            n_jobs=settings.n_jobs,
            random_state=rng,
        )
        self.tolerance = DEFAULT_TOLERANCE if settings.tolerance is None else settings.tolerance
        self.history: list[Generation] = []
        self.reference: float | None = None
        self.scorer, self._edml_evaluations = CountingScorer(self.env.scorer), 0
        # Each generation's scenario, and the share of that which is done. The environment's front joins what they find.
        scenarios = SCENARIOS[settings.scenario]
        shares = [max(1, len(range(place, settings.n_generations, len(scenarios)))) for place in range(len(scenarios))]
        self._plan = [(name, i / n) for name, n in zip(scenarios, shares, strict=True) for i in range(n)]
        self._mask: Features = ()
        self._first_generation()

    @property
    def n_evaluations(self) -> int:
        """The agent's sets, and the matrices scored by jDE and by the re-scoring."""
        return self.env.n_evaluations + self.scorer.n_evaluations + self._edml_evaluations

    def run(self, monitor: Monitor) -> Outcome:
        """Run every generation, and finish."""
        self.scorer.kmeans.monitor = monitor
        if REFERENCES[self.settings.reference]:
            self._measure_edml(monitor.phase(0.3))
            monitor = monitor.part(0.7)
        searching = monitor.phase(_SEARCH_SHARE).part(1 / len(self._plan))
        for _ in self._plan:
            self.step(searching)
            if searching.expired:
                break
        return self.finish(monitor.part(1 - _SEARCH_SHARE))

    def step(self, monitor: Monitor) -> None:
        """Run one generation: steps 1 to 8 of the paper. Past the planned ones, the last scenario goes on."""
        env, settings = self.env, self.settings
        if REFERENCES[settings.reference] and self.reference is None:
            self._measure_edml(monitor)
        scenario, done = self._plan[len(self.history)] if self._plan[len(self.history) :] else (self._plan[-1][0], 1)
        # 1. EDML creates a generation of distance matrices.
        if self.history and not done:
            self._first_generation()
        # 2, 3. Their diagonal elements are stored, and each episode starts with all of them at zero.
        goal = None if self.reference is None else self.reference - self.tolerance
        env.set_population(self.jde.vectors**2, threshold=goal)
        # 4, 5. RL inserts elements, scoring each insertion, until the threshold or the last element.
        if POLICIES[settings.policy] and self.history:
            self.agent = own_agent(settings.agent)
        budget = max(EVALUATIONS_PER_FEATURE * env.max_features, LEAST_EVALUATIONS)
        if settings.tolerance is None:  # A narrow table has few sets to try.
            budget = min(budget, max(EVALUATIONS_PER_COLUMN * self.table.n_features, env.max_features + 1))
        run_agent(env, self.agent, settings.agent_evaluations, self.rng, monitor, budget)
        # 6. RL suggests the elements that perform best.
        front = env.found()
        suggestion = front[smallest_within(front, self.tolerance, self.reference)]
        if monitor.expired:
            return
        # 7. The suggestion is saved in the front, and in some scenarios it changes the generation.
        if MASKS[scenario](done) and self._mask != suggestion.features:
            self._mask = suggestion.features
            self.jde.forget()
        # 8. EDML creates a new generation, and RL learns again.
        for _ in range(BREEDINGS if 1 < len(self._mask) <= env.max_features else 1):
            if not (len(self.jde.scores) and monitor.expired):
                self.scorer.evolve(self.jde, self._mask)
        names = tuple(env.feature_names[j] for j in suggestion.features)
        record = len(self.history), scenario, self.n_evaluations, suggestion.score, names, self.jde.best**2
        self.history.append(Generation(*record))

    def finish(self, monitor: Monitor) -> Outcome:
        """Step 9: output the matrix with the fewest elements whose score is close to the reference."""
        settings, front = self.settings, self._tuned_front(leaving_time_to_finish(monitor, self.table))
        favourite = self._choose(front) if settings.tolerance is not None else self._drop_noise(front, monitor)
        features = front[favourite].features
        front = on_every_row(front, favourite, self.table, self.scorer, monitor)
        chosen = (
            self._choose(front) if settings.tolerance is not None else [each.features for each in front].index(features)
        )
        history = pd.DataFrame(self.history, columns=Generation._fields)
        return Outcome(front, chosen, history, self.n_evaluations, self.agent)

    def _first_generation(self) -> None:
        self.jde = shaped_generation(self.settings.population_size, self.scorer, self.rng)
        self._mask = tuple(np.flatnonzero(self.table.usable).tolist())

    def _tuned_front(self, monitor: Monitor) -> list[MetricModel]:
        """Tune the weights of the best sets of each size, and measure them again with fresh seeds."""
        scorer, found = self.scorer, deepcopy(self.env.front)
        sizes = range(max(found.ranked), max(len(self.env.start), 1) - 1, -1)
        front: list[MetricModel] = []
        contenders = self._sizes_in_the_running()
        for size in sizes:
            # Tuning can leave a passenger in a set, so the next size down also tries it without each member.
            for entry in without_each(front[-1].entry, self.env.start, scorer) if front and not monitor.expired else []:
                found.offer(entry)
            finalists = tune(found.ranked[size], scorer, self.rng, monitor, is_brief=size not in contenders)
            winner = most_reliable(finalists[:1] if monitor.expired else finalists, scorer, self.rng)
            front.append(fit_model(winner, scorer, self.rng))
            monitor.advance(1 / len(sizes))
        if self.env.is_full:
            rivals = ([entry.features for entry in found.ranked[size]] for size in sizes)
            front = [fill_in(*pair, scorer, self.rng, monitor) for pair in zip(front, rivals, strict=True)]
        return front[::-1]

    def _sizes_in_the_running(self) -> list[int]:
        """Return the sizes that may yet be chosen. With a `tolerance`, every size gets the same effort."""
        best = self.env.found()
        sizes = [len(entry.features) for entry in best]
        if self.settings.tolerance is not None:
            return sizes
        place = smallest_within(best, self.tolerance)
        return [size for size in sizes if abs(size - sizes[place]) <= _RIVAL_SIZES]

    def _choose(self, front: list[MetricModel]) -> int:
        return smallest_within([model.entry for model in front], self.tolerance, self.reference)

    def _drop_noise(self, front: list[MetricModel], monitor: Monitor) -> int:
        """Put the chosen model in the place of its size, and return that place."""
        scorer, models = self.scorer, {model.features: model for model in front}
        rng = np.random.default_rng(scorer.seed)  # Its own, so that a set which passes is fitted as with a tolerance.

        def shrink(entry: Entry, rest: Features) -> Entry | None:
            if rest and rest not in models:
                start = Entry(rest, entry.weights[np.isin(entry.features, rest)], entry.score)
                models[rest] = fit_model(most_reliable(tune([start], scorer, rng, monitor), scorer, rng), scorer, rng)
                if self.env.is_full:
                    models[rest] = fill_in(models[rest], [], scorer, rng, monitor)
            return models[rest].entry if rest else None

        real = partial(NoiseTest(self.table, rng).real, trusted=self.env.start)
        pick = partial(smallest_within, tolerance=self.tolerance, reference=self.reference)
        chosen = choose_without_noise([each.entry for each in front], pick, real, shrink)
        place = [len(each.features) for each in front].index(len(chosen.features))
        front[place] = models[chosen.features]
        return place

    def _measure_edml(self, monitor: Monitor) -> None:
        settings = self.settings
        plain = EDMLSettings(objective=settings.objective, n_init=settings.n_init, n_jobs=settings.n_jobs)
        outcome = run_edml(self.table, plain, self.rng, monitor, with_front=False)
        self.reference, self._edml_evaluations = outcome.model.score, outcome.n_evaluations
