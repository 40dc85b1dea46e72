"""What holds for every estimator."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import featuregym as fg

ESTIMATORS = [
    fg.ShortlistClassifier(3),
    fg.AdaptiveClassifier(2),
    fg.REDML(3, random_state=0),
    fg.EDML(3, n_generations=3, random_state=0),
    fg.FeatureClusterSelector(3, random_state=0),
    fg.UCSClassifier(200, 3000, random_state=0),
    fg.AgentSelector(GaussianNB(), 3, random_state=0),
]
pytestmark = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)


def used(model):
    if hasattr(model, "get_support"):
        return model.get_support(indices=True)
    return model.used_features() if hasattr(model, "used_features") else np.flatnonzero(model.support_)


def test_the_identifier_of_a_table_that_is_sorted_by_class_is_left_out(estimator, wine):
    X = wine[0].assign(PatientID=range(178))
    with pytest.warns(fg.InputWarning, match="identifier: PatientID"):
        assert 13 not in used(clone(estimator).fit(X, wine[1]))
    assert X.PatientID.is_unique
    if "keep" in estimator.get_params():
        assert 13 in used(clone(estimator).set_params(keep=["PatientID"]).fit(X, wine[1]))


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_with_no_time_at_all_the_model_still_works_and_says_that_it_was_cut_short(estimator, n_rows):
    y = np.arange(n_rows) % 15
    X = np.random.default_rng(0).normal(size=(n_rows, 6)) + y[:, None] * (np.arange(6) == 4)
    with pytest.warns(fg.SearchWarning, match="cut short"):
        model = clone(estimator).set_params(max_time=0).fit(X, y)
    outputs = model.predict(X) if hasattr(model, "predict") else model.transform(X)
    assert len(outputs) == n_rows and np.isfinite(outputs).all() and len(used(model))
    assert np.isfinite(getattr(model, "score_", 0))
