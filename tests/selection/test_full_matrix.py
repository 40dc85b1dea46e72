import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import featuregym as fg


@pytest.mark.parametrize("n_rows", [300, 6000])
def test_it_undoes_a_correlation_that_no_diagonal_can(n_rows):
    rng = np.random.default_rng(0)
    y, shared = rng.integers(2, size=n_rows), rng.normal(0, 5, n_rows)
    X = np.column_stack([shared + 2 * y, shared, np.zeros((n_rows, 4))]) + rng.normal(0, 0.2, (n_rows, 6))
    diagonal, full = (fg.REDML(2, matrix=matrix, random_state=0).fit(X, y) for matrix in ("diagonal", "full"))
    assert diagonal.score_ < 0.2 and full.score_ > 0.99 and full.get_support(indices=True).tolist() == [0, 1]
    assert full.score(X, y) == pytest.approx(full.score_, abs=1e-3)


@pytest.mark.parametrize("name", ["glass", "wine", "vehicle"])
@pytest.mark.parametrize("kind", [fg.EDML, fg.REDML])
def test_on_the_same_features_it_is_never_behind_the_diagonal(name, kind):
    X, y = fg.load_dataset(name)
    X = X.iloc[:, :4]
    diagonal, full = (kind(keep=list(X), matrix=matrix, random_state=0).fit(X, y) for matrix in ("diagonal", "full"))
    assert full.score_ >= diagonal.score_


def test_the_matrix_is_a_metric_that_transform_realises_and_a_file_keeps(tmp_path):
    X, y = fg.load_dataset("vehicle")
    model = fg.REDML(4, matrix="full", random_state=0).fit(X, y)
    encoded, points = scale(X)[:, model.get_support()], model.transform(X)
    assert np.linalg.eigvalsh(model.metric_).min() > -1e-12 and np.triu(model.metric_, 1).any()
    np.testing.assert_allclose(points @ points[0], encoded @ model.metric_ @ encoded[0], atol=1e-9)
    refit = adjusted_rand_score(y, KMeans(4, n_init=10, random_state=0).fit_predict(points))
    assert model.score_ == pytest.approx(refit, abs=0.02)
    fg.save(model, tmp_path / "m.fgm")
    np.testing.assert_array_equal(fg.load(tmp_path / "m.fgm").transform(X), points)


def test_text_columns_get_rows_and_columns_too(mixed):
    model = fg.EDML(matrix="full", n_generations=2, random_state=0).fit(*mixed)
    assert model.metric_.shape == (len(model.get_feature_names_out()),) * 2 and model.score(*mixed) == 1
