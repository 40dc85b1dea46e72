"""A trained policy as plain weights, and the ones that ship with the package."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from featuregym._base.archive import NewerFile, open_archive, write_archive
from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym.envs import DESCRIPTORS

SHIPPED = Path(__file__).with_name("policies")


TRAINABLE = ("linear", "ppo")


@dataclass(frozen=True)
class Policy:
    """The weights of a trained agent, as `train_policy` and `load` return them.

    Parameters
    ----------
    agent : {"linear", "ppo"}
        Whose weights they are.
    environment : str
        Where they were learned.
    weights : dict of ndarray
    curve : list of (int, float)
        Steps of training, and the mean progress then reached on validation tables by always taking the best action.
    seed : int
        Of the training.
    heuristic : (str, float), optional
        The descriptor that does best there by itself, taking its top feature at each step, and its progress.
    """

    agent: str
    environment: str
    weights: dict[str, np.ndarray]
    curve: list[tuple[int, float]] = field(default_factory=list)
    seed: int = 0
    heuristic: tuple[str, float] | None = None

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the policy to `path`, replacing a file only if `overwrite`."""
        header = {name: getattr(self, name) for name in ("agent", "environment", "curve", "seed", "heuristic")}
        write_archive(path, {"kind": "Policy", "descriptors": DESCRIPTORS, **header}, self.weights, overwrite)

    @classmethod
    def load(cls, path: FilePath) -> "Policy":
        """Return the policy in the file at `path`."""
        with open_archive(path) as (header, arrays):
            policy = restore_policy(header, arrays) if header["kind"] == "Policy" else None
        if policy is None:
            raise InputError(f"{path} holds a model, not a policy.")
        return policy


def restore_policy(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Policy:
    """Undo `Policy.save`."""
    if header["agent"] not in TRAINABLE:
        raise NewerFile(f"a policy for the agent {header['agent']!r}")
    if tuple(header["descriptors"]) != DESCRIPTORS:
        raise NewerFile("a policy for other descriptors")
    curve = [(steps, progress) for steps, progress in header["curve"]]
    heuristic = header.get("heuristic")
    return Policy(header["agent"], header["environment"], arrays, curve, header["seed"], heuristic and tuple(heuristic))


@cache
def shipped_policy(agent: str, environment: str) -> Policy:
    """Return the policy for an environment, or else the one learned on ElementInsertion."""
    path = SHIPPED / f"{agent}-{environment}.fgp"
    return Policy.load(path if path.exists() else SHIPPED / f"{agent}-ElementInsertion.fgp")
