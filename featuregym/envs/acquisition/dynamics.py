"""Episodes on many rows at once. The environment of one row is a batch of one."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from featuregym._base.checks import check_amount, look_up
from featuregym._base.errors import InputError
from featuregym.data.prices import fits
from featuregym.envs.acquisition.cases import MOST_Z, Cases
from featuregym.kernels.compiling import inlined, kernel
from featuregym.kernels.draws import scramble, uniform

DEFAULT_COST = 0.02
TERMS = "featuregym_terms"
# At a loss of 0.1, stock DQN repeated a masked action for ever on half of the rows.
WASTE_PENALTY, MAX_WASTED_STEPS = 0.5, 10


class Terms(NamedTuple):
    """What the kernels need of the cases."""

    points: np.ndarray
    starts: np.ndarray
    is_missing: np.ndarray
    labels: np.ndarray
    prices: np.ndarray
    first_mask: np.ndarray
    keep: np.ndarray
    max_features: int
    max_cost: float
    cost: float


class State(NamedTuple):
    """An entry for each episode. `counts` are of the measured features and of the wasted steps."""

    rows: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    spent: np.ndarray
    counts: np.ndarray
    has_ended: np.ndarray
    streams: np.ndarray


class Outcome(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Episodes:
    """A batch of episodes, each with a random stream of its own."""

    def __init__(
        self, cases: Cases, size: int, cost: float = DEFAULT_COST, balanced: bool = True, split: str = "train"
    ) -> None:
        n, n_coordinates, n_actions = len(cases.prices), cases.points.shape[1], len(cases.prices) + len(cases.classes)
        self.cases, self._balanced = cases, balanced
        self.action_space = spaces.Discrete(n_actions)
        low, high = (
            np.repeat(np.array(ends, np.float32), [2 * n, n_coordinates]) for ends in ([0, -MOST_Z], [1, MOST_Z])
        )
        self.observation_space = spaces.Box(low, high)
        # A trained model keeps its space, also in a file, and so can still say what its observations meant.
        setattr(self.observation_space, TERMS, cases.terms())
        first_mask = np.append(cases.usable & fits(cases.prices, cases.max_cost), np.ones(len(cases.classes)))
        arrays = cases.points, cases.encoder.starts, cases.is_missing, cases.labels, cases.prices
        self._terms = Terms(
            *arrays,
            first_mask.astype(np.int8),
            np.array(cases.keep, np.int64),
            cases.max_features,
            cases.max_cost * (1 + 1e-9),
            check_amount("cost", cost),
        )
        self.state = State(
            rows=np.zeros(size, np.int64),
            observations=np.zeros((size, len(low)), np.float32),
            masks=np.zeros((size, n_actions), np.int8),
            spent=np.zeros(size),
            counts=np.zeros((size, 2), np.int64),
            has_ended=np.ones(size, bool),
            streams=np.zeros((size, 1), np.uint64),
        )
        self.use(split)

    def use(self, split: str) -> None:
        """Draw the rows of later episodes from the "train" or the "test" rows."""
        rows = look_up("split", split, self.cases.rows)
        if not len(rows):
            raise InputError("There are no test rows, because test_size is 0.")
        kinds = self.cases.labels[rows] * self._balanced
        sizes = np.bincount(kinds)
        self.split, self._deck = (
            split,
            (rows[np.argsort(kinds, kind="stable")], np.append(0, np.cumsum(sizes[sizes > 0]))),
        )

    def seed(self, places: Any, seeds: Any) -> None:
        """Start the streams of some episodes again."""
        self.state.streams[places, 0] = [seed % 2**64 for seed in seeds]
        _scramble(self.state.streams, np.asarray(places, np.int64))

    def reset(self, is_chosen: np.ndarray, rows: Any = None) -> None:
        """Start the chosen episodes again: on the table's `rows`, one for each episode, or else on drawn ones."""
        given = np.full(len(is_chosen), -1)
        if rows is not None:
            rows, n_rows = np.ravel(rows), len(self.cases.labels)
            if rows.dtype.kind not in "iu" or len(rows) != len(given) or not ((rows >= 0) & (rows < n_rows)).all():
                raise InputError(f"row must be {len(given)} whole number(s) from 0 to {n_rows - 1}.")
            given[:] = rows
        _reset(*self._terms, *self.state, *self._deck, is_chosen, given)

    def step(self, actions: np.ndarray) -> Outcome:
        """Take an action in each episode. One that has ended starts again instead, and earns nothing."""
        size = len(actions)
        outcome = Outcome(np.zeros(size), np.zeros(size, bool), np.zeros(size, bool))
        if (place := _step(*self._terms, *self.state, *self._deck, actions, *outcome)) >= 0:
            raise InputError(f"An action must be from 0 to {self.action_space.n - 1}, got {actions[place]}.")
        return outcome


