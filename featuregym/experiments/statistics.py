"""Confidence intervals and paired tests."""

import warnings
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
    pairs = pd.concat([each.groupby(by).score.mean() for each in (one, other)], axis=1).dropna().to_numpy()
    if len(pairs) < 2:
        return np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # That the differences are all the same.
        return float(stats.ttest_rel(*pairs.T).pvalue)


def paired_tests(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Compare every two methods on each table. The p-values are not corrected for their number."""
    rows = [
        (table, first, second, one.score.mean() - other.score.mean(), paired_test(one, other, by))
        for table, part in runs.groupby("dataset", sort=False)
        for (first, one), (second, other) in combinations(part.groupby("method", sort=False), 2)
    ]
    return pd.DataFrame(rows, columns=["dataset", "method", "other", "difference", "p"])
