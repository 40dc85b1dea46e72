"""An exact cover: a few of the population's rules that between them get every training row right."""

from dataclasses import replace

import numpy as np

from featuregym.data.sampling import stratified_sample
from featuregym.kernels.bits import ONE, count_bits
from featuregym.kernels.compiling import kernel
from featuregym.lcs.ucs.index import Conditions
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.training import Examples

_SAMPLE_ROWS, _MOST_ROUNDS = 4096, 3
_MOST_CONDITIONS = 6
# A cover is shaky if it spends a rule on at most `_FEW_ROWS` for more than this share of the rows.
# As with Good and Turing's estimate, that is about the share of new rows that it will miss.
_SHAKY_SHARE = 0.002
_FEW_ROWS = 3


def exact_cover(rules: RuleSet, examples: Examples, cap: int, rng: np.random.Generator) -> RuleSet | None:
    """Return at most `cap` short rules that make no mistake and miss no row, if the population holds a sound set."""
    rules = rules.take(np.flatnonzero((rules.correct == rules.support) & (rules.support > 0)))
    if not len(rules):
        return None
    rows = stratified_sample(examples.labels, _SAMPLE_ROWS, rng, least=50)
    for _ in range(_MOST_ROUNDS):  # The rows that a cover of the sample misses join it for the next round.
        chosen, gains = _cover(rules.coverage(examples.rows[rows]), rules.numerosity**0.5, 3 * cap)
        if gains.sum() < len(rows) or (gains <= _FEW_ROWS).sum() > _SHAKY_SHARE * len(rows):
            return None
        if not len(missed := np.flatnonzero(~rules.take(chosen).totals(examples.rows).any(axis=1))):
            break
        rows = np.append(rows, missed[:_SAMPLE_ROWS])
    few = rules.take(chosen)
    _drop_idle_conditions(few.conditions, few.labels, examples.rows.T.copy(), examples.labels)
    _shorten_lists(few, examples)
    # Now that they are wider, some rules make others unnecessary.
    few = few.take(_needed(few.coverage(examples.rows), np.argsort(few.numerosity, kind="stable")))
    if (
        len(few) > cap
        or few.conditions.lengths.max() > _MOST_CONDITIONS
        or not few.totals(examples.rows).any(axis=1).all()
    ):
        return None
    return replace(few, numerosity=np.ones_like(few.numerosity))


def _shorten_lists(rules: RuleSet, examples: Examples) -> None:
    """Let each text condition name only the values that it needs or, if they are fewer, those that it must exclude."""
    features, masks, lengths = rules.conditions
    for rule, label in enumerate(rules.labels):
        own = features[rule, : lengths[rule]]
        for i in np.flatnonzero(examples.levels.is_text[own] & (rules.counts[own] > 2)):
            meets = masks[rule, : len(own)] >> examples.rows[:, own] & ONE > 0
            rest, column = np.delete(meets, i, axis=1).all(axis=1), examples.rows[:, own[i]]
            needed, barred = (
                np.unique(column[rest & flags]).tolist() for flags in (meets[:, i], examples.labels != label)
            )
            count = int(rules.counts[own[i]])
            if 0 < len(barred) < len(needed) and count not in barred:
                masks[rule, i] = (2 << count) - 1 - sum(1 << level for level in barred)
            elif needed:
                masks[rule, i] = sum(1 << level for level in needed)


def _needed(hits: np.ndarray, weakest_first: np.ndarray) -> np.ndarray:
    """Return the rules left after dropping each one whose rows the others cover."""
    covers = np.unpackbits(hits.view(np.uint8), axis=1).view(bool)
    n_covering, needed = covers.sum(axis=0), []
    for rule in weakest_first:
        if (n_covering[covers[rule]] == 1).any():
            needed.append(rule)
        else:
            n_covering -= covers[rule]
    return np.sort(needed).astype(np.int64)


@kernel
def _cover(hits: np.ndarray, merits: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Take the rule with the most merit × new rows until no row is left. Return the rules and their new rows."""
    covered = np.zeros(hits.shape[1], np.uint64)
    bounds = merits * (64.0 * hits.shape[1])  # A rule's value can only fall, so an old one is an upper bound.
    chosen, gains, n = np.empty(len(hits), np.int64), np.empty(len(hits), np.int64), 0
    while n < min(most, len(hits)):
        best = 0.0
        for rule in range(len(hits)):
            if bounds[rule] > best:
                gain = 0
                for word in range(len(covered)):
                    gain += count_bits(hits[rule, word] & ~covered[word])
                bounds[rule] = gain * merits[rule]
                if bounds[rule] > best:
                    best, chosen[n], gains[n] = bounds[rule], rule, gain
        if best == 0:
            break
        for word in range(len(covered)):
            covered[word] |= hits[chosen[n], word]
        n += 1
    return chosen[:n], gains[:n]


@kernel
def _drop_idle_conditions(
    conditions: Conditions, predictions: np.ndarray, columns: np.ndarray, labels: np.ndarray
) -> None:
    """Remove each condition that is never the only one to keep out a row of another class."""
    features, masks, lengths = conditions
    failures = np.empty(len(labels), np.uint32)
    for rule in range(len(lengths)):
        # A row that does not matter gets so many failures that no condition is ever the only one against it.
        for row in range(len(labels)):
            failures[row] = 0 if labels[row] != predictions[rule] else 1 << 30
        for i in range(lengths[rule]):
            column, rejected = columns[features[rule, i]], ~masks[rule, i]
            for row in range(len(labels)):
                failures[row] += rejected >> np.uint64(column[row]) & ONE
        length = 0
        for i in range(lengths[rule]):
            column, rejected = columns[features[rule, i]], ~masks[rule, i]
            needed = np.uint64(length == 0 and i == lengths[rule] - 1)
            for row in range(len(labels)):
                needed |= rejected >> np.uint64(column[row]) & np.uint64(failures[row] == 1)
            if needed:
                features[rule, length], masks[rule, length] = features[rule, i], masks[rule, i]
                length += 1
            else:
                for row in range(len(labels)):
                    failures[row] -= rejected >> np.uint64(column[row]) & ONE
        lengths[rule] = length
