"""A table means the same at fit and at apply, in every format."""

import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

import featuregym as fg
from featuregym.report import results

pytestmark = pytest.mark.filterwarnings("ignore::featuregym.InputWarning")


def to_arff(frame, path):
    def quoted(cell):
        return "?" if pd.isna(cell) else "'" + str(cell).replace("'", "\\'") + "'"

    kinds = {
        name: "numeric" if column.dtype.kind in "fi" else "{" + ",".join(map(quoted, column.dropna().unique())) + "}"
        for name, column in frame.items()
    }
    header = ["@relation t", *(f"@attribute {quoted(name)} {kind}" for name, kind in kinds.items()), "@data"]
    path.write_text("\n".join(header + [",".join(map(quoted, row)) for row in frame.to_numpy()]), "utf-8")


FORMATS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False, na_rep="NA"),
    "b.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252", na_rep="?"),
    "c.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "d.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "e.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "f.parquet": lambda frame, path: frame.to_parquet(path),
    "g.arff": to_arff,
}


def random_table(rng, n=80):
    columns = [
        rng.random(n) < 0.5,
        rng.choice(["01", "02", "007", "10"], n),
        rng.choice(["crème", "Öl, kalt", "it's", "None"], n),
        rng.normal(size=n).round(rng.integers(1, 5)) * 10.0 ** rng.integers(3),
        rng.integers(-3, 9, n),
        np.where(rng.random(n) < 0.5, "yes", None),
    ]
    names = rng.permutation(["self", "größe (cm)", "a,b", 'say "x"', "50%", "2nd col", "x;y", "é"])[:6].tolist()
    X = pd.DataFrame(dict(zip(names, columns, strict=True)))
    signal = sum(rng.normal(size=n)[column.factorize()[0]] for _, column in X.items())
    classes = [["01", "02", "10"], ["1.1", "1.10", "2"], ["ja", "nö", "a b"], [3, 1, 2]][rng.integers(4)]
    for name in rng.choice(names, 3, replace=False):
        X[name] = X[name].mask(rng.random(n) < 0.1)
    return X, pd.Series(np.array(classes)[pd.qcut(signal, 3, labels=False)], name="class")


@pytest.fixture
def apply(cli, tmp_path):
    """Save a model, and apply it to a file or to some text. Return the table as text, and the notices."""

    def run(model, table, *options):
        fg.save(model, tmp_path / "m.fgm", overwrite=True)
        if isinstance(table, str):
            (tmp_path / "new.csv").write_text(table, "utf-8")
        result = cli("apply", tmp_path / "m.fgm", tmp_path / "new.csv" if isinstance(table, str) else table, *options)
        written = result.stdout and pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)
        return written, result.stderr

    return run


@pytest.fixture
def fit(tmp_path):
    def run(text, **options):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return fg.UCSClassifier(300, 5000, random_state=0).fit(*fg.read_table(tmp_path / "t.csv", **options))

    return run


def halves(spell=str, separator=",", classes=("low", "high")):
    """A file whose class is whether x is over 2,000."""
    rows = [(spell(x), classes[x > 2000]) for x in [1100, 2900, 1500, 2500, 1900, 2010] * 6]
    return "".join(f"{x}{separator}{y}\n" for x, y in [("x", "class"), *rows])


@pytest.mark.parametrize("seed", range(14))
def test_any_table_gives_the_same_predictions_from_any_format(apply, tmp_path, seed):
    X, y = random_table(np.random.default_rng(seed))
    for name, write in FORMATS.items():
        write(X.join(y), tmp_path / name)
    model = fg.UCSClassifier(300, 5000, random_state=0) if seed < 7 else fg.EDML(n_generations=2, random_state=0)
    expected = model.fit(*fg.read_table(tmp_path / list(FORMATS)[seed % 7])).predict(X)
    assert len(set(expected)) > 1 and (seed >= 7 or set(expected) <= set(y))
    for name in FORMATS:
        np.testing.assert_array_equal(model.predict(fg.read_table(tmp_path / name)[0]), expected, name)
        written, notices = apply(model, tmp_path / name)
        assert written.iloc[:, -1].tolist() == list(map(str, expected)) and "never saw" not in notices


def test_the_marks_of_the_training_file_hold_unless_the_new_one_shows_its_own(fit, apply):
    model = fit(halves() + "9999,low\n", missing=9999)
    assert apply(model, "x\n9999\n9999.0\n")[0].prediction.tolist() == [
        *model.predict(pd.DataFrame({"x": [np.nan] * 2}))
    ]
    model = fit(halves(lambda x: f"{x / 1000:.3f}", ";"), decimal=",")
    assert apply(model, "n;x\na;2.050\n")[0].prediction[0] == apply(model, "x\n2.050\n")[0].prediction[0] == "high"
    assert apply(model, "n,x\na,2.050\nb,2500.5\n")[0].prediction.tolist() == ["low", "high"]
    assert "--decimal" in apply(model, "n,x\na,2.050\n")[1]


