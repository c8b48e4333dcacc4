"""Reading back what `extract` wrote, or a user's own table of features."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..features import BY_ORGAN, FEATURES
from ..result import Flag, Result, Status
from . import tables

if TYPE_CHECKING:
    import pandas as pd

FIELDS = ("study", "organ", "status", "error", "flags", "missing", "provenance")


def flat(row: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object as a CSV row: features become columns, and other nested values JSON text."""
    cells = {name: value for name, value in row.items() if name != "features"} | dict(row.get("features") or {})
    return {
        name: json.dumps(v, ensure_ascii=False) if isinstance(v, dict | list | tuple) else v
        for name, v in cells.items()
    }


def as_table(path: Path | str) -> "pd.DataFrame":
    """Like `tables.read_table`, but JSON output is taken too."""
    import pandas as pd

    data, name = tables.read_bytes(path)
    if data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] not in (b"[", b"{"):
        return tables.parse_table(data, name)
    try:
        parsed = json.loads(data)
        rows = [flat(row) for row in (parsed if isinstance(parsed, list) else [parsed])]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{name}: not a complete JSON list of studies; run extract again") from error
    cells = [{tables.column_name(key): "" if v is None else str(v) for key, v in row.items()} for row in rows]
    table = pd.DataFrame(cells, index=range(1, len(cells) + 1), dtype=object).fillna("")
    table.attrs["name"] = name
    return table


def read_results(path: Path | str, columns: Iterable[str] = ()) -> list[Result]:
    return results_in(as_table(path), columns)


def results_in(table: "pd.DataFrame", columns: Iterable[str] = ()) -> list[Result]:
    """One result a row. Its features are the columns that scinti defines, and any of `columns`."""
    extra = {name for name in columns if tables.column_name(name) in table}
    numbers = {
        name: tables.numbers(table, name) for name in [*(c for c in table.columns if c in FEATURES), *sorted(extra)]
    }
    if not numbers and "status" not in table:
        raise InputError(f"{table.attrs['name']}: it has no feature columns; give images or the output of extract")
    results = []
    for index, (number, row) in enumerate(table.reindex(columns=FIELDS, fill_value="").to_dict("index").items()):
        values = {name: None if math.isnan(column[index]) else float(column[index]) for name, column in numbers.items()}
        try:
            results.append(_result(row, row["study"] or str(number), values, extra))
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{table.attrs['name']}, row {number}: its flags or provenance were altered") from error
    return results


def from_dict(row: Mapping[str, Any]) -> Result:
    """The inverse of `Result.to_dict`."""
    fields = {name: value for name, value in row.items() if name not in ("status", "flags")}
    return Result(**fields, flags=tuple(Flag(**flag) for flag in row["flags"]))


def _result(row: Mapping[str, str], study: str, values: dict[str, float | None], extra: set[str]) -> Result:
    measured = [organ for organ, known in BY_ORGAN.items() if any(values.get(f.name) is not None for f in known)]
    organ = row["organ"].lower() or (measured[0] if len(measured) == 1 else None)
    own = {feature.name for feature in BY_ORGAN.get(organ or "", FEATURES.values())} | extra
    flags = tuple(
        Flag(flag["code"], flag["message"], flag.get("review", False)) for flag in json.loads(row["flags"] or "[]")
    )
    status = row["status"].lower()
    if status == Status.REVIEW and not any(flag.review for flag in flags):
        flags += (Flag("marked_for_review", "The table marks this study for review.", review=True),)
    error = row["error"] or ("the table marks this study as failed" if status == Status.FAILED else None)
    return Result(
        study=study,
        organ=organ,
        error=error if row["status"] else None,
        flags=flags,
        features={} if status == Status.FAILED else {name: value for name, value in values.items() if name in own},
        missing=dict(json.loads(row["missing"] or "{}")),
        provenance=dict(json.loads(row["provenance"] or "{}")),
    )
