import gzip

import numpy as np
import pandas as pd
import pytest

import featuregym as fg
from featuregym.data import schema
from featuregym.data.bundled import DATASETS
from featuregym.data.reading.labelled import read_labelled
from featuregym.data.reading.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::featuregym.InputWarning")

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "größe": RNG.normal(size=60).round(2),
        "count": RNG.integers(9, size=60).astype(float),
        "smell": RNG.choice(["None", "none at all", "crème, sûre", "#1"], 60),
        "dose": np.where(RNG.random(60) < 0.2, np.nan, RNG.random(60).round(2)),
        "kind": np.repeat(["cat", "dog", "eel"], 20),
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CSV.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fg.read_table(tmp_path / name, **options)

    return read


def assert_is_the_table(result, names=None):
    X, y = result
    table = pd.concat([X, y], axis=1)
    assert list(table) == (names or list(TABLE))
    pd.testing.assert_frame_equal(table.set_axis(TABLE.columns, axis=1).astype(TABLE.dtypes), TABLE)


def lines(*rows):
    return "\n".join(rows) + "\n"


def edited(row, column, value):
    """The clean file with one cell changed; `row` counts from the header's 1."""
    table = TABLE.astype(object)
    table.loc[row - 2, column] = value
    return table.to_csv(index=False)


