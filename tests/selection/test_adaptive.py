import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import check_estimator

import featuregym as fg


def routed(n_rows, seed):
    """`first` settles half of the rows. Otherwise its size says whether `left` or `right` does."""
    rng = np.random.default_rng(seed)
    y, kind = rng.integers(2, size=n_rows), rng.choice(3, n_rows, p=[0.5, 0.25, 0.25])
    signs = [np.where(kind == i, 2 * y - 1, rng.choice([-1, 1], n_rows)) for i in range(3)]
    X = pd.DataFrame(rng.normal(0, 0.2, (n_rows, 6)), columns=["first", "left", "right", "a", "b", "c"])
    X["first"] += np.choose(kind, [4 * signs[0], -1, 1])
    return X.assign(left=X.left + signs[1], right=np.where(signs[2] > 0, "up", "down")), y


@pytest.fixture(scope="module")
def model():
    return fg.AdaptiveClassifier(1.7).fit(*routed(900, 0))


def test_it_finds_the_known_best_policy(model):
    X, y = routed(3000, 1)
    flags, is_easy = pd.DataFrame(model.measured(X), columns=X.columns), X["first"].abs() > 2.5
    assert model.score(X, y) > 0.99 and flags.sum(axis=1).mean() <= 1.7 * 1.05
    assert flags["first"].all() and flags[is_easy].sum(axis=1).mean() < 1.2
    assert flags.left[~is_easy & (X["first"] < 0)].mean() > 0.98 < flags.right[~is_easy & (X["first"] > 0)].mean()


@pytest.mark.parametrize("rubbish", [np.nan, np.inf, -1e9, "not measured"])
def test_it_reads_no_cell_that_it_did_not_ask_for(model, rubbish):
    X = routed(300, 2)[0]
    hidden = X.astype(object).where(model.measured(X), rubbish)
    assert (model.predict_proba(hidden) == model.predict_proba(X)).all()
    assert (model.measured(hidden) == model.measured(X)).all()


def test_one_case_at_a_time_takes_the_same_path_to_the_same_answer(model):
    X = routed(40, 3)[0]
    X.iloc[::7, 0] = np.nan
    for (_, row), order, expected in zip(X.iterrows(), model.measuring_order(X), model.predict_proba(X), strict=True):
        known = {}
        while (name := model.next_feature(known)) is not None:
            known[name] = row[name]
        assert list(known) == X.columns[order[order >= 0]].tolist()
        assert model.probabilities(known).tolist() == expected.tolist()
    with pytest.raises(fg.InputError, match="Did you mean 'first'"):
        model.next_feature({"frist": 1})


def test_it_nears_the_sequential_test_and_a_forest_on_the_same_cells_and_is_calibrated():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=8000)
    X = rng.normal(size=(8000, 10)) + 0.45 * (2 * y[:, None] - 1)
    model = fg.AdaptiveClassifier(3).fit(X[:2000], y[:2000])
    score, partial = model.score(X[2000:], y[2000:]), np.where(model.measured(X), X, np.nan)
    assert score > norm.cdf(0.45 * 3**0.5) + 0.015  # The best that any three fixed columns can do.
    assert 2.6 < model.measured(X[2000:]).sum(axis=1).mean() < 3.15
    forest = RandomForestClassifier(min_samples_leaf=2, random_state=0).fit(partial[:2000], y[:2000])
    assert score > forest.score(partial[2000:], y[2000:])
    assert model.predict_proba(X[2000:]).max(axis=1).mean() == pytest.approx(score, abs=0.04)


def test_columns_that_tell_only_together_are_found_among_many():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1600, 150))
    y = (X[:, 7] > 0) ^ (X[:, 90] > 0)
    model = fg.AdaptiveClassifier(2).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.9 and model.support_.sum() <= 70


