"""The error that stands for bad input."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A table, a file or a setting cannot be used. The message names the cause, and the cure if there is one.

    The commands print it and exit with status 2. Any other `ValueError` is a fault in the code that raised it.
    """


@contextmanager
def checking_input() -> Iterator[None]:
    """Report a library's complaint about the user's input as an `InputError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
