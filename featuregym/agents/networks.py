"""Stable-Baselines3 policies with one network shared across features, so that their weights fit any table."""

from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.dqn.policies import MultiInputPolicy, QNetwork
from torch import nn

from featuregym._base.errors import InputError

_LOGITS_A_PRICE = 30.0  # About what the trained policies give for one unit of score.
_WIDTH = 32
_FORBIDDEN = -10.0
_ZOOM = 30.0
_READ = "allowed", "descriptors", "inserted", "progress"


def _network(n_inputs: int, n_outputs: int) -> nn.Sequential:
    hidden = nn.Linear(n_inputs, _WIDTH), nn.Tanh(), nn.Linear(_WIDTH, _WIDTH), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(_WIDTH, n_outputs))


class Rows(NamedTuple):
    """A batch of observations, as (batch, features, inputs) or (batch, features)."""

    coarse: torch.Tensor
    fine: torch.Tensor
    allowed: torch.Tensor
    prices: torch.Tensor


class FeatureRows(BaseFeaturesExtractor):
    """Lays an observation out as a row for each feature. Its `features_dim` is the number of descriptors."""

    def __init__(self, observation_space: Any) -> None:
        parts = getattr(observation_space, "spaces", {})
        if not all(key in parts and len(parts[key].shape) == 1 for key in _READ):
            raise InputError(
                "The shared network reads the observation's inserted, allowed, descriptors and progress. For a wrapper "
                "that changes its layout, train a stock Stable-Baselines3 policy, and pass the model as the agent."
            )
        n_features = observation_space["allowed"].shape[0]
        super().__init__(observation_space, observation_space["descriptors"].shape[0] // n_features)

    def forward(self, observation: dict[str, torch.Tensor]) -> Rows:
        allowed, inserted = observation["allowed"].unsqueeze(2), observation["inserted"].unsqueeze(2)
        described = observation["descriptors"].reshape(*allowed.shape[:2], -1)
        prices = observation["prices"].unsqueeze(2) if "prices" in observation else torch.zeros_like(allowed)
        # What matters is mostly how a feature compares with its best rival and with the inserted ones.
        behind, size = described - (described * allowed).amax(dim=1, keepdim=True), inserted.sum(dim=1, keepdim=True)
        ahead = described - (described * inserted).sum(dim=1, keepdim=True) / size.clamp(min=1)
        shared = torch.cat([observation["progress"].unsqueeze(1), 1 / (1 + size)], dim=2).expand(
            -1, allowed.shape[1], -1
        )
        coarse = torch.cat([2 * described - 1, torch.tanh(8 * behind), shared, allowed], dim=2)
        fine = torch.tanh(_ZOOM * torch.cat([behind, ahead, prices], dim=2))
        return Rows(coarse, fine, allowed.squeeze(2) > 0, prices.squeeze(2))


class _ByFeature(nn.Module):
    """Gives each feature a merit. `zoom` starts at zero, which also suits weights that were stored without it."""

    def __init__(self, n_descriptors: int) -> None:
        super().__init__()
        self.actor, self.zoom = _network(2 * n_descriptors + 3, 1), nn.Linear(2 * n_descriptors + 1, _WIDTH, bias=False)
        with torch.no_grad():
            self.zoom.weight.zero_()
            for parameter in self.actor[-1].parameters():
                parameter.mul_(0.01)  # An untrained policy is then almost uniform.

    def merits(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
        """Return them, and the last hidden layer."""
        hidden = self.actor[1:-1](self.actor[0](rows.coarse) + self.zoom(rows.fine))
        return self.actor[-1](hidden).squeeze(2), hidden


class _ActorCritic(_ByFeature):
    """The actor gives each feature a logit, and stopping one relative to the best. The critic sees a summary."""

    latent_dim_pi, latent_dim_vf = 1, _WIDTH

    def __init__(self, n_descriptors: int, can_stop: bool) -> None:
        super().__init__(n_descriptors)
        self.critic, self._can_stop = _network(2 * (2 * n_descriptors + 3), _WIDTH), can_stop
        self.stopper = nn.Linear(_WIDTH + 2 * n_descriptors + 1, 1)
        with torch.no_grad():
            self.stopper.weight.zero_()
            self.stopper.bias.fill_(-0.1)

    def forward(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(rows), self.forward_critic(rows)

    def forward_actor(self, rows: Rows) -> torch.Tensor:
        merits, hidden = self.merits(rows)
        logits = 3 * merits - _LOGITS_A_PRICE * rows.prices
        if not self._can_stop:
            return logits
        best, leaders = logits.masked_fill(~rows.allowed, -1e4).max(dim=1, keepdim=True)
        leader = torch.cat([hidden, rows.fine], dim=2)[torch.arange(len(logits)), leaders.squeeze(1)]
        return torch.cat([logits, best + 3 * self.stopper(leader)], dim=1)

    def forward_critic(self, rows: Rows) -> torch.Tensor:
        return torch.tanh(self.critic(torch.cat([rows.coarse.mean(dim=1), rows.coarse.amax(dim=1)], dim=1)))


def _can_stop(policy: Any) -> bool:
    return bool(policy.action_space.n > policy.observation_space["allowed"].shape[0])


class SharedPolicy(MaskableMultiInputActorCriticPolicy):
    """A policy for MaskablePPO on any featuregym environment."""

    def __init__(self, observation_space: Any, action_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(observation_space, action_space, *args, **kwargs | {"features_extractor_class": FeatureRows})

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor: Any = _ActorCritic(self.features_dim, _can_stop(self))
        self.action_net, self.value_net = nn.Identity(), nn.Linear(_WIDTH, 1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


class _MaskedValues(_ByFeature):
    def __init__(self, n_descriptors: int, can_stop: bool) -> None:
        super().__init__(n_descriptors)
        self._can_stop = can_stop

    def forward(self, rows: Rows) -> torch.Tensor:
        values = 0.1 * self.merits(rows)[0] - rows.prices.clamp(max=-_FORBIDDEN / 2)
        return nn.functional.pad(torch.where(rows.allowed, values, _FORBIDDEN), (0, int(self._can_stop)))  # It earns 0.


class SharedQPolicy(MultiInputPolicy):
    """A policy for DQN on any featuregym environment. It never prefers a masked action."""

    def __init__(self, observation_space: Any, action_space: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(observation_space, action_space, *args, **kwargs | {"features_extractor_class": FeatureRows})

    def make_q_net(self) -> QNetwork:
        network: Any = super().make_q_net()
        network.q_net = _MaskedValues(network.features_dim, _can_stop(self))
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
