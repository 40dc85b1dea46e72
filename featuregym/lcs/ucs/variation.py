"""Where new rules come from: covering, crossover and mutation. Each result still matches the current row."""

from typing import NamedTuple

import numpy as np

from featuregym.kernels.bits import ONE, ZERO, bit, highest_bit, lowest_bit
from featuregym.kernels.compiling import inlined, kernel
from featuregym.kernels.draws import uniform
from featuregym.lcs.ucs.guidance import Guide, count_within, narrow, start_matching
from featuregym.lcs.ucs.index import Conditions

_BEST_CUT_SHARE = 0.05  # The other cuts are random, so that many rules together draw a smooth border.
_LONGEST_SHIFT = 0.3  # Of a feature's levels.


class Space(NamedTuple):
    """The training rows, and what a condition on each feature may look like."""

    rows: np.ndarray  # (rows, features): levels
    counts: np.ndarray  # (features): of levels
    is_text: np.ndarray  # (features)
    clusters: np.ndarray  # (features): a rule uses at most one feature of each
    mates_apart: bool  # whether a rule seeks a mate that draws on other clusters
    lottery: np.ndarray  # features, each as often as a new condition should fall on it
    stream: np.ndarray  # (1): the random state
    guide: Guide


@inlined
def below(stream: np.ndarray, n: int) -> int:
    """Return a random whole number from 0 to ``n - 1``."""
    return int(uniform(stream) * n)


@inlined
def _interval(low: int, high: int) -> np.uint64:
    return (bit(high) - bit(low)) | bit(high)


@inlined
def _append(space: Space, conditions: Conditions, rule: int, feature: int, mask: np.uint64) -> None:
    """Add a condition, unless it accepts everything, the rule is full, or its cluster is in use."""
    length = conditions.lengths[rule]
    if length == conditions.features.shape[1] or mask == bit(space.counts[feature]) - ONE:
        return
    for i in range(length):
        if space.clusters[conditions.features[rule, i]] == space.clusters[feature]:
            return
    place = length
    while place and conditions.features[rule, place - 1] > feature:
        conditions.features[rule, place] = conditions.features[rule, place - 1]
        conditions.masks[rule, place] = conditions.masks[rule, place - 1]
        place -= 1
    conditions.features[rule, place], conditions.masks[rule, place] = feature, mask
    conditions.lengths[rule] = length + 1


@inlined
def specify(space: Space, conditions: Conditions, rule: int, row: int) -> None:
    """Try to add a random condition that the row meets."""
    feature = space.lottery[below(space.stream, len(space.lottery))]
    level, count = int(space.rows[row, feature]), space.counts[feature]
    if level == count:
        return
    if space.is_text[feature] or count == 2:
        mask = bit(level)
    else:
        low, high = level - below(space.stream, count), level + below(space.stream, count)
        mask = _interval(max(low, 0), min(high, count - 1))
    _append(space, conditions, rule, feature, mask)


