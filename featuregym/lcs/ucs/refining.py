"""The kernels of the short model: improve one rule's conditions, and refit all the votes.

The model is multinomial logistic: a rule adds its vote to the logit of its own class. A rule's worth is the fall in
log loss that one Newton step promises, less a charge for each condition.
"""

from typing import NamedTuple

import numpy as np

from featuregym.kernels.bits import ONE, ZERO, bit, count_bits, highest_bit, lowest_bit
from featuregym.kernels.compiling import inlined, kernel

MOST_CONDITIONS = 4
MOST_VALUES = 3  # That a text condition names, or excludes.
ROWS_A_VALUE = 5  # Fewer do not earn it a mention.
RIDGE = 7.0  # Strong, so that a rule of few rows gets a small vote, and broad rules are preferred.
_MOST_MOVES = 8
_CHARGE, _CHARGE_A_DIGIT = 0.035, 0.1  # For each nat that it takes to name a condition; for each digit of its cut.


class Sheet(NamedTuple):
    """The training rows, and the model's present odds on them."""

    rows: np.ndarray  # (rows, features): levels
    labels: np.ndarray
    weights: np.ndarray
    counts: np.ndarray  # (features): of levels
    is_text: np.ndarray
    digits: np.ndarray  # (features, 64): of each cut
    clusters: np.ndarray  # (features): a rule uses at most one feature of each
    most_conditions: int
    least_rows: np.ndarray  # (classes): that a rule must match
    odds: np.ndarray  # (classes, rows)
    sums: np.ndarray  # (rows): of the odds


class Draft(NamedTuple):
    """One rule's conditions. A feature may have two, which are the ends of an interval."""

    features: np.ndarray
    masks: np.ndarray
    length: np.ndarray  # (1)


@inlined
def _worth(gradient: float, curvature: float) -> float:
    return max(gradient, 0.0) ** 2 / (curvature + RIDGE) / 2


@inlined
def _slopes(sheet: Sheet, label: int, row: int) -> tuple[float, float]:
    chance = sheet.odds[label, row] / sheet.sums[row]
    return sheet.weights[row] * ((sheet.labels[row] == label) - chance), sheet.weights[row] * chance * (1 - chance)


@inlined
def _charge(sheet: Sheet, feature: int, mask: np.uint64) -> float:
    count, choices = sheet.counts[feature], float(len(sheet.counts))
    if sheet.is_text[feature]:
        n_values = min(count_bits(mask), count + 1 - count_bits(mask))
        # Among many values, a few always look good by luck, the more so the fewer the classes.
        return _CHARGE * (np.log(choices) + n_values * np.log(count) * (1 + count / len(sheet.odds)))
    cut = highest_bit(mask) if mask & ONE else lowest_bit(mask) - 1
    return _CHARGE * np.log(choices * min(count, 16)) + _CHARGE_A_DIGIT * sheet.digits[feature, cut]


