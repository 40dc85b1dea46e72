"""A trained policy as plain weights, and the ones that ship with the package."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from featuregym._base.archive import NewerFile, open_archive, write_archive
from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym._base.text import listing
from featuregym.envs import DESCRIPTORS, SelectionEnv

SHIPPED = Path(__file__).with_name("policies")


TRAINABLE = ("learned", "linear", "ppo", "dqn")


@dataclass(frozen=True)
class Policy:
    """The weights of a trained agent, as `train_policy` and `load` return them.

    Parameters
    ----------
    agent : {"learned", "linear", "ppo", "dqn"}
        Whose weights they are.
    environment : str
        Where they were learned.
    weights : dict of ndarray
    curve : list of (int, float)
        Steps of training, and the `measure` then reached on validation tables by always taking the best action.
    seed : int
        Of the training.
    heuristic : (str, float), optional
        The descriptor that does best there by itself, taking its top feature at each step, and what it reaches.
    descriptors : tuple of str
        The `descriptor_names` of its environment. It is refused by one that has others.
    measure : {"progress", "return"}
        What the curve shows: the mean progress over an episode or, where an agent may stop, the episode's return.
    """

    agent: str
    environment: str
    weights: dict[str, np.ndarray] = field(repr=False)
    curve: list[tuple[int, float]] = field(default_factory=list)
    seed: int = 0
    heuristic: tuple[str, float] | None = None
    descriptors: tuple[str, ...] = DESCRIPTORS
    measure: str = "progress"

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the policy to `path`, replacing a file only if `overwrite`."""
        header = {
            name: getattr(self, name) for name in ("agent", "environment", "curve", "seed", "heuristic", "measure")
        }
        write_archive(path, {"kind": "Policy", "descriptors": self.descriptors, **header}, self.weights, overwrite)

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
    curve = [(steps, progress) for steps, progress in header["curve"]]
    heuristic = header.get("heuristic")
    return Policy(
        header["agent"],
        header["environment"],
        arrays,
        curve,
        header["seed"],
        heuristic and tuple(heuristic),
        tuple(header["descriptors"]),
        header.get("measure", "progress"),
    )


def check_descriptors(known: tuple[str, ...] | None, task: SelectionEnv) -> tuple[str, ...]:
    """Return a task's descriptors, unless an agent's weights are for others."""
    if known is not None and known != task.descriptor_names:
        raise InputError(
            f"This policy was made for the descriptors {listing(known, 12)}, but {task.name} has "
            f"{listing(task.descriptor_names, 12)}. Train one on {task.name}."
        )
    return task.descriptor_names


def shipped_policy(agent: str, task: SelectionEnv) -> Policy | None:
    """Return the policy learned on a task's environment, or else any that has its descriptors."""
    policies = (_shipped(agent, name) for name in (task.name, "ElementInsertion", "Shortlist"))
    return next((policy for policy in policies if policy and policy.descriptors == task.descriptor_names), None)


@cache
def _shipped(agent: str, env_name: str) -> Policy | None:
    path = SHIPPED / f"{agent}-{env_name}.fgp"
    return Policy.load(path) if path.exists() else None
