"""A trained policy as plain weights, and the ones that ship with the package."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from featuregym._base.archive import open_archive, write_archive
from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym.envs import DESCRIPTORS

SHIPPED = Path(__file__).with_name("policies")


@dataclass(frozen=True)
class Policy:
    """The weights of a `linear` or `ppo` agent.

    Attributes
    ----------
    agent, environment : str
        Whose weights they are, and where they were learned.
    curve : list of (int, float)
        Steps of training, and the mean progress then reached on validation tables.
    """

    agent: str
    environment: str
    weights: dict[str, np.ndarray]
    curve: list[tuple[int, float]] = field(default_factory=list)
    seed: int = 0

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        header = {name: getattr(self, name) for name in ("agent", "environment", "curve", "seed")}
        write_archive(path, {"kind": "Policy", "descriptors": DESCRIPTORS, **header}, self.weights, overwrite)

    @classmethod
    def load(cls, path: FilePath) -> "Policy":
        with open_archive(path) as (header, arrays):
            policy = cls.restore(header, arrays) if header["kind"] == "Policy" else None
        if policy is None:
            raise InputError(f"{path} holds a model, not a policy.")
        return policy

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Policy":
        if tuple(header["descriptors"]) != DESCRIPTORS:
            raise InputError("it was trained on other descriptors")
        curve = [(steps, progress) for steps, progress in header["curve"]]
        return cls(header["agent"], header["environment"], arrays, curve, header["seed"])


@cache
def shipped_policy(agent: str, environment: str) -> Policy:
    """Return the policy for an environment, or else the one learned on ElementInsertion."""
    path = SHIPPED / f"{agent}-{environment}.fgp"
    return Policy.load(path if path.exists() else SHIPPED / f"{agent}-ElementInsertion.fgp")
