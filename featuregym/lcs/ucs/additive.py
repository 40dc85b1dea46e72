"""Short rules whose votes add up, grown one at a time from a population's."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.lcs.ucs.index import Conditions
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.refining import (
    MOST_CONDITIONS,
    MOST_VALUES,
    RIDGE,
    ROWS_A_VALUE,
    Draft,
    Sheet,
    candidate_worths,
    matched_rows,
    refine,
    refit_votes,
    shift_vote,
)
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.training import Examples

_CANDIDATES, _CANDIDATES_A_CLASS = 200, 10
_LEAST_SHARE, _LEAST_ROWS = 0.005, 8
_LOSS_A_CONDITION = 2.0
_MOST_REVISED = 60


class Setup(NamedTuple):
    """What every fit on one table shares."""

    row_weights: np.ndarray  # (classes)
    digits: np.ndarray
    clusters: np.ndarray
    most_conditions: int


class Additive:
    """Rules that are added one at a time. Each term has a class, a vote and its rows; the first are head starts."""

    def __init__(self, population: RuleSet, examples: Examples, setup: Setup) -> None:
        (levels, rows, labels, k), n = examples, len(examples.rows)
        least = np.minimum(max(_LEAST_ROWS, _LEAST_SHARE * n), np.maximum(np.bincount(labels, minlength=k) // 2, 1))
        weights, odds = setup.row_weights[labels] / setup.row_weights[labels].mean(), np.ones((k, n))
        # Where most classes are tiny, the ridge would leave no rule worth its charge.
        sizes = np.bincount(labels)
        weights *= max(1, _LEAST_ROWS / np.median(sizes[sizes > 0]))
        self._sheet = Sheet(
            rows,
            labels,
            weights,
            levels.counts,
            levels.is_text,
            setup.digits,
            setup.clusters,
            setup.most_conditions,
            least * 1.0,
            odds,
            odds.sum(0),
        )
        self._population, self._candidates = population, _candidates(population, k)
        self._coverage = self._candidates.coverage(rows)
        self.drafts: list[Draft] = []
        self.labels, self.votes = np.arange(k), np.zeros(k)
        self._matched = np.tile(matched_rows(rows, _draft([], [])), (k, 1))
        self._refit(np.arange(k), 4)

    def grow(self) -> bool:
        """Add the best rule, and return whether any was worth its charge. The first always is."""
        worth, draft, label = self._best_rule()
        if worth == -np.inf or (worth <= 0 and self.drafts):
            return False
        self.drafts.append(draft)
        self.labels, self.votes = np.append(self.labels, label), np.append(self.votes, 0.0)
        self._matched = np.vstack([self._matched, matched_rows(self._sheet.rows, draft)])
        self._refit(np.array([len(self.votes) - 1, label]), 3)
        if len(self.drafts) % (1 + len(self._sheet.odds) // 30) == 0:  # With many classes, one rule changes little.
            self._refit(np.arange(len(self.votes)), 1 + 8 // len(self.drafts))
        return True

    def revise(self, monitor: Monitor) -> None:
        """Choose each rule again, now that the others are known, wherever that lowers the loss."""
        k = len(self._sheet.odds)
        self._refit(np.arange(len(self.votes)), 2)
        for place in range(min(len(self.drafts), _MOST_REVISED)):
            if monitor.expired:
                break
            term, loss = k + place, self._loss()
            before = deepcopy((self._sheet.odds, self._sheet.sums, self._matched, self.labels, self.votes))
            shift_vote(self._sheet, self._matched[term], self.labels[term], -self.votes[term])
            self._refit(self.labels[term : term + 1], 1)
            worth, draft, self.labels[term] = self._best_rule((deepcopy(self.drafts[place]), self.labels[term]))
            self._matched[term], self.votes[term] = matched_rows(self._sheet.rows, draft), 0
            self._refit(np.array([term, self.labels[term]]), 4)
            extra = draft.length[0] - self.drafts[place].length[0]
            if worth > -np.inf and self._loss() + _LOSS_A_CONDITION * extra < loss:
                self.drafts[place] = draft
            else:
                self._sheet.odds[:], self._sheet.sums[:], self._matched, self.labels, self.votes = before
        self._refit(np.arange(len(self.votes)), 6)

    def logits(self, rows: np.ndarray, history: list[np.ndarray]) -> np.ndarray:
        """Return the logits of other rows under each of some earlier states of `votes`."""
        flags, k = np.ones((len(rows), len(self.votes)), np.float32), len(self._sheet.odds)
        for term, draft in enumerate(self.drafts, k):
            flags[:, term] = np.unpackbits(matched_rows(rows, draft).view(np.uint8), count=len(rows), bitorder="little")
        of_class = np.eye(k, dtype=np.float32)[self.labels]
        return np.array([(flags[:, : len(each)] * each.astype(np.float32)) @ of_class[: len(each)] for each in history])

    def as_rules(self) -> RuleSet:
        """Return the rules that still have a vote, not yet measured, and keep only their terms."""
        k = len(self._sheet.odds)
        totals: dict[tuple, float] = {}
        for (features, masks, (length,)), label, vote in zip(self.drafts, self.labels[k:], self.votes[k:], strict=True):
            merged: dict[int, int] = {}
            for feature, mask in zip(features[:length].tolist(), masks[:length].tolist(), strict=True):
                merged[feature] = merged.get(feature, mask) & mask
            key = (label, *sorted(merged.items()))
            totals[key] = totals.get(key, 0) + vote
        totals = {key: vote for key, vote in totals.items() if vote >= min(0.05, max(totals.values()))}
        n = len(totals)
        conditions = Conditions(
            np.zeros((n, MOST_CONDITIONS), np.int32), np.zeros((n, MOST_CONDITIONS), np.uint64), np.zeros(n, np.int32)
        )
        for rule, (_, *pairs) in enumerate(totals):
            conditions.lengths[rule] = len(pairs)
            for i, (feature, mask) in enumerate(pairs):
                conditions.features[rule, i], conditions.masks[rule, i] = feature, mask
        self.votes, zeros = np.append(self.votes[:k], list(totals.values())), np.zeros(n)
        labels, counts, prior = (
            np.array([key[0] for key in totals], np.int32),
            self._sheet.counts,
            self._population.prior,
        )
        return RuleSet(counts, conditions, labels, np.ones(n, np.int64), zeros, zeros, zeros, prior)

    def _best_rule(self, own: tuple[Draft, int] | None = None) -> tuple[float, Draft, int]:
        """Refine the population's best rule, and also `own` or else a blank one of the same class."""
        starts = [] if own is None else [own]
        if len(self._candidates):
            best = int(candidate_worths(self._sheet, self._coverage, self._candidates.labels).argmax())
            starts.append((self._as_draft(best), int(self._candidates.labels[best])))
        if own is None:
            starts.append((_draft([], []), starts[0][1] if starts else 0))
        refined = [(refine(self._sheet, draft, int(label)), draft, label) for draft, label in starts]
        return max(refined, key=lambda each: each[0])

    def _as_draft(self, rule: int) -> Draft:
        """Split intervals into their ends, and put each text condition in the shorter of its two forms."""
        features, masks, lengths = self._candidates.conditions
        pairs = []
        for feature, mask in zip(features[rule, : lengths[rule]].tolist(), masks[rule].tolist(), strict=False):
            count = int(self._sheet.counts[feature])
            known = (1 << count) - 1
            if not self._sheet.is_text[feature]:
                ends = (1 << mask.bit_length()) - 1, known & -(mask & -mask)
                pairs += [(feature, end) for end in ends if end != known]
                continue
            sizes = np.bincount(self._sheet.rows[:, feature], minlength=count)[:count]
            common = sum(1 << level for level in np.flatnonzero(sizes >= ROWS_A_VALUE).tolist())
            named, excluded = mask & common, ~mask & common
            if 0 < named.bit_count() <= min(MOST_VALUES, excluded.bit_count()):
                pairs.append((feature, named))
            elif 0 < excluded.bit_count() <= min(MOST_VALUES, named.bit_count()):
                pairs.append((feature, (known | 1 << count) & ~excluded))
        return _draft([feature for feature, _ in pairs], [mask for _, mask in pairs])

    def _refit(self, terms: np.ndarray, n_passes: int) -> None:
        refit_votes(self._sheet, self._matched, self.labels, self.votes, terms, n_passes)

    def _loss(self) -> float:
        sheet = self._sheet
        chances = sheet.odds[sheet.labels, np.arange(len(sheet.sums))] / sheet.sums
        return float(-(sheet.weights * np.log(chances)).sum() + (self.votes[len(sheet.odds) :] ** 2).sum() * RIDGE / 4)


