"""Ask a model that was trained on `Acquisition-v0` what it would measure."""

from inspect import signature
from typing import Any

import numpy as np

from featuregym._base.errors import InputError
from featuregym.agents.acquiring.lessons import States
from featuregym.agents.player import PolicyPlayer
from featuregym.envs.acquisition.cases import Cases, make_cases
from featuregym.envs.acquisition.dynamics import Episodes


class Teacher:
    """Replays partial rows in the environment, and gives the model's next action in each.

    The observations are scaled as in the model's own environment, if it still has one. A model from a file has none,
    and gets the environment that `X` and `y` make by default.

    Attributes
    ----------
    keep : tuple of int
        The features that the model's episodes start with.
    """

    def __init__(self, agent: Any, X: Any, y: Any) -> None:
        if not hasattr(agent, "predict") and not isinstance(agent, PolicyPlayer):
            raise InputError(
                "agent must be a Stable-Baselines3 model that was trained on Acquisition-v0, or what "
                f"featuregym.agents.load_model returns; got {agent!r}."
            )
        self._player = agent if isinstance(agent, PolicyPlayer) else PolicyPlayer(agent)
        model = self._player.model
        cases = _cases_of(model) or make_cases(X=X, y=y)
        names = getattr(X, "columns", None)
        are_named = names is not None and cases.schema.names != tuple(range(X.shape[1]))
        if len(cases.prices) != X.shape[1] or (are_named and tuple(X.columns) != cases.schema.names):
            raise InputError("The agent was trained on other columns, or on these in another order.")
        self._cases, self.keep = cases.with_rows(cases.schema.values(X)), cases.keep
        own = Episodes(self._cases, 1)
        trained_on = getattr(model, "observation_space", own.observation_space).shape
        if (
            trained_on != own.observation_space.shape
            or getattr(model, "action_space", own.action_space) != own.action_space
        ):
            raise InputError(
                "The agent's observations or actions are not those of Acquisition-v0 on this table. It needs the same "
                "columns, categories and classes, and no wrapper but VecNormalize."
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


def _cases_of(model: Any) -> Cases | None:
    try:
        return model.get_env().get_attr("episodes", 0)[0].cases
    except AttributeError:
        return None
