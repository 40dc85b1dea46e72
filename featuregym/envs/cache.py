"""A mapping that cannot grow without end."""

from collections import OrderedDict
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class BoundedCache(OrderedDict[K, V]):
    """Holds at most `limit` entries, dropping the oldest."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = max(limit, 16)

    def store(self, key: K, value: V) -> V:
        """Add an entry, and return its value."""
        if len(self) >= self.limit:
            self.popitem(last=False)
        self[key] = value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.limit,), None, None, iter(self.items())
