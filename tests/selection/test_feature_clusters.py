import gymnasium
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import featuregym as fg


@pytest.fixture
def families():
    """Three families of four features. Member 0 is the least noisy, and families a and b make the label."""
    rng = np.random.default_rng(0)
    hidden = dict(zip("abc", rng.normal(size=(3, 400)), strict=True))
    X = pd.DataFrame({f"{f}{i}": hidden[f] + rng.normal(0, 0.3 if i else 0.02, 400) for f in hidden for i in range(4)})
    return X, (hidden["a"] > 0) & (hidden["b"] > -0.5)


@parametrize_with_checks(
    [
        fg.FeatureClusterSelector(max_evaluations=3, random_state=0),
        fg.FeatureClusterSelector(method="kmedoids", dissimilarity="vi", representative="central", random_state=0),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("method", "dissimilarity"),
    [("kmeans", "euclidean")]
    + [
        (method, dissimilarity)
        for method in ("kmedoids", "hdbscan", "hierarchical", "spectral")
        for dissimilarity in ("euclidean", "vi", "nvi", "vi-knn", "correlation")
    ],
)
def test_every_pairing_recovers_planted_families_and_their_centres(families, method, dissimilarity):
    selector = fg.FeatureClusterSelector(3, method=method, dissimilarity=dissimilarity, random_state=0).fit(families[0])
    assert selector.labels_.tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert selector.get_feature_names_out().tolist() == ["a0", "b0", "c0"]


def test_the_agent_skips_the_cluster_of_noise_whatever_the_threads(families):
    one, two = (fg.FeatureClusterSelector(2, n_jobs=n, random_state=0).fit(*families) for n in (1, 2))
    assert one.labels_[one.get_support()].tolist() == [0, 1] and one.labels_.max() == 2
    pd.testing.assert_frame_equal(one.front_, two.front_)


def test_a_pick_closes_its_cluster(families):
    env = gymnasium.make("featuregym/ClusterChoice-v0", X=families[0], y=families[1], max_features=3)
    env.reset()
    assert env.step(5)[-1]["action_mask"].tolist() == [1] * 4 + [0] * 4 + [1] * 4


@pytest.mark.parametrize(("representative", "expected"), [("entropy", "flat"), ("relevance", "peaked")])
def test_ranking_with_no_clusters(representative, expected):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"peaked": rng.exponential(size=500) ** 2, "flat": rng.random(500), "same": 1})
    selector = fg.FeatureClusterSelector(1, method=None, representative=representative).fit(X, X.peaked > 1)
    assert selector.get_feature_names_out().tolist() == [expected]


def test_closeness_tempers_entropy(families):
    X = families[0].rank()  # Every entropy is now the same.
    selector = fg.FeatureClusterSelector(3, representative="entropy-closeness").fit(X)
    assert selector.get_feature_names_out().tolist() == ["a0", "b0", "c0"]


def test_hdbscan_keeps_outliers(families):
    X = families[0].assign(loner=np.random.default_rng(1).normal(0, 50, 400))
    selector = fg.FeatureClusterSelector(method="hdbscan", dissimilarity="euclidean").fit(X)
    assert selector.get_feature_names_out().tolist() == ["a0", "b0", "c0", "loner"]


def test_swap_trades_within_a_cluster_only(families):
    selector = fg.FeatureClusterSelector(3, keep=["c2"]).fit(families[0])
    assert list(selector.swap("a0", "a3").transform(families[0])) == ["a3", "b0", "c2"]
    for old, new, message in ("b0", "a1", "same cluster"), ("a0", "a1", "not among"), ("c2", "c1", "must stay"):
        with pytest.raises(ValueError, match=message):
            selector.swap(old, new)


def test_a_search_with_no_time_still_keeps_the_number_asked_for(wine):
    assert fg.FeatureClusterSelector(5, max_time=0, random_state=0).fit(*wine).get_support().sum() == 5


def test_rules_after_it_use_the_original_names_and_values(mixed):
    X, y = mixed
    pipeline = make_pipeline(fg.FeatureClusterSelector(2, random_state=0), fg.UCSClassifier(random_state=0)).fit(X, y)
    pd.testing.assert_frame_equal(pipeline[0].transform(X), X[["colour", "size"]])
    assert "IF colour = red THEN cat" in pipeline[1].compact().rules_.rule.tolist()
    assert pipeline[0].labels_[[2, 5]].tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "kmeans", "dissimilarity": "vi"}, "centres are averages"),
        ({"dissimilarity": "euclidean"}, "hold text: colour, town"),
        ({"n_features": 5}, "limit is the table's 4 usable"),
        ({"method": None, "representative": "central"}, "no clusters"),
        ({"method": "kmedoid"}, "Did you mean 'kmedoids'"),
    ],
)
def test_impossible_requests_get_the_reason(mixed, settings, message):
    with pytest.raises(ValueError, match=message):
        fg.FeatureClusterSelector(**settings).fit(*mixed)


def test_a_table_too_wide_for_the_matrix_is_refused():
    with pytest.raises(ValueError, match=r"limit .* 5,000"):
        fg.FeatureClusterSelector().fit(np.random.default_rng(0).random((10, 5001)))
