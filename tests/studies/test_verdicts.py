"""No finding in noise, no noise in a finding. `make bench-verdicts` does the same on hundreds of tables."""

import json

import numpy as np
import pandas as pd
import pytest
from designs import NOISE, SIGNAL, plain, replicates, table
from sklearn.metrics import adjusted_rand_score

import featuregym as fg
from featuregym._base.monitor import Monitor
from featuregym.data.groups import find_copies
from featuregym.data.reading import read_labelled
from featuregym.studies.conducting import conduct
from featuregym.studies.measures import BALANCED_ACCURACY, adjusted_rand
from featuregym.studies.problem import Fitted, Method, Problem

COMMANDS = ["shortlist", "select", "rules"]


@pytest.fixture
def study(cli, tmp_path):
    def run(command, frame, *options):
        frame.to_csv(tmp_path / "t.csv", index=False)
        result = cli(command, tmp_path / "t.csv", "--json", *options)
        return json.loads(result.stdout or "{}") | {"notices": result.stderr}

    return run


def nearest_mean(rows, monitor):
    """A quick learner, and the kind that fools a test which takes the folds as independent."""
    X, y = rows.X.to_numpy(), np.asarray(rows.y)
    means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
    j = np.argmax(np.abs(means[1] - means[0]))
    return Fitted(
        None, (rows.X.columns[j],), lambda new: np.abs(new.to_numpy()[:, j, None] - means[:, j]).argmin(axis=1)
    )


def share_found(design, n_tables):
    found = []
    for seed in range(n_tables):
        X = design(np.random.default_rng(seed))
        problem = Problem(X.filter(like="x"), X.label, groups=X.get("patient_id"), seed=seed)
        verdict = conduct(problem, Method(nearest_mean, 1), {}, BALANCED_ACCURACY, Monitor())["verdict"]
        found.append(verdict.found_signal)
    return np.mean(found)


def test_the_test_holds_its_level_on_every_kind_of_noise():
    shares = [share_found(design, 25) for design in NOISE.values()]
    assert np.mean(shares) <= 0.07 and max(shares) <= 0.16


@pytest.mark.parametrize("kind", SIGNAL)
def test_it_finds_a_shift_of_one_standard_deviation(kind):
    assert share_found(SIGNAL[kind], 30) >= 0.9


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", ["rows copied", "a class oversampled", "replicates with an id"])
def test_rows_that_belong_together_share_a_fold_unless_told_otherwise(study, command, kind):
    frame = NOISE[kind](np.random.default_rng(0))
    result = study(command, frame)
    assert result["found_signal"] is False and "share a fold" in result["notices"]
    assert command != "rules" or study(command, frame, "--no-group")["held_out_score"] > result["held_out_score"]


def test_repeats_in_a_table_of_few_values_are_not_copies():
    rng = np.random.default_rng(0)
    few, labels = rng.integers(2, size=(200, 7)).astype(float), rng.integers(2, size=200)
    assert find_copies(few, labels) is None
    assert find_copies(np.tile(few[:60], (2, 1)), np.tile(labels[:60], 2)).max() < 60


