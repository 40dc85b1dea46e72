"""Use a stored model on a table that may hold only the columns that it selected."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline

from featuregym._base.errors import InputError, warnings_as_notes
from featuregym._base.files import FilePath
from featuregym.data.reading.new_rows import check_present, read_new_rows
from featuregym.data.reading.options import ReadOptions
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.selection.adaptive import AdaptiveClassifier, at_true_shares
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
    come before its class, which `positive` and `threshold` decide. An adaptive model's follow the columns that
    each row used, and their cost.
    A selector that predicts nothing returns the columns that it selected.
    """
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    first = steps[0]
    if not hasattr(first, "schema_"):
        raise InputError("That file holds a policy, not a model. Pass it to select with --agent.")
    if is_adaptive := isinstance(first, AdaptiveClassifier):
        steps = [model := (first := at_true_shares(first))]
    last, said = steps[-1], []
    if hasattr(last, "decision_"):
        last.decision_ = last.decision_.given(last.classes_, class_shares(last), positive, threshold)
        said.append(last.decision_.in_words(last.classes_, class_shares(last)))
    elif positive is not None or threshold is not None:
        raise InputError("--positive and --threshold are for a shortlist that predicts two classes.")
    for step in steps if options.case else ():
        step.schema_ = replace(step.schema_, case_matters=options.case == "keep")
    used = (first.used_features() if isinstance(first, UCSClassifier) else _support(first)).tolist()
    rows = read_new_rows(source, first.schema_.take(used), first.profile_.plan, options, any_unit, not is_adaptive)
    found = (
        f"{len(rows.places)} of the {len(used)} column(s) that the model may ask for"
        if is_adaptive
        else f"the {len(used)} column(s) that the model needs"
    )
    notes = [f"Read {len(rows.cells):,} rows, and found {found}.", *rows.notes]
    if not hasattr(model, "predict"):
        return Applied(rows.cells.iloc[:, rows.places], [rows.is_typed] * len(used), notes)

    with warnings_as_notes() as complaints:
        measuring, missing = _measure(model, rows.needed) if is_adaptive else ({}, rows.needed.isna())
        added = measuring | _predict(model, steps, rows.needed)
    is_blank = rows.needed.isna().all(axis=1) & (tuple(used) not in first.profile_.blank_sets)
    can_lack = [np.isnan(first.schema_.blank_code(j)) for j in first.schema_.positions(missing.columns)]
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


def _support(model: Any) -> np.ndarray:
    return np.flatnonzero(model.support_) if isinstance(model, AdaptiveClassifier) else model.get_support(indices=True)


def _blocks(model: Any, needed: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield some rows at a time, with all of a model's input columns."""
    step = max(1, _CELLS_AT_ONCE // model.n_features_in_)
    return (needed[i : i + step].reindex(columns=model.schema_.names) for i in range(0, len(needed), step))


def _measure(model: AdaptiveClassifier, needed: pd.DataFrame) -> tuple[dict[str, pd.Series], pd.DataFrame]:
    """Return the columns that say what each row used and cost, and flags for the cells that it asked for in vain."""
    names, texts, costs, flags = model.schema_.names, np.array(model.schema_.text_names(), object), [], []
    places, used = list(model.schema_.positions(needed.columns)), list[str]()
    for block in _blocks(model, needed):
        paths, rows = np.unique(model.measuring_order(block), axis=0, return_inverse=True)
        check_present([names[j] for j in np.setdiff1d(paths, [-1, *places])])
        used += np.array(["; ".join(texts[path[path >= 0]]) for path in paths], object)[rows].tolist()
        costs.append(np.append(model.prices_, 0)[paths].sum(axis=1).round(9)[rows])
        flags.append((paths[:, :, None] == places).any(axis=1)[rows])
    return {"measured": pd.Series(used), "cost": pd.Series(np.concatenate(costs))}, needed.isna() & np.concatenate(
        flags
    )


def _predict(model: Any, steps: list[Any], needed: pd.DataFrame) -> dict[str, pd.Series]:
    first, last = steps[0], steps[-1]
    method = model.predict_proba if hasattr(last, "decision_") else model.predict
    predictions = np.concatenate([method(block) for block in _blocks(first, needed)])
    spellings = first.profile_.plan.label_spellings if first.profile_.plan else {}

    def as_written(classes: np.ndarray) -> pd.Series:
        column = pd.Series(pd.array(classes))
        return column.astype("string").replace(spellings) if spellings else column

    if hasattr(last, "decision_"):
        names = (f"probability_{name}" for name in as_written(last.classes_))
        added = {name: pd.Series(column.round(6)) for name, column in zip(names, predictions.T, strict=True)}
        return added | {
            "prediction": as_written(last.classes_[last.decision_.classes(predictions, class_shares(last))])
        }
    if is_regressor(last):
        return {"prediction": pd.Series(predictions)}
    if hasattr(last, "cluster_classes_"):
        return {
            "usual_class": as_written(last.cluster_classes_[predictions]),
            "cluster": pd.Series(pd.array(predictions)),
        }
    return {"prediction": as_written(predictions)}


def class_shares(model: ShortlistClassifier | AdaptiveClassifier) -> np.ndarray:
    """Return the classes' shares that a model's probabilities suit."""
    shares = model.predictor_.scale if isinstance(model, ShortlistClassifier) else model.acquirer_.guide.shares
    return np.full_like(shares, 1 / len(shares)) if model.balanced else shares
