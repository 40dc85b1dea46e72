import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import featuregym as fg
from featuregym.cli import app


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A fever settles a case. Otherwise the rash does."""
    folder, rng = tmp_path_factory.mktemp("adaptive"), np.random.default_rng(0)
    table = pd.DataFrame(
        {"heat": rng.choice([36.5, 39.5], 240) + rng.normal(0, 0.2, 240), "rash": rng.choice(["red", "none"], 240)}
    )
    table = table.assign(
        age=rng.integers(20, 60, 240),
        illness=np.where(table.heat > 38, "flu", np.where(table.rash == "red", "pox", "well")),
    )
    table.to_csv(folder / "cases.csv", index=False)
    (folder / "prices.csv").write_text("rash,2\nage,50\n")
    arguments = f"shortlist {folder}/cases.csv --adaptive 2.4 --costs {folder}/prices.csv --folds 2 --out {folder}"
    result = CliRunner().invoke(app, arguments.split())
    assert result.exit_code == 0 and "heat → rash" in result.stdout and "Fixed shortlist" in result.stdout
    return folder


def ask(folder, typed):
    return CliRunner().invoke(app, ["ask", str(folder)], input=typed)


def test_the_study_sets_held_out_accuracy_against_price_beside_fixed_columns(folder):
    result = json.loads((folder / "result.json").read_text())
    assert result["held_out_score"] > 0.98 and 1.8 < result["held_out_mean_cost"] <= 2.4
    assert result["comparisons"]["Fixed shortlist"]["held_out_score"] == pytest.approx(2 / 3, abs=0.03)
    fixed = {each["mean_cost"]: each["score"] for each in result["curves"] if each["method"] == "Fixed shortlist"}
    assert fixed[3] > 0.98 and {tuple(each["columns"]) for each in result["paths"][:2]} == {("heat",), ("heat", "rash")}
    assert "What rows measure" in (page := (folder / "report.html").read_text()) and "What each budget buys" in page


def test_ask_stops_early_on_an_easy_case_and_asks_again_after_a_mistake(folder):
    assert ask(folder, "39,4\n").stdout.splitlines()[-1].startswith("Class: flu (probability 0.9")
    said = ask(folder, "3y.4\n\n36 mg\ninf\n36,400\n36.4\nrde\n RED \n").stdout
    assert said.count("heat (a number") == 6 and said.count("is not a number") == 3 and "Did you mean 'red'" in said
    assert "Asked for 2 value(s), at a price of 3." in said and "Class: pox" in said


def test_ask_accepts_unknown_and_says_when_it_cannot_go_on(folder, tmp_path):
    result = ask(folder, "Unknown\n?\nunknown\n")
    assert result.exit_code == 0 and "little more than a guess" in result.stdout
    assert "far outside" in ask(folder, "394\n").stdout
    assert (result := ask(folder, "36.4\n")).exit_code == 2 and "input ended" in result.stderr
    fg.save(fg.REDML(1).fit(*fg.load_dataset("wine")), tmp_path / "model.fgm")
    assert "--adaptive" in ask(tmp_path, "").stderr


def test_apply_says_what_each_row_used_and_needs_no_other_cell(folder, cli, tmp_path):
    (new := tmp_path / "new.csv").write_text("rash,heat\n,39.6\nred,36.4\n")
    result = cli("apply", folder, new)
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table[["measured", "cost", "prediction"]].to_numpy().tolist() == [
        ["heat", 1, "flu"],
        ["heat; rash", 3, "pox"],
    ]
    assert table.columns[-1] == "prediction" and "lack a value" not in result.stderr
    new.write_text("heat,id\n36.4,1\n")
    assert "which the table lacks: rash" in cli("apply", folder, new).stderr


@pytest.mark.parametrize(
    ("table", "budget", "message"), [("concrete", 3, "label of classes"), ("wine", 0.5, "cheapest")]
)
def test_a_number_or_too_small_a_budget_is_refused(cli, table, budget, message):
    result = cli("shortlist", table, "--adaptive", budget)
    assert result.exit_code == 2 and message in result.stderr
