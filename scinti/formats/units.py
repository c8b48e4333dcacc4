"""Units in a table's headings, as in `FEV1 (L)`, or in a row of their own below the headings."""

import re
from collections.abc import Collection, Sequence

# How each unit ends one of scinti's names, and how people write it.
_SPELLINGS = {
    "pct": r"%(?:_?(?:of_)?pred\w*\.?)?|pct|per_?cent",
    "s": r"s|secs?|seconds?",
    "min": r"mins?|minutes?",
    "years": r"y|yrs?|years?",
    "cps": r"cps|c(?:oun)?ts?/s(?:ec)?",
    "l": r"l|lit(?:re|er)s?",
    "cm2": r"cm[2²]",
    **{unit: unit for unit in ("mm", "cm", "m", "kg", "ml", "ms", "cpm", "kcps", "counts", "cts")},
    "other": r"[\w%]+(?:/[\w.²]+)+",  # Such as mmol/min/kPa.
}


def unit_of(text: str) -> str | None:
    return next((unit for unit, spelt in _SPELLINGS.items() if re.fullmatch(spelt, text.strip("()[]_"))), None)


def split(heading: str) -> tuple[str, str | None]:
    """A heading, as `column_name` spells it, without its unit; and that unit."""
    found = re.fullmatch(r"(.+?),?_*([(\[][^()\[\]]+[)\]]|%)", heading)
    unit = found and unit_of(found[2])
    return (found[1], unit) if found and unit else (heading, None)


def meant(heading: str, names: Collection[str]) -> str:
    """The name that a heading with its unit stands for. A name that has a unit of its own takes no other."""
    base, unit = split(heading)
    if heading in names or not unit:
        return heading
    own = base.rpartition("_")[2]
    fits = base in names and (own == unit or own not in _SPELLINGS or "_" not in base)
    return f"{base}_{unit}" if f"{base}_{unit}" in names else base if fits else heading


def is_row_of_units(cells: Sequence[str]) -> bool:
    """Most of its cells are units, and the rest hold no digit. A lone "y", "l" or "m" may be a patient's value."""
    filled = {k: cell.lower().replace(" ", "_") for k, cell in enumerate(cells) if cell not in ("", "-", "–")}
    named = {k: unit for k, cell in filled.items() if (unit := unit_of(cell))}
    return (
        2 * len(named) > max(len(filled), 2)
        and not any(re.search(r"\d", cell) for k, cell in filled.items() if k not in named)
        and any(unit not in ("other", "years", "l", "m") for unit in named.values())
    )


def with_unit(heading: str, cell: str) -> str:
    """A heading, with its cell from the row of units."""
    unit = unit_of(cell.lower().replace(" ", "_"))
    said = not unit or re.split(r"[^a-z0-9]+", heading.lower().strip("()[] "))[-1] == unit
    return heading if said or not heading else f"{heading} ({cell.strip('()[]')})"
