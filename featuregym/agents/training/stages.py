"""What every trainer is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.agents.training.tasks import Curriculum

N_CHECKPOINTS = 10

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Run:
    """One training. Validation may use the same environment, so a trainer seeds it again after each checkpoint."""

    tasks: Curriculum
    n_steps: int
    rng: np.random.Generator
    monitor: Monitor
    reached: Callable[[int, Weights], None]  # Takes the steps and the weights: at the start, and at each checkpoint.

    def checkpoints(self) -> Iterator[int]:
        """Yield the steps that are due at each one, for as long as there is time."""
        for stage in range(1, N_CHECKPOINTS + 1):
            if not self.monitor.expired:
                yield stage * self.n_steps // N_CHECKPOINTS
