"""Rows as CSV or JSON, written one at a time."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from .atomic import replacing
from .results import flat
from .tables import protect

Row = Mapping[str, Any]


@contextmanager
def opened(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that takes the place of an earlier one only once it is complete."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file


def write_csv(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({name: protect(cell) if isinstance(cell, str) else cell for name, cell in flat(row).items()})
        file.flush()


def write_json(rows: Iterable[Row], file: TextIO) -> None:
    """A list with one object on each line."""
    file.write("[")
    for index, row in enumerate(rows):
        file.write(("," if index else "") + "\n" + json.dumps(row, allow_nan=False))
        file.flush()
    file.write("\n]\n")
