"""Use a stored model on a table that may hold only the columns that it selected."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from featuregym._base.errors import InputError, warnings_as_notes
from featuregym._base.files import FilePath
from featuregym.data.reading.new_rows import read_new_rows
from featuregym.data.reading.options import ReadOptions
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.selection.shortlist import ShortlistClassifier

_CELLS_AT_ONCE = 20_000_000


class Applied(NamedTuple):
    """The table to write, whether each of its columns has its true type, and sentences about what was read."""

    table: pd.DataFrame
    is_typed: list[bool]
    notes: list[str]


def apply_model(
    model: Any,
    source: FilePath,
    options: ReadOptions,
    any_unit: Collection[str] = (),
    positive: str | None = None,
    threshold: float | None = None,
) -> Applied:
    """Return the table as it was written, with the model's prediction as its last column.

    A metric predicts a cluster, and the column before gives that cluster's class. A shortlist's probabilities
    come before its class, which `positive` and `threshold` decide.
    A selector that predicts nothing returns the columns that it selected.
    """
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    first = steps[0]
    if not hasattr(first, "schema_"):
        raise InputError("That file holds a policy, not a model. Pass it to select with --agent.")
    last, said = steps[-1], []
    if isinstance(last, ShortlistClassifier):
        last.decision_ = last.decision_.given(last.classes_, _shares(last), positive, threshold)
        said.append(last.decision_.in_words(last.classes_, _shares(last)))
    elif positive is not None or threshold is not None:
        raise InputError("--positive and --threshold are for a shortlist that predicts two classes.")
    for step in steps if options.case else ():
        step.schema_ = replace(step.schema_, case_matters=options.case == "keep")
    used = (first.used_features() if isinstance(first, UCSClassifier) else first.get_support(indices=True)).tolist()
    rows = read_new_rows(source, first.schema_.take(used), first.profile_.plan, options, any_unit)
    notes = [f"Read {len(rows.cells):,} rows, and found the {len(used)} column(s) that the model needs.", *rows.notes]
    if not hasattr(model, "predict"):
        return Applied(rows.cells.iloc[:, rows.places], [rows.is_typed] * len(used), notes)

    with warnings_as_notes() as complaints:
        added = _predict(model, steps, rows.needed)
    missing = rows.needed.isna()
    is_blank = missing.all(axis=1) & (tuple(used) not in first.profile_.blank_sets)
    can_lack = [np.isnan(first.schema_.blank_code(j)) for j in used]
    if n_incomplete := (missing.loc[:, can_lack].any(axis=1) & ~is_blank).sum():
        notes.append(f"{n_incomplete:,} row(s) lack a value that the model uses.")
    if is_blank.any():
        notes.append(f"{is_blank.sum():,} row(s) have none of the columns that the model uses, and get no prediction.")
    result = rows.cells.copy(deep=False)
    for name, values in added.items():
        while name in result:  # The user's own column of that name stays.
            name += "_"
        result[name] = values.mask(is_blank)
    return Applied(result, [rows.is_typed] * rows.cells.shape[1] + [True] * len(added), notes + complaints + said)


def _predict(model: Any, steps: list[Any], needed: pd.DataFrame) -> dict[str, pd.Series]:
    first, last = steps[0], steps[-1]
    step = max(1, _CELLS_AT_ONCE // first.n_features_in_)
    blocks = (needed[i : i + step].reindex(columns=first.schema_.names) for i in range(0, len(needed), step))
    method = model.predict_proba if isinstance(last, ShortlistClassifier) else model.predict
    predictions = np.concatenate([method(block) for block in blocks])
    spellings = first.profile_.plan.label_spellings if first.profile_.plan else {}

    def as_written(classes: np.ndarray) -> pd.Series:
        column = pd.Series(pd.array(classes))
        return column.astype("string").replace(spellings) if spellings else column

    if isinstance(last, ShortlistClassifier):
        names = (f"probability_{name}" for name in as_written(last.classes_))
        added = {name: pd.Series(column.round(6)) for name, column in zip(names, predictions.T, strict=True)}
        return added | {"prediction": as_written(last.classes_[last.decision_.classes(predictions, _shares(last))])}
    if is_regressor(last):
        return {"prediction": pd.Series(predictions)}
    if hasattr(last, "cluster_classes_"):
        return {
            "usual_class": as_written(last.cluster_classes_[predictions]),
            "cluster": pd.Series(pd.array(predictions)),
        }
    return {"prediction": as_written(predictions)}


def _shares(model: ShortlistClassifier) -> np.ndarray:
    """Return the classes' shares that a model's probabilities suit."""
    shares = model.predictor_.scale
    return np.full_like(shares, 1 / len(shares)) if model.balanced else shares