def _draft(features: list[int], masks: list[int]) -> Draft:
    room = [0] * MOST_CONDITIONS
    return Draft(np.array(features + room, np.int64), np.array(masks + room, np.uint64), np.array([len(features)]))


def _candidates(population: RuleSet, n_classes: int) -> RuleSet:
    """Return an even spread of each class's rules, from the broadest to the narrowest, class by class."""
    order, most = (
        np.lexsort((-population.correct, population.labels)),
        max(_CANDIDATES // n_classes, _CANDIDATES_A_CLASS),
    )
    sizes = np.bincount(population.labels, minlength=n_classes)
    places = np.arange(len(order)) - (np.cumsum(sizes) - sizes).repeat(sizes)
    return population.take(order[places % (-(-sizes // most)).clip(1).repeat(sizes) == 0])


def count_digits(levels: Levels) -> np.ndarray:
    """Return how many significant digits each cut has, beyond those of its feature's roundest."""
    cuts = np.abs(np.where(np.isfinite(levels.cuts), levels.cuts, 0))
    leading = cuts / 10.0 ** np.floor(np.log10(np.where(cuts > 1e-300, cuts, 1)))
    scaled = leading[..., None] * 10.0 ** np.arange(5)
    digits = (np.abs(scaled - scaled.round()) > 1e-6).sum(axis=2)
    return np.maximum(digits - np.where(np.isfinite(levels.cuts), digits, 9).min(axis=1, keepdims=True), 0).astype(
        float
    )
