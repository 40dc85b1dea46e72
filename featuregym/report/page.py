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
from featuregym.report.metric_plots import plot_front, plot_rows, plot_weights
from featuregym.report.rule_plots import plot_dissimilarity, plot_rule_coverage
from featuregym.studies.metric_study import MetricStudy
from featuregym.studies.rule_study import RuleStudy
from featuregym.studies.study import SELECTED

_ROWS_FOR_STAND_INS = 2000


class Picture(NamedTuple):
    caption: str
    source: str


def render_report(study: MetricStudy | RuleStudy, notes: list[str], command: str) -> str:
    """Return the page for a study. `notes` say what was read, and `command` repeats the study."""
    X, y = study.problem.X, study.problem.y
    rows = stratified_sample(y.factorize()[0], _ROWS_FOR_STAND_INS, np.random.default_rng(0))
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
        pictures=list(_pictures(study)),
        stand_ins=stand_ins(Table.unlabelled(X.iloc[rows]), study.features),
        rules=list(study.model[1].rules_.itertuples()) if isinstance(study, RuleStudy) else [],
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


def _pictures(study: MetricStudy | RuleStudy) -> Iterator[Picture]:
    X, y, model = study.problem.X, study.problem.y, study.model
    if isinstance(study, RuleStudy):
        selector, classifier = model
        yield _draw(
            "How alike the columns are. Boxes are clusters; stars are the chosen.",
            partial(plot_dissimilarity, selector),
            6,
        )
        yield _draw(
            "Which rows the first rules match.", partial(plot_rule_coverage, classifier, selector.transform(X), y), 5.2
        )
        if len(selector.front_):
            yield _draw(
                "What each further column adds, on the search's inner folds.", partial(plot_front, selector), 3.6
            )
        return
    yield _draw("The rows as the chosen columns see them.", partial(plot_rows, model, X, y), 4.8)
    yield _draw("What each further column adds.", partial(plot_front, model), 3.6)
    if len(model.history_):
        yield _draw("The weights as the search went on, before their final tuning.", partial(plot_weights, model), 3.8)


def _draw(caption: str, plot: Callable[..., Any], height: float) -> Picture:
    """Text is left to the browser to set, because it has fonts for every script."""
    figure, drawing = Figure(figsize=(8.5, height), layout="constrained"), BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "featuregym"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plot(ax=figure.subplots())
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    return Picture(caption, f"data:image/svg+xml;base64,{b64encode(drawing.getvalue()).decode()}")
