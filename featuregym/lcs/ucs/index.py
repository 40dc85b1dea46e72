"""The index that makes matching fast: for each level of each feature, a bitset of the rules that reject it.

A row's match set is whatever none of its levels rejects: one OR for each feature, 64 rules a word.
Its size depends on the features and the rules, never on the rows.
"""

from typing import NamedTuple

import numpy as np

from featuregym.kernels.bits import ONE, bit, clear_line, lowest_bit
from featuregym.kernels.compiling import inlined
from featuregym.kernels.lanes import WIDTH


class Conditions(NamedTuple):
    """The IF parts of many rules. Rule `r` asks, for each `i < lengths[r]`, that the level of
    `features[r, i]` be a set bit of `masks[r, i]`. Features ascend within a rule."""

    features: np.ndarray
    masks: np.ndarray
    lengths: np.ndarray

    def take(self, rules: np.ndarray) -> "Conditions":
        """Return some of the rules, in arrays no wider than they need."""
        width = max(self.lengths[rules].max(initial=0), 1)
        features, masks = (np.ascontiguousarray(each[rules, :width]) for each in (self.features, self.masks))
        return Conditions(features, masks, self.lengths[rules])


class Index(NamedTuple):
    rejects: np.ndarray  # (levels of all features, words)
    offsets: np.ndarray  # (features + 1): where each feature's levels start
    alive: np.ndarray  # (words): the slots that hold a rule


def empty_index(counts: np.ndarray, n_slots: int) -> Index:
    """Return an index for features with `counts` levels each, besides the one for a missing cell."""
    n_words = -(-n_slots // (8 * WIDTH)) * 8  # Whole cache lines.
    offsets = np.append(0, np.cumsum(counts + 1))
    storage = np.zeros(offsets[-1] * n_words + 8, np.uint64)
    rejects = storage[-storage.ctypes.data % 64 // 8 :][: offsets[-1] * n_words].reshape(-1, n_words)
    return Index(rejects, offsets, np.zeros(n_words, np.uint64))


@inlined
def enter(index: Index, conditions: Conditions, rule: int, slot: int) -> None:
    """Index a rule in a clean slot."""
    word, flag = np.uint64(slot >> 6), bit(slot)
    index.alive[word] |= flag
    for i in range(conditions.lengths[rule]):
        feature = conditions.features[rule, i]
        first, n_levels = index.offsets[feature], index.offsets[feature + 1] - index.offsets[feature]
        rejected = ~conditions.masks[rule, i] & (~np.uint64(0) >> np.uint64(64 - n_levels))
        while rejected:
            index.rejects[np.uint64(first + lowest_bit(rejected)), word] |= flag
            rejected &= rejected - ONE


@inlined
def clean(index: Index) -> None:
    """Wipe the slots of all dead rules in one sweep, which is far cheaper than one rule at a time."""
    for level in range(len(index.rejects)):
        for word in range(len(index.alive)):
            index.rejects[level, word] &= index.alive[word]


@inlined
def match(index: Index, rows: np.ndarray, row: int, match_set: np.ndarray) -> None:
    """Write the bitset of the rules that match a row."""
    n_words = len(match_set)
    for word in range(n_words):
        match_set[word] = index.alive[word]
    for feature in range(rows.shape[1]):
        first = (index.offsets[feature] + rows[row, feature]) * n_words
        for word in range(0, n_words, 8):
            clear_line(match_set, word, index.rejects, first + word)
