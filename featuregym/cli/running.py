"""What surrounds every command: errors as messages, a progress bar, and Ctrl-C."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor, monitoring
from featuregym._base.text import printable

BAD_INPUT = 2
INTERRUPTED = 130


def notice(*lines: str) -> None:
    """Write to standard error. If nobody reads it any more, the work goes on."""
    with suppress(BrokenPipeError):
        print("".join(f"{printable(line)}\n" for line in lines), end="", file=sys.stderr, flush=True)


@contextmanager
def errors_as_messages(if_stopped: str = "Stopped.") -> Iterator[None]:
    """Turn bad input into a message and exit status 2, and say what Ctrl-C has left."""
    try:
        yield
    except KeyboardInterrupt:
        notice(if_stopped)
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        raise
    except (InputError, OSError, ImportError) as error:
        notice(*f"Error: {error}".splitlines())
        raise typer.Exit(BAD_INPUT) from None


@contextmanager
def working(title: str, max_time: float | None = None) -> Iterator[Monitor]:
    """Draw a progress bar. The first Ctrl-C asks the job to wrap up; a second one ends the process."""
    from numba.core import event

    from featuregym.kernels.compiling import is_kept_on_disk

    class CompileNotice(event.Listener):
        given = False

        def on_start(self, compiling: event.Event) -> None:
            if not self.given:
                self.given = True
                later = "later runs skip this"
                if not is_kept_on_disk(compiling.data["dispatcher"]):
                    later = "to keep them, set NUMBA_CACHE_DIR to a folder that you can write to"
                notice(f"Compiling the kernels for this processor; {later}.")

        def on_end(self, _: object) -> None:
            pass

    def wrap_up(*_: object) -> None:
        monitor.stop.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with monitoring(title, True, max_time) as monitor, event.install_listener("numba:compile", CompileNotice()):
        previous = signal.signal(signal.SIGINT, wrap_up)
        try:
            yield monitor
        finally:
            signal.signal(signal.SIGINT, previous)
