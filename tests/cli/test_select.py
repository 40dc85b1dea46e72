import json
import signal
import subprocess
import sys
import time

import pytest

import featuregym as fg


def test_prints_the_front_the_baselines_and_a_held_out_score(cli):
    result = cli("select", "wine", "--max-features", 3)
    assert result.exit_code == 0
    for text in "*", "flavanoids", "All features", "EDML", "Trivial", "Plain F", "Held out", "beats shuffled":
        assert text in result.stdout


def test_json_holds_the_promised_keys(cli):
    result = json.loads(cli("select", "wine", "--max-features", 3, "--json").stdout)
    assert (result["target"], result["n_rows"], result["n_features"]) == ("class", 178, 13)
    assert len(result["features"]) == 3 and result["found_signal"] is True
    assert result["trivial_score"] == 0 < result["held_out_score"] < result["score"]


def test_no_folds_means_no_held_out_claim(cli):
    result = json.loads(cli("select", "cube", "--folds", 0, "--json").stdout)
    assert result["held_out_score"] is None and result["found_signal"] is None


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["wine", "--agent", "beem"], "Did you mean 'beam'"),
        (["wine", "--folds", 1], "folds"),
        (["no-such-file.csv"], "no-such-file.csv"),
    ],
)
def test_bad_input_exits_2_with_a_message(cli, args, message):
    result = cli("select", *args)
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_ctrl_c_prints_the_best_so_far():
    command = [
        sys.executable,
        "-m",
        "featuregym",
        "select",
        "sonar",
        "--agent",
        "exhaustive",
        "--max-features",
        "4",
        "--json",
    ]
    environment = {"FORCE_COLOR": "1", "TERM": "xterm"}  # So that the bar is drawn as it goes.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        while b"Searching" not in process.stderr.read1():
            assert process.poll() is None
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    result = json.loads(output)
    assert process.returncode == 130 and b"Traceback" not in errors
    assert result["interrupted"] and result["features"] and result["held_out_score"] is None


def test_the_saved_model_is_what_the_estimator_would_fit(cli, wine, tmp_path):
    cli("select", "wine", "--max-features", 4, "--seed", 5, "--folds", 0, "--out", tmp_path)
    assert fg.load(tmp_path / "model.fgm").front_.equals(fg.REDML(4, random_state=5).fit(*wine).front_)


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [(["--help"], "pandas numba sklearn"), (["select", "cube", "--folds", "0"], "torch matplotlib")],
)
def test_a_command_loads_only_what_it_needs(run_python, args, unwanted):
    loaded = {
        line.split("|")[-1].strip()
        for line in run_python("-X", "importtime", "-m", "featuregym", *args).stderr.splitlines()
    }
    assert "typer" in loaded and not loaded & set(unwanted.split())


def test_a_fault_of_ours_is_not_blamed_on_the_input_or_hidden_in_a_fold(cli, monkeypatch):
    fit = fg.REDML.fit

    def faulty(self, X, *more, **options):
        return fit(self, X, *more, **options) if len(X) == 178 else int("a fault")

    monkeypatch.setattr(fg.REDML, "fit", faulty)
    with pytest.raises(ValueError, match="a fault"):
        cli("select", "wine")
