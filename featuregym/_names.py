"""Checks on what users type, with errors that say what would be right."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


def unknown(kind: str, name: object, choices: Iterable[object]) -> ValueError:
    """Return the error for a name that is not among `choices`, suggesting the nearest."""
    options = [str(choice) for choice in choices]
    by_folded = {option.casefold(): option for option in options}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing(options, 12)}.")


def listing(names: Iterable[object], limit: int = 6) -> str:
    """Join names with commas, counting those past `limit`."""
    words = [printable(name, 60) for name in names]
    return ", ".join(words[:limit]) + (f" and {len(words) - limit} more" if len(words) > limit else "")


def printable(text: object, width: int | None = None) -> str:
    """Return text that cannot steer a terminal, shortened in the middle to `width` characters."""
    safe = str(text)
    if not safe.isprintable():
        safe = "".join(c if c.isprintable() else " " if c.isspace() else repr(c)[1:-1] for c in safe)
    if width is None or len(safe) <= width:
        return safe
    return f"{safe[: width - 1 - width // 3]}…{safe[-(width // 3) :]}"


def look_up(kind: str, name: Any, table: Mapping[Any, T]) -> T:
    """Return `table[name]`, or raise the error of `unknown`."""
    if name not in list(table):
        raise unknown(kind, name, table)
    return table[name]


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    return int(value)


def check_amount(name: str, value: Any, most: float = float("inf")) -> float:
    """Return `value` if it is a number from zero to `most`."""
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        span = "of at least 0" if most == float("inf") else f"from 0 to {most:g}"
        raise ValueError(f"{name} must be a number {span}, got {value!r}.")
    return float(value)