def test_a_rare_class_counts_equally_and_true_shares_can_be_had():
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.03
    X = rng.normal(size=(6000, 5)) + 1.2 * y[:, None]
    model = fg.AdaptiveClassifier(2).fit(X[:2000], y[:2000])
    assert balanced_accuracy_score(y[2000:], model.predict(X[2000:])) > 0.78
    assert model.set_params(balanced=False).predict_proba(X)[:, 1].mean() == pytest.approx(0.03, abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_prices_caps_and_kept_columns_hold(seed, wine):
    X, y = wine
    prices = np.random.default_rng(seed).choice([0, 0.5, 1, 4, 20], 13)
    budget = prices[3] + 2.5
    model = fg.AdaptiveClassifier(budget, prices, max_features=5, max_cost=budget + 2, keep=[3], random_state=seed)
    flags = model.fit(X, y).measured(X)
    assert (flags @ prices).mean() <= budget and (flags @ prices).max() <= budget + 2
    assert flags[:, 3].all() and flags.sum(axis=1).max() <= 5


def test_the_least_budget_buys_one_cell_of_every_row(wine):
    assert (fg.AdaptiveClassifier(1).fit(*wine).measured(wine[0]).sum(axis=1) == 1).all()


def test_an_agent_is_followed_and_cut_short_where_it_would_overspend(wine):
    class InOrder:
        def predict(self, observations):
            n_known = observations[:, :13].sum(axis=1).astype(int)
            return np.array([12, 6, 9, 13] + [13] * 10)[n_known], None

    X, y = wine
    assert (fg.AdaptiveClassifier(5, agent=InOrder()).fit(X, y).measuring_order(X) == [12, 6, 9]).all()
    cut = fg.AdaptiveClassifier(2, agent=InOrder()).fit(X, y).measuring_order(X)
    assert ((cut == [12, 6, 9]) | (cut < 0)).all() and 1.5 < (cut >= 0).sum(axis=1).mean() <= 2


@pytest.mark.parametrize(
    ("settings", "name", "message"),
    [
        ({"mean_cost": 0.5}, "wine", r"mean cost \(0.5\) is below the price of the cheapest column \(1\)"),
        ({"mean_cost": 1, "keep": [0, 1]}, "wine", "columns in keep"),
        ({"agent": "ppo"}, "wine", "Stable-Baselines3 model"),
        ({}, "concrete", "needs a label of classes"),
    ],
)
def test_bad_input_is_named(settings, name, message):
    with pytest.raises(fg.InputError, match=message):
        fg.AdaptiveClassifier(**settings).fit(*fg.load_dataset(name))


def test_it_is_stored_whole_in_a_size_that_does_not_follow_the_rows(model, tmp_path):
    X = routed(200, 4)[0]
    fg.save(model, tmp_path / "m.fgm")
    for copy in fg.load(tmp_path / "m.fgm"), pickle.loads(pickle.dumps(model)):
        assert (copy.predict_proba(X) == model.predict_proba(X)).all() and copy.front_.equals(model.front_)
        assert copy.get_params() == model.get_params()
    assert not any(900 in each.shape for name, each in np.load(tmp_path / "m.fgm").items() if name != "header.json")
    with zipfile.ZipFile(tmp_path / "m.fgm") as good, zipfile.ZipFile(tmp_path / "bad.fgm", "w") as bad:
        for name in good.namelist():
            with bad.open(name, "w") as stream:
                np.save(stream, np.full(6, 99)) if "counts" in name else stream.write(good.read(name))
    with pytest.raises(fg.InputError, match="damaged"):
        fg.load(tmp_path / "bad.fgm")


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass():
    check_estimator(fg.AdaptiveClassifier())


@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_settles_the_class_ends_the_measuring(wine, seed):
    X, y = wine[0], wine[1] == "class_1"
    X = X.assign(treated=np.where(y, "yes", None))
    model = fg.AdaptiveClassifier(4, random_state=seed).fit(X[::2], y[::2])
    assert model.score(X, y) == 1 and model.measured(X).sum(axis=1).mean() < 1.2
    said = [model.probabilities({"treated": each})[True] for each in ("Yes", True, "x", None, "", "no", False)]
    assert len(set(said[:3])) == len(set(said[3:])) == 1 and said[0] > 0.9 > 0.1 > said[3]
