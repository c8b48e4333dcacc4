import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from scinti import InputError
from scinti.io import output, tables

CLEAN = "study,right_share_pct\n007,51.5\nNA,\nBödö,48.25\n"
FORMS = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "tabs, UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "BOM, CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows": CLEAN.encode("cp1252"),
    "headings": CLEAN.replace("study,right_share_pct", " STUDY , Right share pct").encode(),
    "title, blanks": ("Lung scans, 2020\n,\n\n" + CLEAN.replace("NA,", ",\nNA,") + ",\n").encode(),
    "padded title": ("Lung scans;;\n" + CLEAN.replace(",", ";").replace("\n", ";\n")).encode(),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "macOS letters": unicodedata.normalize("NFD", CLEAN).encode(),
    "percent signs": CLEAN.replace("5\n", "5 %\n").encode(),
}


def workbook():
    buffer = io.BytesIO()
    cells = [
        ["Lung scans", None],
        [None, None],
        ["Study", "right_share_pct"],
        ["007", 51.5],
        ["NA", None],
        ["Bödö", 48.25],
    ]
    pd.DataFrame(cells).to_excel(buffer, header=False, index=False)
    return buffer.getvalue()


@pytest.mark.parametrize("form", [*FORMS, "xlsx"])
def test_a_table_as_a_spreadsheet_saves_it(form):
    table = tables.parse_table(workbook() if form == "xlsx" else FORMS[form], "t")
    assert list(table["study"]) == ["007", "NA", "Bödö"]
    np.testing.assert_array_equal(tables.numbers(table, "right_share_pct"), [51.5, np.nan, 48.25])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("a;x\n1;1,234\n", "decimals or thousands"),
        ("a;x\n0,5;1.234\n", "decimals or thousands"),
        ("a,x\n1,inf\n", "not a number"),
        ("a,x\n1,2\n2,high\n", "row 3: x is 'high'"),
        ("a,X,x\n1,2,3\n", "more than one column"),
        ("a,b\n1,2\n", "no column 'x'"),
        ("a,x\n1,2\n2,3,5\n", "row 3 has more cells"),
    ],
)
def test_an_ambiguous_or_wrong_table_names_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        tables.numbers(tables.parse_table(text.encode(), "t"), "x")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,250.5", "1,250"], [1250.5, 1250]),
        (["1.250", "980,5", "2 500,5"], [1250, 980.5, 2500.5]),
        (["1,250", "0,5", "-2,5E-2"], [1.25, 0.5, -0.025]),
        (["1.250", "980", ".5"], [1.25, 980, 0.5]),
        (["1.5", "2,5"], [1.5, 2.5]),
    ],
)
def test_a_column_tells_its_own_decimal_mark(cells, values):
    text = "study;x\n" + "".join(f"s;{cell}\n" for cell in cells)
    assert tables.numbers(tables.parse_table(text.encode(), "t"), "x").tolist() == values


@given(st.text("=+-@'\",;a7é", min_size=1, max_size=8))
def test_text_never_starts_a_formula_and_reads_back_unchanged(name):
    file = io.StringIO()
    output.write_csv([{"study": name, "value": -1.5}], ["study", "value"], file)
    assert file.getvalue().splitlines()[1].lstrip('"')[0] not in "=+-@" or name.startswith('"')
    assert tables.parse_table(file.getvalue().encode(), "t").to_numpy().tolist() == [[name, "-1.5"]]


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = Workbook()
    for row in (["study", "reader_a"], [7, 0.8]):
        book.active.append(row)
    book.active["A2"].number_format, book.active["B2"].number_format = "000", "0%"
    book.save(tmp_path / "t.xlsx")
    table = tables.read_table(tmp_path / "t.xlsx")
    assert (list(table["study"]), tables.numbers(table, "reader_a").tolist()) == (["007"], [80])
