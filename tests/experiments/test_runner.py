import json
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import featuregym as fg
from featuregym.experiments import feature_clustering_paper, redml_paper
from featuregym.experiments.runner import Run
from featuregym.experiments.statistics import paired_test

SCORES = ["dataset", "method", "seed", "fold", "score", "n_features"]
METHODS = {
    "tree": DecisionTreeClassifier(),
    "rules": make_pipeline(fg.FeatureClusterSelector(3, representative="central"), fg.UCSClassifier(500, 30_000)),
}


def experiment(out, methods=METHODS, n_seeds=2, **options):
    return fg.run_experiment(
        {"wine": fg.load_dataset("wine")}, methods, out, n_seeds=n_seeds, **{"n_jobs": 1} | options
    )


def count_rows(folder):
    return len((folder / "results.csv").read_text().splitlines()) - 1 if (folder / "results.csv").exists() else 0


def test_scores_are_scikit_learns_whatever_the_workers(tmp_path, wine):
    one, two = (experiment(tmp_path / str(n), n_jobs=n).runs for n in (1, 2))
    pd.testing.assert_frame_equal(one[SCORES], two[SCORES], check_exact=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=1)
    expected = cross_val_score(DecisionTreeClassifier(random_state=1), *wine, cv=folds, scoring="balanced_accuracy")
    np.testing.assert_array_equal(one.query("method == 'tree' and seed == 1").score, expected)
    assert one.groupby("method").n_features.max().to_dict() == {"rules": 3, "tree": 13}


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_scores(tmp_path):
    from distributed import Client, LocalCluster

    expected = experiment(tmp_path / "local", n_seeds=8).runs
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        with Client(cluster) as client:
            victim = next(iter(client.run(os.getpid).values()))
        killed_at = []

        def kill_midway():
            deadline = time.monotonic() + 120
            while count_rows(tmp_path / "dask") < 10 and time.monotonic() < deadline:
                time.sleep(0.005)
            os.kill(victim, signal.SIGKILL)
            killed_at.append(count_rows(tmp_path / "dask"))

        killer = threading.Thread(target=kill_midway)
        killer.start()
        runs, failures = experiment(tmp_path / "dask", n_seeds=8, scheduler=cluster.scheduler_address)
        killer.join()
    assert failures.empty and 10 <= killed_at[0] < len(expected)
    pd.testing.assert_frame_equal(runs[SCORES], expected[SCORES], check_exact=True)


def test_a_torn_line_is_run_again_and_nothing_else_is(tmp_path):
    whole = experiment(tmp_path).runs
    kept = (tmp_path / "results.csv").read_text().splitlines(keepends=True)[:9]
    (tmp_path / "results.csv").write_text("".join(kept)[:-12])
    resumed = experiment(tmp_path).runs
    pd.testing.assert_frame_equal(resumed[:7], whole[:7])  # Even their timings.
    pd.testing.assert_frame_equal(resumed[SCORES], whole[SCORES])


@pytest.mark.parametrize(
    "change", [{"n_seeds": 3}, {"methods": METHODS | {"tree": DecisionTreeClassifier(max_depth=2)}}]
)
def test_a_folder_from_other_settings_is_refused(tmp_path, change):
    experiment(tmp_path)
    with pytest.raises(ValueError, match="other settings"):
        experiment(tmp_path, **change)


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match="not from this experiment"):
        experiment(tmp_path)


def test_a_failing_run_is_reported_and_stops_nothing(tmp_path):
    runs, failures = experiment(tmp_path, {"bad": DummyClassifier(strategy="constant"), "good": DummyClassifier()})
    assert set(runs.method) == {"good"} and len(runs) == len(failures) == 10
    assert pd.read_csv(tmp_path / "failures.csv").error.str.contains("Constant target value").all()


def test_the_paired_test_is_scipys():
    one, other = (pd.DataFrame({"fold": range(10), "score": each}) for each in np.random.default_rng(0).random((2, 10)))
    assert paired_test(one, other, "fold") == pytest.approx(ttest_rel(one.score, other.score).pvalue)


