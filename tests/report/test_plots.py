from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import featuregym as fg
from featuregym import report
from featuregym.agents.policy import SHIPPED


@pytest.fixture(scope="module")
def plots():
    X, y = fg.make_table(500, 3)
    X, y = X.add_prefix("$\\nonsense{$ a very long name for something that was measured: "), y.map("${} class$^".format)
    metric = fg.REDML(random_state=0).fit(X, y)
    selector = fg.FeatureClusterSelector(max_evaluations=30, random_state=0).fit(X, y)
    rules = fg.UCSClassifier(random_state=0).fit(selector.transform(X), y).compact()
    return {
        "front": partial(report.plot_front, metric),
        "weights": partial(report.plot_weights, fg.EDML(n_generations=3, random_state=0).fit(X, y)),
        "rows": partial(report.plot_rows, metric, X, y),
        "dissimilarity": partial(report.plot_dissimilarity, selector),
        "coverage": partial(report.plot_rule_coverage, rules, selector.transform(X), y),
        "curve": partial(report.plot_learning_curve, fg.load(SHIPPED / "ppo-ElementInsertion.fgp")),
    }


@pytest.mark.parametrize("name", ["front", "weights", "rows", "dissimilarity", "coverage", "curve"])
def test_stays_legible_with_500_long_names(plots, name):
    figure = Figure(figsize=(8.5, 5.5), layout="constrained")
    ax = figure.subplots()
    assert plots[name](ax=ax) is ax
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert ax.get_position().width > 0.3 and ax.has_data()


@pytest.mark.parametrize("label", ["two", "many", "number"])
@pytest.mark.parametrize("kind", ["tiny", "huge", "mostly zero", "long text"])
def test_an_effect_counts_every_row_and_cuts_no_label(kind, label):
    rng = np.random.default_rng(0)
    x = pd.Series(rng.normal(size=500)).mask(rng.random(500) < 0.1)
    long = "$\\nonsense{$ a long name for one of the values, number "
    column = {
        "tiny": 1 + x / 1e6,
        "huge": x * 1e9,
        "mostly zero": x.clip(1.5) - 1.5,
        "long text": long + (4 * x).round().astype(str),
    }[kind]
    y = {
        "two": rng.choice([long + "1", "b"], 500),
        "many": [f"{long}{i % 14}" for i in range(500)],
        "number": rng.normal(size=500) * 1e6,
    }[label]
    figure = Figure(figsize=(5.5, 8), layout="constrained")
    ax = report.plot_effect(column, y, ax=figure.subplots())
    FigureCanvasAgg(figure).draw()
    texts = [each.get_text() for each in ax.get_yticklabels()]
    assert sum(int(text.rpartition("(")[2][:-1]) for text in texts) == 500 and len(set(texts)) == len(texts) > 3
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*drawn.min) and page.contains(*drawn.max) and "…" not in "".join(texts)
