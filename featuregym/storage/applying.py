"""Use a stored model on a table that may hold only the columns that it selected."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from featuregym._base.errors import InputError
from featuregym._base.files import FilePath
from featuregym.data.reading.new_rows import read_new_rows
from featuregym.data.reading.options import ReadOptions
from featuregym.lcs.ucs.classifier import UCSClassifier

_CELLS_AT_ONCE = 4_000_000


def apply_model(model: Any, source: FilePath, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """Return the table with the model's prediction as its last column, and sentences about what was read.

    A metric predicts a cluster, and the column before gives that cluster's commonest training class.
    A selector that predicts nothing returns the columns that it selected.
    """
    first = model[0] if isinstance(model, Pipeline) else model
    if not hasattr(first, "schema_"):
        raise InputError("That file holds a policy, not a model. Pass it to select with --agent.")
    used = first.used_features() if isinstance(first, UCSClassifier) else first.get_support(indices=True)
    rows = read_new_rows(source, first.schema_.take(used.tolist()), options)
    notes = [f"Read {len(rows.cells):,} rows, and found the {len(used)} column(s) that the model needs.", *rows.notes]
    if not hasattr(model, "predict"):
        return rows.needed, notes

    step = max(1, _CELLS_AT_ONCE // first.n_features_in_)
    blocks = (rows.needed[i : i + step].reindex(columns=first.schema_.names) for i in range(0, len(rows.needed), step))
    predictions = np.concatenate([model.predict(block) for block in blocks])
    last = model[-1] if isinstance(model, Pipeline) else model
    added = {"prediction": predictions}
    if hasattr(last, "cluster_classes_"):
        added = {"usual_class": last.cluster_classes_[predictions], "cluster": predictions}
    result = rows.cells
    for name, values in added.items():
        while name in result:  # The user's own column of that name stays.
            name += "_"
        result = result.assign(**{name: values})
    return result, notes
