"""One reader for label, feature, curve and manifest tables, as spreadsheets save them."""

import csv
import io
import re
import sys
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
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "."}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?[\d.,]+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def protect(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. `read_table` undoes it."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def column_name(text: str) -> str:
    """A heading as scinti spells it: `Right Embolism` is `right_embolism`."""
    return re.sub(r"[\s\-]+", "_", text.strip().lower())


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
    table.attrs["name"] = name
    return table


def column(table: "pd.DataFrame", heading: str) -> "pd.Series":
    """The column with this heading, in any spelling."""
    if column_name(heading) not in table:
        known = ", ".join(table.columns[:12]) + (", …" if len(table.columns) > 12 else "")
        raise InputError(f"{table.attrs.get('name', 'the table')} has no column {heading!r}; it has {known}")
    return table[column_name(heading)]


def numbers(table: "pd.DataFrame", heading: str) -> Floats:
    """A column as numbers, NaN where blank. Decimal commas and a trailing % are understood."""
    cells = {row: str(cell).removesuffix("%").strip().replace("−", "-") for row, cell in column(table, heading).items()}
    commas = [cell for cell in cells.values() if "," in cell]
    decimal_comma = not all(_THOUSANDS_OR_DECIMALS.fullmatch(cell) for cell in commas)
    values = []
    for row, cell in cells.items():
        where = f"{table.attrs.get('name', 'the table')}, row {row}: {heading} is {cell!r}"
        if "," in cell and not decimal_comma:
            raise InputError(f"{where}, which may be decimals or thousands; write it with a decimal point alone")
        try:
            values.append(np.nan if cell.lower() in NO_VALUE else float(cell.replace(",", ".").replace("_", "?")))
        except ValueError:
            raise InputError(f"{where}, which is not a number; correct it or leave it blank") from None
        if np.isinf(values[-1]):
            raise InputError(f"{where}, which is not finite; correct it or leave it blank")
    return np.array(values, dtype=float)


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
    import pandas as pd

    try:
        sheets = pd.read_excel(io.BytesIO(data), sheet_name=None, header=None, dtype=str, keep_default_na=False)
    except Exception as error:  # A damaged workbook raises almost anything.
        raise InputError(f"{name}: not a readable workbook; save it again as xlsx or CSV") from error
    return next((sheet.to_numpy().tolist() for sheet in sheets.values() if not sheet.empty), [])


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