def test_the_second_papers_grid_has_its_6600_runs_and_each_method_works():
    runs = feature_clustering_paper.grid(30).runs
    assert sum(not run.method.startswith("default") for run in runs) == 6600
    done = [
        run._asdict() | feature_clustering_paper.carry_out(run)
        for run in runs
        if run[2:] == (0, 1) and run.dataset in ("wine", "zoo")
    ]
    summary = feature_clustering_paper.summarise(pd.DataFrame(done)).set_index(["dataset", "method"])
    assert summary.score.min() > 0.5 and summary.features["wine", "kmedoids-vi"] == 5
    assert summary.paper["zoo", "all-features"] == 0.929


@pytest.mark.parametrize(("table", "published"), [("wine", 0.965), ("zoo", 0.929), ("mushroom", 0.946)])
def test_all_feature_ucs_is_close_to_the_paper(table, published):
    runs = [Run(table, "all-features", seed, fold) for seed in range(3) for fold in range(10)]
    assert np.mean([feature_clustering_paper.carry_out(run)["score"] for run in runs]) > published - 0.03


def test_the_command_resumes_after_a_kill(tmp_path, cli):
    command = ["reproduce", "r-edml", "--seeds", "1", "--jobs", "1", "--out", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "featuregym", *command]) as process:
        while count_rows(tmp_path) < 5:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    before = pd.read_csv(tmp_path / "results.csv")[:5]
    result = cli(*command)
    runs = pd.read_csv(tmp_path / "results.csv")
    pd.testing.assert_frame_equal(runs[:5], before)
    assert result.exit_code == 0 and "our readings" in result.stdout and "0.899" in result.stdout
    assert len(runs) == len(redml_paper.grid(1).runs) and (tmp_path / "scores.png").exists()
    assert "| r-edml | 0.899 |" in (tmp_path / "tables.md").read_text()


def test_two_lambdas_are_not_the_same_method(tmp_path):
    def first(k):
        return {"m": make_pipeline(FunctionTransformer(lambda X: X.iloc[:, :k]), DummyClassifier())}

    assert experiment(tmp_path, first(1)).runs.equals(experiment(tmp_path, first(1)).runs)
    with pytest.raises(ValueError, match="other settings"):
        experiment(tmp_path, first(2))


def test_a_change_inside_a_scorer_is_another_experiment(tmp_path):
    def run(function):
        return experiment(tmp_path, {"m": DummyClassifier()}, scoring=make_scorer(function)).runs

    assert run(lambda y, guess: np.mean(y == guess)).equals(run(lambda y, guess: np.mean(y == guess)))
    with pytest.raises(ValueError, match="other settings"):
        run(lambda y, guess: np.mean(y != guess))


def test_workers_get_scikit_learns_configuration(tmp_path):
    by_name = make_pipeline(StandardScaler(), FunctionTransformer(lambda X: X[["ash"]]), DummyClassifier())
    with config_context(transform_output="pandas"):
        assert experiment(tmp_path, {"m": by_name}, n_jobs=2).failures.empty


def test_an_earlier_releases_finished_folder_opens_and_an_unfinished_one_is_not_mixed(tmp_path):
    methods = {"m": fg.UCSClassifier(100, 1000)}
    runs = experiment(tmp_path, methods).runs
    stored = json.loads((tmp_path / "settings.json").read_text().replace("lcs.ucs.classifier", "lcs.classifier"))
    old = {key: stored[key] for key in ("tables", "methods", "seeds", "folds", "scoring", "columns")}
    (tmp_path / "settings.json").write_text(json.dumps(old | {"version": "0.1.0"}))
    with pytest.warns(fg.InputWarning, match="0.1.0"):
        assert experiment(tmp_path, methods).runs.equals(runs)
    (tmp_path / "results.csv").write_text((tmp_path / "results.csv").read_text()[:-9])
    with pytest.raises(fg.InputError, match="begun by"):
        experiment(tmp_path, methods)
