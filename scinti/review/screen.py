"""One study as the page needs it: images and outlines as data, and the rest as HTML. The `Exam` record decides all."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flask import render_template

from scinti.core import summary
from scinti.core.result import Roi
from scinti.core.study import FACING, SIDES_FROM_BEHIND, Acquisition, Floats, Labels, Side, Tracer, View
from scinti.drawing import style
from scinti.exams import EXAMS, exam_of
from scinti.exams.catalogue import RECIPES
from scinti.outputs.report import Sheet
from scinti.outputs.report.chart import Chart
from scinti.work.folder import Work

from .desk import Opened
from .history import difference_at_pacs, history

FULL_SCALE = 3.0  # Of the outlined organs' top level: the room that the window has.


def study(work: Work, opened: Opened, *, blind: bool, film: bool) -> dict[str, Any]:
    """A `blind` reader gets the images, and nothing that scinti has concluded from them."""
    found, prediction = opened.found, opened.prediction
    result, sheet = found.result, Sheet(found, prediction)
    exam, timeline, panels = EXAMS.get(str(result.exam)), sheet.timeline, list(_panels(opened))
    automatic = Sheet(opened.automatic).tables.values()
    shown = {panel["name"] for panel in panels}
    context = {
        "result": result,
        "blind": blind,
        "prediction": prediction,
        "flags": [flag for flag in prediction.flags if flag.region not in shown],
        "findings": found.analysis.findings if found.analysis else (),
        "normal": found.analysis.normal if found.analysis else {},
        "tables": sheet.tables,
        "absences": summary.absences([line for lines in sheet.tables.values() for line in lines]),
        "automatic": {line.name: line.cells for lines in automatic for line in lines},
        "exam": exam,
        "sides": list(Side) if exam and any(RECIPES[recipe.name].grading for recipe in exam.recipes) else [""],
        "given": opened.plan.settings.given(),
        "items": opened.items,
        "history": history(opened, work),
        "at_pacs": difference_at_pacs(opened, work),
        "unused": {(a.item.stack.path, a.item.stack.place): a.reason for a in opened.plan.aside},
        "views": list(View),
        "tracers": Tracer.every(),
        "chart": timeline and Chart(timeline),
    }
    data = {
        "name": result.study,
        "title": exam.title if exam else "",
        "status": result.status,
        "decided": opened.record.standing is not None,
        "revision": opened.revision,
        "panels": panels,
        "html": {part: render_template("study.html", part=part, **context) for part in ("numbers", "forms", "chart")},
    }
    if film and timeline and timeline.frames is not None and timeline.frame_minutes is not None and found.main_region:
        top = style.top_of(timeline.frames.max(axis=0), found.main_region[1].labels > 0)
        minutes = timeline.frame_minutes.tolist()
        data["film"] = {
            "image": _pixels(timeline.frames, top),
            "minutes": minutes,
            "places": list(map(Chart(timeline).x, minutes)),
        }
    return data


def _panels(opened: Opened) -> Iterator[dict[str, Any]]:
    """One for each region, on the image to draw it on; then one for each image that has none."""
    found = opened.found
    if not found.study:
        return
    exam, acquisitions = exam_of(found.study), found.study.acquisitions
    sources = exam.images_of_regions(found.study)
    for region in (region for region in exam.regions if region.name in sources):
        source, given = sources[region.name], found.maps.get(region.name)
        drawn = (each.analysis.rois.get(region.name) for each in (found, opened.automatic) if each.analysis)
        roi = next((roi for roi in drawn if roi and roi.image.shape == source.counts.shape[1:]), None) or _bare(source)
        edit = given.labels if given and given.edited else None
        # Levels are set by the organs, as those of a background ring would leave the image black.
        organs = found.main_region[1].labels if found.main_region and not region.is_organ else roi.labels
        lit = replace(roi, labels=roi.labels | organs)
        yield _panel(region.name, source, lit, acquisitions.index(source)) | {
            "labels": _text(roi.labels if edit is None else edit),
            "edited": edit is not None,
            "sided": region.sided,
            "flags": [flag.to_dict() for flag in found.result.flags if flag.region == region.name],
        }
    for k, source in enumerate(acquisitions):
        if source not in sources.values():
            later = f", {source.began_s / 60:.0f} min" if exam.dynamic and source.began_s else ""
            yield _panel(f"{source.view.label}{later}", source, _bare(source), k)


def _bare(source: Acquisition) -> Roi:
    return Roi(np.zeros(source.counts.shape[1:], np.uint8), source.counts.sum(axis=0), source.pixel_mm)


def _panel(name: str, source: Acquisition, roi: Roi, acquisition: int) -> dict[str, Any]:
    height_mm, width_mm = source.pixel_mm or (1.0, 1.0)
    sides = SIDES_FROM_BEHIND[:: -1 if source.view.from_front else 1] if source.view in FACING else ()
    return {
        "name": name,
        "acquisition": acquisition,
        "rows": roi.image.shape[0],
        "columns": roi.image.shape[1],
        "aspect": height_mm / width_mm,
        "image": _pixels(roi.image, style.top_of(roi.image, roi.labels > 0)),
        "sides": list(map(int, sides)),
        "flags": [],
    }


def _pixels(image: Floats, top: float) -> str:
    return _text(np.round(65535 * (image / (FULL_SCALE * top)).clip(0, 1)).astype("<u2"))


def _text(array: Labels | Any) -> str:
    return base64.b64encode(np.ascontiguousarray(array).data).decode()
