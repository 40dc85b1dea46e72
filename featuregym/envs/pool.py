"""Tables that are ready to be played again, since preparing one costs more than an episode on it."""

from typing import Any

import numpy as np

_FIRST_TABLES = 8
_RESETS_A_TABLE = 16
_MOST_CELLS = 20_000_000

State = dict[str, Any]


class Pool:
    """Holds at most `size` prepared tables. The first eight resets add one each, and then every sixteenth does."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.clear()

    def clear(self) -> None:
        """Start again, so that what follows a seed does not depend on what went before."""
        self._states: list[State] = []
        self._n_resets = self._current = 0

    def take(self, rng: np.random.Generator) -> State | None:
        """Return a table other than the current one, or None if a new one is due."""
        self._n_resets += 1
        if len(self._states) < 2 or self._n_resets <= _FIRST_TABLES or self._n_resets % _RESETS_A_TABLE == 0:
            return None
        self._current = (self._current + 1 + int(rng.integers(len(self._states) - 1))) % len(self._states)
        return self._states[self._current]

    def add(self, state: State, n_cells: int) -> None:
        """Keep a new table, in place of the oldest if there is no room."""
        room = max(min(self._size, _MOST_CELLS // n_cells), 1)
        self._states = [*self._states, state][-room:]
        self._current = len(self._states) - 1
