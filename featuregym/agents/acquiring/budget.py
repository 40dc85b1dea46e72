"""Settle where rows stop, so that new rows keep to the budget and get the most for it."""

import numpy as np
import pandas as pd

from featuregym.agents.acquiring.guide import Guide
from featuregym.agents.acquiring.paths import Paths, Stopping, within_budget

Sample = tuple[Paths, np.ndarray]  # With the rows' labels.

_RULES = [Stopping(gain, depth) for gain in (0.6, 0.3, 1.0, 0.0) for depth in (0.4, 0.0, 0.8, 1.5)]
_ALLOWANCE, _STANDARD_ERRORS = 1.05, 2.0
_THRIFT = 0.008  # The accuracy that spending the whole budget must buy.
OTHER_BUDGETS = (1 / 3, 1 / 2, 3 / 4, 1, 4 / 3, 2)


def best_rule(guide: Guide, samples: list[Sample]) -> Stopping:
    """Return the rule that gets most of some rows right within the budget, with the classes balanced."""
    paths = Paths(*map(np.concatenate, zip(*(each for each, _ in samples), strict=True)))
    labels = np.concatenate([each for _, each in samples])
    (likeliest, chances, _), rows = guide.beliefs_along(paths, labels), np.arange(len(labels))
    # The network's own confidence is less noisy than the labels, and they are less biased.
    is_right = (likeliest == labels[:, None]) + chances
    weights = 1 / np.bincount(labels)[labels]
    prices, true_weights = paths.spent(guide.prices).cumsum(axis=1), weights * guide.shares[labels]

    def merit(rule: Stopping) -> float:
        last = paths.until(rule).lengths - 1
        spent = np.average(prices[rows, last], weights=true_weights) / guide.budget
        return np.average(is_right[rows, last], weights=weights) / 2 - _THRIFT * spent

    rule = max((safe_rule(rule, guide, guide.budget, samples) for rule in _RULES), key=merit)
    # Where less does as well, the rest stays unspent: a needless value can only mislead. An agent is not doubted.
    shares = (1,) if guide.imitates else (1, 0.8, 0.6, 0.4, 0.2, 0)
    return max((safe_rule(rule, guide, share * guide.budget, samples) for share in shares), key=merit)


def safe_rule(rule: Stopping, guide: Guide, budget: float, samples: list[Sample]) -> Stopping:
    """Return a `rule` with a threshold that keeps each sample within `budget`.

    A sample's mean price is uncertain, so two standard errors above it must also be within 5% of the budget.
    """
    thresholds = []
    for paths, labels in samples:
        weights = guide.shares[labels] / np.bincount(labels)[labels]
        spent = paths.until(within_budget(rule, paths, guide.prices, budget, weights)).spent(guide.prices).sum(axis=1)
        least_error = budget / len(labels)  # A few rows may all happen to cost the same.
        error = max(spent.std() * np.linalg.norm(weights) / weights.sum(), least_error)
        safe = min(budget, _ALLOWANCE * budget - _STANDARD_ERRORS * error)
        thresholds.append(within_budget(rule, paths, guide.prices, safe, weights).threshold)
    return rule._replace(threshold=min(max(thresholds), 1e30))  # The first step is always taken.


def other_budgets(rule: Stopping, guide: Guide, samples: list[Sample]) -> pd.DataFrame:
    """Return the threshold for a few budgets, with the mean price and balanced accuracy of the first sample there."""
    (paths, labels), found = samples[0], []
    is_right, weights = guide.beliefs_along(paths, labels)[0] == labels[:, None], 1 / np.bincount(labels)[labels]
    for share in OTHER_BUDGETS:
        each = safe_rule(rule, guide, share * guide.budget, samples)
        cut = paths.until(each := max(each, rule, key=lambda one: one.threshold) if share <= 1 else each)
        price = np.average(cut.spent(guide.prices).sum(axis=1), weights=weights * guide.shares[labels])
        score = np.average(is_right[np.arange(len(labels)), cut.lengths - 1], weights=weights)
        found.append((share * guide.budget, float(price), float(score), each.threshold))
    return pd.DataFrame(found, columns=["budget", "mean_cost", "score", "threshold"])
