"""Finished rules: which rows they match, and how they vote."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from featuregym.kernels.bits import ONE, bit, lowest_bit
from featuregym.kernels.compiling import kernel
from featuregym.kernels.lanes import WIDTH, load, splat, store, total, where_set
from featuregym.lcs.ucs.calibration import from_shares
from featuregym.lcs.ucs.index import Conditions, Index, empty_index, enter, match

_ROWS_AT_ONCE = 1 << 16


class Ballot(NamedTuple):
    """An index in which each class's rules fill whole words, so that a class's vote is a few vector sums."""

    lookup: Index
    slots: np.ndarray  # of each rule
    word_starts: np.ndarray  # (classes + 1)


@dataclass(frozen=True)
class RuleSet:
    """Rules over features with `counts` levels.

    Attributes
    ----------
    support, correct : ndarray
        Training rows that each rule matches, and those of them in its class.
    votes : ndarray
        What each rule adds to its class when it matches.
    prior : ndarray of shape (n_classes,)
        The probabilities where no rule matches.
    calibration : ndarray of shape (3,)
        What `from_shares` takes to turn shares of the vote into probabilities. With no floor, they stay as they are.
    head_starts : ndarray of shape (n_classes,), or empty
        If there are any, votes are added to them instead, and the sums are logarithms of the odds.
    """

    counts: np.ndarray
    conditions: Conditions
    labels: np.ndarray
    numerosity: np.ndarray
    support: np.ndarray
    correct: np.ndarray
    votes: np.ndarray
    prior: np.ndarray
    calibration: np.ndarray = field(default_factory=lambda: np.array([1.0, 1.0, 0.0]))
    head_starts: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.labels)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ballot"}

    def take(self, rules: np.ndarray) -> "RuleSet":
        """Return the given rules, in that order."""
        by_rule = {name: getattr(self, name)[rules] for name in ("labels", "numerosity", "support", "correct", "votes")}
        return replace(self, conditions=self.conditions.take(rules), **by_rule)

    def changed(self, **fields: Any) -> "RuleSet":
        """Return the same conditions with other votes or the like, keeping their index."""
        rules = replace(self, **fields)
        vars(rules).update({"_ballot": self._ballot} if "_ballot" in vars(self) else {})
        return rules

    def totals(self, rows: np.ndarray) -> np.ndarray:
        """Return the votes that each class gets, for rows of levels."""
        ballot = self._ballot
        votes = np.zeros(len(ballot.lookup.alive) * WIDTH, np.float32)
        votes[ballot.slots] = np.maximum(self.votes, 1e-30)  # Even the weakest rule beats having none.
        totals = np.empty((len(rows), len(self.prior)))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            _vote(ballot, votes, rows[part], np.empty_like(ballot.lookup.alive), totals[part])
        return totals

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Return each class's probability, for rows of levels."""
        if len(self.head_starts):  # Rounding settles a tie as adding the printed votes by hand would.
            return softmax(np.round(self.totals(rows) + self.head_starts, 4), axis=-1)
        return from_shares(self.totals(rows), self.prior, *self.calibration)

    def coverage(self, rows: np.ndarray) -> np.ndarray:
        """Return, for each rule, the bitset of the rows that it matches."""
        ballot = self._ballot
        covered = np.zeros((len(ballot.lookup.alive) * WIDTH, -(-len(rows) // 64)), np.uint64)
        _cover(ballot.lookup, rows, np.empty_like(ballot.lookup.alive), covered)
        return covered[ballot.slots]

    def matches(self, rows: np.ndarray) -> np.ndarray:
        """Return flags of shape (n_rows, n_rules)."""
        return np.unpackbits(self.coverage(rows).view(np.uint8), axis=1, count=len(rows), bitorder="little").T > 0

    def measured(self, rows: np.ndarray, labels: np.ndarray, class_weights: np.ndarray) -> tuple["RuleSet", np.ndarray]:
        """Return the rules with their exact record on these rows, and their accuracy under `class_weights`."""
        ballot = self._ballot
        support, correct, weighted = np.zeros((3, len(ballot.lookup.alive) * WIDTH))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            order, match_set = (
                np.argsort(labels[part].astype(np.int16), kind="stable"),
                np.empty_like(ballot.lookup.alive),
            )
            _tally(ballot, rows[part], labels[part], order, class_weights, match_set, support, correct, weighted)
        support, correct = (each[ballot.slots].astype(np.int64) for each in (support, correct))
        accuracy = correct * class_weights[self.labels] / np.maximum(weighted[ballot.slots], 1e-9)
        return self.changed(support=support, correct=correct), accuracy

    @cached_property
    def _ballot(self) -> Ballot:
        sizes = np.bincount(self.labels, minlength=len(self.prior))
        word_starts = np.append(0, np.cumsum(-(-sizes // WIDTH)))
        padding = word_starts[:-1] * WIDTH - (np.cumsum(sizes) - sizes)
        slots = np.argsort(self.labels, kind="stable").argsort() + padding[self.labels]
        index = empty_index(self.counts, max(word_starts[-1], 1) * WIDTH)
        _enter_all(index, self.conditions, slots)
        return Ballot(index, slots, word_starts)


def joined(parts: Sequence[RuleSet]) -> RuleSet:
    """Return several populations as one, in which a rule that they share has the sum of its numerosities."""
    width = max(part.conditions.features.shape[1] for part in parts)
    features, masks = (
        np.vstack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in (p.conditions[i] for p in parts)])
        for i in (0, 1)
    )
    lengths = np.concatenate([part.conditions.lengths for part in parts])
    labels, numerosity = (np.concatenate([getattr(part, name) for part in parts]) for name in ("labels", "numerosity"))
    is_set = np.arange(width) < lengths[:, None]
    keys = np.column_stack([(features * is_set).astype(np.uint64), masks * is_set, labels.astype(np.uint64)])
    _, first, places = np.unique(keys.view(f"V{8 * keys.shape[1]}").ravel(), return_index=True, return_inverse=True)
    unmeasured, numerosity = np.zeros(len(first)), np.bincount(places, numerosity).astype(np.int64)
    conditions = Conditions(features, masks, lengths).take(first)
    return RuleSet(
        parts[0].counts, conditions, labels[first], numerosity, unmeasured, unmeasured, unmeasured, parts[0].prior
    )


@kernel(allocates=False)
def _enter_all(index: Index, conditions: Conditions, slots: np.ndarray) -> None:
    for rule in range(len(slots)):
        enter(index, conditions, rule, slots[rule])


@kernel(allocates=False)
def _cover(index: Index, rows: np.ndarray, match_set: np.ndarray, covered: np.ndarray) -> None:
    for row in range(len(rows)):
        match(index, rows, row, match_set)
        for word in range(len(match_set)):
            bits = match_set[word]
            while bits:
                covered[word * WIDTH + lowest_bit(bits), row >> 6] |= bit(row)
                bits &= bits - ONE


@kernel
def _tally(
    ballot: Ballot,
    rows: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    class_weights: np.ndarray,
    match_set: np.ndarray,
    support: np.ndarray,
    correct: np.ndarray,
    weighted: np.ndarray,
) -> None:
    """Count each slot's rows one class at a time, in an `order` by class."""
    matched, start = np.zeros(len(support), np.float32), 0
    while start < len(order):
        label, stop = labels[order[start]], _count_class(ballot.lookup, rows, labels, order, start, match_set, matched)
        for slot in range(ballot.word_starts[label] * WIDTH, ballot.word_starts[label + 1] * WIDTH):
            correct[slot] += matched[slot]
        for slot in range(len(matched)):
            support[slot] += matched[slot]
            weighted[slot] += matched[slot] * class_weights[label]
            matched[slot] = 0
        start = stop


@kernel(allocates=False)
def _count_class(
    index: Index,
    rows: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    start: int,
    match_set: np.ndarray,
    matched: np.ndarray,
) -> int:
    """Count the matches of the rows of one class, from `start` in the `order`, and return where they end."""
    stop = start
    while stop < len(order) and labels[order[stop]] == labels[order[start]]:
        match(index, rows, order[stop], match_set)
        for word in range(len(match_set)):
            if match_set[word]:
                store(matched, word, load(matched, word) + where_set(match_set[word], splat(1)))
        stop += 1
    return stop


@kernel(allocates=False)
def _vote(ballot: Ballot, votes: np.ndarray, rows: np.ndarray, match_set: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(rows)):
        match(ballot.lookup, rows, row, match_set)
        for label in range(totals.shape[1]):
            vote = splat(0)
            for word in range(ballot.word_starts[label], ballot.word_starts[label + 1]):
                vote = vote + where_set(match_set[word], load(votes, word))
            totals[row, label] = total(vote)
