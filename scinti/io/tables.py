"""One reader for label, feature, curve and manifest tables, as spreadsheets save them."""

import csv
import io
import re
import sys
import unicodedata
import warnings
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..study import Floats

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 1 << 30  # Several times the output for the largest published archive.
DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 30
KEY_COLUMNS = {"study", "file", "start_s"}
NAME_COLUMNS = {"study", "patient"}
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "."}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?[\d.,]+")
_PLAIN = re.compile(r"(?:-?\d+(?:\.\d+)?(?:e[+-]\d\d)?)?")
_WITH_MARK = {  # By decimal mark. The other mark, a space or an apostrophe may part the thousands.
    mark: re.compile(
        rf"(?i)[+-]?(?:[1-9]\d{{0,2}}(?:[{other}\s']\d{{3}})+|\d+|(?=.\d))(?:[{mark}]\d*)?(?:e[+-]?\d\d?)?"
    )
    for mark, other in (".,", ",.")
}


def protect(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. `read_table` undoes it."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def column_name(text: str) -> str:
    """A heading as scinti spells it: `Right Embolism` is `right_embolism`."""
    return re.sub(r"[\s\-]+", "_", text.strip().lower())


def plain_name(text: str) -> str:
    """One spelling for what looks alike: ü is two characters in a macOS folder's name, and one in a spreadsheet."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def read_table(path: Path | str) -> "pd.DataFrame":
    """Every cell as text, under headings spelled by `column_name`, indexed by row number. `-` is standard input."""
    return parse_table(*read_bytes(path))


def read_bytes(path: Path | str) -> tuple[bytes, str]:
    """A table's content, and its name for messages."""
    if str(path) == "-":
        return sys.stdin.buffer.read(), "standard input"
    try:
        if Path(path).stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: a table may hold at most 1 GiB; split it")
        return Path(path).read_bytes(), str(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error


def parse_table(data: bytes, name: str) -> "pd.DataFrame":
    import pandas as pd

    cells = _sheet(data, name) if data.startswith(b"PK\3\4") else split_text(data, name)
    rows = {number: [_plain(cell) for cell in row] for number, row in enumerate(cells, 1)}
    rows = {number: row for number, row in rows.items() if any(row)}
    if not rows:
        raise InputError(f"{name}: the table is empty")
    first = _header_row(rows)
    headings = [column_name(cell) for cell in rows[first]]
    if twice := [heading for heading, n in Counter(headings).items() if heading and n > 1]:
        raise InputError(f"{name}: more than one column is called {twice[0]!r}; rename one")
    body = {number: row for number, row in rows.items() if number > first and row != rows[first]}
    if long := next((number for number, row in body.items() if any(row[len(headings) :])), None):
        raise InputError(f"{name}: row {long} has more cells than the header; quote any cell that holds the separator")
    padded = [(row + [""] * len(headings))[: len(headings)] for row in body.values()]
    table = pd.DataFrame(padded, index=list(body), columns=headings, dtype=object)
    table = table.loc[:, [bool(heading) for heading in headings]]
    for heading in NAME_COLUMNS & set(headings):
        table[heading] = table[heading].map(plain_name).astype(object)
    table.attrs["name"] = name
    table.attrs["decimal_commas"] = any("," in c and list(_readings(c)) == [","] for row in padded for c in row)
    return table


def column(table: "pd.DataFrame", heading: str) -> "pd.Series":
    """The column with this heading, in any spelling."""
    if column_name(heading) not in table:
        known = ", ".join(table.columns[:12]) + (", …" if len(table.columns) > 12 else "")
        raise InputError(f"{table.attrs.get('name', 'the table')} has no column {heading!r}; it has {known}")
    return table[column_name(heading)]


def numbers(table: "pd.DataFrame", heading: str) -> Floats:
    """A column as numbers, NaN where blank. Decimal commas, thousands marks and a trailing % are understood."""
    cells = column(table, heading)
    usual = "," if table.attrs.get("decimal_commas") else "."
    if usual == "." and all(_PLAIN.fullmatch(str(cell)) for cell in cells):
        return np.array([float(cell or "nan") for cell in map(str, cells)])  # Far quicker, for an archive's table.
    readings = [_readings(str(cell)) for cell in cells]
    # Whether 1,250 is decimals or thousands, the column's other cells tell.
    marks = {mark for each in readings if len(each) == 1 for mark in each}
    values: list[float] = []
    for row, cell, each in zip(cells.index, cells, readings, strict=True):
        told = marks or {usual} & set(str(cell))
        possible = {each[mark] for mark in told} if len(each) == 2 and told else set(each.values())
        if len(possible) != 1:
            cause = "may be decimals or thousands" if possible else "is not a number"
            remedy = "write it with a decimal point alone" if possible else "correct it or leave it blank"
            where = f"{table.attrs.get('name', 'the table')}, row {row}"
            raise InputError(f"{where}: {heading} is {cell!r}, which {cause}; {remedy}")
        values += possible
    return np.array(values, dtype=float)


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that fits it."""
    text = cell.removesuffix("%").strip().replace("−", "-")
    if text.lower() in NO_VALUE:
        return dict.fromkeys(_WITH_MARK, np.nan)
    fitting = (mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text))
    return {mark: float(re.sub(rf"[^\w{mark}+-]", "", text).replace(",", ".")) for mark in fitting}


def decode(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError(f"{name}: not text that can be read; save it as CSV UTF-8 or xlsx")
    return str(match)


def split_text(data: bytes, name: str) -> list[list[str]]:
    """Rows of cells, split at the delimiter that gives the most rows of one width."""
    text = re.sub(r"\Asep=.\r?\n", "\n", decode(data, name))

    def rows(delimiter: str) -> Any:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def evenness(delimiter: str) -> tuple[int, bool]:
        widths = Counter(len(row) for _, row in zip(range(200), rows(delimiter), strict=False) if len(row) > 1)
        # On a tie the comma loses, since it is then a decimal mark.
        return max(widths.values(), default=0), delimiter != ","

    try:
        best = max(DELIMITERS, key=evenness)
        return list(rows(best if evenness(best)[0] else ","))
    except csv.Error as error:
        raise InputError(f"{name}: not a table ({error}); save it as CSV or xlsx") from error


def _sheet(data: bytes, name: str) -> list[list[str]]:
    """The first sheet that holds anything."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            book = load_workbook(io.BytesIO(data), data_only=True)
        sheets = ([list(map(_shown, row)) for row in sheet.rows] for sheet in book.worksheets)
        return next((rows for rows in sheets if any(map(any, rows))), [])
    except Exception as error:  # A damaged workbook raises almost anything.
        raise InputError(f"{name}: not a readable workbook; save it again as xlsx or CSV") from error


def _shown(cell: Any) -> str:
    """As the user sees it, where the format changes the meaning: 0.8 shown as 80 %, and 7 as 007."""
    if type(cell.value) not in (int, float):
        return "" if cell.value is None else str(cell.value)
    if re.search(r"[0#] ?%", cell.number_format):
        return f"{100 * cell.value:.15g}%"
    return f"{cell.value:.15g}".zfill(len(cell.number_format) if not cell.number_format.strip("0") else 0)


def _plain(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def _header_row(rows: dict[int, list[str]]) -> int:
    """Titles above the header fill fewer cells than it does, and the rows below it hold numbers."""
    filled = {number: sum(map(bool, rows[number])) for number in list(rows)[:HEADER_SEARCH_ROWS]}
    usual = sorted(filled.values())[len(filled) // 2]

    def likeness(number: int) -> tuple[bool, bool, int]:
        has_key = not KEY_COLUMNS.isdisjoint(map(column_name, rows[number]))
        return has_key, not any(_NUMBER.fullmatch(cell) for cell in rows[number]), filled[number]

    # An exported index column has no heading, so the header may be one cell short.
    return max((number for number, count in filled.items() if count >= usual - 1), key=likeness)
