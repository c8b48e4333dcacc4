"""Workbooks as people lay them out."""

import zipfile

import numpy as np
import pytest
from openpyxl import Workbook

import scinti
from scinti.formats import tables
from scinti.research.cohorts import read_cohort


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def saved(tmp_path):
    def save(book):
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return save


def test_a_merged_patient_id_keeps_the_patients_studies_together(saved):
    book = book_of(
        labels=[["study", "patient", "ill", "a"], *([f"s{k}", f"p{k // 3}", k // 3 % 2, k] for k in range(36))]
    )
    for first in range(2, 38, 3):
        for column in "BC":
            book["labels"].merge_cells(f"{column}{first}:{column}{first + 2}")
    cohort = read_cohort(saved(book), None, "custom", label="ill", inputs=["a"])
    np.testing.assert_array_equal(cohort.truth.patients, np.arange(36) // 3 * 3)


def test_a_value_merged_across_holds_for_each_column_but_a_title_does_not(saved):
    rows = [["Lung scans"], ["study", "Embolism"], [None, "right", "left"], ["a", 0], ["b", 1, 0], ["By one reader"]]
    book = book_of(labels=rows)
    for area in ("A1:C1", "A2:A3", "B2:C2", "B4:C4", "A6:C6"):
        book["labels"].merge_cells(area)
    assert tables.read_table(saved(book)).to_dict("list") == {
        "study": ["a", "b", "By one reader"],
        "right": ["0", "1", ""],
        "left": ["0", "0", ""],
    }


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_the_first_visible_sheet_is_read_and_all_else_is_named(saved, state):
    header = ["study", "ill", "a"]
    final = [header, *([k, k % 2, k % 2] for k in range(6))]
    book = book_of(
        draft=[header, *([k, k % 2, -(k % 2)] for k in range(6))],
        cover=[["Exported on Monday"]],
        final=final,
        later=final,
    )
    book["draft"].sheet_state, book["final"].row_dimensions[3].hidden, book.active = state, True, 2
    found = scinti.roc(saved(book), label="ill", scores=["a"])
    assert (found.areas.scores["a"].auc, len(found.labels)) == (1, 6)
    assert [note.rpartition(": ")[2] for note in found.notes] == ["cover, later.", "draft.", "3."]


def test_a_workbook_with_only_a_hidden_table_says_so(saved):
    book = book_of(empty=[], draft=[["study"], ["a"]])
    book["draft"].sheet_state = "hidden"
    with pytest.raises(scinti.InputError, match=r"only hidden sheets are filled \(draft\)"):
        tables.read_table(saved(book))


def test_a_format_in_the_far_corner_costs_nothing(saved):
    book = book_of(labels=[["study"], ["a"]])
    book["labels"]["XFD1048576"].number_format = "0.0"
    assert tables.read_table(saved(book)).to_dict("list") == {"study": ["a"]}


def test_a_workbook_that_unpacks_past_the_limit_is_refused(saved):
    path = saved(book_of(labels=[["study"], ["a"]]))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", bytes(150_000_000))
    with pytest.raises(scinti.InputError, match="at most 150 MB once unpacked"):
        tables.read_table(path)
