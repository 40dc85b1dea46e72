"""How a long job reports its progress and learns that it must stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from threading import Event
from time import monotonic
from typing import Any

from featuregym._base.checks import check_amount
from featuregym._base.errors import SearchWarning, warn

_GRACE = 0.25


@dataclass(frozen=True)
class Monitor:
    """A job's deadline, its stop signal, and its share of a progress bar.

    Pass one as `monitor` to an estimator's `fit`, or to `train_policy`.

    Parameters
    ----------
    on_advance : callable or None
        Receives each finished share of the whole job; the shares add up to at most 1.
    stop : threading.Event
        Set it, from any thread, to make the job return the best that it has.
    deadline : float
        When it must wrap up, on the clock of `time.monotonic`.
    share : float
        How much of the whole job this step is.
    ran_out : threading.Event
        Set once the job has learned that its time is up.
    """

    on_advance: Callable[[float], None] | None = None
    stop: Event = field(default_factory=Event)
    deadline: float = inf
    share: float = 1.0
    ran_out: Event = field(default_factory=Event)

    @property
    def expired(self) -> bool:
        """Whether the job should wrap up now."""
        if monotonic() >= self.deadline:
            self.ran_out.set()
            return True
        return self.stop.is_set()

    @property
    def grace_expired(self) -> bool:
        """Whether even the quick last steps, which may run a moment past the deadline, should be left out."""
        return replace(self, deadline=self.deadline + _GRACE).expired

    @property
    def seconds_left(self) -> float:
        """The time until the deadline; none once the job is asked to stop."""
        return 0.0 if self.stop.is_set() else max(self.deadline - monotonic(), 0.0)

    def advance(self, share: float) -> None:
        """Report that a further `share` of this job is done."""
        if self.on_advance is not None:
            self.on_advance(share * self.share)

    def part(self, share: float) -> "Monitor":
        """Return the monitor of a step that makes up `share` of this job."""
        return replace(self, share=self.share * share)

    def phase(self, share: float) -> "Monitor":
        """Like `part`, and the step may use only that `share` of the time left."""
        return self.part(share).within(share)

    def within(self, share: float) -> "Monitor":
        """Return a monitor that expires after a `share` of the time left."""
        now = monotonic()
        return replace(self, deadline=now + (self.deadline - now) * share)


@contextmanager
def monitoring(
    title: str, verbose: bool = False, max_time: float | None = None, parent: Monitor | None = None
) -> Iterator[Monitor]:
    """Yield a monitor that expires after `max_time` seconds and, if `verbose`, draws a bar. Warn if time ran out."""
    monitor = replace(parent or Monitor(), ran_out=Event())
    if max_time is not None:
        deadline = monotonic() + check_amount("max_time", max_time)
        monitor = replace(monitor, deadline=min(monitor.deadline, deadline))
    with _with_bar(title, monitor) if verbose else nullcontext(monitor) as followed:
        yield followed
    if monitor.ran_out.is_set():
        if parent is not None:
            parent.ran_out.set()
        warn(f"{title} was cut short by max_time: this is the best found so far, and may vary.", SearchWarning)


@contextmanager
def _with_bar(title: str, monitor: Monitor) -> Iterator[Monitor]:
    from rich.console import Console

    class Bystander(Console):
        def on_broken_pipe(self) -> None:  # Rich would end the process, and the job with it.
            self.quiet = True

    console = Bystander(stderr=True)
    with _notebook_bar(title) if console.is_jupyter else _terminal_bar(title, console) as advance:
        yield replace(monitor, on_advance=advance)
        if not monitor.stop.is_set():
            advance(1.0)


@contextmanager
def _terminal_bar(title: str, console: Any) -> Iterator[Callable[[float], None]]:
    from rich.progress import Progress

    with Progress(console=console, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1.0)
        yield partial(bar.advance, task)


@contextmanager
def _notebook_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Rich's own needs ipywidgets, which JupyterLab does not bring."""
    from IPython.display import display

    handle, done = display({"text/plain": title}, raw=True, display_id=True), 0.0

    def advance(share: float) -> None:
        nonlocal done
        before, done = done, min(done + share, 1.0)
        if (percent := int(100 * done)) > int(100 * before):
            html = f'{title} <progress max="100" value="{percent}"></progress> {percent}%'
            handle.update({"text/plain": f"{title} {percent}%", "text/html": html}, raw=True)

    yield advance
