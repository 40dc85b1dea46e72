"""Confidence intervals and paired tests."""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def margin(values: ArrayLike) -> float:
    """Return the half width of Student's 95% interval for a mean; NaN for a single value."""
    sample = np.asarray(values, float)
    return float(stats.sem(sample) * stats.t.ppf(0.975, len(sample) - 1)) if len(sample) > 1 else np.nan


def paired_test(one: pd.DataFrame, other: pd.DataFrame, by: str) -> float:
    """Return the p of a two-sided paired t-test on the mean scores for each value of `by`; NaN if none is possible."""
    gaps = (one.groupby(by).score.mean() - other.groupby(by).score.mean()).dropna()
    if len(gaps) < 2 or not gaps.any():
        return np.nan
    return float(2 * stats.t.sf(abs(gaps.mean()) / max(gaps.sem(), 1e-12), len(gaps) - 1))


def paired_tests(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Compare every two methods on each table. The p-values are not corrected for their number."""
    rows = [
        (table, first, second, one.score.mean() - other.score.mean(), paired_test(one, other, by))
        for table, part in runs.groupby("dataset", sort=False)
        for (first, one), (second, other) in combinations(part.groupby("method", sort=False), 2)
    ]
    return pd.DataFrame(rows, columns=["dataset", "method", "other", "difference", "p"])
