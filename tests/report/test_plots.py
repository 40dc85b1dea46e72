from functools import partial
from itertools import combinations

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import featuregym as fg
from featuregym import report
from featuregym.agents.policy import shipped_policy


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
        "curve": partial(report.plot_learning_curve, shipped_policy("ppo", "ElementInsertion")),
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
