"""The result screen, as a DICOM Secondary Capture in the source study."""

import re
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from scinti.core import summary
from scinti.core.study import Side
from scinti.drawing import rendering, style
from scinti.drawing.plate import LINE_PT, WIDTH_PT, Plate, Text
from scinti.exams import EXAMS
from scinti.outputs.capture import capture
from scinti.outputs.filing import FIRST, Edition, identity
from scinti.outputs.findings import Findings

from .sheet import Sheet

DPI, MARGIN_PX = 112, 10  # The smallest letters are still legible, and a screen takes about 3 MB.
COLUMNS_PT = (218, 255)  # From a table's left edge.
TEXT_WIDTH = 118  # Characters.


def screen(sheet: Sheet) -> bytes:
    lines = [line for table in sheet.tables.values() for line in table]
    shown = ([plate for plate in sheet.plates if not plate.on_second_sheet], lines) if sheet.shows_numbers else ((), ())
    return captured(sheet.findings, sheet.description("results"), sheet.remarks, *shown, edition=sheet.edition)


def captured(
    found: Findings,
    description: str,
    remarks: Sequence[tuple[str, bool]],
    plates: Sequence[Plate],
    lines: Sequence[summary.Line] = (),
    *,
    edition: Edition = FIRST,
) -> bytes:
    """It is filed with the study's own images, so it shows whose they are."""
    assert found.original
    exam = EXAMS.get(str(found.result.exam))
    patient, who, day = identity(found.original.path), found.original.patient, found.original.day
    born = re.sub(r"(\d{4})(\d\d)(\d\d)", r"born \1-\2-\3", patient.PatientBirthDate)
    tracers = " and ".join(found.result.provenance["tracers"])
    parts = (
        who.name.replace("^", " ").strip(),
        who.id and f"ID {who.id}",
        born,
        f"{exam.title if exam else 'Study'} of {day or 'unknown date'}",
        tracers.upper() if len(tracers) < 5 else tracers,
    )
    heading = [(" · ".join(filter(None, parts)), True), *remarks]
    wrapped = [(line, bold) for text, bold in heading for line in textwrap.wrap(text, TEXT_WIDTH - 14 * bold)]
    content = repr([heading, lines, found.result.sources, dict(found.result.features), edition])
    body_part = exam.body_part if exam else ""
    return capture(_pixels(wrapped, plates, lines), patient, body_part, description, content, edition)


def _pixels(
    remarks: Sequence[tuple[str, bool]], plates: Sequence[Plate], lines: Sequence[summary.Line]
) -> NDArray[np.uint8]:
    texts = [Text(text, 0, LINE_PT * (row + 0.5), bold=bold) for row, (text, bold) in enumerate(remarks)]
    half = -(-len(lines) // 2)
    table = [*_table(lines[:half], 0), *_table(lines[half:], WIDTH_PT / 2 + 6)]
    parts = [Plate("", LINE_PT * len(remarks), texts), *plates, Plate("", LINE_PT * (half + 1), table)]
    margins = ((MARGIN_PX, 0), (MARGIN_PX, MARGIN_PX), (0, 0))
    drawn = (np.asarray(rendering.pixels(part, DPI)) for part in parts)
    return np.concatenate([np.pad(each, margins, constant_values=255) for each in drawn])


def _table(lines: Sequence[summary.Line], left: float) -> Iterator[Text]:
    for x, side in zip(COLUMNS_PT, Side, strict=True) if any(line.sided for line in lines) else ():
        yield Text(side.name.capitalize(), left + x, LINE_PT / 2, colour=style.COLOURS[side], anchor="end", bold=True)
    for row, line in enumerate(lines, 1):
        title, y = line.title + f", {line.unit}" * bool(line.unit), LINE_PT * (row + 0.5)
        yield Text(title if line.sided else f"{title}: {line.cells[0]}{line.marks[0]}", left, y, 6.5)
        for x, cell, mark in zip(COLUMNS_PT, line.cells, line.marks, strict=True) if line.sided else ():
            yield Text(mark + cell, left + x, y, 7.5, anchor="end", bold=bool(mark))
