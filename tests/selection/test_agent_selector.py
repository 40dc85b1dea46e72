from itertools import combinations

import gymnasium
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import load_diabetes, make_regression
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import featuregym as fg


@parametrize_with_checks([fg.AgentSelector(DecisionTreeClassifier(), 2, cv=2, max_evaluations=3, random_state=0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_scores_are_scikit_learns_and_reach_the_brute_force_best(wine):
    X, y = wine
    selector = fg.AgentSelector(GaussianNB(), 2, scoring="neg_log_loss", max_evaluations=25, random_state=0).fit(X, y)
    scores = {
        pair: cross_val_score(GaussianNB(), X[list(pair)], y, scoring="neg_log_loss").mean()
        for pair in combinations(X, 2)
    }
    assert selector.score_ == scores[tuple(selector.get_feature_names_out())] == max(scores.values())


@pytest.mark.parametrize(
    "scoring",
    [
        None,
        lambda model, X, y: np.corrcoef(model.predict(X), y)[0, 1],
        "neg_mean_squared_error",
        lambda model, X, y: -np.abs(model.predict(X) - y).mean(),
    ],
)
def test_finds_the_planted_features_of_a_regression(scoring):
    X, y, truth = make_regression(200, 30, n_informative=3, noise=1, coef=True, random_state=1)
    cv = KFold(3).split(X)  # A generator.
    selector = fg.AgentSelector(LinearRegression(), 3, cv=cv, scoring=scoring, tolerance=0, random_state=0).fit(X, y)
    np.testing.assert_array_equal(selector.get_support(), truth != 0)
    assert selector.n_evaluations_ <= (30 + 29 + 28) / 2


@pytest.mark.parametrize("cv", [4, np.int64(4), GroupKFold(4)])
def test_grouped_folds_expose_a_feature_that_only_names_the_group(cv):
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(40), 5)
    y = groups % 2
    X = pd.DataFrame({"badge": groups * 1.0, "honest": y + rng.normal(0, 0.5, 200)})
    selector = fg.AgentSelector(KNeighborsClassifier(3), 1, cv=cv).fit(X, y, groups=groups)
    assert selector.get_feature_names_out().tolist() == ["honest"]


def test_the_users_pipeline_gets_the_cells_untouched(mixed):
    X, y = mixed
    X = X.assign(when=pd.date_range("2020-01-01", periods=150))
    seen = []

    def spy(part):
        seen.append(part)
        return part.assign(one=1)

    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude=["number", "datetime"])),
        ("passthrough", make_column_selector(dtype_include="number")),
    )
    pipeline = make_pipeline(FunctionTransformer(spy), encode, DecisionTreeClassifier())
    selector = fg.AgentSelector(pipeline, 2, agent="exhaustive", cv=2, random_state=0).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["colour", "size"]
    assert {"town", "when"} <= {name for part in seen for name in part}
    assert all(part.equals(X.loc[part.index, part.columns]) for part in seen)


@pytest.mark.parametrize("groups", [{"pair": ["ash", "flavanoids"]}, [[2, 6]], list("abXdefXhijklm")])
def test_a_group_of_columns_is_one_choice(wine, groups):
    selector = fg.AgentSelector(GaussianNB(), 2, feature_groups=groups, keep=["ash"], random_state=0).fit(*wine)
    assert selector.front_.features[0] == ("ash", "flavanoids") and selector.front_.n_features.tolist() == [1, 2]
    assert selector.get_support().sum() == 3


