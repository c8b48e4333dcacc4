"""Renogram curves as a table, one row a frame."""

import contextlib
import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..study import Floats
from . import tables
from .atomic import replacing, require_ours

DOUBTS = "scinti_review"  # Its first cell holds flag codes.
MAX_WORKBOOK_BYTES = 1 << 20  # Larger workbooks beside a study are not worth opening to look for curves.


def recognises(path: Path, head: bytes) -> bool:
    if head.startswith(b"PK") and path.stat().st_size <= MAX_WORKBOOK_BYTES:
        with contextlib.suppress(InputError):
            head = " ".join(tables.read_table(path).columns).encode()
    return bool(re.search(rb"(?i)(?:right|left)[ _-]kidney[ _-]cps", head.replace(b"\0", b"")))


def read(path: Path) -> tuple[dict[str, Floats], list[str]]:
    """The curves, and the codes of the doubts about the images that they came from."""
    table = tables.read_table(path)
    columns = {name: tables.numbers(table, name) for name in table.columns if name.endswith(("_s", "_cps", "_mm"))}
    doubts = " ".join(table[DOUBTS]).split() if DOUBTS in table else []
    return {name: values for name, values in columns.items() if not np.isnan(values).all()}, doubts


def write(path: Path, columns: Mapping[str, Floats], doubts: Iterable[str]) -> None:
    require_ours(path, DOUBTS)
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, DOUBTS])
        for number, row in enumerate(np.column_stack(list(columns.values())).tolist()):
            writer.writerow([*row, "" if number else " ".join(dict.fromkeys(doubts))])
