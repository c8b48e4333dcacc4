"""sign-offs.csv: the decisions as a table that people can open, and that a spreadsheet may therefore have changed.

The records do not depend on it. A row counts only if it is no copy of a recorded decision.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scinti.core.plan import Plan
from scinti.core.result import Status
from scinti.core.stack import stem
from scinti.formats import tables

from .entries import LIFTED, Decision, checksum
from .record import in_order

COLUMNS = ("study", "decision", "name", "comment", "time", "fingerprint")
DECISIONS = {"acc": str(Status.ACCEPTED), "rej": str(Status.REJECTED), "": LIFTED}  # By their first letters.
SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # A cell without a date format shows the days since then.
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Row:
    number: int
    study: str
    decision: str
    name: str
    comment: str
    fingerprint: str
    times: tuple[datetime, datetime]  # With the day first, and with the month first.
    exact: bool  # The time is still as scinti writes it.

    @property
    def key(self) -> tuple[str, str]:
        return self.fingerprint, self.decision

    def is_among(self, recorded: Sequence[Decision]) -> bool:
        """Of decisions with this row's key. A time that was changed on purpose makes the row a new decision."""
        return any(not self.exact or abs(each.time - self.times[0]) < timedelta(seconds=1) for each in recorded)


def key_of(cells: Mapping[str, str]) -> tuple[str, str]:
    """What links a row to a recorded decision. A typed row has no fingerprint, so its cells stand in for one."""
    typed = f"typed{checksum([cells.get(name, '') for name in COLUMNS[:-1]])}"
    decision = cells.get("decision", "").lower()
    return cells.get("fingerprint", "").lower() or typed, DECISIONS.get(decision[:3], decision)


def row_of(decision: Decision) -> dict[str, str]:
    cells = {name: str(getattr(decision, name)) for name in COLUMNS}
    return cells | {"time": decision.time.isoformat(timespec="seconds")}


def read(path: Path) -> tuple[list[Row], list[str]]:
    """The rows, and notes on those that say no decision."""
    if not path.is_file():
        return [], []
    table = tables.read_table(path)
    for heading in COLUMNS[:2]:
        tables.column(table, heading)
    saved = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    rows, notes = [], []
    for number, cells in table.to_dict("index").items():
        (fingerprint, decision), name = key_of(cells), cells.get("name", "")
        if decision not in DECISIONS.values():
            notes.append(f"row {number} is not used: its decision is {decision!r}, but must be accepted or rejected")
        elif decision == LIFTED and not name:
            notes.append(f"row {number} is not used: it has no decision, and no name of a person who lifts one")
        else:
            exact = _exact(cells.get("time", ""))
            # With no time to go by, a rejection is taken as the latest row, and any other decision as the earliest.
            unknown = saved if decision == Status.REJECTED else LONG_AGO
            times = (exact, exact) if exact else _readings(cells.get("time", ""), saved) or (unknown, unknown)
            told = {"study": cells["study"], "name": name or path.name, "comment": cells.get("comment", "")}
            rows.append(
                Row(number=number, decision=decision, fingerprint=fingerprint, times=times, exact=bool(exact), **told)
            )
    return rows, notes


def decisions_in(rows: Sequence[Row]) -> tuple[Decision, ...]:
    """One study's rows, without their images. Where the dates can be read two ways, a rejection wins."""

    def decisions(reading: int) -> tuple[Decision, ...]:
        shared = ("study", "decision", "name", "comment", "fingerprint")
        return in_order(
            [Decision(images=(), time=r.times[reading], **{k: getattr(r, k) for k in shared}) for r in rows]
        )

    return max(map(decisions, (0, 1)), key=lambda found: found[-1].decision == Status.REJECTED) if rows else ()


def names(name: str, plan: Plan) -> bool:
    """Whether a study has had this name, given any folder above it, before or after it got a neighbour."""
    first = plan.paths[0].absolute()
    places = (plan.name, first.parent.as_posix(), (first.parent / stem(first)).as_posix())
    return bool(name) and any(f"/{_spelt(place)}".endswith(f"/{_spelt(name)}") for place in places)


def _spelt(name: str) -> str:
    """A spreadsheet makes 7 of 007."""
    return re.sub(r"(?<![^/])0+(?=\d+$)", "", tables.plain_name(name))


def _exact(text: str) -> datetime | None:
    with suppress(ValueError):
        return moment if (moment := datetime.fromisoformat(text)).tzinfo else None
    return None


def _readings(text: str, saved: datetime) -> tuple[datetime, datetime] | None:
    """A time as a spreadsheet writes it. It cannot lie after the day on which the table was saved."""
    from dateutil import parser

    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            found = [SPREADSHEET_EPOCH + timedelta(days=float(text.replace(",", ".")))]
        else:
            found = [parser.parse(text, dayfirst=first and not text[:4].isdigit()) for first in (True, False)]
        possible = [each.astimezone() for each in found if each.astimezone() < saved + timedelta(days=1)]
        return (possible[0], possible[-1]) if possible else None
    return None