class Absolute(LinearRegression):
    def score(self, X, y):
        return -np.abs(self.predict(X) - y).mean()


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (LinearRegression(), "neg_mean_squared_error"),
        (LinearRegression(), lambda model, X, y: -np.abs(model.predict(X) - y).mean()),
        (Absolute(), None),
    ],
)
def test_the_labels_unit_changes_nothing(estimator, scoring):
    X, y = load_diabetes(return_X_y=True)
    one, other = (fg.AgentSelector(estimator, scoring=scoring, random_state=0).fit(X, y / unit) for unit in (1, 2**20))
    assert one.get_support().tolist() == other.get_support().tolist() and 3 <= one.get_support().sum() <= 7
    task = gymnasium.make("featuregym/FeatureSelection-v0", X=X, y=y, estimator=estimator, scoring=scoring).unwrapped
    assert task.progress(task.evaluate([2, 8])) == pytest.approx(
        0.38, abs=0.12
    ) and task.perfect_score == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_one_per_cent_of_positives_gets_both_columns(seed):
    X, y = np.random.default_rng(seed).normal(size=(4000, 6)), np.arange(4000) % 100 == 0
    X[:, :2] += 1.5 * y[:, None]
    assert fg.AgentSelector(LogisticRegression(), random_state=0).fit(X, y).get_support(indices=True).tolist() == [0, 1]


def test_a_set_that_cannot_be_fitted_is_skipped_with_a_warning():
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(fg.SearchWarning, match="cannot fit"):
        selector = fg.AgentSelector(PLSRegression(2), 3, random_state=0).fit(X, y)
    assert selector.front_.n_features.tolist() == [2, 3] and selector.score_ > 0.4
    with pytest.raises(ValueError, match="n_components"), pytest.warns(fg.SearchWarning):
        fg.AgentSelector(PLSRegression(2), 1).fit(X, y)


@pytest.mark.parametrize("accident", [KeyboardInterrupt, RuntimeError])
def test_an_accident_leaves_the_front_so_far(wine, accident):
    class Brittle(GaussianNB):
        def fit(self, X, y):
            if X.shape[1] == 3:
                raise accident
            return super().fit(X, y)

    selector = fg.AgentSelector(Brittle())
    with pytest.raises(accident):
        selector.fit(*wine)
    assert selector.front_.n_features.tolist() == [1, 2] and selector.transform(wine[0]).shape == (178, 2)


def test_the_linear_agent_finds_its_way_among_losses_far_worse_than_a_guess():
    X, y = fg.load_dataset("vehicle")
    settings = {
        "X": X[:300],
        "y": y[:300],
        "estimator": KNeighborsClassifier(),
        "scoring": "neg_log_loss",
        "max_features": 2,
        "cv": 2,
    }
    env = gymnasium.make("featuregym/FeatureSelection-v0", **settings)
    found = fg.solve(env, "linear", 50, 0).score.max()
    assert found >= np.quantile([env.unwrapped.evaluate(pair) for pair in combinations(range(18), 2)], 0.98)


def test_with_no_estimator_a_number_gets_a_regressor():
    X = np.random.default_rng(1).normal(size=(300, 5))
    selector = fg.AgentSelector(random_state=0).fit(X, (X[:, :3] @ [8, 5, 3] + 50).round().astype(int))
    assert selector.get_support(indices=True).tolist() == [0, 1, 2] and selector.score_ > 0.8


def test_on_a_long_table_a_race_finds_what_forward_selection_does_on_a_tenth_of_the_rows_fitted():
    rng, fitted = np.random.default_rng(0), []
    X = rng.normal(size=(8000, 30))
    y = X[:, [3, 11, 20]] @ [1, 0.8, 0.6] + rng.normal(0, 0.5, 8000) > 0

    class Counting(GaussianNB):
        def fit(self, X, y):
            fitted.append(len(y))
            return super().fit(X, y)

    selector = fg.AgentSelector(Counting(), 4, random_state=0).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [3, 11, 20]
    assert selector.score_ == cross_val_score(GaussianNB(), X[:, [3, 11, 20]], y).mean()
    assert sum(fitted) < (30 + 29 + 28 + 27) * 5 * 6400 / 10


def test_a_time_limit_is_heard_between_fits_and_the_vote_fills_in_the_set():
    X, fits = np.random.default_rng(0).normal(size=(4000, 12)), []

    class Counting(GaussianNB):
        def fit(self, X, y):
            fits.append(X.shape)
            return super().fit(X, y)

    with pytest.warns(fg.SearchWarning, match="cut short"):
        selector = fg.AgentSelector(Counting(), max_time=0).fit(X, X[:, :3].sum(axis=1) > 0)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2] and fits == [(3200, 3)]
