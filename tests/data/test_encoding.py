import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import StandardScaler

import featuregym as fg
from featuregym.data.encoding import MAX_INDICATORS, Encoder
from featuregym.data.folds import shuffled_splits
from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table


def encode(X):
    table = Table.unlabelled(X)
    encoder = Encoder.fit(table)
    return encoder, encoder.encode(table.values, range(table.n_features))


@pytest.mark.parametrize(
    ("name", "shape", "n_classes"),
    [
        ("glass", (214, 9), 6),
        ("wine", (178, 13), 3),
        ("vehicle", (846, 18), 4),
        ("sonar", (208, 60), 2),
        ("zoo", (101, 16), 7),
        ("mushroom", (8124, 22), 2),
        ("cube", (210, 13), 3),
        ("segment", (2310, 19), 7),
        ("spambase", (4597, 57), 2),
        ("chess", (3196, 36), 2),
        ("splice", (3190, 60), 3),
        ("satimage", (6435, 36), 6),
        ("concrete", (1030, 8), 845),
    ],
)
def test_bundled_tables_have_their_published_shapes(name, shape, n_classes):
    X, y = fg.load_dataset(name)
    assert (X.shape, y.nunique()) == (shape, n_classes)


def test_wine_is_scikit_learns(wine):
    np.testing.assert_array_equal(wine[0], load_wine().data)


def test_cube_is_normalised_and_only_its_real_columns_follow_the_label():
    X, y = fg.make_cube(random_state=3)
    assert X.min().eq(0).all() and X.max().eq(1).all()
    spread = X.groupby(y).mean().std()
    assert spread.filter(like="real").min() > 3 * spread.filter(like="fake").max()


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_numbers_are_z_scored_in_any_units(wine, unit):
    np.testing.assert_allclose(encode(wine[0] * unit)[1], StandardScaler().fit_transform(wine[0]), atol=1e-9)


def test_a_text_column_weighs_as_much_as_a_number():
    X, _ = fg.load_dataset("mushroom")
    encoder, points = encode(X[["odor", "bruises?", "habitat"]])
    np.testing.assert_allclose(np.add.reduceat(points.var(axis=0), encoder.starts[:-1]), 1)


def test_missing_cells_sit_at_the_mean_and_constant_columns_at_zero(mixed):
    X, _ = mixed
    encoder, points = encode(X)
    assert np.isfinite(points).all()
    assert not points[0, encoder.coordinates([0, 4])[0]].any()
    assert not points[:, encoder.coordinates([2, 5])[0]].any()


def test_a_column_with_thousands_of_values_stays_narrow():
    assert encode(pd.DataFrame({"id": [f"r{i}" for i in range(3000)]}))[1].shape == (3000, MAX_INDICATORS)


def test_numbers_held_as_objects_or_text_stay_numbers():
    X = np.array([[1.5, "2", "a"], [2.5, "3", "b"], [None, "5", "a"]], dtype=object)
    assert Table.unlabelled(X).schema.categories == {2: ("a", "b")}


def test_a_sample_keeps_class_shares_and_rare_classes():
    labels = np.repeat([0, 1, 2], [9000, 997, 3])
    rows = stratified_sample(labels, 1000, np.random.default_rng(0))
    assert np.bincount(labels[rows]).tolist() == [900, 100, 3]


def test_folds_are_balanced_and_keep_groups_whole():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    tests = [test for _, test in shuffled_splits(groups % 3, 5, rng, groups)]
    assert sum(len(set(groups[test])) for test in tests) == 30
    assert [np.bincount(groups[test] % 3).tolist() for test in tests] == [[8, 8, 8]] * 5
