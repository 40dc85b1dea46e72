"""Which set of a front a selector keeps by default: the smallest that does about as well, and holds no noise."""

from collections.abc import Callable, Sequence

from featuregym._base.errors import SearchWarning, warn
from featuregym.envs.front import Entry, Features

DEFAULT_TOLERANCE = 0.01


def choose_without_noise(
    front: Sequence[Entry],
    pick: Callable[[Sequence[Entry]], int],
    real: Callable[[Features], Features],
    shrink: Callable[[Entry, Features], Entry | None],
) -> Entry:
    """Return the set that `pick` prefers, of sets in order of size, once each has lost the columns that are noise.

    `real` returns the members of a set that beat noise. `shrink` scores what is left of an entry; it may return the
    entry itself to vouch for it, or None if nothing is left.
    """
    contenders, clean = list(front), set()
    while contenders:
        contenders.sort(key=lambda entry: (len(entry.features), -entry.score))
        entry = contenders.pop(pick(contenders))
        if entry.features in clean or (rest := real(entry.features)) == entry.features:
            return entry
        if (smaller := shrink(entry, rest)) is not None:
            contenders.append(smaller)
            clean.add(smaller.features)
    warn_of_nothing()
    return front[0]


def warn_of_nothing() -> None:
    """Say that the kept column is only the best of a bad lot."""
    warn("No column tells more about the label than noise would. The best was kept; do not rely on it.", SearchWarning)


def with_entry(front: Sequence[Entry], chosen: Entry) -> list[Entry]:
    """Return the front with `chosen` in the place of its size."""
    others = (entry for entry in front if len(entry.features) != len(chosen.features))
    return sorted([*others, chosen], key=lambda entry: len(entry.features))
