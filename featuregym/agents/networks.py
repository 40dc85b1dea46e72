"""Stable-Baselines3 policies with one network shared across features, so that their weights fit any table."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import MultiInputPolicy, QNetwork
from torch import nn

from featuregym.envs import DESCRIPTORS

_N_INPUTS = 2 * len(DESCRIPTORS) + 3
_WIDTH = 32
_FORBIDDEN = -10.0


def _network(n_inputs: int, n_outputs: int) -> nn.Sequential:
    hidden = nn.Linear(n_inputs, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, _WIDTH), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(_WIDTH, n_outputs))


class FeatureRows(BaseFeaturesExtractor):
    """Lays an observation out as (batch, features, inputs). The last input says whether a feature is allowed."""

    def __init__(self, observation_space: spaces.Dict) -> None:
        super().__init__(observation_space, _N_INPUTS)

    def forward(self, observation: dict[str, torch.Tensor]) -> torch.Tensor:
        allowed = observation["allowed"].unsqueeze(2)
        described = observation["descriptors"].reshape(len(allowed), -1, len(DESCRIPTORS))
        # What matters is mostly how a feature compares with its best rival, on a finer scale.
        behind = torch.tanh(8 * (described - (described * allowed).amax(dim=1, keepdim=True)))
        smallness = 1 / (1 + observation["inserted"].sum(dim=1, keepdim=True))
        shared = torch.cat([observation["progress"], smallness], dim=1).unsqueeze(1).expand(-1, allowed.shape[1], -1)
        return torch.cat([2 * described - 1, behind, shared, allowed], dim=2)


class _ActorCritic(nn.Module):
    """The actor gives each feature a logit; the critic sees a summary of them all."""

    latent_dim_pi, latent_dim_vf = 1, _WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.actor, self.critic = _network(_N_INPUTS, 1), _network(2 * _N_INPUTS, _WIDTH)
        with torch.no_grad():
            for parameter in self.actor[-1].parameters():
                parameter.mul_(0.01)  # An untrained policy is then almost uniform.

    def forward(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(rows), self.forward_critic(rows)

    def forward_actor(self, rows: torch.Tensor) -> torch.Tensor:
        return 3 * self.actor(rows).squeeze(2)

    def forward_critic(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.tanh(self.critic(torch.cat([rows.mean(dim=1), rows.amax(dim=1)], dim=1)))


class SharedPolicy(MaskableMultiInputActorCriticPolicy):
    """A policy for MaskablePPO on any featuregym environment."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"features_extractor_class": FeatureRows})

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor: Any = _ActorCritic()
        self.action_net, self.value_net = nn.Identity(), nn.Linear(_WIDTH, 1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


class _MaskedValues(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.values = _network(_N_INPUTS, 1)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.where(rows[:, :, -1] > 0, 0.1 * self.values(rows).squeeze(2), _FORBIDDEN)


class SharedQPolicy(MultiInputPolicy):
    """A policy for DQN on any featuregym environment. It never prefers a masked action."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"features_extractor_class": FeatureRows})

    def make_q_net(self) -> QNetwork:
        network: Any = super().make_q_net()
        network.q_net = _MaskedValues()
        return network


class MaskedDQN(DQN):
    """DQN whose random actions are allowed ones."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> Any:
        if deterministic or torch.rand(()) >= self.exploration_rate:
            return super().predict(observation, state, episode_start, deterministic=True)
        allowed = observation["allowed"]
        return np.argmax(allowed + torch.rand(allowed.shape).numpy(), axis=-1), state
