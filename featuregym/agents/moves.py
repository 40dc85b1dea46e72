"""The moves from a scored set, each as a row of numbers that means the same on any table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from featuregym.envs import SelectionEnv
from featuregym.envs.front import Features

NONE = -1
_MOST_ACTIONS = 64


def n_inputs(task: SelectionEnv) -> int:
    """Return how many numbers describe a move."""
    return 3 * len(task.descriptor_names) + 9


def plain_weights(task: SelectionEnv) -> np.ndarray:
    """Return weights that know nothing but to trust the task's forecast."""
    return np.eye(n_inputs(task))[task.descriptor_names.index(task.forecast)]


class Moves(NamedTuple):
    """Move `i` takes `leaving[i]` (or NONE) out of a set, which gives `parents[i]`, and inserts `joining[i]`."""

    inputs: np.ndarray
    joining: np.ndarray
    leaving: np.ndarray
    parents: list[Features]
    charges: np.ndarray  # The price of each resulting set, as progress.

    @classmethod
    def join(cls, parts: Sequence["Moves"]) -> "Moves":
        inputs, joining, leaving, parents, charges = zip(*parts, strict=True)
        return cls(
            np.concatenate(inputs),
            np.concatenate(joining),
            np.concatenate(leaving),
            [parent for some in parents for parent in some],
            np.concatenate(charges),
        )

    def result(self, i: int) -> Features:
        return tuple(sorted((*self.parents[i], int(self.joining[i]))))


def moves_from(task: SelectionEnv, state: Features, progress: float, leaving: int = NONE) -> Moves:
    """Return the insertions into a set whose progress is known, or the swaps of one of its features."""
    parent, is_swap = tuple(j for j in state if j != leaving), leaving != NONE
    view = task.view(parent)
    described, joining = view.descriptors, _promising(task, view.allowed, view.descriptors)
    names, column = task.descriptor_names, task.descriptor_names.index(task.forecast)
    forecast = float(described[parent[0], column]) if parent else 0.0
    tails = float(described[list(parent), names.index("tails")].max(initial=0)) if "tails" in names else 0.0
    # How far the real score is from what the descriptors foretell carries over to neighbouring sets.
    surprise = progress - (float(described[leaving, column]) if is_swap else forecast)
    smallness = 1 / (len(parent) + 1)
    context = 1, smallness, not parent, forecast, tails, surprise, surprise * smallness, is_swap, is_swap * surprise

    n = len(names)
    inputs = np.empty((len(joining), n_inputs(task)))
    inputs[:, :n] = described[joining]
    inputs[:, n : 2 * n] = inputs[:, :n] * smallness
    inputs[:, 2 * n : 3 * n] = described[leaving] * is_swap
    inputs[:, 3 * n :] = context
    unit = task.progress(1) - task.progress(0)
    charges = (task.charge(parent) + task.prices[joining] * task.is_priced) * unit
    return Moves(inputs, joining, np.full(len(joining), leaving), [parent] * len(joining), charges)


def _promising(task: SelectionEnv, allowed: np.ndarray, described: np.ndarray) -> np.ndarray:
    """Return the allowed features; of a wide table, only the best under each guiding descriptor."""
    features = allowed.nonzero()[0]
    if len(features) <= _MOST_ACTIONS:
        return features
    share = _MOST_ACTIONS // 2
    merits = (described[features, task.descriptor_names.index(name)] for name in task.guide)
    return features[np.unique([np.argpartition(-merit, share)[:share] for merit in merits])]
