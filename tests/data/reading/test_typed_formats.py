import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import featuregym as fg
from featuregym.data.reading import read_labelled

ARFF = """% As Weka allows it.
@RELATION 'a relation'
@attribute\tx\treal [0, 9]
@attribute 'the region' {EU, NA, '?', "it's", 'a\\'b, c'} % a comment
@attribute born date 'dd.MM.yyyy'
@attribute class{null,Het,het}
@data
1.5,EU,01.02.2000,null
2\tNA\t02.02.2000\tHet % a comment
? '?' ? het
3, "it's", ?, null, {2}
{0 4, 1 'a\\'b, c', 2 ?}
{2 ?, 3 Het}
"""


def test_arff_is_read_as_weka_reads_it(tmp_path):
    (tmp_path / "t.arff").write_text(ARFF)
    with pytest.warns(fg.InputWarning, match="weights"):
        X, y = fg.read_table(tmp_path / "t.arff", use="born")
    np.testing.assert_array_equal(X.x, [1.5, 2, np.nan, 3, 4, 0])
    assert X["the region"].tolist() == ["EU", "NA", "?", "it's", "a'b, c", "EU"] and X.born[1] - X.born[0] == 1
    assert y.tolist() == ["null", "Het", "het", "null", "null", "Het"]


@pytest.mark.parametrize(
    ("row", "message"), [("1,US,?,null", "'US'"), ("1,EU", "2 values"), ("1,'EU,?,null", "quote"), ("{9 1}", "pairs")]
)
def test_a_bad_row_of_arff_is_named(tmp_path, row, message):
    (tmp_path / "t.arff").write_text(ARFF + row)
    with pytest.raises(fg.InputError, match=f"line 14 .*{message}"):
        fg.read_table(tmp_path / "t.arff")


def test_parquets_text_is_not_guessed_at(tmp_path):
    frame = pd.DataFrame(
        {"code": ["1", "2.0", "2"] * 9, "region": ["NA", "null", "Null"] * 9, "y": ["Aa", "aa", "?"] * 9}
    )
    frame.to_parquet(tmp_path / "t.parquet")
    X, y = fg.read_table(tmp_path / "t.parquet")
    assert X.join(y).astype(str).equals(frame)


def test_a_workbook_is_read_as_it_looks_and_its_broken_cells_are_counted(tmp_path):
    sheet = Workbook().active
    for row in ["Visits"], ["ward", "x", "class"], *([f"w{i // 3}", i % 4 + 0.5, "ab"[i % 2]] for i in range(12)):
        sheet.append(row)
    for cells in "A1:C1", "A3:A5", "A6:A8", "A9:A11", "A12:A14":
        sheet.merge_cells(cells)
    sheet["B4"], sheet["B5"], sheet["B6"] = "#DIV/0!", "#N/A", "=B3*2"
    sheet.parent.save(tmp_path / "t.xlsx")
    reading = read_labelled(tmp_path / "t.xlsx")
    assert reading.X.ward.tolist() == [f"w{i // 3}" for i in range(12)] and reading.X.x.isna().sum() == 3
    assert "2 cell(s) hold an error" in reading.notes[1] and reading.notes[2].endswith("count as missing: B6.")
