"""Confidence intervals and paired tests."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def margin(values: ArrayLike) -> float:
    """Return the half width of Student's 95% interval for a mean; NaN for a single value."""
    sample = np.asarray(values, float)
    return float(stats.sem(sample) * stats.t.ppf(0.975, len(sample) - 1)) if len(sample) > 1 else np.nan
