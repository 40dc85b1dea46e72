"""The command that asks about one case."""

import sys
from typing import TYPE_CHECKING, Any

from featuregym._base.errors import InputError
from featuregym._base.text import printable
from featuregym.cli import options as shared
from featuregym.cli.running import errors_as_messages

if TYPE_CHECKING:
    from featuregym.storage.asking import Interview


def ask(model: shared.Model) -> None:
    """Ask for one value at a time until the class is clear. The model comes from shortlist --adaptive."""
    from featuregym.storage import load
    from featuregym.storage.asking import Interview

    with errors_as_messages():
        interview = Interview(load(shared.model_file(model)))
        _say('Type each value, or "unknown" or "?" if it cannot be had.')
        while (column := interview.next_column()) is not None:
            interview.record(column, _value(interview, column))
        for line in interview.conclusion():
            _say(line)


def _value(interview: "Interview", column: int) -> Any:
    """Ask until the answer makes sense. A person must type a doubtful one twice; a script cannot be expected to."""
    doubted, is_person = None, sys.stdin.isatty()
    while True:
        _say(interview.question(column), end=" " if is_person else "\n")
        if not (text := sys.stdin.readline()):
            raise InputError("The input ended before the model knew enough.")
        try:
            value = interview.understand(column, text)
        except InputError as error:
            _say(str(error))
            continue
        if value != doubted and (doubt := interview.doubt(column, value)):
            _say(doubt + " If it is right, type it again." * is_person)
            if is_person:
                doubted = value
                continue
        return value


def _say(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)
