"""Which row and which column of a reference table go with which of ours.

Notes name a reference's rows by their numbers, since its keys may identify patients.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from scinti.core.errors import InputError
from scinti.core.text import listed, named_lists, plain
from scinti.formats import tables, units
from scinti.formats.cells import column_name

if TYPE_CHECKING:
    import pandas as pd

# The columns of the key file that a reference may have too, the surest first, and how its heading may be written.
KEYS = {
    "accession": r"acc(?:ession)?(?: (?:no|nr|num|number))?",
    "study_uid": r"study (?:instance )?uid",
    "patient_id": r"(?:patient |pat )?id|patientid|pid|mrn|(?:hospital|patient) (?:no|nr|number)",
}
STUDY, DATE = r"study(?: name)?", r"(?:study |exam\w* |scan |acq\w* )?date"
# Words by which workstations name a measure, in scinti's own.
SYNONYMS = {
    r"\b(?:l|lt|lk)\b": "left",
    r"\b(?:r|rt|rk)\b": "right",
    r"\b(?:(?:split|relative|differential|diff|rel) )?(?:renal )?(?:function|uptake)\b": "function",
    r"\b(?:[ds]rf|split)\b": "function",
    r"\bt max\b|\btime to (?:peak|max)\b|\bttp\b|\bt peak\b": "tmax",
    r"\bt (?:1 2|half)\b": "half time",
    r"\b20 min\b": "min 20",
    r"\b(?:kidney|lung|ratio)\b|\b(?:pct|min|s|mm|cm 2)$": "",
}


def paired_rows(
    ours: "pd.DataFrame", reference: "pd.DataFrame", keys: "pd.DataFrame | None"
) -> tuple[dict[int, int], list[str], list[str]]:
    """The reference's row for each of ours that has one, the headings that link them, and notes on the rest."""
    studies = tables.column(ours, "study").tolist()
    heading, owners = _owners(reference, studies, keys)
    dated = _heading(reference, DATE)
    claims, strays, ambiguous = defaultdict(list), list[int](), list[int]()
    for place, (number, names) in enumerate(zip(reference.index, owners, strict=True)):
        if len(names) > 1 and dated and keys is not None:
            names = _on_that_day(names, reference[dated].iloc[place], keys)
        if len(names) == 1:
            claims[next(iter(names))].append(place)
        else:
            (ambiguous if names else strays).append(number)
    for own in claims.values():  # A row that was pasted twice counts once.
        own[:] = {tuple(reference.iloc[place]): place for place in own}.values()
    twice = {study for study, own in claims.items() if len(own) > 1 or studies.count(study) > 1}
    rows = {k: claims[study][0] for k, study in enumerate(studies) if study in claims and study not in twice}
    if not rows:
        raise InputError(
            f"{reference.attrs['name']}: no row can be joined to a study by its column {heading}; check it"
        )
    notes = {
        "Studies that the reference lacks": [study for study in studies if study not in claims],
        "Studies left out because they have several rows": sorted(twice),
        "Reference rows that match no study": strays,
        "Reference rows that match several studies; accession numbers or dates would settle them": ambiguous,
    }
    return rows, [heading, *filter(None, [dated])], named_lists(notes)


def paired_columns(ours: Collection[str], theirs: Sequence[str]) -> dict[str, str]:
    """Our measures that exactly one of the reference's headings names, in scinti's words or a workstation's."""
    by_words = defaultdict(list)
    for name in ours:
        by_words[_words(name)].append(name)
    claims = defaultdict(list)
    for heading in theirs:
        exact = [name for name in (heading, units.meant(heading, ours), heading.removeprefix("true_")) if name in ours]
        base, unit = units.split(heading)
        # "(L)" may be litres, but beside a measure that has sides it is the left one.
        names = exact[:1] or by_words.get(_words(base)) or by_words.get(_words(heading), []) * (unit == "l")
        for name in names * (len(names) == 1):
            claims[name].append(heading)
    return {name: headings[0] for name, headings in claims.items() if len(headings) == 1}


def heading_in(table: "pd.DataFrame", typed: str) -> str:
    """The table's own spelling of a heading that the user typed, with or without its unit."""
    tables.column(table, typed)
    name = column_name(typed)
    return name if name in table else next(heading for heading in table.columns if units.meant(heading, [name]) == name)


def _words(heading: str) -> frozenset[str]:
    text = plain(heading)
    for pattern, word in SYNONYMS.items():
        text = re.sub(pattern, word, text)
    return frozenset(text.split())


def _heading(table: "pd.DataFrame", pattern: str) -> str | None:
    return next((heading for heading in table.columns if re.fullmatch(pattern, plain(heading))), None)


def _spelt(key: str) -> str:
    """A spreadsheet makes 7 of 007, or 7.0."""
    return re.sub(r"^0+(?=\d)|(?<=^\d)[.,]0$|(?<=\d\d)[.,]0$", "", tables.plain_name(key).strip().casefold())


def _owners(
    reference: "pd.DataFrame", studies: Sequence[str], keys: "pd.DataFrame | None"
) -> tuple[str, list[set[str]]]:
    """The heading that links most rows to studies, and the studies that each row may be of."""
    links = {heading: [(study, study) for study in studies]} if (heading := _heading(reference, STUDY)) else {}
    for column, pattern in KEYS.items():
        if keys is not None and column in keys and (heading := _heading(reference, pattern)):
            links[heading] = list(zip(keys[column], tables.column(keys, "study"), strict=True))
    if not links:
        remedy = (
            "a column study" if keys is not None else "a column study, or give --key-file from `extract --key-file`"
        )
        known = f"its columns are {listed(reference.columns)}"
        raise InputError(f"{reference.attrs['name']}: nothing links its rows to studies ({known}); add {remedy}")
    found, measured = {}, set(studies)
    for heading, pairs in links.items():
        owners = defaultdict(set)
        for key, study in (pair for pair in pairs if pair[0] and pair[1] in measured):
            owners[_spelt(key)].add(study)
        found[heading] = [owners.get(_spelt(cell), set()) for cell in reference[heading]]
    return max(found.items(), key=lambda each: sum(len(names) == 1 for names in each[1]))


def _on_that_day(studies: set[str], cell: str, keys: "pd.DataFrame") -> set[str]:
    """A date such as 01/02/2024 is read both ways, so it settles a row only if just one study lies on either day."""
    from dateutil import parser

    days = set()
    for day_first in (False,) if cell[:4].isdigit() else (True, False):
        with suppress(ValueError, OverflowError):
            days.add(str(parser.parse(cell, dayfirst=day_first).date()))
    dates = keys.get("study_date", ())
    return {
        study for study, day in zip(keys["study"], dates, strict=False) if study in studies and day in days
    } or studies
