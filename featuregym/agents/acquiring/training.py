"""Train a guide on the partial rows that its own advice leads to, and then a network that answers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from featuregym._base.monitor import Monitor
from featuregym.agents.acquiring.embedding import fit_embedding
from featuregym.agents.acquiring.guide import Guide, Limits
from featuregym.agents.acquiring.lessons import ImitationLesson, InformationLesson, Lesson, States, gumbel_noise
from featuregym.agents.acquiring.network import Network, Optimiser
from featuregym.agents.acquiring.paths import Stopping, within_budget
from featuregym.data.prices import fits
from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table

_MOST_ROUNDS, _PATIENCE, _SLACK = 20, 5, 1.01  # A later round is preferred if its loss is within this factor.
_FEW_ROWS, _MANY_ROWS = 400, 5000
_STEPS_FOR_3000_ROWS, _STATES_A_ROW, _MOST_STATES = 130, 8, 20_000
_RATE, _DECAY, _WARM_UP = 2e-3, 0.3, 20
# Jitter, in knots, keeps the network from learning rows by heart. It fades, so the test rows also settle how much.
_FIRST_JITTER, _LAST_JITTER = 1.3, 0.1
_EXPLORERS, _HEAT = 0.45, 0.9  # The share of paths that take detours, and how far.
_PATHS_A_SECOND = 10_000
_GOING_ON = 0.2  # The share of the answer's paths that go past their stop.
_WITH_CANDIDATE, _LEFT_OUT, _ANSWER_STEPS = 0.35, 0.1, 0.6  # Shares: of a batch, of the cells, of the guide's steps.
_BLIND_ROUNDS, _CURIOUS_ROUNDS = 2, 4
_REACH = 2.0  # Training paths cost this many budgets, so that the guide knows what lies past its stops.
_JUDGING_ROWS, _ANSWER_PATHS = 1200, 40_000
_STANDARD_ERRORS = 3.0


class Effort(NamedTuple):
    """The size of a network, and of a round: its steps, their batches, and the states that those are drawn from."""

    width: int
    n_steps: int
    batch_size: int
    n_states: int

    @classmethod
    def for_classes(cls, sizes: np.ndarray) -> "Effort":
        """Classes are shown equally often, so the rare ones set how long it pays to learn."""
        n_rows = len(sizes) ** 2 / (1 / sizes).sum()
        n_steps = int(np.clip(_STEPS_FOR_3000_ROWS * np.sqrt(n_rows / 3000), 12, 2.5 * _STEPS_FOR_3000_ROWS))
        is_small = sizes.sum() < _FEW_ROWS
        return cls(
            64 if is_small else 128 if n_rows < _MANY_ROWS else 192,
            n_steps,
            96 if is_small else 256,
            int(np.clip(_STATES_A_ROW * sizes.sum(), 200, _MOST_STATES)),
        )


class Trainer:
    """Learns from a table's `train` rows, and stops when its `test` rows no longer gain.

    Each round follows the guide on some rows, with random detours, and teaches the network the class and the worth of
    further features in the states that those pass through. The guide's weights are a running mean of the network's.
    """

    def __init__(self, table: Table, train: np.ndarray, test: np.ndarray, rng: np.random.Generator) -> None:
        self._values, self._labels = np.asarray(table.values, np.float64), table.labels
        self._table, self._train, self._rng = table, train, rng
        self._judges = test[
            stratified_sample(table.labels[test], _JUDGING_ROWS, rng, least=_JUDGING_ROWS // (2 * table.n_classes))
        ]
        self._shares = np.bincount(table.labels) / table.n_rows
        self._effort = Effort.for_classes(np.bincount(table.labels))
        self._own_shares = _own_shares(table.sample(2000, rng))

    def read(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        return self._values[rows, features]

    def train_guide(
        self,
        prices: np.ndarray,
        limits: Limits,
        openings: Sequence[tuple[int, ...]],
        agent: Callable[[States], np.ndarray] | None,
        monitor: Monitor,
    ) -> tuple[Guide, Network]:
        """Return the guide, with the best of some `openings`, and the network that knew the classes best."""
        table, effort, rng = self._table, self._effort, self._rng
        network = Network.untrained(fit_embedding(table), effort.width, table.n_classes + table.n_features, rng)
        budget, max_cost, most = limits
        longest = min(len(prices), most, max(12, int(fits(np.cumsum(np.sort(prices)), 4 * budget).sum())))
        guide = Guide(
            network.copy(), prices, self._shares, budget, max_cost, longest, openings[0], imitates=agent is not None
        )
        optimiser, stopping = Optimiser(network, _DECAY), Stopping()
        best, least_loss, self._n_rounds = guide, np.inf, 0
        for number in range(_MOST_ROUNDS):
            if number < _BLIND_ROUNDS:
                states = self._blind_states(guide, openings[-1])
            else:
                states, stopping = self._visited_states(guide, openings, stopping, number - _BLIND_ROUNDS)
            lesson: Lesson | None = None
            if agent is not None:
                lesson = ImitationLesson(states, agent)
            elif number:
                lesson = InformationLesson(guide, states, self._values, rng)
            for step in range(number * effort.n_steps, (number + 1) * effort.n_steps):
                self._learn(optimiser, states, lesson, min(1, 2 - 2 * step / (_MOST_ROUNDS * effort.n_steps)), number)
                share = max(1 / effort.n_steps, 4 / (step + 4))
                guide.network.weights[:] += np.float32(share) * (network.weights - guide.network.weights)
                if monitor.expired:
                    break
            monitor.advance(1 / _MOST_ROUNDS)
            if number > _BLIND_ROUNDS or monitor.expired:
                guide, loss = self._with_best_opening(guide, [guide.opening] if monitor.grace_expired else openings)
                if loss < _SLACK * least_loss:
                    best, self._n_rounds = replace(guide, network=guide.network.copy()), number + 1
                least_loss = min(least_loss, loss)
                if monitor.expired or (agent is None and number + 1 - self._n_rounds >= _PATIENCE):
                    break
        return best if agent is None else guide, best.network

    def train_answer(self, guide: Guide, stopping: Stopping, network: Network, monitor: Monitor) -> Network:
        """Return a copy of a `network` that has also learned from every row, on the cells where the guide stops."""
        if monitor.expired:
            return network
        rng, answer = self._rng, network.copy()
        rows = self._draw(
            np.arange(len(self._labels)),
            int(min(_ANSWER_PATHS, 10 * len(self._labels), 1 + _PATHS_A_SECOND * monitor.seconds_left)),
        )
        heats = np.maximum(rng.uniform(-0.5, 0.5, len(rows)), 0)
        paths = guide.walk(self.read, rows, stopping._replace(threshold=stopping.threshold - 3), self._noise(heats))
        # A user may know more than was asked for, or be unable to answer a question.
        features = np.where(rng.random((len(rows), 1)) < _GOING_ON, paths.features, paths.until(stopping).features)
        states = States(rows, np.where(rng.random(features.shape) < _LEFT_OUT, -1, features))
        optimiser, n_steps = Optimiser(answer, _DECAY), int(_ANSWER_STEPS * self._n_rounds * self._effort.n_steps)
        for step in range(n_steps):
            if monitor.expired:
                break
            self._learn(optimiser, states, None, 0.8 * (1 - step / n_steps), self._n_rounds)
        return answer

    def _draw(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Return some of `rows`, each class equally often."""
        chances = 1 / self._shares[self._labels[rows]]
        return self._rng.choice(rows, size, p=chances / chances.sum())

    def _noise(self, heats: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        return lambda going: heats[going, None] * gumbel_noise((len(going), self._table.n_features), self._rng)

    def _blind_states(self, guide: Guide, opening: tuple[int, ...]) -> States:
        """Return random sets of cells. A fifth start with the `opening`."""
        rng, size = self._rng, self._effort.n_states // 2
        keys = rng.random((size, self._table.n_features))
        keys[: size // 5, list(opening)] = np.arange(len(opening)) - len(opening)
        features = np.pad(keys.argsort(axis=1)[:, : guide.longest], ((0, 0), (0, 1)))
        lengths = ((guide.longest + 1) * rng.random(size) ** 2).astype(int)
        return States(
            self._draw(self._train, size), np.where(np.arange(guide.longest + 1) < lengths[:, None], features, -1)
        )

    def _visited_states(
        self, guide: Guide, openings: Sequence[tuple[int, ...]], stopping: Stopping, number: int
    ) -> tuple[States, Stopping]:
        """Return the states along new paths, and the rule under which those cost what training allows."""
        rng, curiosity, found = self._rng, max(0, 1 - number / _CURIOUS_ROUNDS), []
        length = min(guide.longest, _REACH * guide.budget / (np.median(guide.prices) or guide.budget))
        n_paths = int(self._effort.n_states / (max(length, 3) + 1))
        other = replace(guide, opening=openings[number % len(openings)])
        for each, size in (other, n_paths // 5), (guide, n_paths - n_paths // 5):
            rows = self._draw(self._train, size)
            explores = rng.random(size) < _EXPLORERS + (1 - _EXPLORERS) * curiosity
            heats = explores * _HEAT * (1 + curiosity + 3 * guide.imitates) * rng.random(size)
            paths = each.walk(self.read, rows, stopping._replace(threshold=stopping.threshold - 1), self._noise(heats))
            reached = within_budget(
                stopping, paths, guide.prices, _REACH * guide.budget, self._shares[self._labels[rows]]
            )
            found.append((rows, paths.until(reached).features))
        rows, features = map(np.concatenate, zip(*found, strict=True))
        features = np.pad(features, ((0, 0), (0, 1)), constant_values=-1)
        places = np.arange(guide.longest + 1)
        owners, lengths = np.nonzero(places <= (features >= 0).sum(axis=1, keepdims=True))
        picks = rng.permutation(len(owners))[: self._effort.n_states]
        return States(
            rows[owners[picks]], np.where(places < lengths[picks, None], features[owners[picks]], -1)
        ), reached

    def _learn(self, optimiser: Optimiser, states: States, lesson: Lesson | None, pace: float, number: int) -> None:
        """Take one step, at a share `pace` of the full rate, with the jitter of the round `number`."""
        jitter = _FIRST_JITTER * (_LAST_JITTER / _FIRST_JITTER) ** (number / _MOST_ROUNDS)
        rng, network, size, k = self._rng, optimiser.network, self._effort.batch_size, len(self._shares)
        batch = states.take(picks := rng.integers(len(states.rows), size=size))
        n_plain = int(size * (1 - _WITH_CANDIDATE))
        if lesson is not None:  # The rest get one candidate more, or the lessons would rest on states never learned.
            batch.features[n_plain:, -1] = lesson.candidates[
                picks[n_plain:], rng.integers(lesson.candidates.shape[1], size=size - n_plain)
            ]
        cells = batch.cells(self._values)
        cells.noise[:] = jitter * self._own_shares[cells.features] * rng.standard_normal(len(cells.noise))
        activations = network.activations(network.add(network.blank(size), cells))
        outputs, errors = activations[-1], np.zeros_like(activations[-1])
        errors[:, :k] = softmax(outputs[:, :k], axis=1)
        errors[np.arange(size), self._labels[batch.rows]] -= 1
        if lesson is not None:
            gains = slice(n_plain), slice(k, network.n_outputs)
            errors[gains] = lesson.errors(outputs[gains], picks[:n_plain])
        rate = _RATE * pace * min(1, (optimiser.n_steps + 1) / _WARM_UP)
        optimiser.step(cells, activations, errors / np.float32(size), rate)

    def _with_best_opening(self, guide: Guide, openings: Sequence[tuple[int, ...]]) -> tuple[Guide, float]:
        """Return the guide with the first opening, unless a longer one is surely better, and its balanced loss."""
        labels = self._labels[self._judges]
        weights = 1 / np.bincount(labels)[labels] / len(np.unique(labels))
        best, least = openings[0], self._losses(replace(guide, opening=openings[0]), weights)
        for opening in openings[1:]:
            gains = least - (losses := self._losses(replace(guide, opening=opening), weights))
            if (gain := gains @ weights) > _STANDARD_ERRORS * np.linalg.norm((gains - gain) * weights):
                best, least = opening, losses
        return replace(guide, opening=best), float(least @ weights)

    def _losses(self, guide: Guide, weights: np.ndarray) -> np.ndarray:
        """Return each test row's log loss where it stops, on average over the budget and a larger one."""
        rows, labels = np.arange(len(self._judges)), self._labels[self._judges]
        longest = min(guide.longest, int(fits(np.cumsum(np.sort(guide.prices)), _REACH * guide.budget).sum()) + 1)
        paths = replace(guide, longest=longest).walk(self.read, self._judges, Stopping())
        logs = np.log(guide.beliefs_along(paths, labels)[2] + 1e-12)
        rules = (
            within_budget(Stopping(), paths, guide.prices, share * guide.budget, weights * self._shares[labels])
            for share in (1, 1.3)
        )
        return -np.mean([logs[rows, paths.until(rule).lengths - 1] for rule in rules], axis=0)


def _own_shares(sample: Table) -> np.ndarray:
    """Return the share of each column's spread in rank that the other columns do not explain.

    Of columns that move together, the small differences may be what tells, so their jitter must be small too.
    """
    ranks = pd.DataFrame(sample.values).rank().to_numpy()
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
    return np.minimum(np.linalg.inv(ranks.T @ ranks + 1e-3 * np.eye(ranks.shape[1])).diagonal() ** -0.5, 1)