@kernel
def candidate_worths(sheet: Sheet, coverage: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the worth of each rule, given the bitset of its rows, before any charge."""
    worths, slopes, known = np.zeros(len(labels)), np.empty((len(sheet.labels), 2)), -1
    for rule in range(len(labels)):
        if labels[rule] != known:  # They come class by class.
            known = labels[rule]
            for row in range(len(slopes)):
                slopes[row, 0], slopes[row, 1] = _slopes(sheet, known, row)
        gradient = curvature = 0.0
        for word in range(coverage.shape[1]):
            bits = coverage[rule, word]
            while bits:
                row = word * 64 + lowest_bit(bits)
                gradient, curvature, bits = gradient + slopes[row, 0], curvature + slopes[row, 1], bits & (bits - ONE)
        worths[rule] = _worth(gradient, curvature)
    return worths


@kernel
def refine(sheet: Sheet, draft: Draft, label: int) -> float:
    """Drop, replace or add the condition that helps most, until none does. Return the rule's net worth."""
    (n, d), (features, masks, _) = sheet.rows.shape, draft
    slopes, blamed = np.empty((n, 2)), np.empty(n, np.int64)
    for row in range(n):
        slopes[row, 0], slopes[row, 1] = _slopes(sheet, label, row)
    # Gradient, curvature and rows: of those that fail only condition i; the last, of those that fail none.
    sums = np.empty((len(features) + 1, 3))
    starts = np.append(0, np.cumsum(sheet.counts + 1))
    cells, value = np.empty((MOST_CONDITIONS + 1, starts[-1], 3)), -np.inf
    for n_moves in range(len(features) + _MOST_MOVES):
        length, least = draft.length[0], sheet.least_rows[label]
        is_short = length <= sheet.most_conditions
        sums[:], cells[: (length + 1) * is_short] = 0, 0
        charges = np.array([_charge(sheet, features[i], masks[i]) for i in range(length)] + [0.0])
        blamed[:] = length
        for i in range(length):
            for row in range(n):
                if not masks[i] >> np.uint64(sheet.rows[row, features[i]]) & ONE:
                    blamed[row] = i if blamed[row] == length else -1
        for row in range(n):
            i, g, h = blamed[row], slopes[row, 0], slopes[row, 1]
            if i >= 0:
                sums[i, 0], sums[i, 1], sums[i, 2] = sums[i, 0] + g, sums[i, 1] + h, sums[i, 2] + 1
                for j in range(d * is_short):
                    cell = np.uint64(starts[j] + sheet.rows[row, j])
                    cells[i, cell, 0] += g
                    cells[i, cell, 1] += h
                    cells[i, cell, 2] += 1
        charged, value = charges.sum(), -np.inf
        if length and is_short and sums[length, 2] >= least:
            value = _worth(sums[length, 0], sums[length, 1]) - charged
        best, place, feature, mask = value + 1e-6, -1, 0, ZERO
        for i in range(length):
            sums[i] += sums[length]
            dropped = _worth(sums[i, 0], sums[i, 1]) - charged + charges[i]
            if length > 1 and dropped > best and (value == -np.inf or sums[i, 2] >= least):
                best, place, mask = dropped, i, ZERO
            if is_short:
                cells[i] += cells[length]
        for i in range(min(length + 1, sheet.most_conditions) * is_short):
            for j in range(d):
                is_taken = False
                for other in range(length):
                    is_kin = sheet.clusters[features[other]] == sheet.clusters[j]
                    is_taken |= is_kin and other != i and features[other] != j
                if is_taken:
                    continue
                bar = best + charged - charges[i]
                net, found = _best_condition(sheet, j, cells[i, starts[j] : starts[j + 1]], sums[i], least, bar)
                if found != ZERO:
                    best, place, feature, mask = net - charged + charges[i], i, j, found
        if place < 0 or n_moves + 1 == len(features) + _MOST_MOVES:
            break
        if mask == ZERO:
            features[place], masks[place], draft.length[0] = features[length - 1], masks[length - 1], length - 1
        else:
            features[place], masks[place], draft.length[0] = feature, mask, max(length, place + 1)
    return value


@inlined
def _best_condition(
    sheet: Sheet, feature: int, cells: np.ndarray, whole: np.ndarray, least: float, bar: float
) -> tuple[float, np.uint64]:
    """Return the best worth less its charge, and the condition; no mask unless that beats `bar`."""
    count, best = sheet.counts[feature], ZERO
    known = bit(count) - ONE
    for side in range(2):
        g = h = n = 0.0
        taken = ZERO
        n_steps = count - 1
        if sheet.is_text[feature]:  # Of "in" and "not in", only the one with the shorter list is tried.
            n_values = 0
            for level in range(count):
                n_values += cells[level, 2] >= min(least, ROWS_A_VALUE)
            n_steps = min(max((n_values - side) // 2, 1), MOST_VALUES) * (count > 1 + side)
        for step in range(n_steps):
            level, sign = count - 1 - step if side else step, 1 - 2 * side
            if sheet.is_text[feature]:  # The values that help most or, to be excluded, least.
                keenest = -np.inf
                for other in range(count):
                    keenness = sign * cells[other, 0] / np.sqrt(cells[other, 1] + RIDGE)
                    if keenness > keenest and not taken & bit(other) and cells[other, 2] >= min(least, ROWS_A_VALUE):
                        keenest, level = keenness, other
                if keenest == -np.inf:
                    break
            g, h, n, taken = g + cells[level, 0], h + cells[level, 1], n + cells[level, 2], taken | bit(level)
            gradient, curvature, rows, mask = g, h, n, taken
            if side and sheet.is_text[feature]:
                gradient, curvature, rows, mask = (
                    whole[0] - g,
                    whole[1] - h,
                    whole[2] - n,
                    (known | bit(count)) & ~taken,
                )
            if gradient > 0 and rows >= least and gradient * gradient > 2 * bar * (curvature + RIDGE):
                net = _worth(gradient, curvature) - _charge(sheet, feature, mask)
                if net > bar:
                    bar, best = net, mask
    return bar, best


@kernel
def matched_rows(rows: np.ndarray, draft: Draft) -> np.ndarray:
    """Return the bitset of the rows that meet a rule's conditions."""
    matched = np.zeros(-(-len(rows) // 64), np.uint64)
    for row in range(len(rows)):
        meets = ONE
        for i in range(draft.length[0]):
            meets &= draft.masks[i] >> np.uint64(rows[row, draft.features[i]])
        matched[row >> 6] |= meets << np.uint64(row & 63)
    return matched


@kernel(allocates=False)
def shift_vote(sheet: Sheet, matched: np.ndarray, label: int, change: float) -> None:
    """Add to a class's logit on some rows."""
    factor = np.exp(change)
    for word in range(len(matched)):
        bits = matched[word]
        while bits:
            row, bits = word * 64 + lowest_bit(bits), bits & (bits - ONE)
            before = sheet.odds[label, row]
            sheet.odds[label, row] = before * factor
            sheet.sums[row] = max(sheet.sums[row] + before * (factor - 1), before * factor)


@kernel(allocates=False)
def refit_votes(
    sheet: Sheet, matched: np.ndarray, labels: np.ndarray, votes: np.ndarray, terms: np.ndarray, n_passes: int
) -> None:
    """Take Newton steps on the votes of some `terms` in turn. The first of all terms are the classes' head starts."""
    for _ in range(n_passes):
        for term in terms:
            is_rule = term >= len(sheet.odds)
            ridge = RIDGE if is_rule else RIDGE / 10
            gradient, curvature = -ridge * votes[term] / 2, ridge / 2
            for word in range(matched.shape[1]):
                bits = matched[term, word]
                while bits:
                    g, h = _slopes(sheet, labels[term], word * 64 + lowest_bit(bits))
                    gradient, curvature, bits = gradient + g, curvature + h, bits & (bits - ONE)
            change = max(min(gradient / curvature, 1.5), max(-1.5, -votes[term]) if is_rule else -1.5)
            votes[term] += change
            shift_vote(sheet, matched[term], labels[term], change)
