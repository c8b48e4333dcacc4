"""Tables given as files, DataFrames or results, and their join to a table of labels."""

import os
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..errors import InputError
from ..result import Result
from ..study import Floats, Mask
from .labels import binary, listed
from .results import as_table, flat
from .tables import column, column_name, numbers

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Sequence[Result]"


def as_text(source: Table, name: str = "the table") -> "pd.DataFrame":
    """Any table in the form that `read_table` gives."""
    import pandas as pd

    if isinstance(source, str | os.PathLike):
        return as_table(os.fspath(source))
    frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame([result.to_dict() for result in source])
    if {"features", "flags"} <= set(frame.columns):  # As in JSON.
        frame = pd.DataFrame(map(flat, frame.to_dict("records")), index=frame.index)
    table = frame.reset_index(drop=frame.index.name in (None, *frame.columns))
    table.index += 1
    table = table.astype(object).where(table.notna(), "").map(lambda cell: str(cell).strip())
    table.columns = [column_name(str(heading)) for heading in table.columns]
    if table.columns.has_duplicates:
        raise InputError(f"{name}: more than one column is called {listed(table.columns[table.columns.duplicated()])}")
    table.attrs["name"] = name
    return table


def joined(table: "pd.DataFrame", labels: "Table | None") -> tuple[list[int], "pd.DataFrame", list[str]]:
    """The positions of the rows of `table` that have labels, those rows with both tables' columns, and notes."""
    if labels is None:
        return list(range(len(table))), table, []
    sheet = as_text(labels, "the labels")
    name, keys, studies = sheet.attrs["name"], list(column(sheet, "study")), list(column(table, "study"))
    if twice := [key for key, n in Counter(keys).items() if key and n > 1]:
        raise InputError(f"{name}: more than one row is about {listed(twice)}; keep one row a study")
    rows = {key: k for k, key in enumerate(keys) if key}
    matched = [k for k, study in enumerate(studies) if study in rows]
    if not matched:
        raise InputError(
            f"{name}: no label matches a study; it names {listed(rows, 4)}, the table {listed(studies, 4)}"
        )
    strays = {
        "Labels that match no study": sorted(rows.keys() - set(studies)),
        "Studies with no row of labels": [study for study in studies if study not in rows],
    }
    notes = [f"{what} ({len(names)}): {listed(names)}." for what, names in strays.items() if names]
    sheet = sheet.iloc[[rows[studies[k]] for k in matched]]
    rest = table.iloc[matched].drop(columns=sheet.columns, errors="ignore")
    both = sheet.join(rest.set_axis(sheet.index))
    both.attrs["name"] = name
    return matched, both, notes


def headings(table: "pd.DataFrame", wanted: Sequence[str], *, but: Sequence[str] = ()) -> list[str]:
    """The columns named, or matched by a pattern such as `right_*`. A pattern skips those in `but`."""
    found = []
    for pattern in wanted.split(",") if isinstance(wanted, str) else wanted:
        spelled = column_name(pattern)
        matches = [] if spelled in table else [h for h in table.columns if fnmatchcase(h, spelled) and h not in but]
        found += matches or [str(column(table, pattern).name)]
    return list(dict.fromkeys(found))


def read_scores(
    source: Table,
    labels: "Table | None",
    label: str,
    scores: Sequence[str],
    positive: str | None,
    negative: str | None,
    reverse: Sequence[str],
) -> tuple[Mask, dict[str, Floats], list[str]]:
    """Labels and scores of the rows that have them all, and notes on the rest."""
    table = as_text(source)
    matched, rows, notes = joined(table, labels)
    truth = binary(rows, label, positive, negative)
    names, reversed_names = headings(rows, scores, but=[column_name(label), "study"]), headings(rows, reverse)
    if not names or set(reversed_names) - set(names):
        raise InputError("name at least one column in --scores, and there also each column of --reverse")
    # Read from its own table, so that a message about a cell names the right file and row.
    columns = {name: numbers(table, name)[matched] if name in table else numbers(rows, name) for name in names}
    blank = np.isnan(list(columns.values())).any(axis=0)
    if unlabelled := int(np.isnan(truth).sum()):
        notes.append(f"Left out, without a label: {unlabelled} rows.")
    if (unscored := truth[blank & ~np.isnan(truth)]).size:
        notes.append(f"Left out, for a blank score: {sum(unscored == 1)} positive and {sum(unscored == 0)} negative.")
    kept = ~blank & ~np.isnan(truth)
    if min(counts := (np.sum(truth[kept] == 1), np.sum(truth[kept] == 0))) < 2:
        problem = f"{label} has {counts[0]} positive and {counts[1]} negative cases with every score"
        raise InputError(" ".join([f"{rows.attrs['name']}: {problem}, but needs 2 of each.", *notes]))
    spelled = {column_name(name): name.strip() for name in scores}  # Results come back under the names asked for.
    signed = {spelled.get(k, k): -v[kept] if k in reversed_names else v[kept] for k, v in columns.items()}
    return truth[kept] == 1, signed, notes
