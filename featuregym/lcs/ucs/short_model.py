"""A model of a few short rules whose votes add up. It starts from the population, and is sized on held-out rows."""

from copy import deepcopy

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.data.sampling import stratified_sample
from featuregym.lcs.ucs.calibration import log_losses
from featuregym.lcs.ucs.exact_cover import exact_cover
from featuregym.lcs.ucs.index import Conditions
from featuregym.lcs.ucs.islands import Trained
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
from featuregym.lcs.ucs.training import Examples, UCSSettings

MOST_RULES, RULES_A_CLASS = 20, 2
_SAMPLE_ROWS, _ENOUGH_HELD_OUT = 2000, 450
_CANDIDATES, _CANDIDATES_A_CLASS = 200, 10
_NEARLY_EXACT = 0.05  # The held-out error under which an exact cover is looked for.
_LEAST_SHARE, _LEAST_ROWS = 0.005, 8
_SCALES = np.array([0.05, 0.25, 0.5, 0.75, 1.0, 1.2, 1.5, 1.9, 2.5, 3.3])
_SIZES_TRIED = 20
_ABOUT_AS_WELL = 0.01, 0.02  # In log loss: a difference, plus a share; but at most a tenth of what the best gains.
_LOSS_A_CONDITION = 2.0


def shorten(
    trained: Trained,
    examples: Examples,
    folds: np.ndarray,
    settings: UCSSettings,
    rng: np.random.Generator,
    monitor: Monitor,
) -> RuleSet:
    """Return the short model, the most important rule first. Its votes have two decimals, as they are printed."""
    k, weights = examples.n_classes, examples.class_weights(settings)
    cap = settings.max_rules or max(MOST_RULES, RULES_A_CLASS * k)
    rules = exact_cover(trained.rules, examples, cap, rng) if trained.error < _NEARLY_EXACT else None
    if rules is not None:
        votes = np.full(len(rules), np.log((k - 1) * (1 - trained.error) / trained.error))
        head_starts = 0.01 * (np.arange(k) == trained.rules.prior.argmax())
    else:
        rows = stratified_sample(examples.labels, _SAMPLE_ROWS, rng, least=max(4 * _SAMPLE_ROWS // (10 * k), 10))
        sample = examples.take(rows)
        row_weights = (
            weights * np.bincount(examples.labels, minlength=k) / np.bincount(sample.labels, minlength=k).clip(1)
        )
        digits = _count_digits(examples.levels)
        size, scale = _held_out_size(trained, sample, folds[rows], row_weights, digits, cap, settings, monitor)
        model = _Additive(trained.rules, sample, row_weights, digits)
        while len(model.drafts) < size and model.grow() and not monitor.expired:
            pass
        model.revise(monitor)
        rules, pivot = model.as_rules(), _log_shares(sample, row_weights)
        votes, head_starts = scale * model.votes[k:], pivot + scale * (model.votes[:k] - pivot)
    rules = rules.measured(examples.rows, examples.labels, weights)[0]
    rules = rules.changed(
        votes=np.maximum(votes.round(2), 0.01), head_starts=(head_starts - head_starts.min()).round(2)
    )
    return rules.take(np.argsort(-rules.votes * rules.correct * weights[rules.labels], kind="stable"))


def _log_shares(sample: Examples, weights: np.ndarray) -> np.ndarray:
    """Return the logits of knowing nothing, towards which calibration shrinks."""
    masses = np.maximum(np.bincount(sample.labels, minlength=sample.n_classes) * weights, 1e-9)
    return np.log(masses / masses.sum())


def _held_out_size(
    trained: Trained,
    sample: Examples,
    folds: np.ndarray,
    row_weights: np.ndarray,
    digits: np.ndarray,
    cap: int,
    settings: UCSSettings,
    monitor: Monitor,
) -> tuple[int, float]:
    """Return how many rules to keep, and the factor that calibrates their votes."""
    sizes, k = np.unique(np.linspace(1, cap, _SIZES_TRIED).round().astype(int)), sample.n_classes
    logits, labels = [], np.empty(0, np.int32)
    for fold in np.unique(folds):
        if len(labels) >= _ENOUGH_HELD_OUT or monitor.expired or (folds == fold).all():
            break
        seen, unseen = (sample.take(np.flatnonzero(flags)) for flags in (folds != fold, folds == fold))
        model = _Additive(
            trained.by_fold[fold] if fold < len(trained.by_fold) else trained.rules, seen, row_weights, digits
        )
        history, is_growing = [], True
        for size in sizes:
            while is_growing and len(model.drafts) < size:
                is_growing = model.grow() and not monitor.expired
            history.append(model.votes.copy())
        flags = np.ones((len(model.votes), len(unseen.rows)), np.float32)
        for term, draft in enumerate(model.drafts, k):
            flags[term] = np.unpackbits(matched_rows(unseen.rows, draft).view(np.uint8), bitorder="little")[
                : flags.shape[1]
            ]
        of_class = np.eye(k, dtype=np.float32)[model.labels]
        logits.append(np.array([(flags[: len(v)].T * v.astype(np.float32)) @ of_class[: len(v)] for v in history]))
        labels = np.append(labels, unseen.labels)
    if not logits:
        return cap, 1.0
    pivot = _log_shares(sample, row_weights)
    losses = np.array(
        [log_losses(each, labels, row_weights[labels], _SCALES, pivot) for each in np.concatenate(logits, axis=1)]
    )
    best, (difference, share) = losses.min(axis=1), _ABOUT_AS_WELL
    if settings.max_rules is None:
        gain = max(losses[:, 0].min() - best.min(), 0.02)
        place = np.flatnonzero(best <= best.min() + min(best.min() * share + difference, gain / 10))[0]
    else:  # The model of all the rows can bear a little more than those of the folds.
        place = np.flatnonzero(best <= best.min() + difference)[-1]
    return int(sizes[place]), float(_SCALES[losses[place].argmin()])


class _Additive:
    """Rules that are added one at a time. Each term has a class, a vote and its rows; the first are head starts."""

    def __init__(self, population: RuleSet, examples: Examples, row_weights: np.ndarray, digits: np.ndarray) -> None:
        (levels, rows, labels, k), n = examples, len(examples.rows)
        least = np.minimum(max(_LEAST_ROWS, _LEAST_SHARE * n), np.maximum(np.bincount(labels, minlength=k) // 2, 1))
        weights, odds = row_weights[labels] / row_weights[labels].mean(), np.ones((k, n))
        self._sheet = Sheet(
            rows, labels, weights, levels.counts, levels.is_text, digits, least * 1.0, odds, odds.sum(0)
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
        for place in range(min(len(self.drafts), 3 * MOST_RULES)):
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


def _count_digits(levels: Levels) -> np.ndarray:
    """Return how many significant digits each cut has, beyond those of its feature's roundest."""
    cuts = np.abs(np.where(np.isfinite(levels.cuts), levels.cuts, 0))
    leading = cuts / 10.0 ** np.floor(np.log10(np.where(cuts > 1e-300, cuts, 1)))
    scaled = leading[..., None] * 10.0 ** np.arange(5)
    digits = (np.abs(scaled - scaled.round()) > 1e-6).sum(axis=2)
    return np.maximum(digits - np.where(np.isfinite(levels.cuts), digits, 9).min(axis=1, keepdims=True), 0).astype(
        float
    )
