"""Ask a model that was trained on `Acquisition-v0` what it would measure."""

from inspect import signature
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper

from featuregym._base.errors import InputError
from featuregym._base.text import listing, printable
from featuregym.agents.acquiring.lessons import States
from featuregym.agents.player import PolicyPlayer
from featuregym.envs.acquisition.cases import Cases, make_cases
from featuregym.envs.acquisition.dynamics import TERMS, Episodes


class Teacher:
    """Replays partial rows in the environment, and gives the model's next action in each.

    The observations are scaled as they were in the model's training, which its observation space remembers. An object
    that has no such space gets the environment that `X` and `y` make by default.

    Attributes
    ----------
    keep, prices : tuple of int, and ndarray
        Those of the model's environment.
    """

    def __init__(self, agent: Any, X: Any, y: Any) -> None:
        if not hasattr(agent, "predict") and not isinstance(agent, PolicyPlayer):
            raise InputError(
                "agent must be a Stable-Baselines3 model that was trained on Acquisition-v0, or what "
                f"featuregym.agents.load_model returns; got {printable(repr(agent), 80)}."
            )
        self._player = agent if isinstance(agent, PolicyPlayer) else PolicyPlayer(agent)
        model = self._player.model
        space = getattr(model, "observation_space", None)
        terms = getattr(space, TERMS, None) or make_cases(X=X, y=y).terms()
        names, positions = terms["schema"]["names"], tuple(range(X.shape[1]))
        if len(names) != len(positions) or (names != positions and tuple(getattr(X, "columns", names)) != names):
            raise InputError(f"The agent was trained on other columns, or another order of them: {listing(names)}.")
        self._cases = Cases.from_terms(terms, X)
        self.keep, self.prices, own = self._cases.keep, self._cases.prices, Episodes(self._cases, 1)
        spaces = space or own.observation_space, getattr(model, "action_space", own.action_space)
        if spaces != (own.observation_space, own.action_space) or _is_wrapped(model):
            raise InputError(
                "The agent's observations or actions are not those of Acquisition-v0. Train it with no wrapper that "
                "changes them but Stable-Baselines3's VecNormalize."
            )

    def __call__(self, states: States) -> np.ndarray:
        """Return the feature that the model measures next in each state, or -1 where it would measure nothing new."""
        n, size, model = len(self._cases.prices), len(states.rows), self._player.model
        episodes, lengths = Episodes(self._cases, size), (states.features >= 0).sum(axis=1)
        episodes.reset(np.ones(size, bool), states.rows)
        now, accepted = episodes.state, signature(model.predict).parameters
        choices, memory = np.full(size, -1), None
        for step in range(len(self.keep), lengths.max() + 1):
            # A recurrent model must see every step. The others need only the last.
            asked = (
                np.arange(size)
                if hasattr(getattr(model, "policy", model), "lstm_actor")
                else np.flatnonzero(lengths == step)
            )
            if len(asked):
                offered = {"state": memory, "deterministic": True, "action_masks": now.masks[asked] > 0}
                answer = model.predict(
                    self._player.scaled(now.observations[asked]),
                    **{key: offered[key] for key in offered if key in accepted},
                )
                actions, memory = answer if isinstance(answer, tuple) else (answer, None)
                is_new = (actions < n) & (now.masks[asked, actions] > 0)
                choices[asked] = np.where(lengths[asked] == step, np.where(is_new, actions, -1), choices[asked])
            episodes.step(np.maximum(states.features[:, step], 0))  # A state that is done with takes any step.
        return choices


def _is_wrapped(model: Any) -> bool:
    """Return whether a model's environment, if that is still open, changes observations or actions."""
    try:
        return any(model.get_env().env_is_wrapped(kind)[0] for kind in (ObservationWrapper, ActionWrapper))
    except (AttributeError, OSError):
        return False