SAME = {
    "clean": CSV,
    "semicolons, decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "commas, quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "blanks": TABLE.to_csv(index=False, sep=" ", na_rep="?"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "cp1252": CSV.encode("cp1252"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "CR and a title": lines("Pets", "", HEADER, *LINES).replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "empty rows": lines("", HEADER, "", *LINES[:9], ",,,,", "   ", "", *LINES[9:], ",,,,", ""),
    "empty columns": lines(*(f",{line.replace(',', ',,', 1)},," for line in [HEADER, *LINES])),
    "title": lines("Pets of 2020", "", HEADER, *LINES),
    "padded title": lines("Pets,,,,", "Lab:,north,,,", ",,,,", HEADER, *LINES),
    "title with a comma": lines("Pets, all of them", HEADER, *LINES),
    "Excel's sep line": lines("sep=,", HEADER, *LINES),
    "trailing separators": lines(HEADER, *(line + "," for line in LINES)),
    "some trailing separators": lines(HEADER + ",", *LINES[:30], *(line + ",," for line in LINES[30:])),
    "spaces": TABLE.to_csv(index=False, sep=";").replace(";", " ; ").replace("\n", " \n"),
    "spaces before quotes": CSV.replace(',"', ', "'),
    "?": TABLE.to_csv(index=False, na_rep="?"),
    "NA": TABLE.to_csv(index=False, na_rep="NA"),
    "everything quoted": TABLE.to_csv(index=False, quoting=1),
    "a pandas index": TABLE.to_csv(),
    "R's row names": TABLE.set_axis(range(1, 61)).to_csv(index_label=False),
    "a label in other case": edited(9, "kind", " CAT"),
    "rows with no label": lines(HEADER, *LINES, "1,2,x,3,", "total,,,,?"),
    "per cent signs": TABLE.assign(count=TABLE["count"].astype(str) + " %").to_csv(index=False),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert_is_the_table(read(SAME[form]))


@pytest.mark.parametrize("content", [lines(*LINES), TABLE.to_csv(index=False, header=False, sep=";", decimal=",")])
def test_a_file_with_no_header_loses_no_row(read, content):
    assert_is_the_table(read(content, "t.data"), [f"column_{j}" for j in range(1, 6)])


@pytest.mark.parametrize("header", [True, False])
def test_a_table_of_text_shows_whether_it_has_a_header(read, header):
    X, y = fg.load_dataset("mushroom")
    assert read(X.join(y)[:300].to_csv(index=False, header=header))[0].shape == (300, 22)


def test_symbols_do_not_make_utf_8_look_like_cp1252(read):
    X, y = read(
        lines("pH,Temp °C,Strain", *(f"6.{i % 5},{1500 + i * 37 % 11},{['WT', 'Δlac'][i % 2]}" for i in range(40)))
    )
    assert list(X) == ["pH", "Temp °C"] and set(y) == {"WT", "Δlac"}


def test_numbers_can_name_columns(read):
    X, y = read(lines("400,402,404,class", *(f"0.{i % 7},0.{i % 5},0.{i % 3},{'ab'[i % 2]}" for i in range(30))))
    assert list(X) == ["400", "402", "404"] and len(y) == 30


def test_xlsx_and_parquet(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="blank")
        TABLE.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=1)
        book.sheets["data"]["A1"] = "Pets"
    for name in "t.parquet", "t.xlsx":
        assert_is_the_table(fg.read_table(tmp_path / name))


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        TABLE[:9].to_excel(book, sheet_name="pilot", index=False)
        TABLE.to_excel(book, sheet_name="main", index=False)
    with pytest.raises(ValueError, match=r"pilot, main.*--sheet"):
        fg.read_table(tmp_path / "t.xlsx")
    assert_is_the_table(fg.read_table(tmp_path / "t.xlsx", sheet="main"))


def test_arff_keeps_fractions_nominal_digits_and_a_label_that_comes_first(read):
    declarations = "@attribute Class {a,b}", "@ATTRIBUTE n INTEGER [0,9]", "@attribute 'the code' {1,2}"
    X, y = read(lines("% note", "@relation r", *declarations, "@data", "a,1.5,1", "b,?,2", "a,3,?"), "t.arff")
    np.testing.assert_array_equal(X.n, [1.5, np.nan, 3])
    assert y.tolist() == ["a", "b", "a"] and schema.Schema.infer(X).categories == {1: ("1", "2")}


@pytest.mark.parametrize(
    ("content", "message", "settle"),
    [
        (edited(41, "dose", "n.d."), r"'dose'.* row 41 .*--missing 'n.d.'", {"missing": ["n.d."]}),
        (edited(2, "dose", "<0.05"), r"'dose'.* row 2 .*--text", {"text": "dose"}),
        (edited(7, "größe", "1,5"), r"'größe'.* row 7 .*--decimal", {"skip_row": 7}),
        (
            lines(HEADER, "", *LINES[:9], "1,2,x", *LINES[9:]),
            r"Row 12 is ragged.*'dose'.*--skip-row 12",
            {"skip_row": 12},
        ),
        (lines(HEADER, *LINES, "1,2,x,4,cat,6"), r"Row 62 is ragged.*'kind'.*--skip-row 62", {"skip_row": 62}),
        (lines(HEADER, "1,2,x,4,cat,6", *LINES), r"Row 2 is ragged", {"skip_row": 2}),
        (lines(HEADER, "cm,n,,mg,", *LINES), r"Row 2 .*'größe'.*units.*--skip-row 2", {"skip_row": 2}),
        (lines("a,b,c,d,e", HEADER, *LINES), r"--header-row 2", {"header_row": 2}),
        (
            lines("a,y", *(f"{i % 3 or 'n.d.'},{i % 2}" for i in range(20)), *["n.d.,1"] * 40),
            "--missing",
            {"missing": "n.d."},
        ),
        (lines("a;y", *(f"{i % 7 + 1}.250;{i % 2}" for i in range(60))), r"Row 2 .*--decimal", {"decimal": ","}),
        (lines("a,class", *["x,u", "z,v"] * 15, "a,class", *["x,v"] * 30), "--skip-row 32", {"skip_row": 32}),
        (CSV.replace("count", "dose"), r"columns 2 and 4 .*'dose'.*--number-duplicates", {"number_duplicates": True}),
        (CSV.replace("count", "label").replace("kind", "Class"), r"--target", {"target": "class"}),
        (CSV.replace("cat", "m").replace("dog", "M"), r"'m' and 'M' \(row 22\).*--case", {"case": "keep"}),
        (lines("a;y", *(f"{i % 7 + 1},250;{i % 2}" for i in range(60))), r"row 2 .*--decimal", {"decimal": ","}),
    ],
)
def test_what_is_ambiguous_names_the_place_and_the_option_that_settles_it(read, content, message, settle):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert len(read(content, **settle)[1]) >= 59


def test_trouble_far_down_a_long_file_is_still_found(read):
    rows = LINES * 3000
    with pytest.raises(ValueError, match="row 180002 has 'oops'"):
        read(lines(HEADER, *rows, "oops,2,x,4,cat"))
    plain = "".join(f"{i % 7},a\n" for i in range(400_000))
    assert read(f"x,y\n{plain}1,é\n".encode("cp1252"))[1].iloc[-1] == "é"


def test_thousands_are_read_when_the_file_shows_its_decimal_mark(read):
    for content in 'a,b,y\n"1,234",0.5,u\n"12,345.5",1.5,v\n', "a;b;y\n1.234;0,5;u\n12.345,5;1,5;v\n":
        assert read(content)[0].a.tolist() == [1234, 12345.5]


BOOKKEEPING = {
    "n": np.arange(1, 61),
    "in class": np.tile(np.arange(20), 3),
    **dict.fromkeys(["MRN", "pid", "PATIENTID", "rownames", "order_id", "index"], RNG.permutation(9000)[:60]),
    "PatientID": np.repeat(RNG.integers(10**6, size=30), 2),
    "tube": [f"T{i:03}" for i in range(60)],
    "when": pd.date_range("2020-01-01", periods=3).repeat(20).strftime("%Y-%m-%d"),
    "wann": pd.date_range("2020-01-01", periods=3).repeat(20).strftime("%d.%m.%Y %H:%M"),
    "day": pd.date_range("2020-01-01", periods=3).repeat(20).strftime("%b %d, %Y"),
    "created": RNG.integers(1.6e9, 1.7e9, 60),
    "mouse_id": np.repeat([7, 3, 9, 12, 5, 40], 10),
    "no": np.tile(np.arange(10), 6),
    "stamp": np.repeat([20200101, 20200215, 20200330], 20),
}


@pytest.mark.parametrize("name", BOOKKEEPING)
def test_counters_identifiers_and_dates_are_left_out_and_named(tmp_path, name):
    pd.DataFrame({name: BOOKKEEPING[name]}).join(TABLE).to_csv(tmp_path / "t.csv", index=False)
    reading = read_labelled(tmp_path / "t.csv")
    assert_is_the_table((reading.X, reading.y))
    assert f"Left out {name!r}: it looks like" in " ".join(reading.describe())
    with pytest.warns(fg.InputWarning, match=f"Left out {name!r}"):
        fg.read_table(tmp_path / "t.csv")


DOUBTFUL = {
    "temperature": 20 + 5 * np.arange(60),
    "seconds": np.arange(60) * 0.5,
    "total": np.cumsum(RNG.integers(1, 9, 60)),
    "rank": RNG.permutation(60),
    "seen": RNG.integers(1.6e9, 1.7e9, 60),
    "ID": RNG.random(60),
    "subject": RNG.choice(["maths", "art", "history"], 60),
    "lap": RNG.choice(["3:45", "4:10"], 60),
}
MEASURED = {
    "NO": RNG.integers(150, size=60),
    "NO2": RNG.permutation(150)[:60],
    "pipe ID mm": RNG.integers(500, size=60),
    "revenue": RNG.uniform(1e9, 2e9, 60).round(2),
    "date": RNG.integers(7, size=60),
    "lipid": RNG.integers(300, size=60),
    "self": RNG.choice(["yes", "no"], 60),
    "hash": RNG.choice(["81e3104049863b72", "9fa3104049863b72"], 60),
}


@pytest.mark.parametrize("name", DOUBTFUL | MEASURED)
def test_a_measurement_stays_and_only_a_doubtful_one_gets_a_notice(tmp_path, name):
    pd.DataFrame({name: (DOUBTFUL | MEASURED)[name]}).join(TABLE).to_csv(tmp_path / "t.csv", index=False)
    reading = read_labelled(tmp_path / "t.csv")
    assert name in reading.X and (f"Kept {name!r}" in " ".join(reading.notes)) == (name in DOUBTFUL)


def test_use_brings_a_column_back_without_forcing_it_in(tmp_path):
    TABLE.assign(n=range(60)).to_csv(tmp_path / "t.csv", index=False)
    reading = read_labelled(tmp_path / "t.csv", ReadOptions(use="N"))
    assert "n" in reading.X and reading.keep == [] and reading.y.name == "kind"


def test_keep_drop_and_group(tmp_path):
    TABLE.assign(**BOOKKEEPING).to_csv(tmp_path / "t.csv", index=False)
    reading = read_labelled(tmp_path / "t.csv", ReadOptions("KIND", ["N", "when"], ["count"], "PatientID"))
    assert list(reading.X) == ["größe", "smell", "dose", "n", "when"] and reading.keep == ["n", "when"]
    assert reading.X.when.diff().max() == 1 and reading.groups.tolist() == np.repeat(range(30), 2).tolist()


@pytest.mark.parametrize("name", DATASETS)
def test_no_real_feature_is_mistaken_for_bookkeeping(read, name):
    X, y = fg.load_dataset(name)
    assert list(read(X.join(y).to_csv(index=False))[0]) == list(X)


def test_short_codes_that_differ_in_case_stay_apart(read):
    X, _ = read(lines("gene,y", *(f"{gene},{i % 2}" for i, gene in enumerate(["AA", "Aa", "aa"] * 9))))
    assert X.gene.nunique() == 3


@pytest.mark.parametrize("seed", range(10))
def test_any_table_survives_a_write_and_a_read(read, seed):
    X, y = fg.make_table(8, seed)
    separator, decimal = [(",", "."), (";", ","), ("\t", ","), ("|", ".")][seed % 4]
    again, labels = read(X.join(y).to_csv(index=False, sep=separator, decimal=decimal))
    pd.testing.assert_frame_equal(again, X, check_categorical=False)
    assert labels.equals(y)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "no table"),
        (HEADER, "t.csv", "no rows"),
        (bytes(range(256)) * 9, "t.csv", "not text|no usable|ragged"),
        (CSV, "t.xlsx", "cannot be read"),
        (CSV, "t.parquet", "cannot be read"),
        (CSV, "t.arff", "cannot be read"),
        (edited(5, "dose", "inf"), "t.csv", "'dose' holds an infinite value in row 5"),
        ("1," * 100_001 + "1", "t.csv", "limit of 100,000"),
    ],
    ids=range(8),
)
def test_bad_files_get_a_clear_error(read, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)


