"""The limit under which an agent searches."""

from featuregym._base.monitor import Monitor
from featuregym.envs.front import Features

PATIENCE = 2000


class SearchOver(Exception):
    """Raised inside an agent's call to the environment, when `solve` must end."""


class Budget:
    """Ends a search that is out of evaluations, out of time, or has asked for nothing new `PATIENCE` times.

    Attributes
    ----------
    total, left : int
        Evaluations.
    repeats : int
        Requests since the last new set.
    """

    def __init__(self, total: int, monitor: Monitor) -> None:
        self.total = self.left = total
        self.monitor = monitor
        self._asked: set[Features] = set()
        self.repeats = 0

    def charge(self, features: Features, cached: bool, may_expire: bool) -> None:
        """Account for one request for a score."""
        self.repeats = self.repeats + 1 if features in self._asked else 0
        self._asked.add(features)
        if self.left <= 0 or self.repeats > PATIENCE or (may_expire and self.monitor.expired):
            raise SearchOver
        if not cached:
            self.left -= 1
            self.monitor.advance(1 / self.total)
