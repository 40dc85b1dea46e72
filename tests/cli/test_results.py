import io
import json
import os
import shlex
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import featuregym as fg

NAMES = {"colour": "<script>document.title='ran'</script>", "size": "[red]$\\frac{$ =size\x1b[2J"}
LABELS = {"cat": "=1+1", "dog": "<img src=x onerror=document.title='ran'>", "eel": "_$鰻$[/b]"}


@pytest.fixture
def hostile(tmp_path, mixed):
    X, y = mixed
    X.rename(columns=NAMES).assign(kind=y.map(LABELS)).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def in_chromium(path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs Chromium on PATH")
    flags = ["headless", "disable-gpu", "no-first-run", "disable-background-networking", "disable-component-update"]
    flags += ["disable-sync", "disable-quic", f"user-data-dir={path.parent / 'profile'}", "dump-dom"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *(f"--{flag}" for flag in flags), path.as_uri()]
    return Page(subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout)


@pytest.mark.parametrize("command", ["shortlist", "select", "rules"])
def test_the_report_stands_alone_and_users_text_stays_text(cli, hostile, tmp_path, command):
    result = cli(command, hostile, "--folds", 2, "--max-features", 2, "--out", tmp_path / "out")
    assert "[red]$" in result.stdout and "\x1b" not in result.stdout + result.stderr
    assert "Read 150 rows. The label is 'kind'" in result.stderr and "Left out 'empty'" in result.stderr
    page = in_chromium(tmp_path / "out/report.html")
    assert NAMES["colour"] in page.text and "measure 2 of the 5 columns" in page.text and "2 of 2 folds" in page.text
    assert (f"THEN {LABELS['dog']}" in page.text) == (command == "rules")
    sources = [
        attributes.get("src") or attributes.get("href")
        for tag, attributes in page.tags
        if tag in ("img", "script", "link")
    ]
    assert len(sources) == 3 + (command != "select") and all(
        source.startswith("data:image/svg+xml") for source in sources
    )


def test_the_recorded_command_reproduces_the_result_and_nothing_is_overwritten(cli, hostile, tmp_path):
    first = cli("select", hostile, "--drop", "noise", "--keep", "town", "--seed", 3, "--folds", 2, "--out", tmp_path)
    stored = json.loads((tmp_path / "result.json").read_text())
    again = json.loads(cli(*shlex.split(stored["command"])[1:], "--json").stdout)
    assert first.exit_code == 0 and "town" in again["features"] and again == {key: stored[key] for key in again}
    refused = cli("select", "wine", "--out", tmp_path)
    assert refused.exit_code == 2 and "--overwrite" in refused.stderr
    assert json.loads((tmp_path / "result.json").read_text()) == stored


@pytest.mark.parametrize("command", ["shortlist", "select", "rules"])
def test_apply_needs_only_the_selected_columns_and_writes_no_formula(cli, hostile, tmp_path, command):
    cli(command, hostile, "--folds", 0, "--max-features", 2, "--out", tmp_path)
    X, _ = fg.read_table(hostile)
    new = X[list(NAMES.values())[::-1]].assign(**{"@note": ["007", "-5", "=cmd()"] * 50})
    new[NAMES["colour"]] = new[NAMES["colour"]].str.upper()
    new.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    assert cli("apply", tmp_path / "model.fgm", tmp_path / "new.csv", "--out", tmp_path / "p.csv").exit_code == 0
    written = pd.read_csv(tmp_path / "p.csv", dtype=str)
    expected = [str(each).replace("=1+1", "'=1+1") for each in fg.load(tmp_path / "model.fgm").predict(X)]
    assert written.iloc[:, -1].tolist() == expected and written["'@note"][:3].tolist() == ["007", "-5", "'=cmd()"]
    refused = cli("apply", tmp_path / "model.fgm", "wine")
    assert refused.exit_code == 2 and "lacks" in refused.stderr


def test_apply_reads_a_file_of_one_column(cli, wine, tmp_path):
    model = fg.REDML(1, random_state=0).fit(*wine)
    fg.save(model, tmp_path / "m.fgm")
    wine[0][["flavanoids"]].to_csv(tmp_path / "one.csv", index=False, sep=";", decimal=",")
    written = pd.read_csv(io.StringIO(cli("apply", tmp_path / "m.fgm", tmp_path / "one.csv").stdout))
    assert written.cluster.tolist() == model.predict(wine[0]).tolist() and (written.usual_class == wine[1]).mean() > 0.7


@pytest.mark.parametrize("command", ["select", "rules"])
def test_pure_noise_is_reported_as_nothing(cli, tmp_path, command):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(60, 2000))).add_prefix("g").assign(label=rng.integers(2, size=60))
    noise.to_csv(tmp_path / "t.csv", index=False)
    assert "Found nothing" in cli(command, tmp_path / "t.csv").stdout


def test_replicates_in_one_group_are_no_evidence(cli, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("g").assign(mouse=range(30), label=[0, 1] * 15)
    table.loc[table.index.repeat(6)].to_csv(tmp_path / "t.csv", index=False)
    options = tmp_path / "t.csv", "--max-features", 3, "--json"
    assert json.loads(cli("rules", *options, "--no-group").stdout)["found_signal"]
    assert not json.loads(cli("rules", *options, "--group", "mouse").stdout)["found_signal"]


def test_train_writes_a_policy_and_its_curve_that_select_can_use(cli, tmp_path):
    policy = tmp_path / "p.fgp"
    assert cli("train", "featuregym/ElementInsertion-v0", "--steps", 600, "--out", policy).exit_code == 0
    assert fg.load(policy).curve[-1][0] >= 600 and (tmp_path / "p.fgp.png").stat().st_size > 5000
    assert json.loads(cli("select", "cube", "--agent", policy, "--folds", 0, "--json").stdout)["score"] == 1
    assert cli("train", "ElementInsertion", "--out", policy).exit_code == 2


def test_a_few_groups_give_no_perfect_score_for_nothing_and_no_verdict(cli, tmp_path):
    mouse = np.repeat(range(6), 10)
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=60), "mouse": mouse, "label": mouse % 2})
    table.to_csv(tmp_path / "t.csv", index=False)
    options = "select", tmp_path / "t.csv", "--group", "mouse", "--folds", 6
    assert json.loads(cli(*options, "--json").stdout)["held_out_score"] < 0.2
    assert "too few rows or groups" in cli(*options).stdout


def test_a_fold_too_small_to_learn_from_does_not_lose_the_result(cli, tmp_path):
    pd.DataFrame({"x": [0] * 19 + [1], "label": [0, 1] * 10}).to_csv(tmp_path / "t.csv", index=False)
    result = cli("select", tmp_path / "t.csv", "--json")
    assert len(json.loads(result.stdout)["features_by_fold"]) == 5 and "counts as a constant guess" in result.stderr
