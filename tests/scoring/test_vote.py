import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score

from featuregym.data.table import Table
from featuregym.scoring import vote
from featuregym.scoring.linear import LinearEvidence
from featuregym.scoring.pairs import telling_pairs


def squared_distances(column):
    missing = column.isna().to_numpy()
    if column.dtype.kind != "f":
        return vote.TEXT_APART * (column.fillna("").to_numpy()[:, None] != column.fillna("").to_numpy())
    points = np.zeros(len(column))
    points[~missing] = (zscore(column.dropna()).clip(-3, 3) + zscore(column.dropna().rank())) / 2
    return np.where(missing[:, None] != missing, vote.MISSING_APART, (points[:, None] - points) ** 2)


def brute_force(X, y, weights, groups, g):
    is_number, weights = y.dtype.kind == "f", weights / weights.mean()
    truth = zscore(y)[:, None] if is_number else pd.get_dummies(y).to_numpy(float)
    members = np.ones((len(y), 1)) if is_number else truth
    masses, prior = (groups[:, None] != groups) * weights, vote.PRIOR / len(y) * members.shape[1]

    def loss(likeness):
        outside = masses @ members
        votes = (masses * likeness) @ truth / outside + prior * (not is_number)
        cast = ((masses * likeness) @ members / outside + prior).sum(axis=1, keepdims=True)
        return ((votes / cast - truth) ** 2).sum(axis=1) @ (weights / (members @ (weights @ members)))

    return 1 - loss(np.prod([(1 + g * squared_distances(X[name])) ** -4 for name in X], axis=0)) / loss(1)


@pytest.mark.parametrize("seed", range(12))
def test_the_kernel_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(40, 200)
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.exponential(size=n).round(1), "c": rng.choice(list("pqrs"), n)})
    signal = X.a + (X.c == "p") + rng.normal(0, 0.5, n)
    y = signal.to_numpy() if seed % 2 else pd.qcut(signal, 2 + seed % 3, labels=False).to_numpy()
    X = X.assign(d=rng.normal(size=n)).mask(rng.random((n, 4)) < 0.1 * (seed % 3))
    weights = rng.uniform(0.2, 3, n) if seed > 3 else np.ones(n)
    groups = rng.integers(n // 3, size=n) if seed > 7 else np.arange(n)
    table = (Table.measured if seed % 2 else Table.labelled)(X, y, groups).weighted(weights)
    judge = vote.NeighbourVote(table, rng)
    for shared in [], [0], [2, 3]:
        candidates = [j for j in range(4) if j not in shared]
        g = judge.sharpness(len(shared) + 1)
        expected = [brute_force(X.iloc[:, [*shared, j]], y, weights, groups, g) for j in candidates]
        np.testing.assert_allclose(judge.scores(shared, candidates), expected, atol=2e-4)


def test_a_score_depends_on_neither_threads_nor_batch_and_positions_are_checked():
    X = np.random.default_rng(0).normal(size=(900, 40))
    one, two = (vote.NeighbourVote(Table.labelled(X, X[:, 0] > 0), np.random.default_rng(0), n) for n in (1, 2))
    np.testing.assert_array_equal(one.scores([0], range(40))[7:9], two.scores([0], [7, 8]))
    np.testing.assert_array_equal(one.scores([0], range(40)), two.scores([0], range(40)))
    with pytest.raises(IndexError):
        one.scores([0], [-1])


def test_a_long_table_is_sampled_without_losing_a_rare_class():
    sample = vote.vote_sample(
        Table.labelled(np.arange(2e5)[:, None], np.arange(200_000) < 40), np.random.default_rng(0)
    )
    assert sample.n_rows < 2 * vote.MOST_ROWS and sample.labels.sum() == 40


def test_the_pair_screen_finds_the_partner_and_its_joint_information():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(600, 30))
    y = np.where(rng.random(600) < 0.2, rng.integers(3, size=600), (X[:, 4] + X[:, 17]) % 3)
    partners, strengths = telling_pairs(Table.labelled(X, y), np.arange(30))
    together = (
        mutual_info_score(y, 3 * X[:, 4] + X[:, 17]) - mutual_info_score(y, X[:, 4]) - mutual_info_score(y, X[:, 17])
    )
    assert np.flatnonzero(strengths).tolist() == [4, 17] and partners[4] == 17
    assert strengths[4] == pytest.approx(together / mutual_info_score(y, y))


def test_linear_evidence_matches_regressions():
    rng = np.random.default_rng(0)
    X = zscore(rng.normal(size=(200, 4)) + rng.normal(size=(200, 1)))
    y = X @ [1, 0, 1, 0] + rng.normal(size=200)
    partial, redundancy, fit = LinearEvidence(Table.measured(X, y), X.T.astype(np.float32), np.ones(200)).given([0, 1])
    assert fit[2] == pytest.approx(LinearRegression().fit(X[:, :3], y).score(X[:, :3], y), abs=2e-3)
    left = [1 - LinearRegression().fit(each, X[:, 2]).score(each, X[:, 2]) for each in (X[:, :2], np.c_[X[:, :2], y])]
    assert (partial[2], redundancy[2]) == pytest.approx((1 - left[1] / left[0], 1 - left[0]), abs=2e-3)


@pytest.mark.parametrize("is_number", [False, True])
def test_new_rows_are_predicted_by_the_old_ones_alone(is_number):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(9, size=200).astype(float), "c": rng.choice(list("pqr"), 200)})
    y = (X.a + 3 * (X.c == "p") + rng.normal(size=200)).to_numpy()
    X, y = X.mask(rng.random((200, 2)) < 0.1), y if is_number else y > 6
    table = (Table.measured if is_number else Table.labelled)(X, y, np.arange(200))
    old, rows = vote.NeighbourVote(table, rng), rng.permutation(200)[:70]
    g = old.sharpness(2)
    likeness = np.prod([(1 + g * squared_distances(X[name])) ** -4 for name in X], axis=0)[rows]
    truth = zscore(y)[:, None] if is_number else np.eye(2)[y.astype(int)]
    masses, weights = (np.ones(len(each)) if is_number else 1 / np.bincount(each)[each * 1] for each in (y, y[rows]))

    def loss(votes):
        return ((votes @ truth / votes.sum(axis=1, keepdims=True) - truth[rows]) ** 2).sum(axis=1) @ weights

    expected = 1 - loss(likeness * masses) / loss(np.tile(masses, (70, 1)))
    assert old.on_new_rows(table.rows(rows)).score([0, 1]) == pytest.approx(expected, abs=1e-3)