def test_a_misspelt_target_gets_a_suggestion(read):
    with pytest.raises(ValueError, match="Did you mean 'kind'"):
        read(CSV, target="knid")


def test_text_is_kept_as_typed_however_long_the_file(read):
    X, y = read(lines("code,y", *["01,1.1", "02,1.10"] * 9), text=["code", "y"])
    assert (set(X.code), set(y)) == ({"01", "02"}, {"1.1", "1.10"})
    assert set(read(lines("x,y", *["1.5,01", "2.5,02"] * 150_000, "3,other"))[1]) == {"01", "02", "other"}


def test_a_number_can_mark_missing_cells_in_a_typed_file(tmp_path):
    TABLE.fillna(-999).to_parquet(tmp_path / "t.parquet")
    assert_is_the_table(fg.read_table(tmp_path / "t.parquet", missing="-999"))


def test_a_stray_quote_cannot_swallow_rows(read):
    with pytest.raises(ValueError, match="Row 3 opens a quote"):
        read(lines("a,b,y", "1,p,u", '2,"big,v', "3,q,u", '4,"big,v', *["5,p,u"] * 9))


@pytest.mark.parametrize(
    "content", ["a,tags,y\n" + '5.5,"p;r",u\n6.5,"q;r",v\n' * 9, "a tags y\n" + "5,5 p u\n6,5 q v\n" * 9]
)
def test_a_mark_inside_every_row_is_not_taken_for_the_separator(read, content):
    assert read(content)[0].a[:2].tolist() == [5.5, 6.5]


