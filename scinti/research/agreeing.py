"""From two tables, or two columns of one, to the agreement of each measure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scinti.core.errors import CallError, InputError
from scinti.core.result import Status
from scinti.core.study import Floats
from scinti.core.text import listed, named_lists
from scinti.exams import FEATURES
from scinti.formats import cells, tables, units
from scinti.run.results import FIELDS, Table, as_text
from scinti.stats.agreement import FEWEST_PAIRS
from scinti.stats.measure_pair import Pair

from .pairing import heading_in, paired_columns, paired_rows

if TYPE_CHECKING:
    import pandas as pd

UNUSABLE = (Status.FAILED, Status.REJECTED)
# A reference may be in another unit if its values are, within a factor of 1.5, these multiples of ours.
OTHER_UNITS = {
    "%": {0.01: "fractions"},
    "": {100.0: "percentages"},
    "min": {60.0: "seconds"},
    "s": {1 / 60: "minutes"},
    "mm": {0.1: "centimetres"},
}
UNIT_TOLERANCE = 1.5
SWAP_GAIN = 2.5  # Sides look swapped if the other side's value is this many times nearer to the reference.
MOST_GRADES = 6
SHARES = ("function_pct", "share_pct")


@dataclass(frozen=True, repr=False)
class Agreements(Sequence[Pair]):
    """One `Pair` for each measure. `notes` account for every row and column that is in none of them."""

    pairs: Sequence[Pair]
    notes: Sequence[str]
    simulated: bool

    def __getitem__(self, index: Any) -> Any:
        return self.pairs[index]

    def __len__(self) -> int:
        return len(self.pairs)

    def __repr__(self) -> str:
        return "\n".join(pair.answer for pair in self.pairs)

    def to_dicts(self) -> list[dict[str, Any]]:
        return [
            pair.to_dict() | {"notes": [*pair.notes, *self.notes], "simulated": self.simulated} for pair in self.pairs
        ]


def agree(
    table: Table,
    reference: "Table | None" = None,
    *,
    pairs: Mapping[str, str] | Iterable[tuple[str, str]] = (),
    key_file: "Table | None" = None,
) -> Agreements:
    """The agreement of scinti's measurements with a reference's, or of two columns of one table.

    Parameters
    ----------
    table
        What `extract` gave, as results, a file or a DataFrame; or any table with both columns.
    reference
        The other method's values, a row for each study. Its column `study` names the study.
    pairs
        Our columns, each with the reference's. By default, those whose headings name the same measure.
    key_file
        From `extract --key-file`, for a reference that has accession numbers or patient IDs in place of names.

    Returns
    -------
    Agreements
        For each pair: the bias, the limits of agreement, any trend with size, the ICC, and kappa for grades.

    References
    ----------
    Bland JM, Altman DG. Stat Methods Med Res 1999; 8:135–160.
    """
    ours, chosen = as_text(table), list(pairs.items() if isinstance(pairs, Mapping) else pairs)
    if reference is None and (key_file is not None or not chosen):
        raise CallError("give --reference FILE, or two columns of the table as --pair OURS=THEIRS")
    notes, theirs, rows = list(ours.attrs["notes"]), ours, {k: k for k in range(len(ours))}
    if reference is not None:
        theirs = as_text(reference, "the reference")
        rows, links, strays = paired_rows(ours, theirs, None if key_file is None else as_text(key_file, "the key file"))
        chosen = chosen or list(
            paired_columns([c for c in ours.columns if c in FEATURES] or _own(ours), _own(theirs, links)).items()
        )
        if not chosen:
            known = listed(_own(theirs, links))
            raise InputError(
                f"{theirs.attrs['name']}: none of {known} names one of our columns; give --pair OURS=THEIRS"
            )
        used = {*links, *(heading_in(theirs, other) for _, other in chosen)}
        unused = {
            "Reference columns that are not compared; --pair takes them": [c for c in _own(theirs) if c not in used]
        }
        notes += [*theirs.attrs["notes"], *strays, *named_lists(unused)]
    names = np.array(ours["study"] if "study" in ours else [f"row {number}" for number in ours.index])
    statuses = np.array([cell.lower() for cell in ours["status"]] if "status" in ours else [""] * len(ours))
    notes += named_lists({f"Studies left out as {s}": [names[k] for k in rows if statuses[k] == s] for s in UNUSABLE})
    kept = [k for k in rows if statuses[k] not in UNUSABLE]
    ours, theirs = ours.iloc[kept], theirs.iloc[[rows[k] for k in kept]]
    found = [
        _pair(ours, theirs, heading_in(ours, own), heading_in(theirs, other), names[kept], statuses[kept])
        for own, other in chosen
    ]
    simulated = any("simulated" in each and (each["simulated"] == "1").any() for each in (ours, theirs))
    return Agreements(found, notes, bool(simulated))


def _own(table: "pd.DataFrame", links: Sequence[str] = ()) -> list[str]:
    return [heading for heading in table.columns if heading not in (*FIELDS, *links, "simulated")]


def _numbers(table: "pd.DataFrame", heading: str) -> tuple[Floats, list[str]]:
    """A workstation writes ">20" or "not reached" for some studies.

    Those have no value, and a note names their rows.
    """
    table, worded = table[[heading]].copy(), []
    if table[heading].dtype != float:
        is_word = np.array([not cells.is_number(cell) for cell in table[heading]], bool)
        worded, table.loc[is_word, heading] = table.index[is_word].tolist(), ""
    return tables.numbers(table, heading), named_lists({f"Rows whose {heading} is no number": worded})


def _pair(ours: "pd.DataFrame", theirs: "pd.DataFrame", measure: str, other: str, names: Any, statuses: Any) -> Pair:
    (own, own_notes), (given, notes) = _numbers(ours, measure), _numbers(theirs, other)
    feature, both = FEATURES.get(measure), ~np.isnan(own + given)
    unit = feature.unit if feature else "%" * (measure.endswith("_pct") or units.split(measure)[1] == "pct")
    lacking = {
        f"Studies with no {name}": names[np.isnan(values) & ~np.isnan(rest)]
        for name, values, rest in ((measure, own, given), (f"{other} in the reference", given, own))
    }
    notes = [*own_notes, *notes, *named_lists(lacking)]
    if neither := np.count_nonzero(np.isnan(own) & np.isnan(given)):
        notes.append(f"{neither} studies have neither {measure} nor {other}.")
    if factor := _other_unit(own[both], given[both], unit):
        given = given / factor
        notes.append(f"{other} holds {OTHER_UNITS[unit][factor]}, so it was converted.")
    elif unit == "%" and _other_unit(given[both], own[both], unit):
        own = 100 * own
        notes.append(f"{measure} holds fractions, so it was converted.")
    opposite = _opposite(ours, measure, own, unit)[both]
    values = np.concatenate([own[both], given[both]])
    graded = bool(feature.words or "grade" in measure) if feature else not unit and len(set(values)) <= MOST_GRADES
    pair = Pair(
        measure=measure,
        reference=other,
        title=feature.sided_title if feature else measure,
        unit=unit,
        studies=names[both].tolist(),
        statuses=statuses[both].tolist(),
        ours=own[both],
        theirs=given[both],
        graded=graded and bool(both.any()) and not (values % 1).any(),
    )
    return replace(pair, notes=tuple(notes), **_swaps(pair, opposite))


def _other_unit(ours: Floats, theirs: Floats, unit: str) -> float | None:
    ratio = np.abs(theirs).mean() / np.abs(ours).mean() if ours.any() else 1.0
    return next((f for f in OTHER_UNITS.get(unit, ()) if f / UNIT_TOLERANCE < ratio < f * UNIT_TOLERANCE), None)


def _opposite(table: "pd.DataFrame", measure: str, values: Floats, unit: str) -> Floats:
    """The other side's values: its own column or, for a share of both sides, what is left of 100 %."""
    other = "_".join({"right": "left", "left": "right"}.get(word, word) for word in measure.split("_"))
    if other != measure and other in table:
        return _numbers(table, other)[0]
    is_share = unit == "%" and other != measure and (measure not in FEATURES or measure.partition("_")[2] in SHARES)
    return 100 - values if is_share else np.full(len(values), np.nan)


def _swaps(pair: Pair, opposite: Floats) -> dict[str, Any]:
    """Whether the whole column seems to be the other side's, or which single studies do."""
    as_given, swapped = np.abs(pair.ours - pair.theirs), np.abs(opposite - pair.theirs)
    known = ~np.isnan(swapped)
    if known.sum() >= FEWEST_PAIRS and SWAP_GAIN * np.mean(swapped[known]) < np.mean(as_given[known]):
        return {"sides_swapped": True}
    usual = np.median(as_given) if as_given.size else 0
    odd = (as_given > SWAP_GAIN * np.maximum(swapped, SWAP_GAIN * usual)) & (not pair.graded)
    return {"swapped_studies": tuple(np.array(pair.studies)[odd].tolist())}
