"""Read a labelled table from a file."""

from os import PathLike

import pandas as pd

from featuregym._names import unknown


def read_table(path: str | PathLike[str], target: str | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the label (`target`, else the last column) of a CSV file."""
    frame = pd.read_csv(path, index_col=False, keep_default_na=False, na_values=["", "?", "NA"])
    target = frame.columns[-1] if target is None else target
    if target not in frame:
        raise unknown("target", target, frame.columns)
    return frame.drop(columns=target), frame[target]
