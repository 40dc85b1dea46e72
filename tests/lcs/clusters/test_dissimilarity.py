from itertools import combinations

import npeet_plus
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import featuregym as fg
from featuregym.data.table import Table
from featuregym.lcs.clusters.dissimilarity import DISSIMILARITIES
from featuregym.lcs.clusters.medoids import k_medoids


def measure(name, X):
    return DISSIMILARITIES[name].measure(Table.unlabelled(X), np.random.default_rng(0), 1)


@pytest.mark.parametrize("name", ["vi", "nvi"])
def test_variation_of_information_is_a_metric_on_any_table(mixed, name):
    X = mixed[0].assign(copy=mixed[0].town, inches=mixed[0]["size"] / 25.4 + 3)
    d = measure(name, X)
    assert (d == d.T).all() and not np.diag(d).any() and d[4, 6] == d[3, 7] == 0 < d[0, 3]
    assert (d[:, None, :] <= d[:, :, None] + d[None] + 1e-9).all()


def test_variation_of_information_ignores_units(wine):
    np.testing.assert_array_equal(measure("vi", wine[0]), measure("vi", np.log(wine[0]) * 1000))


@pytest.mark.parametrize("name", ["vi", "vi-knn"])
def test_on_text_it_is_npeets_discrete_value(name):
    X = fg.load_dataset("mushroom")[0].iloc[:500, :5]
    codes, d = [X[column].factorize()[0][:, None] for column in X], measure(name, X)
    for i, j in combinations(range(5), 2):
        expected = npeet_plus.centropyd(codes[i], codes[j]) + npeet_plus.centropyd(codes[j], codes[i])
        assert d[i, j] == pytest.approx(expected)


def test_on_numbers_vi_knn_is_npeets_and_leaves_the_global_seed_alone():
    X = np.random.default_rng(0).normal(size=(100, 2)) * 5
    before = np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    ours = measure("vi-knn", X)[0, 1]
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002
    assert ours == pytest.approx(npeet_plus.centropy(X[:, :1], X[:, 1:]) + npeet_plus.centropy(X[:, 1:], X[:, :1]))


def test_euclidean_and_correlation_match_their_definitions(wine):
    X = wine[0]
    np.testing.assert_allclose(measure("euclidean", X), cdist(X.T, X.T))
    np.testing.assert_allclose(measure("correlation", X), 1 - X.corr().abs(), atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_k_medoids_comes_within_a_swap_of_brute_force(seed):
    points = np.random.default_rng(seed).normal(size=(12, 2))
    d = cdist(points, points)
    labels = k_medoids(d, 3)
    cost = sum(d[np.ix_(labels == c, labels == c)].sum(axis=0).min() for c in range(3))
    assert cost <= 1.05 * min(d[list(medoids)].min(axis=0).sum() for medoids in combinations(range(12), 3))


def test_large_tied_values_have_a_finite_estimate():
    X = np.random.default_rng(0).integers(4, size=(80, 5)) * 10.0 ** np.arange(4, 14, 2)
    selector = fg.FeatureClusterSelector(2, method="kmedoids", dissimilarity="vi-knn", random_state=0).fit(X)
    assert np.isfinite(selector.dissimilarity_).all() and selector.get_support().sum() == 2
    with pytest.raises(fg.InputError, match="not finite"):
        fg.FeatureClusterSelector(2, method="kmedoids", dissimilarity="euclidean").fit(X * 1e200)
