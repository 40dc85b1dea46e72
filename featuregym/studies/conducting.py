"""The steps that every command's study takes."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from featuregym._base.errors import InputError, warnings_as_notes
from featuregym._base.monitor import Monitor
from featuregym._base.text import listing
from featuregym.studies.held_out import hold_out, make_folds
from featuregym.studies.leaks import suspected_leaks
from featuregym.studies.measures import BALANCED_ACCURACY, Measure
from featuregym.studies.problem import Fitted, Method, Problem, Rows
from featuregym.studies.significance import SIGNIFICANCE, interval, is_testable, p_value
from featuregym.studies.study import SELECTED, TRIVIAL, WITHOUT_LEAKS, Comparison
from featuregym.studies.verdict import Verdict

_FEW_ROWS = 5


@contextmanager
def _small_classes_allowed() -> Iterator[None]:
    """The label has passed our own checks, so scikit-learn's trees need not doubt it."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


@_small_classes_allowed()
def conduct(
    problem: Problem, ours: Method, baselines: Mapping[str, Method], measure: Measure, monitor: Monitor
) -> dict[str, Any]:
    """Fit each method on every row, then again inside folds. Return the fields of a `Study`."""
    table, rng, notes = problem.table, np.random.default_rng(problem.seed), []
    table.check_usable()
    if n_copies := problem.n_copies:
        notes.append(f"{n_copies:,} row(s) are exact copies, which share a fold and count once (see --no-group).")
    if measure is BALANCED_ACCURACY and len(tiny := table.classes[np.bincount(table.labels) < _FEW_ROWS]):
        notes.append(f"Every class counts equally in the score, also those of under {_FEW_ROWS} rows: {listing(tiny)}.")
    splits, leaks = make_folds(problem, notes), suspected_leaks(table, rng)
    methods = {SELECTED: ours}
    if 0 < len(leaks) < table.usable.sum():
        methods[WITHOUT_LEAKS] = ours._replace(fit=partial(_fit_without, ours, leaks))
    methods |= baselines
    in_folds = {name: method for name, method in methods.items() if method.is_held_out}
    cost, folds_cost = (
        n * sum(each.cost for each in some.values()) for n, some in [(1, methods), (len(splits), in_folds)]
    )

    fits = _fit_all(problem, methods, monitor.phase(cost / (cost + folds_cost)), notes)
    # A fold often meets a category that its training rows lack, which is no news about the table.
    with warnings_as_notes():
        out_of_fold = hold_out(
            problem, in_folds, splits, measure, monitor.part(folds_cost / (cost + folds_cost)), notes
        )
        seen = {name: (fitted.features, fitted.predict(problem.X)) for name, fitted in fits.items()}

    constant = np.full(table.n_rows, measure.constant(problem.truth))
    unseen = out_of_fold.predictions | {TRIVIAL: constant} if out_of_fold else {}
    held_out = {name: measure.score(problem.truth, predictions) for name, predictions in unseen.items()}
    comparisons = {
        name: Comparison(features, predictions, measure.score(problem.truth, predictions), held_out.get(name))
        for name, (features, predictions) in (seen | {TRIVIAL: ((), constant)}).items()
    }
    verdict = None
    if unseen:
        p = p_value(
            table,
            (measure.evidence or measure.decide)(unseen[SELECTED]),
            table.schema.positions(fits[SELECTED].features),
            rng,
        )
        verdict = Verdict(
            score=held_out[SELECTED],
            interval=interval(table, unseen[SELECTED], measure, rng),
            trivial_score=held_out[TRIVIAL],
            p_value=p,
            is_testable=p < SIGNIFICANCE or is_testable(table, rng),
            rivals={name: held_out[name] for name in baselines if name in held_out},
        )
    return {
        "problem": problem,
        "model": fits[SELECTED].model,
        "measure": measure,
        "comparisons": comparisons,
        "out_of_fold": out_of_fold,
        "verdict": verdict,
        "leaks": leaks,
        "notes": notes,
        "interrupted": monitor.stop.is_set(),
        "cut_short": monitor.ran_out.is_set(),
    }


def _fit_all(problem: Problem, methods: Mapping[str, Method], monitor: Monitor, notes: list[str]) -> dict[str, Fitted]:
    """Fit on every row. Ours comes first, and nothing that befalls a comparison can cost its result."""
    fits: dict[str, Fitted] = {}
    total = left = sum(method.cost for method in methods.values())
    for name, method in methods.items():
        step, left = monitor.within(method.cost / left).part(method.cost / total), left - method.cost
        if name == SELECTED:
            with warnings_as_notes() as said:
                fits[name] = method.fit(problem.rows(), step)
            notes += said
        elif not monitor.stop.is_set():
            try:
                with warnings_as_notes():
                    fitted = method.fit(problem.rows(), step)
                fits |= {} if monitor.stop.is_set() else {name: fitted}
            except InputError as error:
                notes.append(f"The comparison {name!r} could not be made. {error}")
    return fits


def _fit_without(method: Method, columns: list[Hashable], rows: Rows, monitor: Monitor) -> Fitted:
    fitted = method.fit(rows.without(columns), monitor)
    return fitted._replace(predict=lambda X: fitted.predict(X.drop(columns=columns)), extras={})
