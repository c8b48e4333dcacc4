"""Entering in the records what the node of release 0.2.0 had done, so that an upgrade sends nothing again."""

import hashlib
import json
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError
from pydicom.valuerep import DT

from scinti.core.plan import Plan, grouped
from scinti.core.result import Status
from scinti.outputs.filing import FIRST, Edition
from scinti.work import sign_offs
from scinti.work.earlier import VERSION
from scinti.work.entries import Filed, Image
from scinti.work.folder import Work, rows_of
from scinti.work.record import Record

from .releasing import predecessor

NOTE = ".measured"  # That release left one in each patient's folder when it had finished with it.


def results_in(paths: Sequence[Path], plans: Sequence[Plan]) -> Iterator[Filed]:
    """The results that these files make. A screen and its report share their folder's name and their tag."""
    images = {(i.stack.path.parent.name, i.stack.instance_uid): Image.of(i.stack) for p in plans for i in p.items}
    headers = {path.name: header for path in paths if (header := _header(path))}
    pairs = grouped(headers, lambda name: (name.partition("-")[0], headers[name].SeriesDescription.partition(":")[2]))
    reports = [(name, pair) for pair in pairs for name in pair if "ContentSequence" in headers[name]]
    latest: dict[Image, Filed] = {}
    for name, pair in sorted(reports, key=lambda each: _time(headers[each[0]])):
        report, home = headers[name], name.partition("-")[0]
        referred = (str(each.value) for each in report.iterall() if each.keyword == "ReferencedSOPInstanceUID")
        own = tuple(dict.fromkeys(images[home, each] for each in referred if (home, each) in images))
        earlier = dict.fromkeys(latest[image] for image in own if image in latest)
        number = 1 + max((each.edition.number for each in earlier), default=0)
        if own and (said := re.search(r": (\w+).*#(\w+)", report.SeriesDescription)):
            filed = Filed(
                images=own,
                time=_time(report),
                status=said[1],
                content="",
                edition=Edition(number, tuple(each.report for each in earlier)) if earlier else FIRST,
                report=predecessor(report, said[2]),
                objects=tuple(pair),
                values=dict(_numbers(report)),
            )
            latest |= dict.fromkeys(own, filed)
            yield filed


def finished_folders(work: Work, notes: Sequence[Path], *, sending: bool) -> set[Path]:
    """The patients' folders in which no file and no sign-off is newer than that release's note."""
    rows = grouped(rows_of(work.sign_offs), lambda row: row["study"].rpartition("/")[2])
    signed = {own[0]["study"].rpartition("/")[2]: own for own in rows}
    return {note.parent for note in notes if note.read_text("ascii", "replace") == _state(note.parent, signed, sending)}


def is_finished(plan: Plan, record: Record, folders: set[Path]) -> bool:
    """A rejection that never reached the PACS is unfinished work, whatever that release thought."""
    last, decision = record.filed[-1] if record.filed else None, record.standing
    if last and decision and decision.decision == Status.REJECTED != last.status:
        return False
    if all(path.parent in folders for path in plan.paths):
        return True
    # The note also fails to match if a spreadsheet has saved the sign-offs, so the results themselves are asked.
    covered = {image for each in record.filed for image in each.images} >= {Image.of(i.stack) for i in plan.used}
    return bool(last and covered and all(each.time <= last.time for each in record.decisions))


def _state(home: Path, signed: Mapping[str, Sequence[Mapping[str, str]]], sending: bool) -> str:
    files = sorted(home.glob("[!.]*.dcm"))
    rows = (row for name in (home.name, *(file.stem for file in files)) for row in signed.get(name, ()))
    cells = [{heading: row.get(heading, "") for heading in sign_offs.COLUMNS} for row in rows]
    return hashlib.sha256(json.dumps([VERSION, [file.name for file in files], cells, sending]).encode()).hexdigest()


def _header(path: Path) -> Dataset | None:
    with suppress(OSError, InvalidDicomError), warnings.catch_warnings(action="ignore"):
        header = dcmread(path, stop_before_pixels=True)
        return header if header.get("SoftwareVersions") == VERSION and "SeriesDescription" in header else None
    return None


def _time(report: Dataset) -> datetime:
    return datetime.fromtimestamp(DT(f"{report.ContentDate}{report.ContentTime}").timestamp()).astimezone()


def _numbers(item: Dataset) -> Iterator[tuple[str, float]]:
    for measured in item.get("MeasuredValueSequence", ()):
        yield (
            item.ConceptNameCodeSequence[0].get("CodeValue") or item.ConceptNameCodeSequence[0].LongCodeValue,
            float(measured.NumericValue),
        )
    for child in item.get("ContentSequence", ()):
        yield from _numbers(child)
