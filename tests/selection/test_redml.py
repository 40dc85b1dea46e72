from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

import featuregym as fg
from featuregym.agents import AGENTS


@parametrize_with_checks([fg.REDML(3, n_generations=2, random_state=0), fg.EDML(n_generations=3, random_state=0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "cap", "target"),
    [("wine", 3, 0.90), ("wine", 5, 0.955), ("glass", 3, 0.52), ("vehicle", 2, 0.415)],
)
def test_scikit_learns_k_means_confirms_the_papers_tables(name, cap, target):
    X, y = fg.load_dataset(name)
    own, confirmed = [], []
    for seed in range(5):
        model = fg.REDML(cap, tolerance=0, objective="f_measure", random_state=seed).fit(X, y)
        assert model.get_support().sum() <= cap
        own.append(model.score(X, y))
        confirmed.append(
            fg.f_measure(y, KMeans(y.nunique(), n_init=10, random_state=seed).fit_predict(model.transform(X)))
        )
    assert np.mean(confirmed) >= target
    assert np.mean(own) == pytest.approx(np.mean(confirmed), abs=0.015)


def test_no_fake_feature_of_the_cube_is_ever_kept():
    for seed in range(30):
        model = fg.REDML(random_state=seed).fit(*fg.make_cube(random_state=seed))
        assert all(name.startswith("real") for name in model.get_feature_names_out())
        assert model.score_ >= 0.98


@pytest.mark.parametrize(
    "settings",
    [{"scenario": name} for name in ("feedback", "after", "parallel", "merged")]
    + [{"policy": "renew", "agent": "tabular", "reference": "edml"}]
    + [{"agent": name} for name in AGENTS],
    ids=str,
)
def test_every_scenario_and_agent_solves_the_cube(settings):
    model = fg.REDML(3, n_generations=3, random_state=0, **settings).fit(*fg.make_cube(random_state=1))
    assert model.score_ == 1 and model.get_support().sum() == 2
    assert model.history_.generation.tolist() == [0, 1, 2]
    assert model.history_.n_evaluations.is_monotonic_increasing
    assert model.n_evaluations_ > model.history_.n_evaluations.iloc[-1]


@pytest.mark.parametrize("estimator", [fg.REDML(4), fg.EDML(), fg.EDML(4)], ids=repr)
def test_transform_metric_front_and_score_tell_one_story(wine, estimator):
    X, y = wine
    model = estimator.set_params(random_state=0).fit(X, y)
    kept = model.get_support()
    np.testing.assert_allclose(model.transform(X), scale(X)[:, kept] @ np.sqrt(model.metric_))
    row = model.front_.set_index("n_features").loc[kept.sum()]
    assert row.features == tuple(X.columns[kept]) == tuple(model.get_feature_names_out())
    np.testing.assert_allclose(row.weights, np.diag(model.metric_))
    assert row.score == pytest.approx(adjusted_rand_score(y, model.predict(X)))


def test_the_smallest_set_within_tolerance_is_kept(wine):
    model = fg.REDML(6, tolerance=0.1, random_state=0).fit(*wine)
    good_enough = model.front_[model.front_.score >= model.front_.score.max() - 0.1]
    assert model.get_support().sum() == good_enough.n_features.min() < 6


@pytest.mark.parametrize("kind", [fg.REDML, fg.EDML])
def test_kept_features_stay_and_count_towards_the_cap(wine, kind):
    model = kind(3, keep=["ash"], random_state=0).fit(*wine)
    assert all("ash" in features and len(features) <= 3 for features in model.front_.features)
    with pytest.raises(ValueError, match="more than max_features"):
        kind(1, keep=["ash", "hue"]).fit(*wine)


@pytest.mark.parametrize("kind", [fg.REDML, fg.EDML])
def test_with_no_time_a_usable_model_comes_back(wine, kind):
    model = kind(max_time=0, n_generations=10**6, random_state=0).fit(*wine)
    assert len(model.history_) == 0 and model.predict(wine[0]).shape == (178,)


def test_threads_and_units_change_nothing(wine):
    X, y = wine
    one = fg.REDML(4, random_state=0).fit(X, y).front_
    other = fg.REDML(4, random_state=0, n_jobs=2).fit(X * 2.0 ** np.arange(13), y).front_
    pd.testing.assert_frame_equal(one, other)


def test_text_and_missing_cells_work_and_dropped_columns_are_never_read(mixed):
    X, y = mixed
    model = fg.REDML(random_state=0).set_output(transform="pandas").fit(X, y)
    assert list(model.transform(X)) == ["colour=green", "size"] and model.score(X, y) == 1
    np.testing.assert_array_equal(model.predict(X.assign(noise="not measured")), model.predict(X))


def test_works_in_a_grid_search(wine):
    pipeline = make_pipeline(fg.REDML(random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, {"redml__max_features": [1, 3]}, cv=3).fit(*wine)
    assert search.best_params_ == {"redml__max_features": 3}


def test_a_long_table_is_scored_on_every_row():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=30_000)
    X = rng.normal(size=(30_000, 5)) + np.outer(y, [0, 3, 0, 0, 0])
    model = fg.REDML(2, random_state=0).fit(X, y)
    assert model.get_support(indices=True).tolist() == [1]
    assert model.score_ == pytest.approx(model.score(X, y), abs=1e-4)
    refit = KMeans(3, n_init=3, tol=0, random_state=0).fit(model.transform(X))
    np.testing.assert_allclose(np.sort(model.cluster_centers_, 0), np.sort(refit.cluster_centers_, 0), atol=0.02)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, ["a"] * 178), "only one class"),
        (lambda X, y: (X, X.alcohol), "continuous"),
        (lambda X, y: (X, X.proline), "different in most rows"),
        (lambda X, y: (X, [f"id{i}" for i in range(178)]), "different in every row"),
        (lambda X, y: (X, y.where(y.index > 2)), "missing"),
        (lambda X, y: (X.iloc[np.arange(178) % 2], y), "fewer distinct rows"),
        (lambda X, y: (X.assign(ash=np.inf), y), "'ash' holds an infinite value"),
        (lambda X, y: (X * 0, y), "no usable column"),
        (lambda X, y: (X[["ash", "ash", "hue"]], y), "more than once: ash"),
    ],
)
def test_bad_input_names_its_cause(wine, spoil, message):
    with pytest.raises(ValueError, match=message):
        fg.REDML().fit(*spoil(*wine))


