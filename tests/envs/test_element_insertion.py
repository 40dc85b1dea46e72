import gymnasium
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import scale

import featuregym as fg
from featuregym.envs import DESCRIPTORS

ID = "featuregym/ElementInsertion-v0"


def test_the_score_is_that_of_the_best_masked_matrix(wine):
    X, y = wine
    population = np.random.default_rng(0).uniform(0.1, 1, (4, 13))
    env = gymnasium.make(ID, population=population).unwrapped
    chosen = [0, 6, 12]
    clusterings = [
        KMeans(3, n_init=10, random_state=0).fit_predict(scale(X)[:, chosen] * w[chosen] ** 0.5) for w in population
    ]
    assert env.evaluate(chosen) == pytest.approx(max(fg.f_measure(y, c) for c in clusterings), abs=0.012)


def test_a_new_population_clears_the_cache_and_keeps_the_front():
    env = gymnasium.make(ID).unwrapped
    env.evaluate([0, 6])
    env.set_population(np.ones((2, 13)))
    assert not env.is_cached([0, 6]) and env.front.best()[0].features == (0, 6)
    assert env.reset()[0] in env.observation_space


def test_descriptors_match_regressions_and_cost_no_evaluation(wine):
    X, y = scale(wine[0]), wine[1]
    env = gymnasium.make(ID).unwrapped
    inserted, j = [0, 6], 9
    described = dict(zip(DESCRIPTORS, env.view(inserted).descriptors[j], strict=True))

    def unexplained(*blocks):
        return 1 - LinearRegression().fit(np.hstack(blocks), X[:, j]).score(np.hstack(blocks), X[:, j])

    classes, others, joined = y.str.get_dummies().to_numpy(), X[:, inserted], X[:, [*inserted, j]]
    expected = {
        "relevance": 1 - unexplained(classes),
        "redundancy": 1 - unexplained(others),
        "partial_relevance": 1 - unexplained(classes, others) / unexplained(others),
        "nuisance": 1 - unexplained(classes, others) / unexplained(classes),
        "separation": adjusted_rand_score(y, NearestCentroid().fit(joined, y).predict(joined)),
        "tails": 1 - 1 / np.mean(X[:, j] ** 4),
    }
    assert {name: described[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert env.n_evaluations == 0


def test_joint_information_sees_an_interaction():
    X = np.random.default_rng(0).integers(2, size=(400, 5))
    env = gymnasium.make(ID, X=X, y=X[:, 0] ^ X[:, 3]).unwrapped
    joint = env.view([0]).descriptors[:, DESCRIPTORS.index("joint_information")]
    assert joint == pytest.approx([0, 0, 0, 1, 0], abs=0.03)