@pytest.mark.parametrize("first", ["sample", "batch"])
def test_wavelengths_name_columns(read, first):
    rows = (f"s{i},{','.join(map(str, RNG.random(4).round(3)))},{i % 2}" for i in range(40))
    X, y = read(lines(f"{first},400,402,404,406,408", *rows))
    assert list(X) == ["400", "402", "404", "406"] and len(y) == 40


def test_years_above_values_of_their_own_size_need_a_word_from_the_user(read):
    rows = (",".join(map(str, [*RNG.integers(1000, 3000, 4), "ab"[i % 2]])) for i in range(40))
    with pytest.raises(fg.InputError, match="--header-row 1"):
        read(lines("2019,2020,2021,2022,a", *rows))


def test_a_cell_of_two_lines_with_many_separators_is_valid(read):
    X, _ = read(lines("x,note,y", *["0.5,ok,u", "1.5,ok,v"] * 9, '2.5,"one, two, three\nfour",u'))
    assert len(X) == 19 and X.note.iloc[-1] == "one, two, three\nfour"


def test_any_encoding_can_be_named_and_any_text_format_packed(read):
    assert set(read(lines("c,y", *["ä,ö", "ü,ß"] * 9).encode("cp1252"))[0].c) == {"ä", "ü"}
    assert set(read(lines("c,y", *["да,a", "нет,b"] * 9).encode("cp1251"), encoding="cp1251")[0].c) == {"да", "нет"}
    with pytest.raises(fg.InputError, match="--encoding"):
        read(CSV.encode("utf-16-le"))
    assert_is_the_table(read(gzip.compress(CSV.encode()), "t.csv.gz"))


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["1.1", "1.10", "2"], {"1.1", "1.10", "2"}),
        (["01", "02"], {"01", "02"}),
        (["1", "1.0", "2"], {1, 2}),
        (["1", "1", "1.0", "other"], {"1", "other"}),
        (["0.5", "1.5"], {0.5, 1.5}),
        (["9007199254740993", "9007199254740992"], {"9007199254740993", "9007199254740992"}),
        (["1_11", "111"], {"1_11", "111"}),
    ],
)
def test_classes_are_compared_as_written(read, written, classes):
    assert set(read(lines("x,class", *(f"0.{i % 7},{each}" for i, each in enumerate(written * 12))))[1]) == classes