@pytest.mark.parametrize(
    "change",
    [
        lambda X, y: (pd.concat([X, X]), pd.concat([y, y])),
        lambda X, y: (X.join(X.add_suffix("_again")), y),
        lambda X, y: (X[["alcohol", "flavanoids"]], y),
        lambda X, y: (X, y.where(y.index > 0, "alone")),
    ],
)
def test_awkward_but_valid_tables_work(wine, change):
    assert fg.REDML(3, random_state=0).fit(*change(*wine)).score_ > 0.7


def test_default_settings_find_5_planted_features_among_5000():
    rng = np.random.default_rng(0)
    y, planted = np.arange(300) % 6, [7, 999, 2500, 3111, 4998]
    X = rng.normal(size=(300, 5000))
    X[:, planted] += 5 * np.eye(6)[y, :5]
    model = fg.REDML(random_state=0).fit(X, y)
    assert model.front_.features[4] == tuple(planted) and model.get_support()[planted].all()


@pytest.mark.parametrize("kind", [fg.REDML, fg.EDML, fg.FeatureClusterSelector, partial(fg.AgentSelector, None)])
def test_keep_means_the_same_to_every_selector(wine, kind):
    X, y = wine
    flags = X.columns.isin(["ash", "hue"])
    for keep in flags, flags.tolist(), pd.Series(flags, X.columns)[::-1], [2, 10], iter(["hue", "ash"]):
        assert (kind(2, keep=keep, random_state=0).fit(X, y).get_support() == flags).all()
    with pytest.raises(fg.InputError, match="a flag for each of the 13"):
        kind(2, keep=[True, False]).fit(X, y)


def test_numbered_columns_in_another_order_are_refused(wine):
    X = wine[0].set_axis(range(10, 23), axis=1)
    with pytest.raises(ValueError, match="same order"):
        fg.REDML(2, random_state=0).fit(X, wine[1]).predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("kind", [fg.REDML, fg.FeatureClusterSelector, partial(fg.AgentSelector, None)])
def test_no_agent_can_break_the_cap_or_drop_a_kept_feature(wine, kind):
    class Unruly:
        def search(self, env, rng):
            for features in range(13), [6, 9], [2, 3]:
                env.unwrapped.evaluate(features)

    support = kind(2, agent=Unruly(), keep=["ash"], random_state=0).fit(*wine).get_support()
    assert support[2] and support.sum() <= 2


@pytest.mark.parametrize("settings", [{}, {"scenario": "merged", "reference": "edml", "agent": "tabular"}])
def test_driving_the_loop_by_hand_ends_where_fit_does(wine, settings):
    loop = fg.REDML(3, random_state=0, **settings).start(*wine)
    first = loop.population
    rows = [loop.step() for _ in range(6)]
    model, fitted = loop.finish(), fg.REDML(3, random_state=0, **settings).fit(*wine)
    assert model.front_.equals(fitted.front_) and model.agent_ is loop.agent_
    assert rows[-1].generation == 5 and not loop.population.equals(first)


def test_a_notebook_can_replace_the_population_and_read_the_q_table(wine):
    loop = fg.REDML(2, agent="tabular", random_state=0).start(*wine)
    loop.population = mine = np.random.default_rng(0).uniform(0.1, 1, (5, 13))
    loop.step()
    np.testing.assert_allclose(loop.env.population, mine / mine.max(axis=1, keepdims=True))
    table, task = loop.agent_.q_table(), loop.env
    last = table.iloc[-1]
    before, added = (task.feature_names.index(name) for name in (*last.state, last.action))
    assert last.value == pytest.approx(task.evaluate([before, added]) - task.evaluate([before]) - task.cost)