@kernel(allocates=False)
def _scramble(streams: np.ndarray, places: np.ndarray) -> None:
    for i in places:
        streams[i, 0] = scramble(streams[i, 0])


# Numba takes several microseconds to look inside a named tuple, so these two get them unpacked.
_N_TERMS, _N_STATE = len(Terms._fields), len(Terms._fields) + len(State._fields)


@kernel(allocates=False)
def _reset(*given: Any) -> None:
    terms, state = Terms(*given[:_N_TERMS]), State(*given[_N_TERMS:_N_STATE])
    deck, ends, is_chosen, rows = given[_N_STATE:]
    for i in range(len(is_chosen)):
        if is_chosen[i]:
            _begin(terms, state, i, rows[i] if rows[i] >= 0 else _draw(deck, ends, state.streams[i]))


@kernel(allocates=False)
def _step(*given: Any) -> int:
    """Return the place of an action that is out of range, before anything has changed, or else -1."""
    terms, state = Terms(*given[:_N_TERMS]), State(*given[_N_TERMS:_N_STATE])
    deck, ends, actions, rewards, terminated, truncated = given[_N_STATE:]
    for i in range(len(actions)):
        if not state.has_ended[i] and not 0 <= actions[i] < len(terms.first_mask):
            return i
    for i in range(len(actions)):
        action, n_features = actions[i], len(terms.prices)
        if state.has_ended[i]:
            _begin(terms, state, i, _draw(deck, ends, state.streams[i]))
        elif action >= n_features:
            rewards[i], terminated[i] = action - n_features == terms.labels[state.rows[i]], True
        elif state.masks[i, action]:
            rewards[i] = -terms.cost * terms.prices[action]
            _reveal(terms, state, i, action)
        else:
            state.counts[i, 1] += 1
            rewards[i], truncated[i] = -max(terms.cost, WASTE_PENALTY), state.counts[i, 1] >= MAX_WASTED_STEPS
        state.has_ended[i] = terminated[i] or truncated[i]
    return -1


@inlined
def _draw(deck: np.ndarray, ends: np.ndarray, stream: np.ndarray) -> int:
    """Return a row of a random kind. The `deck` is sorted by kind, and `ends` are where each starts and stops."""
    kind = int(uniform(stream) * (len(ends) - 1))
    return deck[ends[kind] + int(uniform(stream) * (ends[kind + 1] - ends[kind]))]


@inlined
def _begin(terms: Terms, state: State, i: int, row: int) -> None:
    state.rows[i], state.spent[i], state.counts[i, 0], state.counts[i, 1], state.has_ended[i] = row, 0.0, 0, 0, False
    for place in range(state.observations.shape[1]):
        state.observations[i, place] = 0
    for action in range(len(terms.first_mask)):
        state.masks[i, action] = terms.first_mask[action]
    for j in terms.keep:
        _reveal(terms, state, i, j)


@inlined
def _reveal(terms: Terms, state: State, i: int, j: int) -> None:
    n, row = len(terms.prices), state.rows[i]
    state.observations[i, j], state.observations[i, n + j], state.masks[i, j] = 1, terms.is_missing[row, j], 0
    for place in range(terms.starts[j], terms.starts[j + 1]):
        state.observations[i, 2 * n + place] = terms.points[row, place]
    state.spent[i] += terms.prices[j]
    state.counts[i, 0] += 1
    is_full = state.counts[i, 0] >= terms.max_features
    if is_full or terms.max_cost < np.inf:
        for other in range(n):
            if is_full or state.spent[i] + terms.prices[other] > terms.max_cost:
                state.masks[i, other] = 0
