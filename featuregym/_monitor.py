"""How a long job reports its progress and learns that it must stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import inf
from threading import Event
from time import monotonic

from featuregym._names import check_amount


@dataclass(frozen=True)
class Monitor:
    """A job's deadline, its stop signal, and its share of a progress bar.

    Attributes
    ----------
    on_advance : callable or None
        Receives each finished share of the whole job; the shares add up to at most 1.
    stop : threading.Event
        Set it, from any thread, to make the job return the best that it has.
    """

    on_advance: Callable[[float], None] | None = None
    stop: Event = field(default_factory=Event)
    deadline: float = inf
    share: float = 1.0

    @property
    def expired(self) -> bool:
        """Whether the job should wrap up now."""
        return self.stop.is_set() or monotonic() >= self.deadline

    def advance(self, share: float) -> None:
        """Report that a further `share` of this job is done."""
        if self.on_advance is not None:
            self.on_advance(share * self.share)

    def part(self, share: float) -> "Monitor":
        """Return the monitor of a step that makes up `share` of this job."""
        return replace(self, share=self.share * share)

    def phase(self, share: float) -> "Monitor":
        """Like `part`, and the step may use only that share of the time left."""
        now = monotonic()
        return replace(self.part(share), deadline=now + (self.deadline - now) * share)


@contextmanager
def monitoring(
    title: str, verbose: bool = False, max_time: float | None = None, parent: Monitor | None = None
) -> Iterator[Monitor]:
    """Yield a monitor that expires after `max_time` seconds and, if `verbose`, draws a bar."""
    monitor = parent or Monitor()
    if max_time is not None:
        deadline = monotonic() + check_amount("max_time", max_time)
        monitor = replace(monitor, deadline=min(monitor.deadline, deadline))
    if not verbose:
        yield monitor
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=1.0)
        yield replace(monitor, on_advance=lambda share: bar.advance(task, share))
        if not monitor.stop.is_set():
            bar.update(task, completed=1.0)
