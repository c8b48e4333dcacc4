"""readings.csv: each reader's percentage for each study, as a table that `predict` and `evaluate` also take."""

import re
from collections.abc import Mapping, Sequence

from scinti.core.plan import Plan
from scinti.core.text import listed
from scinti.discover.corrections import IMAGE
from scinti.formats.cells import column_name

from .folder import Rows, Work, edited, rows_of

BLIND = "blind_"  # Before a reader's heading, for the column that says whether each reading was blind.


def heading(reader: str) -> str:
    """A name that ends in a side would be taken for that side's column."""
    return re.sub(r"_(right|left)$", r"\1", column_name("reader_" + "_".join(re.findall(r"\w+", reader))))


def by_study(work: Work, plans: Sequence[Plan]) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The filled cells of each study's readers, and a note on the rows that match no study."""
    rows, found, strays = rows_of(work.readings), dict[str, dict[str, str]](), []
    for row, plan in zip(rows, _owners(rows, plans), strict=True):
        if plan:
            cells = {column: cell for column, cell in row.items() if cell and column not in ("study", IMAGE)}
            found[plan.name] = cells | found.get(plan.name, {})
        else:
            strays.append(row.get("study") or row.get(IMAGE) or "a row without a name")
    return found, [f"{work.readings}: these rows match no study, and are not used: {listed(strays)}"] * bool(strays)


def of_reader(cells: Mapping[str, str], reader: str) -> dict[str, str]:
    """Those of a study's cells that are this reader's own percentages."""
    own = {f"{side}{heading(reader)}" for side in ("", "right_", "left_")}
    return {column: cell for column, cell in cells.items() if column in own}


def studies_by_reader(cells: Mapping[str, Mapping[str, str]]) -> dict[str, list[str]]:
    """The names of the studies that each reader has read, by the reader's heading."""
    read: dict[str, list[str]] = {}
    for study, column in ((study, column) for study, own in cells.items() for column in own):
        if column.startswith("reader_"):
            read.setdefault(column, []).append(study)
    return read


def add(work: Work, plan: Plan, reader: str, percentages: Mapping[str, float], *, blind: bool) -> None:
    """The percentages are by side, or under an empty name for the whole study."""
    # With its sign, a low percentage is not taken for a rating.
    cells = {f"{side}_{heading(reader)}".lstrip("_"): f"{pct:g}%" for side, pct in percentages.items()}
    cells[f"{BLIND}{heading(reader)}"] = "yes" if blind else "no"
    with edited(work.readings) as rows:
        own = next((row for row, owner in zip(rows, _owners(rows, [plan]), strict=True) if owner), None)
        if own is None:
            rows.append(own := {})
        own.update(_identity(plan) | cells | {heading(reader): f"{max(percentages.values()):g}%"})


def tie_to_images(work: Work, plans: Sequence[Plan]) -> None:
    """Give each row the digest of an image, so that it outlasts a renaming, and its study's present name."""
    if work.readings.is_file():
        with edited(work.readings) as rows:
            for row, plan in zip(rows, _owners(rows, plans), strict=True):
                row.update(_identity(plan) if plan else {})


def _identity(plan: Plan) -> dict[str, str]:
    return {"study": plan.name, IMAGE: (plan.used or plan.items)[0].stack.digest}


def _owners(rows: Rows, plans: Sequence[Plan]) -> list[Plan | None]:
    by_image = {item.stack.digest: plan for plan in plans for item in plan.items}
    by_name = {plan.name: plan for plan in plans}
    return [by_image.get(row[IMAGE]) if row.get(IMAGE) else by_name.get(row.get("study", "")) for row in rows]
