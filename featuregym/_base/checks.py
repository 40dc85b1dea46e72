"""Checks on what users type, with errors that say what would be right."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

from featuregym._base.errors import InputError
from featuregym._base.text import listing

T = TypeVar("T")


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """Return the error for a name that is not among `choices`, suggesting the nearest."""
    options = [str(choice) for choice in choices]
    by_folded = {option.casefold(): option for option in options}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing(options, 12)}.")


def look_up(kind: str, name: Any, table: Mapping[Any, T]) -> T:
    """Return `table[name]`, or raise the error of `unknown`."""
    if name not in list(table):
        raise unknown(kind, name, table)
    return table[name]


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def check_amount(name: str, value: Any, most: float = float("inf")) -> float:
    """Return `value` if it is a number from zero to `most`."""
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        span = "of at least 0" if most == float("inf") else f"from 0 to {most:g}"
        raise InputError(f"{name} must be a number {span}, got {value!r}.")
    return float(value)


def check_positions(positions: Iterable[Any], size: int) -> tuple[int, ...]:
    """Return distinct positions in order, if each is a whole number under `size`. Kernels do not check bounds."""
    found = set()
    for position in positions:
        is_whole = type(position) is int or (
            isinstance(position, Real) and not isinstance(position, bool) and float(position).is_integer()
        )
        if not (is_whole and 0 <= position < size):
            raise InputError(f"A feature's position must be a whole number from 0 to {size - 1}, got {position!r}.")
        found.add(int(position))
    return tuple(sorted(found))