def test_the_coarsest_identifier_is_the_group_in_any_letter_case(tmp_path):
    frame = replicates(np.random.default_rng(0))
    frame = frame.assign(patient_id=[f"{'Pp'[i % 2]}{i // 6}" for i in range(90)], sample_id=np.arange(90) // 3)
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert read_labelled(tmp_path / "t.csv").groups.tolist() == [i // 6 for i in range(90)]


def test_a_blank_group_is_named(study):
    frame = replicates(np.random.default_rng(0))
    frame["patient_id"] = frame.patient_id.mask(frame.patient_id.duplicated())
    assert "blank in 60 row(s): 3, 4, 6" in study("select", frame, "--group", "patient_id")["notices"]
    assert "same as above" in study("select", frame, "--folds", 0)["notices"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("n_classes", [2, 6])
def test_five_animals_a_class_can_show_a_perfect_column(study, command, n_classes):
    rng, animal = np.random.default_rng(0), np.arange(20 * n_classes) // 4
    frame = table(rng.normal(size=(len(animal), 3)), animal % n_classes, animal=animal)
    result = study(command, frame.assign(x0=frame.x0 + 30 * frame.label), "--group", "animal")
    assert result["found_signal"] and result["features"] == ["x0"] and len(result["features_by_fold"]) == 5


def test_many_small_classes_lose_no_fold_without_a_word(study):
    labels = np.arange(52) % 21
    result = study("select", table(np.random.default_rng(0).normal(size=(52, 2)) + 10 * labels[:, None], labels))
    assert (
        len(result["features_by_fold"]) == 3
        and all(result["features_by_fold"])
        and "3 folds, not 5" in result["notices"]
    )


def test_a_faint_signal_is_real_but_too_weak(study):
    frame = plain(np.random.default_rng(0), 20_000, 2)
    result = study("select", frame.assign(x0=frame.x0 + 0.3 * frame.label), "--max-features", 1)
    low, high = result["held_out_interval"]
    assert result["found_signal"] and result["too_weak"] and "too weak to use" in result["verdict"]
    assert 0 < low < result["held_out_score"] < high < 0.05


@pytest.mark.parametrize("command", COMMANDS)
def test_the_label_in_disguise_is_named_beside_the_answer_without_it(study, command, tmp_path):
    frame = plain(np.random.default_rng(0), 200, 3)
    frame = frame.assign(x1=frame.x1 + 2 * frame.label, discharged=frame.label.map({0: "home", 1: "ward"}))
    result = study(command, frame, "--out", tmp_path / "out")
    assert result["suspected_leaks"] == result["features"] == ["discharged"]
    without = result["comparisons"]["Without suspected leaks"]
    assert "x1" in without["features"] and "discharged" not in without["features"] and without["held_out_score"] < 0.95
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("Possible leak") < page.index('id="answer"')


def test_a_baseline_that_wins_is_named(study):
    assert (
        "'All features' does better"
        in study("select", pd.concat(fg.load_dataset("wine"), axis=1), "--max-features", 1)["verdict"]
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_a_search_that_is_cut_short_says_so_and_is_still_saved(cli, tmp_path, command):
    result = cli(command, "vehicle", "--max-time", 0, "--out", tmp_path)
    assert result.exit_code == 0 and "cut short" in result.stdout and (tmp_path / "model.fgm").exists()


def test_folds_that_name_their_clusters_differently_still_score_their_own_ari():
    rng, measure = np.random.default_rng(0), adjusted_rand(3)
    labels = np.arange(90) % 3
    clusters = np.where(rng.random(90) < 0.3, rng.integers(3, size=90), labels)
    pooled = np.concatenate([measure.in_fold((clusters + fold) % 3, fold) for fold in range(2)])
    assert measure.score(np.tile(labels, 2), pooled) == pytest.approx(adjusted_rand_score(labels, clusters))


def test_of_two_identifiers_that_cross_the_one_that_has_the_label_is_the_group(tmp_path):
    replicates(np.random.default_rng(0)).assign(plate_id=np.arange(90) % 11 * 7).to_csv(tmp_path / "t.csv", index=False)
    reading = read_labelled(tmp_path / "t.csv")
    assert reading.groups.tolist() == [i // 3 for i in range(90)] and "'plate_id' repeats too" in reading.notes[-1]


def test_a_threshold_changes_the_predictions_and_not_the_verdict(study):
    frame = SIGNAL["a shift of one standard deviation"](np.random.default_rng(0))
    plain, strict = (study("shortlist", frame, "--max-features", 1, *more) for more in ([], ["--threshold", 1]))
    assert strict["sensitivity"] == 0 and strict["p_value"] == plain["p_value"] < 0.05


def test_rows_that_are_all_one_group_have_no_leaks(study):
    frame = pd.concat([plain(np.random.default_rng(0), 40)] * 6)
    result = study("select", frame.assign(sample_id=np.random.default_rng(0).integers(30, size=240)))
    assert result["suspected_leaks"] == [] and "200 row(s) are exact copies" in result["notices"]
