"""UCS with rows held out from its parts, which shows how far to trust it at little cost.

By default the population is four islands, each of which never sees one fold. With the paper's blind covering it is
whole, and a small pilot run sees no rows of one fold.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.data.sampling import stratified_sample
from featuregym.lcs.ucs.calibration import fit_shares, judging_weights
from featuregym.lcs.ucs.rule_set import RuleSet, joined
from featuregym.lcs.ucs.training import Evolution, Examples, UCSSettings, made_strict, with_votes

N_FOLDS = 4
_LEAST_ISLAND = 25
_PILOT_SHARE = 0.2
# An island first grows broad rules under little pressure, which suits noise, and then ever finer ones.
_EARLY_ITERATIONS_A_RULE, _EARLY_ROWS, _LATE_ROWS = 3, 12, 2
_CLEAR_LEAD = 1.0  # In log loss times the square root of the rows.
_CALIBRATING_CELLS = 100_000
_JUDGING_ROWS, _MEASURING_ROWS = 500, 20_000  # For each fold.


class Trained(NamedTuple):
    """The calibrated rules; those that never saw each fold, as far as there are any; and the error held out."""

    rules: RuleSet
    by_fold: list[RuleSet]
    error: float


class _Trial(NamedTuple):
    """Rules, and their votes on rows that they never saw: as they are, and made strict."""

    rules: RuleSet
    totals: np.ndarray
    strict_totals: np.ndarray
    labels: np.ndarray


def train_with_folds(
    examples: Examples,
    folds: np.ndarray,
    settings: UCSSettings,
    rng: np.random.Generator,
    monitor: Monitor,
    odds: np.ndarray | None,
    clusters: np.ndarray | None,
) -> Trained:
    """Evolve rules, measure them on every row, and calibrate their votes."""
    n_iterations, n_folds = settings.iterations_for(examples.labels), folds.max() + 1
    n_rules = settings.size_for(examples.n_classes)

    sizes = np.bincount(examples.labels, minlength=examples.n_classes)
    fit = partial(_fit, sizes, settings.balanced)

    def trial(fold: int, rules: RuleSet) -> _Trial:
        seen, unseen = (np.flatnonzero(flags) for flags in (folds != fold, folds == fold))
        seen = seen[stratified_sample(examples.labels[seen], _MEASURING_ROWS, rng, least=200)]
        unseen = unseen[stratified_sample(examples.labels[unseen], _JUDGING_ROWS, rng, least=50)]
        rules = with_votes(rules, examples.take(seen), settings)
        rows = examples.rows[unseen]
        return _Trial(rules, rules.totals(rows), made_strict(rules).totals(rows), examples.labels[unseen])

    def without(fold: int, size: int) -> Evolution:
        seen = examples.take(np.flatnonzero(folds != fold))
        return Evolution(seen, replace(settings, population_size=size), rng, odds, clusters)

    if settings.p_spec is None and min(n_rules, n_iterations) >= N_FOLDS * _LEAST_ISLAND:
        stages: list[tuple[_Trial, _Trial]] = []
        for fold in range(n_folds):
            if stages and monitor.expired:
                break
            size, length = (len(range(fold, total, n_folds)) for total in (n_rules, n_iterations))
            island, n_early = without(fold, size), min(_EARLY_ITERATIONS_A_RULE * size, length // 3)
            own = monitor.within(1 / (n_folds - fold)).part(1 / n_folds)
            early = island.run(n_early, own.part(n_early / length), _EARLY_ROWS, min(size, n_early))
            if own.expired:
                stages.append((first := trial(fold, early), first))
                continue
            late = island.run(length - n_early, own.part(1 - n_early / length), _LATE_ROWS)
            stages.append((trial(fold, early), trial(fold, late)))
        trials = [late for _, late in stages] if monitor.grace_expired else _suited_to_noise(stages, fit)
        rules = joined([each.rules for each in trials])
    else:
        # The pilot's rules must be as mature as the real ones, so it has fewer of them as well as fewer iterations.
        size = max(int(_PILOT_SHARE * n_rules), min(n_rules, 100))
        length = max(int(_PILOT_SHARE * n_iterations), min(n_iterations, 1000))
        trials = [trial(0, without(0, size).run(length, monitor.phase(_PILOT_SHARE)))]
        rules = Evolution(examples, settings, rng, odds, clusters).run(n_iterations, monitor.part(1 - _PILOT_SHARE))
    rules, (calibration, loss) = with_votes(rules, examples, settings), fit(trials)
    if settings.p_spec is None and not monitor.grace_expired:
        strict = [each._replace(totals=each.strict_totals) for each in trials]
        if (found := fit(strict))[1] < loss:
            rules, trials, calibration = made_strict(rules), strict, found[0]
    rules = rules.changed(calibration=calibration, prior=sizes / len(folds))
    wrong = np.concatenate([each.totals.argmax(axis=1) != each.labels for each in trials])
    return Trained(rules, [each.rules for each in trials], (wrong.sum() + 1) / (len(wrong) + 2))


def _suited_to_noise(stages: list[tuple[_Trial, _Trial]], fit: Callable[..., tuple[np.ndarray, float]]) -> list[_Trial]:
    """Take the islands as they were early or late, if held-out rows clearly prefer one, and else some of each."""
    early, late = (list(each) for each in zip(*stages, strict=True))
    losses = [fit(each)[1] for each in (early, late)]
    if abs(np.log(losses[0] / losses[1])) * np.sqrt(sum(len(each.labels) for each in early)) < _CLEAR_LEAD:
        return [pair[fold % 2] for fold, pair in enumerate(stages)]
    return early if losses[0] < losses[1] else late


def _fit(sizes: np.ndarray, balanced: bool, trials: list[_Trial]) -> tuple[np.ndarray, float]:
    totals, labels = (np.concatenate([getattr(each, name) for each in trials]) for name in ("totals", "labels"))
    some = slice(None, None, max(1, min(totals.size // _CALIBRATING_CELLS, len(labels) // _JUDGING_ROWS)))
    totals, labels = totals[some], labels[some]
    weights = judging_weights(sizes, balanced)[labels] / np.bincount(labels)[labels]
    return fit_shares(totals, labels, weights, None if balanced else sizes / sizes.sum())
