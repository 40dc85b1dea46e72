import platform
import re
from itertools import combinations

import numba
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import featuregym as fg
from featuregym.scoring import kmeans
from featuregym.scoring.kmeans_scorer import KMeansScorer
from featuregym.scoring.objectives import agreement


def brute_force_f(y, clusters):
    pairs = [(y[i] == y[j], clusters[i] == clusters[j]) for i, j in combinations(range(len(y)), 2)]
    return 2 * sum(a and b for a, b in pairs) / sum(int(a) + int(b) for a, b in pairs)


@pytest.mark.parametrize("seed", range(5))
def test_objectives_match_their_oracles(seed):
    rng = np.random.default_rng(seed)
    y, clusters = rng.integers(4, size=60), rng.integers(1 + seed, size=60)
    assert fg.f_measure(y, clusters) == pytest.approx(brute_force_f(y, clusters))
    assert agreement(y, clusters, "ari") == pytest.approx(adjusted_rand_score(y, clusters))
    assert agreement(y, clusters, "nmi") == pytest.approx(normalized_mutual_info_score(y, clusters))


@pytest.mark.parametrize("seed", range(20))
def test_lloyd_matches_scikit_learn_from_the_same_centroids(seed):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(30, 400), rng.integers(1, 9), rng.integers(2, 7)
    labels = np.arange(n, dtype=np.int32) % k
    X, scales = rng.normal(size=(n, d)) + 2 * rng.normal(size=(k, d))[labels], rng.uniform(0.2, 1, d)
    points = (X - X.mean(axis=0)) * scales
    ours = KMeansScorer([X - X.mean(axis=0)], d, labels, "ari").cluster(
        np.arange(d), scales[None], 0, 0, start=points[:k]
    )
    theirs = KMeans(k, init=points[:k], n_init=1).fit(points)
    np.testing.assert_allclose(ours.centroids[0], theirs.cluster_centers_, atol=1e-4)
    assert ours.inertias[0] == pytest.approx(theirs.inertia_, rel=1e-4)
    assert ours.scores[0] == pytest.approx(adjusted_rand_score(labels, theirs.labels_))


def test_restarts_find_clusterings_as_tight_as_scikit_learns():
    X, y = fg.load_dataset("glass")
    points = ((X - X.mean()) / X.std()).to_numpy()
    scorer = KMeansScorer([points], 9, y.factorize()[0].astype(np.int32), "ari")
    ours = scorer.cluster(np.arange(9), np.ones((30, 9)), np.arange(30), 10).inertias
    theirs = [KMeans(6, n_init=10, random_state=seed).fit(points).inertia_ for seed in range(30)]
    assert ours.mean() == pytest.approx(np.mean(theirs), rel=0.005)


def test_a_score_depends_on_neither_threads_nor_batch(wine):
    diagonals = np.random.default_rng(0).random((300, 13)).round(1)
    scores = fg.score_metrics(*wine, diagonals, random_state=1)
    np.testing.assert_array_equal(scores, fg.score_metrics(*wine, diagonals, random_state=1, n_jobs=3))
    np.testing.assert_array_equal(scores[7:9], fg.score_metrics(*wine, diagonals[7:9], random_state=1))


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_extreme_magnitudes_do_not_change_a_score(wine, unit, offset):
    X, y = wine
    diagonal = 1 / X.var()
    moved = fg.score_metrics(X * unit + offset, y, [diagonal], random_state=0)
    assert moved == pytest.approx(fg.score_metrics(X, y, [diagonal], random_state=0))


def test_clusters_do_not_depend_on_the_labels(wine):
    X, y = wine
    labels = y.factorize()[0].astype(np.int32)
    runs = [
        KMeansScorer([(X - X.mean()).to_numpy()], 13, each, "ari").cluster(np.arange(13), np.ones((1, 13)), 0, 3)
        for each in (labels, np.roll(labels, 30))
    ]
    np.testing.assert_array_equal(runs[0].centroids, runs[1].centroids)


def test_an_all_zero_metric_scores_as_one_cluster(wine):
    assert fg.score_metrics(*wine, np.zeros((1, 13))) == pytest.approx(fg.f_measure(wine[1], np.zeros(178)))


@pytest.mark.parametrize("diagonal", [[1, 2], [-1] * 13, [np.nan] * 13])
def test_bad_diagonals_are_refused(wine, diagonal):
    with pytest.raises(ValueError, match="diagonals"):
        fg.score_metrics(*wine, [diagonal])


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="reads x86 assembly")
def test_the_inner_loop_compiles_to_vector_instructions():
    assign = numba.njit(kmeans._assign.py_func)  # Cached code has no assembly to read.
    flat, f32 = np.zeros(64, np.float32), np.float32
    shapes = np.zeros((1, 2, 64), f32), flat, flat, flat, np.zeros(1), np.zeros((2, 2), f32), np.zeros((2, 2))
    assign(kmeans.Work(*shapes, np.zeros(2), np.zeros(1, np.uint64)))
    assert re.search(r"(fmadd\d+|mul)ps", assign.inspect_asm(assign.signatures[0]))
