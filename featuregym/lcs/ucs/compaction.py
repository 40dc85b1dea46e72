"""The few rules that matter: greedy covers of the training rows."""

from dataclasses import replace

import numpy as np

from featuregym.data.sampling import stratified_sample
from featuregym.kernels.bits import ONE, count_bits
from featuregym.kernels.compiling import kernel
from featuregym.lcs.ucs.index import Conditions
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.training import Examples, UCSSettings

SHRINKAGE = 10
MAX_COVERS = 10
_SAMPLE_ROWS = 4096
# A cover is shaky if it spends a rule on at most `_FEW_ROWS` for more than this share of the rows.
# As with Good and Turing's estimate, that is about the share of new rows that it will miss.
_SHAKY_SHARE = 0.002
_FEW_ROWS = 3


def compact(rules: RuleSet, examples: Examples, settings: UCSSettings, rng: np.random.Generator) -> RuleSet:
    """Return one cover of the rows if it is sound; else several, which vote, in a tenth of the rules.

    The rules come in the order that they were picked, so the first few already tell the whole story.
    """
    sample = stratified_sample(examples.labels, _SAMPLE_ROWS, rng, least=50)
    rows, labels = examples.rows[sample], examples.labels[sample]
    weights = examples.class_weights(settings)
    in_class = np.zeros((examples.n_classes, -(-len(rows) // 64) * 64), bool)
    in_class[labels, np.arange(len(rows))] = True
    of_class = np.packbits(in_class, axis=1, bitorder="little").view(np.uint64)
    hits = rules.coverage(rows) & of_class[rules.labels]
    merits = rules.votes / rules.numerosity**0.5 * weights[rules.labels]

    chosen, gains = _cover(hits, merits)
    if (gains <= _FEW_ROWS).sum() > _SHAKY_SHARE * len(rows):
        most = max(len(rules) // SHRINKAGE, min(len(chosen), 2 * examples.n_classes))
        for _ in range(MAX_COVERS - 1):
            if len(chosen) < most:
                merits[chosen] = 0
                chosen = np.append(chosen, _cover(hits, merits)[0])
        few = rules.take(chosen[:most])
        _drop_idle_conditions(few.conditions, few.labels, rows.T.copy(), labels, cautious=True)
    else:
        few = rules.take(chosen)
        _drop_idle_conditions(few.conditions, few.labels, rows.T.copy(), labels, cautious=False)
        # Now that they are wider, some rules make others unnecessary.
        few = few.take(_needed(few.coverage(rows) & of_class[few.labels], np.argsort(merits[chosen], kind="stable")))
    return replace(few, numerosity=np.ones_like(few.numerosity)).measured(
        examples.rows, examples.labels, weights, settings.nu
    )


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
def _cover(hits: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the rule with the most merit × new rows until no row is left. Return the rules and their new rows."""
    covered = np.zeros(hits.shape[1], np.uint64)
    bounds = merits * (64.0 * hits.shape[1])  # A rule's value can only fall, so an old one is an upper bound.
    chosen, gains, n = np.empty(len(hits), np.int64), np.empty(len(hits), np.int64), 0
    while n < len(hits):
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
    conditions: Conditions, predictions: np.ndarray, columns: np.ndarray, labels: np.ndarray, cautious: bool
) -> None:
    """Remove each condition that is never the only one to keep out a row of another class (if `cautious`: any row)."""
    features, masks, lengths = conditions
    failures = np.empty(len(labels), np.uint32)
    for rule in range(len(lengths)):
        # A row that does not matter gets so many failures that no condition is ever the only one against it.
        for row in range(len(labels)):
            failures[row] = 0 if cautious or labels[row] != predictions[rule] else 1 << 30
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
