import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import featuregym as fg
from featuregym.data.labels import holds_numbers
from featuregym.studies.measures import auc

QUICK = "--folds", 2, "--max-features", 2


@pytest.fixture
def churn(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 3)), columns=["calls", "age", "town"])
    X.assign(churn=np.where(rng.random(800) < expit(1.5 * X.calls - 3), "left", "stayed")).to_csv(
        tmp_path / "t.csv", index=False
    )
    return tmp_path / "t.csv"


def test_two_classes_get_auc_and_a_rare_one_is_predicted(cli, churn, tmp_path):
    result = json.loads(cli("shortlist", churn, *QUICK, "--json", "--out", tmp_path / "out").stdout)
    assert (result["measure"], result["positive"], result["features"]) == ("AUC", "left", ["calls"])
    assert result["found_signal"] and min(result["sensitivity"], result["specificity"]) > 0.65
    assert [each["method"] for each in result["held_out"]] == [
        "Top 1",
        "Top 2",
        "Selected features",
        "All features",
        "Trivial",
    ]
    assert all(each["low"] < each["score"] < each["high"] for each in result["held_out"][:-1])

    applied = cli("apply", tmp_path / "out", churn)
    written = pd.read_csv(io.StringIO(applied.stdout))
    assert (
        list(written)[-3:] == ["probability_left", "probability_stayed", "prediction"] and "equally" in applied.stderr
    )
    assert written.probability_left.mean() == pytest.approx((written.churn == "left").mean(), abs=0.01)
    assert (written.prediction == "left").equals(written.probability_left > (written.churn == "left").mean())
    strict = pd.read_csv(io.StringIO(cli("apply", tmp_path / "out", churn, "--threshold", 0.5).stdout))
    assert (strict.prediction == "left").equals(strict.probability_left >= 0.5)


def test_a_number_is_told_from_classes_and_the_other_commands_point_here(cli, tmp_path):
    result = cli("shortlist", "concrete", *QUICK, "--out", tmp_path)
    assert "taken as a number" in result.stderr and "R²" in result.stdout and "Typical error" in result.stdout
    written = pd.read_csv(io.StringIO(cli("apply", tmp_path, "concrete").stdout))
    np.testing.assert_allclose(
        written.prediction, fg.load(tmp_path / "model.fgm").predict(fg.load_dataset("concrete")[0])
    )
    assert "Predicted against actual" in (tmp_path / "report.html").read_text()
    assert all("featuregym shortlist" in cli(command, "concrete").stderr for command in ("select", "rules"))
    assert json.loads(cli("shortlist", "glass", "--task", "number", "--folds", 0, "--json").stdout)["measure"] == "R²"


@pytest.mark.parametrize(
    ("values", "is_number"),
    [([0.5, 1.5], False), (range(7), False), (range(26), False), (range(18, 80), True), (np.arange(15) / 4, True)],
)
def test_what_a_label_of_numbers_looks_like(values, is_number):
    assert holds_numbers(np.tile(values, 20)) == is_number


@pytest.mark.parametrize("prices", ["column,price\ncalls,30\nage,0.5\n", "CALLS;30\nage;0,5\n"])
def test_prices_come_from_a_file_with_or_without_a_header(cli, churn, tmp_path, prices):
    (tmp_path / "p.csv").write_text(prices)
    options = "shortlist", churn, "--costs", tmp_path / "p.csv", "--folds", 0, "--json"
    assert json.loads(cli(*options).stdout)["front"][-1]["cost"] >= 30
    assert "calls" not in json.loads(cli(*options, "--max-cost", 20).stdout)["features"]
    (tmp_path / "p.csv").write_text("cals,3\n")
    assert "Did you mean 'calls'" in cli(*options).stderr


def test_auc_is_scikit_learns():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(2, size=99), rng.random(99).round(1)
    assert auc(0, 0.5).score(labels, scores) == pytest.approx(roc_auc_score(labels == 0, scores))
