"""By default a selector recommends no noise. `make bench-noise` measures it on the bundled tables."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import featuregym as fg
from featuregym.data.table import Table
from featuregym.report import plot_front
from featuregym.scoring.noise import NoiseTest

SELECTORS = [fg.REDML, fg.FeatureClusterSelector, partial(fg.AgentSelector, GaussianNB(), max_evaluations=80)]


def noise(n_rows, width, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, width))).add_prefix("x")


@pytest.mark.parametrize("kind", SELECTORS)
def test_two_real_columns_among_30_of_noise_are_kept_alone_and_starred(kind):
    X, y = noise(300, 32), np.arange(300) % 2
    X[["x3", "x20"]] += 1.2 * y[:, None]
    selector = kind(random_state=0).fit(X, y)
    assert X.columns[selector.get_support()].tolist() == ["x3", "x20"]
    star = plot_front(selector, Figure().subplots()).lines[1]
    assert star.get_xdata().tolist() == [2] and selector.front_.features[1] == ("x3", "x20")


@pytest.mark.parametrize("kind", SELECTORS)
def test_where_nothing_beats_noise_the_best_column_stays_with_a_warning(kind):
    with pytest.warns(fg.SearchWarning, match="than noise would"):
        assert kind(random_state=0).fit(noise(80, 12), np.arange(80) % 2).get_support().sum() == 1


def test_an_explicit_size_or_tolerance_keeps_its_meaning():
    X, y = noise(80, 12), np.arange(80) % 2
    assert fg.FeatureClusterSelector(4, random_state=0).fit(X, y).get_support().sum() == 4
    model = fg.REDML(tolerance=0, random_state=0).fit(X, y)
    assert model.score_ == model.front_.score.max()


@pytest.mark.parametrize("order", [2, 3])
def test_columns_that_tell_only_together_are_no_noise(order):
    X = noise(400, 20)
    test = NoiseTest(Table.labelled(X, (X.iloc[:, :order] > 0).sum(axis=1) % 2), np.random.default_rng(0))
    assert test.real(range(6)) == tuple(range(order)) and test.real(range(1, 6)) == ()


def test_a_column_that_only_corrects_another_is_no_noise():
    X, y = noise(200, 20), np.arange(200) % 2
    table = Table.labelled(X.assign(x0=y + 5 * X.x1 + 0.3 * X.x0), y)
    assert NoiseTest(table, np.random.default_rng(0)).real(range(5)) == (0, 1)


@pytest.mark.parametrize("kind", [fg.FeatureClusterSelector, partial(fg.AgentSelector, DecisionTreeClassifier(), 3)])
def test_a_selector_keeps_a_pair_that_tells_only_together(kind):
    X = noise(400, 5)
    assert kind(random_state=0).fit(X, (X.x1 > 0) ^ (X.x3 > 0)).get_support(indices=True).tolist() == [1, 3]


@pytest.mark.parametrize("kind", SELECTORS)
def test_replicates_are_one_piece_of_evidence(kind):
    patient = np.arange(200) // 10
    X = noise(20, 4).iloc[patient] + 0.1 * noise(200, 4, 1).to_numpy()
    with pytest.warns(fg.SearchWarning, match="than noise would"):
        kind(random_state=0).fit(X, patient % 2, groups=patient)


@pytest.mark.parametrize("kind", [*SELECTORS, fg.EDML, fg.UCSClassifier])
def test_a_search_that_is_cut_short_warns(kind, wine):
    with pytest.warns(fg.SearchWarning, match="cut short"):
        kind(max_time=0).fit(*wine)


def test_a_rare_class_names_a_cluster():
    X, y = noise(1000, 2), np.arange(1000) < 100
    assert set(fg.REDML(random_state=0).fit(X.assign(x0=X.x0 + 1.5 * y), y).cluster_classes_) == {False, True}


def test_rows_of_one_class_have_no_score_and_the_warning_names_the_cure(wine):
    with pytest.warns(UserWarning, match="StratifiedKFold"):
        assert np.isnan(cross_val_score(fg.REDML(2, random_state=0), *wine)[0])
