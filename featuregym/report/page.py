"""The report: one HTML page that needs no other file."""

import warnings
from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from featuregym import __version__
from featuregym._base.text import printable
from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table
from featuregym.lcs.clusters.stand_ins import stand_ins
from featuregym.report.label_plots import plot_calibration, plot_effect, plot_predicted, plot_sizes
from featuregym.report.metric_plots import plot_front
from featuregym.report.path_plots import plot_budgets, plot_paths
from featuregym.studies.adaptive_study import AdaptiveStudy
from featuregym.studies.rule_study import RuleStudy
from featuregym.studies.shortlist_study import ShortlistStudy
from featuregym.studies.study import ALL_FEATURES, CONFIDENCE, SELECTED, Study

_ROWS_FOR_STAND_INS = 2000
_MOST_EFFECTS, _MOST_ASKED = 20, 6
_MOST_CLASSES = 10


class Picture(NamedTuple):
    caption: str
    source: str


def render_report(study: Study, notes: list[str], command: str) -> str:
    """Return the page for a study. `notes` say what was read, and `command` repeats the study."""
    X, y = study.problem.X, study.problem.y
    rows = stratified_sample(study.problem.table.labels, _ROWS_FOR_STAND_INS, np.random.default_rng(0))
    folds = study.features_by_fold
    times_chosen = Counter(dict.fromkeys(study.features, 0))
    times_chosen.update(feature for features in folds for feature in features)
    environment = Environment(
        loader=PackageLoader("featuregym.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=_as_text,
    )
    return environment.get_template("page.html").render(
        study=study,
        selected=SELECTED,
        target=y.name,
        n_columns=X.shape[1],
        n_folds=len(folds),
        times_chosen=sorted(times_chosen.most_common(), key=lambda pair: pair[0] not in study.features)[
            : len(study.features) + 8
        ],
        steps=[] if isinstance(study, AdaptiveStudy) else _steps(study),
        paths=isinstance(study, AdaptiveStudy)
        and _draw("What rows measure, step by step.", partial(plot_paths, study.model, study.sample), (8.5, 4.8)),
        effects=list(_effects(study)),
        sizes=list(_sizes(study)),
        held_out=study.held_out_table.to_dict("records") if isinstance(study, ShortlistStudy) else [],
        further=list(study.further_measures()) if isinstance(study, ShortlistStudy) else [],
        fit=_fit(study),
        **_confusion(study),
        stand_ins=stand_ins(Table.unlabelled(X.iloc[rows]), study.features),
        rules=list(study.rules.itertuples()) if isinstance(study, RuleStudy) else [],
        notes=notes,
        command=command,
        version=__version__,
    )


def _as_text(value: Any) -> Any:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    return value if hasattr(value, "__html__") else printable(value)  # Our own macros are markup already.


def _steps(study: Study) -> list[tuple[Any, float, float]]:
    names, scores = zip(*study.contributions, strict=True)
    return list(zip(names, np.diff([0, *scores]).tolist(), scores, strict=True))


def _effects(study: Study) -> Iterator[Picture]:
    problem = study.problem
    decision = getattr(study.model, "decision_", None)
    positive = None if decision is None or decision.positive is None else study.model.classes_[decision.positive]
    has_legend = not problem.is_number and problem.table.n_classes > 2
    names = (
        study.features[:_MOST_ASKED] if isinstance(study, AdaptiveStudy) else [name for name, _ in study.contributions]
    )
    for name in names[:_MOST_EFFECTS]:
        column = problem.X[name]
        is_text = column.dtype.kind not in "fiu"
        n_lines = (
            sum(1 + len(str(each)) // 20 for each in column.value_counts().index[:10])
            if is_text
            else min(column.nunique(), 8)
        )
        if has_legend:
            n_lines = max(n_lines, 0.7 * sum(1 + len(str(each)) // 16 for each in problem.table.classes[:11]))
        plot = partial(plot_effect, column, problem.y, is_number=problem.is_number, positive=positive)
        yield _draw(str(name), plot, (5.2, 1.1 + 0.24 * min(n_lines, 40)))


def _sizes(study: Study) -> Iterator[Picture]:
    if isinstance(study, AdaptiveStudy):
        if len(study.curves):
            everything = getattr(study.comparisons.get(ALL_FEATURES), "held_out_score", None)
            plot = partial(plot_budgets, study.curves, study.model.mean_cost, everything)
            yield _draw("What each budget buys on held-out rows, with 95% intervals.", plot, (8.5, 3.2))
        return
    if isinstance(study, ShortlistStudy) and study.held_out_table.method.str.startswith("Top ").any():
        plot = partial(plot_sizes, study.held_out_table, len(study.features), study.measure.name)
        yield _draw("What each further column is worth on held-out rows.", plot, (8.5, 3.2))
        if "cost" not in study.model.front_:
            return
    selector = study.model[0] if isinstance(study, RuleStudy) else study.model
    yield _draw("The best sets that the search found, on rows that it saw.", partial(plot_front, selector), (8.5, 3.2))


def _predictions(study: Study) -> np.ndarray:
    return study.out_of_fold.predictions[SELECTED] if study.out_of_fold else study.comparisons[SELECTED].predictions


def _fit(study: Study) -> Picture | None:
    """Draw predicted against actual, or the calibration of any probabilities."""
    truth, predictions = study.problem.truth, _predictions(study)
    if study.problem.is_number:
        return _draw("Predicted against actual.", partial(plot_predicted, truth, predictions), (5.2, 4))
    if predictions.dtype.kind == "f":
        positive = study.model.decision_.positive
        caption = f"Can the probability of {study.model.classes_[positive]} be taken at its word?"
        return _draw(caption, partial(plot_calibration, predictions, truth == positive), (5.2, 4))
    if study.out_of_fold and CONFIDENCE in study.out_of_fold.extras:
        plot = partial(plot_calibration, study.out_of_fold.extras[CONFIDENCE], predictions == truth)
        return _draw("Can the probability of the predicted class be taken at its word?", plot, (5.2, 4))
    return None


def _confusion(study: Study) -> dict[str, Any]:
    """Return the confusion matrix or, of many classes, its commonest mistakes."""
    table = study.problem.table
    if study.problem.is_number:
        return {"classes": [], "confusion": [], "mistakes": []}
    k, names = table.n_classes, list(map(str, table.classes))
    counts = np.bincount(table.labels * k + study.measure.decide(_predictions(study)), minlength=k * k).reshape(k, k)
    if k <= _MOST_CLASSES:
        return {"classes": names, "confusion": counts.tolist(), "mistakes": []}
    np.fill_diagonal(counts, 0)
    worst = [divmod(cell, k) for cell in np.argsort(-counts, axis=None, kind="stable")[:_MOST_CLASSES]]
    return {
        "classes": [],
        "confusion": [],
        "mistakes": [(names[i], names[j], counts[i, j]) for i, j in worst if counts[i, j]],
    }


def _draw(caption: str, plot: Callable[..., Any], size: tuple[float, float]) -> Picture:
    """Text is left to the browser to set, because it has fonts for every script."""
    figure, drawing = Figure(figsize=size, layout="constrained"), BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "featuregym"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot(ax=figure.subplots())
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return Picture(caption, f"data:image/svg+xml;base64,{b64encode(drawing.getvalue()).decode()}")
