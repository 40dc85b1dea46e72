"""What a round of training teaches about the features: their information, or an agent's choices among them."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import entr, expit, softmax

from featuregym.agents.acquiring.embedding import Cells
from featuregym.agents.acquiring.guide import Guide
from featuregym.agents.acquiring.paths import cells_of

N_CANDIDATES = 8
_CURIOSITY = 1.5  # How far down the guide's own ranking candidates are drawn.
_MOST_SHARE = 3.0  # One surprising row can move a belief by many times its entropy, and would drown out the rest.
_HALF_WEIGHT = 0.5  # The entropy at which a state counts half. One that is nearly sure matters little.
_GAIN_WEIGHT = 0.5
_STATES_AT_ONCE = 1024


class States(NamedTuple):
    """Partial rows: which of the table's `rows` each is, and the `features` that it has measured, padded with -1."""

    rows: np.ndarray
    features: np.ndarray

    def take(self, picks: np.ndarray | slice) -> "States":
        return States(self.rows[picks], self.features[picks])

    def cells(self, values: np.ndarray) -> Cells:
        return cells_of(self.features, values[self.rows[:, None], self.features])


class Lesson(Protocol):
    """Has `candidates` for each state, which the network should also learn to read."""

    candidates: np.ndarray

    def errors(self, gains: np.ndarray, picks: np.ndarray) -> np.ndarray:
        """Return the loss's gradient in the `gains` that the network gives some of the states."""


class InformationLesson:
    """For a few candidates in each state, how far the row's own value moves the belief, as a share of its entropy.

    Over rows, the mean of that divergence is the candidate's conditional mutual information with the class.
    """

    def __init__(self, guide: Guide, states: States, values: np.ndarray, rng: np.random.Generator) -> None:
        starts = range(0, len(states.rows), _STATES_AT_ONCE)
        parts = [_try_candidates(guide, states.take(slice(i, i + _STATES_AT_ONCE)), values, rng) for i in starts]
        self.candidates, self._shares, entropies = map(np.concatenate, zip(*parts, strict=True))
        self._weights = _GAIN_WEIGHT * (self.candidates >= 0) * (entropies / (entropies + _HALF_WEIGHT))[:, None]

    def errors(self, gains: np.ndarray, picks: np.ndarray) -> np.ndarray:
        errors, tried = (
            np.zeros((len(gains), gains.shape[1] + 1)),
            (np.arange(len(picks))[:, None], self.candidates[picks]),
        )
        expected = _MOST_SHARE * expit(gains[tried] - 2)  # A gain of 0, as untrained, is a share of about a third.
        errors[tried] = self._weights[picks] * (expected - self._shares[picks])
        return errors[:, :-1]


def _try_candidates(
    guide: Guide, states: States, values: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    network, k, cells, owners = guide.network, len(guide.shares), states.cells(values), np.arange(len(states.rows))
    sums = network.add(network.blank(len(owners)), cells)
    outputs = network.outputs(sums)
    before = softmax(outputs[:, :k], axis=1)
    merits = outputs[:, k:] + _CURIOSITY * gumbel_noise(outputs[:, k:].shape, rng)
    merits[cells.owners, cells.features] = -np.inf
    candidates = np.argsort(-merits, axis=1)[:, :N_CANDIDATES]
    entropies, divergences = entr(before).sum(axis=1) + 1e-6, np.empty(candidates.shape)
    for place, features in enumerate(candidates.T.copy()):
        more = Cells(owners, features, values[states.rows, features], np.zeros(len(owners)))
        after = softmax(network.outputs(network.add(sums.copy(), more))[:, :k], axis=1)
        divergences[:, place] = (after * np.log((after + 1e-6) / (before + 1e-6))).sum(axis=1)
    candidates[np.isinf(np.take_along_axis(merits, candidates, axis=1))] = -1
    return candidates, np.minimum(divergences / entropies[:, None], _MOST_SHARE), entropies


def gumbel_noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return noise under which the largest of some logits is a draw from their softmax. NumPy's own is slower."""
    return -np.log(rng.standard_exponential(shape, np.float32) + np.float32(1e-20))


class ImitationLesson:
    """The feature that an agent measures next in each state, or -1 where it names a class."""

    def __init__(self, states: States, agent: Callable[[States], np.ndarray]) -> None:
        self.candidates, self._features = agent(states)[:, None], states.features

    def errors(self, gains: np.ndarray, picks: np.ndarray) -> np.ndarray:
        logits, owners = np.pad(gains, ((0, 0), (0, 1))), np.arange(len(picks))[:, None]
        logits[owners, self._features[picks]] = -np.inf
        logits[:, -1] = 0
        errors = softmax(logits, axis=1)
        errors[owners, self.candidates[picks]] -= 1
        return errors[:, :-1]
