"""A worker's share: examining one study, and writing the files that go with it."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from .io import curves, provenance, rois
from .io.plan import Plan
from .pipeline import Findings, examine
from .result import Result
from .study import Study

if TYPE_CHECKING:
    from .predictor import Predictor


@dataclass(frozen=True, kw_only=True)
class Folders:
    """Where corrected ROIs come from, and where each kind of file goes."""

    rois: Path | None = None
    save_rois: Path | None = None
    save_curves: Path | None = None
    report: Path | None = None
    dicom_out: Path | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Task:
    source: Plan | Study
    folders: Folders
    predictor: "Predictor | None" = None  # Only for the likelihood on a report.
    done_as: str | None = None  # The fingerprint of an earlier outcome that could stand.


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Result
    fingerprint: str = ""  # Of everything that the result and its files depend on.
    written: tuple[str, ...] = ()
    thumbnail: str = ""  # For the report's index.


def process(task: Task) -> Outcome | None:
    """None if nothing has changed since `done_as`. Only a failed write raises."""
    source, folders = task.source, task.folders
    origin = provenance.of(source, rois.files(folders.rois, source.name))
    depends_on = [origin, source.flags, folders, task.predictor and task.predictor.fingerprint(source.name)]
    fingerprint = hashlib.sha256(json.dumps(depends_on, default=repr).encode()).hexdigest()
    if fingerprint == task.done_as and not getattr(source, "error", None):
        return None
    return replace(_saved(examine(source, folders.rois, origin), task), fingerprint=fingerprint)


def crashed(task: Task) -> Outcome:
    source, origin = task.source, provenance.of(task.source, {})
    files = ", ".join(origin["files"][:3])
    error = f"{files}: it crashed the decoder or ran out of memory; export it again, uncompressed"
    return _saved(Findings(Result(study=source.name, organ=source.organ, error=error, provenance=origin)), task)


def _saved(findings: Findings, task: Task) -> Outcome:
    folders, result, analysis = task.folders, findings.result, findings.analysis
    scan = task.source.used[0].scan if analysis and isinstance(task.source, Plan) else None
    written, thumbnail = [], ""
    if analysis and findings.study and folders.save_rois:
        written += rois.write(folders.save_rois / result.study, analysis.rois, findings.study)
    if findings.study and folders.save_curves and (found := getattr(analysis, "curves", None)):
        written.append(folders.save_curves / f"{result.study}.csv")
        curves.write(written[-1], found.to_columns(), (flag.code for flag in result.flags if flag.review))
    if folders.report or folders.dicom_out:
        from . import report

        sheet = report.Sheet(**vars(findings), prediction=task.predictor(result) if task.predictor else None)
        if folders.report:
            written.append(report.write_page(folders.report, sheet))
            thumbnail = report.thumbnail(analysis)
        if folders.dicom_out and scan and scan.format == "dicom":
            written.append(report.write_screen(folders.dicom_out, sheet, scan.path))
    return Outcome(result=result, written=tuple(map(str, written)), thumbnail=thumbnail)