@pytest.mark.parametrize(("then", "now"), [(" mg", ""), (" mg", " g"), ("", "%")])
def test_a_unit_that_has_gone_or_changed_is_refused(fit, apply, then, now):
    model = fit(halves(lambda x: f"{x}{then}") + "".join(f"{x}{then},low\n" for x in range(1200, 1290, 7)))
    assert apply(model, f"x\n2500{then}\n")[0].prediction[0] == "high"
    written, notices = apply(model, f"x\n2500{now}\n")
    assert not written and "--accept-unit 'x'" in notices
    assert apply(model, f"x\n2500{now}\n", "--accept-unit", "x")[0].prediction[0] == "high"


def test_a_changed_scale_is_noticed_and_a_row_with_nothing_gets_nothing(fit, apply):
    assert "'x' lies mostly far outside" in apply(fit(halves()), "x\n66000\n150000\n")[1]
    assert apply(fit(halves()), "n,x\na,\nb,1100\n")[0].prediction.tolist() == ["", "low"]
    ticks = fit("smoker,class\n" + "yes,ill\n,well\n" * 20)
    assert apply(ticks, "n,smoker\na,\nb,yes\n")[0].prediction.tolist() == ["well", "ill"]


@pytest.mark.parametrize("classes", [("01", "02"), ("1.1", "1.10"), ("0.50", "1.50"), ("1.0", "2.0"), ("-", "+")])
def test_classes_come_back_as_written(fit, apply, classes):
    assert apply(fit(halves(classes=classes)), "x\n1100\n2900\n")[0].prediction.tolist() == list(classes)


def test_columns_without_names_are_not_taken_for_one_another(fit, apply):
    model = fit("".join(f"{i % 2},0.{i % 7},{i % 2 + 5}.5\n" for i in range(40)), target=0).compact()
    assert apply(model, "0.3,6.5\n0.4,5.5\n")[0].prediction.tolist() == ["1", "0"]
    assert "names its columns" in apply(model, "1,8,3,4\n5,6,7,9\n")[1]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".xlsx.gz", ".parquet", ".arff"])
def test_the_users_columns_come_back_unchanged_in_the_format_asked_for(fit, apply, tmp_path, suffix):
    own = {"id": pd.array([9007199254740993, None, 7], "Int64"), "code": ["007", "+", "it's"], "x": [1100.1, 2900, 1]}
    pd.DataFrame(own).to_parquet(tmp_path / "new.parquet")
    out = tmp_path / f"out{suffix}"
    apply(fit(halves()), tmp_path / "new.parquet", "--out", out)
    X, y = fg.read_table(out, text=["id", "code"])
    assert X.id.dropna().tolist() == ["9007199254740993", "7"] or suffix == ".arff"
    assert X.code.tolist() == own["code"] and X.x.tolist() == own["x"] and y.tolist() == ["low", "high", "low"]
    assert suffix != ".arff" or "\n9007199254740993," in out.read_text()


def test_a_workbook_gets_numbers_as_numbers_and_no_formula(fit, apply, tmp_path):
    apply(fit(halves()), "x,=a,b\n1100,=1+1,007\n", "--out", tmp_path / "out.xlsx")
    cells = [cell for row in load_workbook(tmp_path / "out.xlsx").active for cell in row]
    assert [cell.value for cell in cells[4:]] == [1100, "=1+1", "007", "low"]
    assert "f" not in {cell.data_type for cell in cells}
    assert "Cannot write .xls" in apply(fit(halves()), "x\n1\n", "--out", tmp_path / "out.xls")[1]


def test_fractional_classes_are_classes(cli, tmp_path):
    (tmp_path / "t.csv").write_text(halves(classes=("0.5", "1.5")))
    assert "THEN 0.5" in cli("rules", tmp_path / "t.csv", "--folds", 2).stdout


def test_a_search_is_saved_though_nobody_reads_its_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "featuregym", "select", "wine", "--folds", "0", "--out", tmp_path]
    subprocess.run(command, stdout=writer, stderr=writer)
    os.close(writer)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(results.FILES)


def test_a_report_that_cannot_be_drawn_does_not_cost_the_model(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "render_report", lambda *_: 1 / 0)
    result = cli("select", "wine", "--folds", 0, "--out", tmp_path)
    assert "report could not be drawn" in result.stderr and fg.load(tmp_path / "model.fgm").score_ > 0.8


def test_a_folder_that_cannot_be_written_is_refused_before_reading(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("select", "wine", "--out", tmp_path / "file/out")
    assert result.exit_code == 2 and "Cannot write" in result.stderr and "Read 178" not in result.stderr


def test_numbers_in_text_become_numbers_in_a_typed_file_if_nothing_is_lost(fit, apply, tmp_path):
    text = "x;dose;part;n\n1100;0,10;1.1;7\n2900;1,25;1.10;NA\n"
    apply(fit(halves()), text, "--decimal", ",", "--out", tmp_path / "out.parquet")
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert (
        written.dose.tolist() == [0.1, 1.25]
        and written.part.tolist() == ["1.1", "1.10"]
        and written.n.tolist() == [7, pd.NA]
    )
