"""What the label says about a rule's next condition: counted on a sample of rows, held as bitsets."""

from typing import NamedTuple

import numpy as np

from featuregym.kernels.bits import ONE, ZERO, bit, count_bits, highest_bit, lowest_bit
from featuregym.kernels.compiling import inlined, kernel
from featuregym.lcs.ucs.index import Conditions

_N_TRIES = 16


class Guide(NamedTuple):
    """A sample of the training rows. With no `n_tries`, conditions are drawn blindly, as in the paper."""

    under: np.ndarray  # (levels of all features, words): the rows below each level
    offsets: np.ndarray  # (features + 1): where each feature's levels start
    of_class: np.ndarray  # (classes + 1, words): the last holds every row
    odds: np.ndarray  # (classes): what a row of the class weighs against one of the others
    best_cuts: np.ndarray  # (classes, features): the cut that sets each class apart best
    matched: np.ndarray  # (2, words): room for the rows of a rule's own class, and of the others, that it matches
    n_tries: int  # Conditions that compete for each place.
    least_rows: int  # No condition may leave fewer of the rule's class.


def make_guide(rows: np.ndarray, labels: np.ndarray, counts: np.ndarray, weights: np.ndarray, is_used: bool) -> Guide:
    """Lay out rows of levels. `weights` are those of each class's rows."""
    n_words, offsets = -(-len(rows) // 64), np.append(0, np.cumsum(counts + 1))
    under, of_class = np.zeros((offsets[-1], n_words), np.uint64), np.zeros((len(weights) + 1, n_words), np.uint64)
    _fill(rows, labels, offsets, under, of_class)
    sizes = np.bincount(labels, minlength=len(weights))
    odds = weights * (len(labels) - sizes + 1e-9) / (weights @ sizes - weights * sizes + 1e-9)
    room = np.zeros((2, n_words), np.uint64)
    best_cuts = np.zeros((len(weights), len(counts)), np.int64)
    _find_best_cuts(under, offsets, of_class, best_cuts)
    return Guide(under, offsets, of_class, odds, best_cuts, room, _N_TRIES * is_used, 1)


@kernel(allocates=False)
def _fill(rows: np.ndarray, labels: np.ndarray, offsets: np.ndarray, under: np.ndarray, of_class: np.ndarray) -> None:
    for row in range(len(rows)):
        of_class[labels[row], row >> 6] |= bit(row)
        of_class[-1, row >> 6] |= bit(row)
        for j in range(rows.shape[1]):
            above = offsets[j] + rows[row, j] + 1
            if above < offsets[j + 1]:
                under[above, row >> 6] |= bit(row)
    for j in range(rows.shape[1]):
        for place in range(offsets[j] + 1, offsets[j + 1]):
            for word in range(under.shape[1]):
                under[place, word] |= under[place - 1, word]


@kernel(allocates=False)
def _find_best_cuts(under: np.ndarray, offsets: np.ndarray, of_class: np.ndarray, best_cuts: np.ndarray) -> None:
    for label in range(len(best_cuts)):
        size = n = 0
        for word in range(under.shape[1]):
            size, n = size + count_bits(of_class[label, word]), n + count_bits(of_class[-1, word])
        for j in range(best_cuts.shape[1]):
            best = 0.0
            for place in range(offsets[j] + 1, offsets[j + 1] - 1):
                own = rows = 0
                for word in range(under.shape[1]):
                    own += count_bits(under[place, word] & of_class[label, word])
                    rows += count_bits(under[place, word])
                chi_squared = float(own * n - rows * size) ** 2 / max(rows * (n - rows), 1)
                if chi_squared > best:
                    best, best_cuts[label, j] = chi_squared, place - offsets[j] - 1


@inlined
def start_matching(guide: Guide, conditions: Conditions, rule: int, label: int) -> tuple[int, int]:
    """Fill `matched` for a rule. Return its rows of its own class, and of the others."""
    for word in range(guide.matched.shape[1]):
        guide.matched[0, word] = guide.of_class[label, word]
        guide.matched[1, word] = guide.of_class[-1, word] & ~guide.of_class[label, word]
    for i in range(conditions.lengths[rule]):
        narrow(guide, conditions.features[rule, i], conditions.masks[rule, i])
    own, others = 0, 0
    for word in range(guide.matched.shape[1]):
        own, others = own + count_bits(guide.matched[0, word]), others + count_bits(guide.matched[1, word])
    return own, others


@inlined
def narrow(guide: Guide, feature: int, mask: np.uint64) -> None:
    """Keep in `matched` only the rows that meet a condition."""
    first, under, matched = guide.offsets[feature], guide.under, guide.matched
    low, high = lowest_bit(mask), highest_bit(mask)
    for word in range(matched.shape[1]):
        rows = under[first + high + 1, word] & ~under[first + low, word]
        matched[0, word], matched[1, word] = matched[0, word] & rows, matched[1, word] & rows
    holes = (bit(high) - bit(low)) & ~mask
    while holes != ZERO:
        level = first + lowest_bit(holes)
        for word in range(matched.shape[1]):
            rows = ~under[level + 1, word] | under[level, word]
            matched[0, word], matched[1, word] = matched[0, word] & rows, matched[1, word] & rows
        holes &= holes - ONE


@inlined
def count_within(guide: Guide, feature: int, low: int, high: int) -> tuple[int, int]:
    """Return the `matched` rows of the rule's class, and of the others, whose level is from `low` to `high`."""
    start, stop = np.uint64(guide.offsets[feature] + low), np.uint64(guide.offsets[feature] + high + 1)
    own, others = 0, 0
    for word in range(guide.matched.shape[1]):
        rows = guide.under[stop, word] & ~guide.under[start, word]
        own, others = (
            own + count_bits(rows & guide.matched[0, word]),
            others + count_bits(rows & guide.matched[1, word]),
        )
    return own, others
