"""The result screen, as a DICOM Secondary Capture in the source study."""

import re
import textwrap
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from scinti.core import summary
from scinti.core.study import Side
from scinti.drawing import style
from scinti.drawing.picture import WIDTH_IN, Picture
from scinti.exams import EXAMS
from scinti.outputs.capture import capture
from scinti.outputs.filing import FIRST, Edition, identity
from scinti.outputs.findings import Findings

from .sheet import Sheet

LINE_IN = 0.16
COLUMNS_AT = (0.38, 0.45)  # Of the width, from a table's left edge.
TEXT_WIDTH = 118  # Characters.


def screen(sheet: Sheet) -> bytes:
    lines = [line for table in sheet.tables.values() for line in table]
    shown = (sheet.pictures, lines) if sheet.shows_numbers else ((), ())
    return captured(sheet.findings, sheet.description("results"), sheet.remarks, *shown, edition=sheet.edition)


def captured(
    found: Findings,
    description: str,
    remarks: Sequence[tuple[str, bool]],
    pictures: Sequence[Picture],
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
    wrapped = [
        (line, "bold" if bold else "normal")
        for text, bold in heading
        for line in textwrap.wrap(text, TEXT_WIDTH - 14 * bold)
    ]
    content = repr([heading, lines, found.result.sources, dict(found.result.features), edition])
    body_part = exam.body_part if exam else ""
    return capture(_pixels(wrapped, pictures, lines), patient, body_part, description, content, edition)


def _pixels(
    remarks: Sequence[tuple[str, str]], shown: Sequence[Picture], lines: Sequence[summary.Line]
) -> NDArray[np.uint8]:
    half = -(-len(lines) // 2)
    heights = [LINE_IN * (len(remarks) + 1), *(picture.height_in for picture in shown), LINE_IN * (half + 2)]
    with style.styled(), warnings.catch_warnings(action="ignore"):  # A name may have letters that the font lacks.
        figure = Figure(figsize=(WIDTH_IN, sum(heights)), dpi=style.DPI, layout="constrained")
        head, *bodies, foot = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
        for row, (text, weight) in enumerate(remarks):
            head.text(0.02, 1 - (row + 1) / (len(remarks) + 1), text, weight=weight, va="center")
        for body, picture in zip(bodies, shown, strict=True):
            picture.draw(body)
        _table(foot, lines[:half], 0.02, half + 2)
        _table(foot, lines[half:], 0.52, half + 2)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    return np.ascontiguousarray(np.asarray(canvas.buffer_rgba())[..., :3])


def _table(figure: FigureBase, lines: Sequence[summary.Line], left: float, rows: int) -> None:
    def put(x: float, row: int, text: str, **font: object) -> None:
        figure.text(left + x, 1 - (row + 0.7) / rows, text, {"va": "center", "ha": "right" if x else "left", **font})

    for x, side in zip(COLUMNS_AT, Side, strict=True) if lines else ():
        put(x, 0, side.name.capitalize(), color=style.COLOURS[side], weight="bold")
    for row, line in enumerate(lines, 1):
        title = line.title + f", {line.unit}" * bool(line.unit)
        put(0, row, title if line.sided else f"{title}: {line.cells[0]}", size=7)
        for x, cell in zip(COLUMNS_AT, line.cells, strict=True) if line.sided else ():
            put(x, row, cell)