@kernel(allocates=False)
def grow(space: Space, conditions: Conditions, rule: int, row: int, label: int) -> None:
    """Add conditions that the row meets, each the most telling of a few, until the rule makes no mistake.

    They are judged on the rows that the rule matches so far, so columns that tell only together count too.
    """
    guide = space.guide
    own, others = start_matching(guide, conditions, rule, label)
    odds, least = guide.odds[label], min(guide.least_rows, max(own // 2, 1))
    for _ in range(conditions.features.shape[1]):
        if conditions.lengths[rule] and not others:
            return
        best, chosen, accepted, left = 0.0, 0, ZERO, (own, others)
        for _ in range(guide.n_tries):
            feature = space.lottery[below(space.stream, len(space.lottery))]
            level, count = int(space.rows[row, feature]), space.counts[feature]
            if level == count or count == 1:
                continue
            if space.is_text[feature]:
                other = below(space.stream, count)
                low = high = other if count > 2 and uniform(space.stream) < 0.5 else level
            else:
                is_best = uniform(space.stream) < _BEST_CUT_SHARE
                cut = guide.best_cuts[label, feature] if is_best else below(space.stream, count - 1)
                low, high = (0, cut) if level <= cut else (cut + 1, count - 1)
            mask, (a, b) = _interval(low, high), count_within(guide, feature, low, high)
            if not low <= level <= high:  # It excludes a category.
                known_a, known_b = count_within(guide, feature, 0, count - 1)
                mask, a, b = (bit(count) - ONE) & ~mask, known_a - a, known_b - b
            # The fall in Gini impurity, if the row's side is the purer one.
            lean, inside, outside = a * others - b * own, odds * a + b, odds * (own - a) + others - b
            if lean > 0 and a >= least and lean * float(lean) > best * inside * outside:
                best, chosen, accepted, left = lean * float(lean) / (inside * outside), feature, mask, (a, b)
        if best == 0:
            return
        if _tighten(space, conditions, rule, chosen, accepted):
            narrow(guide, chosen, accepted)
            own, others = left


@inlined
def _tighten(space: Space, conditions: Conditions, rule: int, feature: int, mask: np.uint64) -> bool:
    """Narrow the rule's condition on a feature, or add one. Return whether that was possible."""
    length = conditions.lengths[rule]
    for i in range(length):
        if conditions.features[rule, i] == feature:
            conditions.masks[rule, i] &= mask
            return True
    _append(space, conditions, rule, feature, mask)
    return conditions.lengths[rule] > length


@inlined
def cover(space: Space, conditions: Conditions, rule: int, row: int, label: int, p_spec: float) -> None:
    """Write a new rule for a row: guided, or else with conditions on about a share `p_spec` of the features."""
    wanted = int(p_spec * len(space.counts) + uniform(space.stream))
    wanted = max(1, min(wanted, conditions.features.shape[1]))
    conditions.lengths[rule] = 0
    if space.guide.n_tries:
        grow(space, conditions, rule, row, label)
        wanted = 1
    for _ in range(4 * wanted):
        if conditions.lengths[rule] < wanted:
            specify(space, conditions, rule, row)


@inlined
def cross(space: Space, conditions: Conditions, child: int, mother: int, father: int, swapped: np.uint64) -> None:
    """Uniform crossover: the child takes the father's say on each feature whose bit is set in `swapped`."""
    features, masks = conditions.features, conditions.masks
    length = 0
    for i in range(conditions.lengths[mother]):
        features[child, length], masks[child, length] = features[mother, i], masks[mother, i]
        length += not swapped & bit(features[mother, i])
    conditions.lengths[child] = length
    for i in range(conditions.lengths[father]):
        if swapped & bit(features[father, i]):
            _append(space, conditions, child, features[father, i], masks[father, i])


@inlined
def mutate(space: Space, conditions: Conditions, rule: int, row: int, label: int, rate: float) -> None:
    """With the chance `rate`, drop each condition; with twice that, reshape it. Then add conditions.

    A guide adds as many as the rule needs. Without one, each free place is filled with the chance `rate`.
    """
    features, masks, stream = conditions.features, conditions.masks, space.stream
    n_free, length = features.shape[1] - conditions.lengths[rule], 0
    for i in range(conditions.lengths[rule]):
        feature, mask, draw = features[rule, i], masks[rule, i], uniform(stream)
        if draw < rate:
            mask = ZERO
        elif draw < 3 * rate and space.counts[feature] > 2:
            mask = _reshape(space, feature, mask, int(space.rows[row, feature]))
        features[rule, length], masks[rule, length] = feature, mask
        length += ZERO < mask < bit(space.counts[feature]) - ONE
    conditions.lengths[rule] = length
    if space.guide.n_tries:
        grow(space, conditions, rule, row, label)
        return
    for _ in range(int(n_free * rate + uniform(stream))):
        specify(space, conditions, rule, row)


@inlined
def _reshape(space: Space, feature: int, mask: np.uint64, level: int) -> np.uint64:
    """Move one end of an interval, or let one category in or out."""
    count = space.counts[feature]
    if space.is_text[feature]:
        return (mask ^ bit(below(space.stream, count))) | bit(level)
    low, high = lowest_bit(mask), highest_bit(mask)
    draw = 2 * uniform(space.stream) - 1
    shift = int(np.copysign(1 + draw * draw * count * _LONGEST_SHIFT, draw))
    if uniform(space.stream) < 0.5:
        return _interval(max(0, min(low + shift, level)), high)
    return _interval(low, min(count - 1, max(high + shift, level)))
