"""What a fitted model makes of values that are not quite those of its training rows."""

import numpy as np
import pandas as pd
import pytest

import featuregym as fg
from featuregym.data.table import Table

pytestmark = pytest.mark.filterwarnings("error::featuregym.InputWarning")
PREDICTORS = [fg.REDML(random_state=0), fg.UCSClassifier(500, 10_000, random_state=0)]
SELECTORS = [fg.REDML(1, random_state=0), fg.FeatureClusterSelector(1, random_state=0), fg.AgentSelector(None, 1)]


def codes(trained, new):
    schema = Table.unlabelled(pd.DataFrame({"c": pd.Categorical(trained)})).schema
    return [[*schema.categories[0], None][int(code)] for code in schema.values(pd.DataFrame({"c": new}))[:, 0]]


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("model", PREDICTORS)
def test_flags_are_zero_and_one_both_ways(model):
    X, y = fg.load_dataset("zoo")
    flags = pd.get_dummies(X.astype(str))
    for trained, new in (flags, flags.to_numpy(float)), (flags.astype(int), flags):
        np.testing.assert_array_equal(model.fit(trained, y).predict(new), model.predict(trained))


def test_a_value_matches_the_only_category_that_it_can_mean():
    assert codes(["01", "02", "red"], [1, 2.0, " Red", "3"]) == ["01", "02", "red", None]
    assert codes(["Köln", "Lyon"], ["Ko\u0308ln"]) == ["Köln"]
    assert codes(["01", "001", "AA", "aa"], ["1", "001", "Aa", "aa"]) == [None, "001", None, "aa"]
    assert codes(["111", "9007199254740993"], ["1_11", "9007199254740992"]) == [None, None]
    assert Table.unlabelled(pd.DataFrame({"c": ["1_11", "111"]})).schema.categories == {0: ("111", "1_11")}


@pytest.mark.parametrize("model", PREDICTORS)
def test_a_changed_column_is_named(model, mixed):
    X, y = mixed[0][["colour", "size"]].assign(size=mixed[0]["size"] + 200), mixed[1]
    model.fit(X, y).predict(X)
    for new, message in [
        (X.assign(colour="mauve"), "'colour' has values that the model never saw: mauve"),
        (X.assign(size=np.nan), "'size' is missing in every row"),
        (X.assign(size=X["size"] * 60), "'size' lies mostly far outside"),
        (X.assign(size=X["size"] / 60), "'size' lies mostly far outside"),
    ]:
        with pytest.warns(fg.InputWarning, match=message):
            model.predict(new)


def test_an_unseen_value_is_neither_of_two(mixed):
    X, y = mixed
    model = fg.REDML(1, keep="colour").fit(X, y)
    with pytest.warns(fg.InputWarning):
        assert not model.transform(X.assign(colour="mauve")).any()


@pytest.mark.parametrize("model", SELECTORS)
@pytest.mark.parametrize("tick", ["yes", 1.0])
def test_a_tick_or_a_blank_can_be_selected(model, tick):
    rng = np.random.default_rng(0)
    y = rng.random(200) < 0.4
    X = pd.DataFrame(rng.normal(size=(200, 4))).add_prefix("n").assign(smoker=pd.Series(tick, range(200)).where(y))
    assert model.fit(X, y).get_support().tolist() == [False] * 4 + [True]
    assert fg.UCSClassifier(random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("model", SELECTORS)
def test_200_job_titles_are_selected_if_they_decide_the_label_and_not_if_they_are_noise(model, n_classes, tmp_path):
    rng = np.random.default_rng(0)
    job, town = rng.integers(200, size=(2, 1500))
    y = job % n_classes
    X = pd.DataFrame(
        {"town": [f"t{i}" for i in town], "hint": y + rng.normal(size=1500), "job": [f"j{i}" for i in job]}
    )
    assert model.fit(X, y).get_support().tolist() == [False, False, True]
    assert model.fit(X[["town", "hint"]], y).get_support().tolist() == [False, True]
    fg.save(fg.UCSClassifier(500, 10_000, random_state=0).fit(X[:1200], y[:1200]).compact(), tmp_path / "m.fgm")
    seen = np.isin(job, job[:1200]) & np.isin(town, town[:1200]) & (np.arange(1500) >= 1200)
    assert fg.load(tmp_path / "m.fgm").score(X[seen], y[seen]) > 0.98
