"""Stable-Baselines3 policies with one network shared across features, so that their weights fit any table."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import MultiInputPolicy, QNetwork
from torch import nn

_LOGITS_A_PRICE = 30.0  # About what the trained policies give for one unit of score.
_WIDTH = 32
_FORBIDDEN = -10.0


def _network(n_inputs: int, n_outputs: int) -> nn.Sequential:
    hidden = nn.Linear(n_inputs, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, _WIDTH), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(_WIDTH, n_outputs))


class FeatureRows(BaseFeaturesExtractor):
    """Lays an observation out as (batch, actions, inputs + 1). The last two say if an action is allowed, and its price.

    Stopping is one more row: a free feature whose descriptors are all zero.
    """

    def __init__(self, observation_space: Any, n_actions: int) -> None:
        n_features = observation_space["allowed"].shape[0]
        super().__init__(observation_space, 2 * observation_space["descriptors"].shape[0] // n_features + 3)
        self._n_stops = n_actions - n_features

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        allowed = observation["allowed"].unsqueeze(2)
        described = observation["descriptors"].reshape(*allowed.shape[:2], -1)
        prices = observation["prices"].unsqueeze(2) if "prices" in observation else torch.zeros_like(allowed)
        if self._n_stops:
            rows = ((allowed, 1), (described, 0), (prices, 0))
            allowed, described, prices = (nn.functional.pad(each, (0, 0, 0, 1), value=value) for each, value in rows)
        # What matters is mostly how a feature compares with its best rival, on a finer scale.
        behind = torch.tanh(8 * (described - (described * allowed).amax(dim=1, keepdim=True)))
        smallness = 1 / (1 + observation["inserted"].sum(dim=1, keepdim=True))
        shared = torch.cat([observation["progress"], smallness], dim=1).unsqueeze(1).expand(-1, allowed.shape[1], -1)
        return torch.cat([2 * described - 1, behind, shared, allowed, prices], dim=2)


def _by_rows(action_space: Any) -> dict[str, Any]:
    return {"features_extractor_class": FeatureRows, "features_extractor_kwargs": {"n_actions": int(action_space.n)}}


class _ActorCritic(nn.Module):
    """The actor gives each feature a logit; the critic sees a summary of them all."""

    latent_dim_pi, latent_dim_vf = 1, _WIDTH

    def __init__(self, n_inputs: int) -> None:
        super().__init__()
        self.actor, self.critic = _network(n_inputs, 1), _network(2 * n_inputs, _WIDTH)
        with torch.no_grad():
            for parameter in self.actor[-1].parameters():
                parameter.mul_(0.01)  # An untrained policy is then almost uniform.

    def forward(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(rows), self.forward_critic(rows)

    def forward_actor(self, rows: torch.Tensor) -> torch.Tensor:
        return 3 * self.actor(rows[:, :, :-1]).squeeze(2) - _LOGITS_A_PRICE * rows[:, :, -1]

    def forward_critic(self, rows: torch.Tensor) -> torch.Tensor:
        rows = rows[:, :, :-1]
        return torch.tanh(self.critic(torch.cat([rows.mean(dim=1), rows.amax(dim=1)], dim=1)))


class SharedPolicy(MaskableMultiInputActorCriticPolicy):
    """A policy for MaskablePPO on any featuregym environment."""

    def __init__(self, observation_space: Any, action_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(observation_space, action_space, *args, **kwargs | _by_rows(action_space))

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor: Any = _ActorCritic(self.features_dim)
        self.action_net, self.value_net = nn.Identity(), nn.Linear(_WIDTH, 1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


class _MaskedValues(nn.Module):
    def __init__(self, n_inputs: int) -> None:
        super().__init__()
        self.values = _network(n_inputs, 1)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        values = 0.1 * self.values(rows[:, :, :-1]).squeeze(2) - rows[:, :, -1].clamp(max=-_FORBIDDEN / 2)
        return torch.where(rows[:, :, -2] > 0, values, _FORBIDDEN)


class SharedQPolicy(MultiInputPolicy):
    """A policy for DQN on any featuregym environment. It never prefers a masked action."""

    def __init__(self, observation_space: Any, action_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(observation_space, action_space, *args, **kwargs | _by_rows(action_space))

    def make_q_net(self) -> QNetwork:
        network: Any = super().make_q_net()
        network.q_net = _MaskedValues(network.features_dim)
        return network


class MaskedDQN(DQN):
    """DQN whose random actions are allowed ones."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> Any:
        if deterministic or torch.rand(()) >= self.exploration_rate:
            return super().predict(observation, state, episode_start, deterministic=True)
        allowed = observation["allowed"]
        allowed = np.pad(
            allowed, [(0, 0)] * (allowed.ndim - 1) + [(0, self.action_space.n - allowed.shape[-1])], constant_values=1
        )
        return np.argmax(allowed + torch.rand(allowed.shape).numpy(), axis=-1), state
