"""A model of a few short rules whose votes add up. It starts from the population, and is sized on held-out rows."""

import numpy as np

from featuregym._base.monitor import Monitor
from featuregym.data.sampling import stratified_sample
from featuregym.lcs.ucs.additive import Additive, Setup, count_digits
from featuregym.lcs.ucs.calibration import judging_weights, log_losses
from featuregym.lcs.ucs.exact_cover import exact_cover
from featuregym.lcs.ucs.islands import Trained
from featuregym.lcs.ucs.refining import (
    MOST_CONDITIONS,
)
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.training import Examples, UCSSettings

MOST_RULES, RULES_A_CLASS = 20, 2
_SAMPLE_ROWS, _ENOUGH_HELD_OUT = 2000, 450
_NEARLY_EXACT = 0.05  # The held-out error under which an exact cover is looked for.
_SCALES = np.array([0.05, 0.25, 0.5, 0.75, 1.0, 1.2, 1.5, 1.9, 2.5, 3.3])
_DOUBTED_ROWS, _TOO_FEW_ROWS = 4, 3
_SIZES_TRIED = 20
_ABOUT_AS_WELL = 0.01, 0.02  # In log loss: a difference, plus a share; but at most a tenth of what the best gains.


def shorten(
    trained: Trained,
    examples: Examples,
    folds: np.ndarray,
    settings: UCSSettings,
    clusters: np.ndarray | None,
    rng: np.random.Generator,
    monitor: Monitor,
) -> RuleSet:
    """Return the short model, the most important rule first. Its votes have two decimals, as they are printed."""
    k, weights = examples.n_classes, examples.class_weights(settings)
    cap = settings.max_rules or max(MOST_RULES, RULES_A_CLASS * k)
    rules = exact_cover(trained.rules, examples, cap, rng) if trained.error < _NEARLY_EXACT else None
    if rules is not None:
        votes = np.full(len(rules), np.log((k - 1) * (1 - trained.error) / trained.error))
        head_starts = np.zeros(k)
    else:
        rows = stratified_sample(examples.labels, _SAMPLE_ROWS, rng, least=max(4 * _SAMPLE_ROWS // (10 * k), 10))
        sample = examples.take(rows)
        sizes, sampled = (np.bincount(each.labels, minlength=k) for each in (examples, sample))
        # Balanced in full, a mislabelled row or two would count as much as a real class, and get rules of their own.
        masses = (
            sizes / (sizes + _DOUBTED_ROWS) * np.where(sizes < _TOO_FEW_ROWS, 0.02, 1) if settings.balanced else sizes
        )
        setup = Setup(
            row_weights=masses / sampled.clip(1),
            digits=count_digits(examples.levels),
            clusters=np.arange(examples.rows.shape[1]) if clusters is None else clusters,
            most_conditions=min(MOST_CONDITIONS, settings.max_conditions or MOST_CONDITIONS),
        )
        judging = judging_weights(sizes, settings.balanced) / sampled.clip(1)
        size, scale = _held_out_size(trained, sample, folds[rows], setup, judging, cap, settings, monitor.within(0.4))
        model = Additive(trained.rules, sample, setup)
        while len(model.drafts) < size and model.grow() and not monitor.grace_expired:
            pass
        model.revise(monitor)
        rules, pivot = model.as_rules(), _log_shares(sample, setup.row_weights)
        votes, head_starts = scale * model.votes[k:], pivot + scale * (model.votes[:k] - pivot)
        if not len(rules):  # No condition matches enough rows, so the population's best stands in, with a token vote.
            rules, votes = trained.rules.take(np.argsort(-trained.rules.correct, kind="stable")[:1]), np.zeros(1)
    head_starts = (head_starts - head_starts.min()).round(2)
    if (leads := head_starts == head_starts.max()).sum() > 1:  # Else the spelling of the classes would settle it.
        head_starts[(trained.rules.prior * leads).argmax()] += 0.01
    rules = rules.measured(examples.rows, examples.labels, weights)[0]
    rules = rules.changed(votes=np.maximum(votes.round(2), 0.01), head_starts=head_starts.round(2))
    return rules.take(np.argsort(-rules.votes * rules.correct * weights[rules.labels], kind="stable"))


def _log_shares(sample: Examples, weights: np.ndarray) -> np.ndarray:
    """Return the logits of knowing nothing, towards which calibration shrinks."""
    masses = np.maximum(np.bincount(sample.labels, minlength=sample.n_classes) * weights, 1e-9)
    return np.log(masses / masses.sum())


def _held_out_size(
    trained: Trained,
    sample: Examples,
    folds: np.ndarray,
    setup: Setup,
    judging: np.ndarray,
    cap: int,
    settings: UCSSettings,
    monitor: Monitor,
) -> tuple[int, float]:
    """Return how many rules to keep, and the factor that calibrates their votes."""
    sizes = np.unique(np.linspace(1, cap, _SIZES_TRIED).round().astype(int))
    logits, labels = [], np.empty(0, np.int32)
    for fold in np.unique(folds):
        if len(labels) >= _ENOUGH_HELD_OUT or monitor.expired or (folds == fold).all():
            break
        seen, unseen = (sample.take(np.flatnonzero(flags)) for flags in (folds != fold, folds == fold))
        model = Additive(trained.by_fold[fold] if fold < len(trained.by_fold) else trained.rules, seen, setup)
        history, is_growing = [], True
        for size in sizes:
            while is_growing and len(model.drafts) < size:
                is_growing = model.grow() and not monitor.expired
            history.append(model.votes.copy())
        if monitor.expired:  # A trial that was cut short would make a small model look enough.
            break
        logits.append(model.logits(unseen.rows, history))
        labels = np.append(labels, unseen.labels)
    if not logits:
        return cap, 1.0
    pivot = _log_shares(sample, setup.row_weights)
    losses = np.array(
        [log_losses(each, labels, judging[labels], _SCALES, pivot) for each in np.concatenate(logits, axis=1)]
    )
    best, (difference, share) = losses.min(axis=1), _ABOUT_AS_WELL
    if settings.max_rules is None:
        gain = max(losses[:, 0].min() - best.min(), 0.02)
        place = np.flatnonzero(best <= best.min() + min(best.min() * share + difference, gain / 10))[0]
    else:  # The model of all the rows can bear a little more than those of the folds.
        place = np.flatnonzero(best <= best.min() + difference)[-1]
    return int(sizes[place]), float(_SCALES[losses[place].argmin()])
