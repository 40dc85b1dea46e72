"""Bring a model from an earlier format version up to today's. It must predict as it did."""

from typing import Any

import numpy as np


def upgrade(header: dict[str, Any], arrays: dict[str, np.ndarray], version: int) -> None:
    """Change one estimator's header and arrays in place."""
    if version < 2:
        # Version 1 knew nothing of its training rows or file, and took an unseen value for the rarer of two.
        header |= {"pools": {}, "case_matters": False, "blank_sets": [], "plan": None}
        arrays |= {f"profile/{name}": np.full(len(header["columns"]), np.nan) for name in ("low", "high", "missing")}
        if "encoder/mean" in arrays:
            arrays["encoder/two_valued"] = np.zeros(len(arrays["encoder/mean"]), bool)
        if "rules/prior" in arrays:  # Its probabilities were plain shares of the vote.
            for part in "rules", "compact":
                arrays |= {f"{part}/calibration": np.array([1.0, 1.0, 0.0]), f"{part}/head_starts": np.empty(0)}
