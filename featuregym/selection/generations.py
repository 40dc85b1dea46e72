"""R-EDML's loop, opened up so that a notebook can drive it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.evolution.jde import JDE, MIN_POPULATION
from featuregym.evolution.metrics import SCALE_BOUNDS
from featuregym.selection.metric_model import Generation, Outcome
from featuregym.selection.redml_search import REDMLSearch


class Generations:
    """A search that advances one generation at a time, as `REDML.start` returns it.

    Attributes
    ----------
    population : pandas.DataFrame
        The diagonal of each matrix that the agent will meet next. Assign an array of that width to replace them.
    agent_ : object
        The agent as it now stands. The tabular one has a readable `q_table()`.
    env : gymnasium.Env
        The environment that it plays.
    front_, history_ : pandas.DataFrame
        The best set of each size so far, before any tuning; and a row for each generation.
    """

    def __init__(self, search: REDMLSearch, store: Callable[[Outcome], Any]) -> None:
        self._search, self._store, self.env = search, store, search.env

    def step(self) -> pd.Series:
        """Let the agent play and jDE breed once, and return the new row of `history_`."""
        self._search.step(Monitor())
        return self.history_.iloc[-1]

    def finish(self) -> Any:
        """Tune the best sets, and return the estimator, fitted."""
        if not self._search.history:
            raise InputError("Call step() at least once before finish().")
        return self._store(self._search.finish(Monitor()))

    @property
    def population(self) -> pd.DataFrame:
        return pd.DataFrame(self._search.jde.vectors**2, columns=list(self.env.feature_names))

    @population.setter
    def population(self, diagonals: Any) -> None:
        if isinstance(diagonals, pd.DataFrame) and set(diagonals) == set(self.env.feature_names):
            diagonals = diagonals[list(self.env.feature_names)]
        if np.ndim(diagonals) != 2 or len(diagonals) < MIN_POPULATION:
            raise InputError(f"jDE needs at least {MIN_POPULATION} rows of weights, got {np.shape(diagonals)}.")
        self.env.set_population(diagonals)
        largest = np.maximum(self.env.population.max(axis=1, keepdims=True), np.finfo(float).tiny)
        scales = np.sqrt(self.env.population / largest).clip(*SCALE_BOUNDS)
        self._search.jde = JDE(scales, SCALE_BOUNDS, self._search.rng)

    @property
    def agent_(self) -> Any:
        return self._search.agent

    @property
    def front_(self) -> pd.DataFrame:
        return self.env.front_frame()

    @property
    def history_(self) -> pd.DataFrame:
        return pd.DataFrame(self._search.history, columns=Generation._fields)
