import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import featuregym as fg
from featuregym.agents import AGENTS

KINDS = [fg.ShortlistClassifier, fg.ShortlistRegressor]


def planted(kind, n_rows=400, width=30, seed=0):
    """Only x3 and x8 matter, and x8 not linearly."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, width))).add_prefix("x")
    y = X.x3 + 2 * X.x8.abs() + rng.normal(0, 0.4, n_rows)
    return X, y > 1.6 if kind is fg.ShortlistClassifier else y


@parametrize_with_checks([kind(3) for kind in KINDS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", KINDS)
def test_it_keeps_the_planted_columns_ranks_them_first_and_reads_no_other(kind):
    X, y = planted(kind)
    model = kind().fit(X[:300], y[:300])
    assert list(model.transform(X)) == ["x3", "x8"] and model.score(X[300:], y[300:]) > 0.8
    assert sorted(model.ranking_) == list(range(1, 31)) and set(model.ranking_[[3, 8]]) == {1, 2}
    np.testing.assert_array_equal(model.predict(X.assign(x0="not measured")), model.predict(X))


@pytest.mark.parametrize("kind", KINDS)
def test_neither_the_order_of_the_columns_nor_the_threads_change_anything(kind):
    X, y = planted(kind, 1200, 80)
    X = X.assign(twin=X.x3, flag=X.x1 > 0, text=X.x8.round().astype(str) + "!", same=1)
    turned = X.iloc[:, np.random.default_rng(0).permutation(X.shape[1])]
    one, other = kind(n_features=6).fit(X, y), kind(n_features=6, n_jobs=2).fit(turned, y)
    assert X.columns[one.ranking_.argsort()].equals(turned.columns[other.ranking_.argsort()])
    np.testing.assert_array_equal(one.predict(X), other.predict(turned))


@pytest.mark.parametrize("size", [1, 5, 6])
def test_an_exact_size_is_exact_even_past_the_usable_columns(mixed, size):
    assert fg.ShortlistClassifier(2, size, keep=["town"]).fit(*mixed).get_support().sum() == size


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_works_with_and_without_prices(agent):
    X, y = fg.make_cube(random_state=0)
    assert fg.ShortlistClassifier(3, agent=agent).fit(X, y).score(X, y) > 0.95
    model = fg.ShortlistClassifier(3, agent=agent, costs={"real_0": 50}, max_cost=3).fit(X, y)
    assert "real_0" not in model.get_feature_names_out() and model.front_.cost.max() <= 3


@pytest.mark.parametrize("kind", KINDS)
def test_with_prices_the_cheapest_set_that_does_as_well_is_kept(kind):
    X, y = planted(kind)
    X = X.assign(cheap=X.x3 + np.random.default_rng(1).normal(0, 0.01, len(X)))
    for dear, other in ("x3", "cheap"), ("cheap", "x3"):
        model = kind(costs={dear: 100, "x8": 5}).fit(X, y)
        assert set(model.get_feature_names_out()) == {other, "x8"}
    assert model.front_.cost.is_monotonic_increasing and model.front_.score.is_monotonic_increasing
    assert list(kind(costs={"cheap": 9, "x8": 5}, max_cost=5.5).fit(X, y).transform(X)) in (["x3"], ["x8"])
    exact = kind(n_features=3, costs={"x8": 5}, max_cost=6).fit(X, y)
    assert exact.get_support().sum() == 3 and "x8" not in exact.get_feature_names_out()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": {"x33": 1}}, "price for a column that the table lacks.*'x33'"),
        ({"costs": {"x3": -1}}, "'x3' is -1.*negative"),
        ({"costs": [1, 2]}, "each of the 30"),
        ({"max_cost": 0.5}, "below the price of the cheapest column"),
        ({"max_cost": 1.5, "keep": ["x1", "x2"]}, "below the price of the columns in keep"),
        ({"max_cost": 2, "n_features": 3}, "cheapest 3 columns"),
        ({"n_features": 31}, "more than the table has"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(fg.InputError, match=message):
        fg.ShortlistRegressor(**settings).fit(*planted(None))


@pytest.mark.parametrize("kind", KINDS)
def test_a_constant_label_is_refused_and_pure_noise_gets_a_warning(kind):
    X, y = planted(kind)
    with pytest.raises(fg.InputError, match=r"constant|only one class"):
        kind().fit(X, np.ones(len(X)))
    with pytest.warns(fg.SearchWarning, match="than noise would"):
        assert kind().fit(X.drop(columns=["x3", "x8"]), y).get_support().sum() == 1


def test_a_pair_that_tells_only_together_is_found_among_1000_columns():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(1500, 1000))
    y = ((X[:, 123] + X[:, 876]) % 3 == 0) ^ (rng.random(1500) < 0.1)
    assert fg.ShortlistClassifier().fit(X, y).get_support(indices=True).tolist() == [123, 876]


def test_100000_columns_work():
    X, y = np.random.default_rng(0).standard_normal((80, 100_000), np.float32), np.arange(80) % 2
    X[:, 77_777] += 4 * y
    assert fg.ShortlistClassifier(2).fit(X, y).ranking_[77_777] == 1


def test_probabilities_suit_the_tables_shares_or_equal_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 4))
    chance = expit(1.5 * X[:, 0] - 3.5)
    y = rng.random(8000) < chance
    plain, even = (fg.ShortlistClassifier(balanced=each).fit(X[:4000], y[:4000]) for each in (False, True))
    assert np.abs(plain.predict_proba(X[4000:])[:, 1] - chance[4000:]).mean() < 0.012
    assert recall_score(y[4000:], even.predict(X[4000:])) > 0.65 > 0.3 > recall_score(y[4000:], plain.predict(X[4000:]))


def test_weights_and_groups_reach_the_choice():
    rng = np.random.default_rng(0)
    X, first = rng.normal(size=(400, 5)), np.arange(400) < 200
    y = np.where(first, X[:, 0], X[:, 1])
    for j, weights in enumerate([first + 0.01, ~first + 0.01]):
        assert fg.ShortlistRegressor(n_features=1).fit(X, y, weights).get_support()[j]
    patient = np.arange(400) // 10
    X = np.column_stack([rng.normal(size=(40, 3))[patient] + 0.001 * X[:, :3], patient % 2 + X[:, 3]])
    assert fg.ShortlistClassifier().fit(X, patient % 2, groups=patient).get_support().tolist() == [False] * 3 + [True]


@pytest.mark.parametrize("kind", KINDS)
def test_many_categories_and_gaps_predict_and_a_file_keeps_them(kind, tmp_path):
    rng = np.random.default_rng(0)
    job, dose = rng.integers(150, size=1500), rng.normal(size=1500)
    X = pd.DataFrame(
        {"job": [f"j{i}" for i in job], "dose": np.where(dose > 1, np.nan, dose), "noise": rng.normal(size=1500)}
    )
    y = 2 * rng.normal(size=150)[job] + np.minimum(dose, 1)
    y = y > 0 if kind is fg.ShortlistClassifier else y
    model = kind(costs=pd.Series({"job": 2.0})).fit(X[:1200], y[:1200])
    fg.save(model, tmp_path / "m.fgm")
    loaded = fg.load(tmp_path / "m.fgm")
    assert loaded.score(X[1200:], y[1200:]) == model.score(X[1200:], y[1200:]) > 0.85
    assert (
        vars(loaded).keys() == vars(model).keys() and loaded.front_.equals(model.front_) and loaded.costs == {"job": 2}
    )


def test_small_steady_effects_on_a_rare_class_are_kept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 10))
    y = rng.random(4000) < expit(X[:, :4] @ [1, 0.8, 0.4, 0.4] - 3.5)
    assert fg.ShortlistClassifier().fit(X, y).get_support(indices=True).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(4))
def test_a_near_copy_is_not_kept_beside_its_original(seed):
    X = np.random.default_rng(seed).normal(size=(200, 6))
    X[:, 2] = X[:, 0] + 0.1 * X[:, 2]
    kept = fg.ShortlistClassifier().fit(X[:, :5], X[:, 0] + X[:, 1] + 0.3 * X[:, 5] > 0.5).get_support()
    assert kept[1] and kept[0] != kept[2]


@pytest.mark.parametrize("seed", range(3))
def test_a_label_that_is_mostly_zero_keeps_its_columns_and_is_never_predicted_negative(seed):
    X = np.random.default_rng(seed).normal(size=(600, 5))
    model = fg.ShortlistRegressor().fit(X, np.where(X[:, 0] > 1, np.exp(X[:, 1] / 2 + 3), 0))
    assert model.get_support()[:2].all() and model.predict(X).min() == 0


def test_one_wild_label_is_named_and_does_not_choose_the_columns():
    X, y = planted(None)
    with pytest.warns(fg.InputWarning, match="9999"):
        assert list(fg.ShortlistRegressor().fit(X, y.mask(y.index == 5, 9999)).transform(X)) == ["x3", "x8"]
