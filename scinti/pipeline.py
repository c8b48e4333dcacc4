"""One study, from its files to its result and the files that go with it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import AnalysisError, InputError, ScintiError
from .io import curves, provenance, rois
from .io.assemble import assemble, settings_of
from .io.plan import Plan
from .io.scan import Scan
from .result import Analysis, Flag, Result
from .study import Organ, Study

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


@dataclass(frozen=True, kw_only=True)
class Task:
    plan: Plan
    folders: Folders = Folders()
    predictor: "Predictor | None" = None  # Only for the likelihood on a report.
    done_as: str | None = None  # The fingerprint of an earlier outcome that could stand.


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Result
    fingerprint: str = ""  # Of everything that the result depends on.
    written: tuple[str, ...] = ()
    thumbnail: str = ""  # For the report's index.


def analyse(study: Study, roi_files: Mapping[str, Path]) -> Analysis:
    """Each organ's package is imported only when a study needs it."""
    labels = {name: rois.read(path) for name, path in roi_files.items()}
    if study.organ is Organ.LUNG:
        from . import lung

        return lung.analyse(study, labels)
    from . import renal

    return renal.analyse(study, labels)


def result_of(study: Study, folders: Folders, predictor: "Predictor | None" = None) -> Result:
    """For a study built from arrays."""
    roi_files = _roi_files(folders, study.name)
    origin = provenance.of_arrays(study, roi_files)
    identity: dict[str, Any] = {"study": study.name, "organ": study.organ, "provenance": origin}
    analysis = None
    try:
        analysis = analyse(study, roi_files)
        result = Result.of(analysis, flags=(*study.flags, *_roi_flags(folders, origin)), **identity)
    except ScintiError as error:
        result = Result(error=str(error), **identity)
    return _saved(result, analysis, folders, predictor, None).result


def measure(plan: Plan, roi_files: Mapping[str, Path]) -> tuple[Study | None, Analysis]:
    if not plan.error and plan.used[0].scan.format == "curves":
        from . import renal

        table = plan.used[0]
        try:
            return None, renal.analyse_curves(
                renal.Curves.from_columns(curves.read(table.scan.path)), settings_of(plan)
            )
        except ScintiError as error:
            raise InputError(f"{table.label}: {str(error).removeprefix(f'{table.scan.path}: ')}") from None
    study = assemble(plan)
    try:
        return study, analyse(study, roi_files)
    except AnalysisError as error:
        more = len({item.label for item in plan.used}) - 1
        raise AnalysisError(f"{plan.used[0].label}{f' and {more} more' if more else ''}: {error}") from None


def process(task: Task) -> Outcome | None:
    """None if nothing has changed since `done_as`. A bad study gives a failed result; only a failed write raises."""
    plan, folders = task.plan, task.folders
    roi_files = _roi_files(folders, plan.name)
    origin = provenance.of_plan(plan, roi_files)
    depends_on = [origin, plan.flags, folders, task.predictor and task.predictor.fingerprint(plan.name)]
    fingerprint = hashlib.sha256(json.dumps(depends_on, default=repr).encode()).hexdigest()
    if fingerprint == task.done_as:
        return None
    identity: dict[str, Any] = {"study": plan.name, "organ": plan.organ, "provenance": origin}
    study, analysis = None, None
    try:
        study, analysis = measure(plan, roi_files)
        result = Result.of(analysis, flags=(*(study.flags if study else ()), *_roi_flags(folders, origin)), **identity)
    except ScintiError as error:
        result = Result(error=str(error), **identity)
    except Exception as error:  # A fault of ours must not cost the rest of an archive.
        cause = f"{plan.items[0].label}: the analysis broke down ({type(error).__name__}); please report this"
        result = Result(error=cause, **identity)
    source = plan.used[0].scan if plan.used else None
    return replace(_saved(result, analysis, folders, task.predictor, source), fingerprint=fingerprint)


def crashed(task: Task) -> Outcome:
    plan = task.plan
    culprit = next((item for item in plan.used if item.scan.compressed), plan.items[0])
    error = f"{culprit.label}: reading it crashed the decoder or ran out of memory; export it again, uncompressed"
    result = Result(study=plan.name, organ=plan.organ, error=error, provenance=provenance.of_plan(plan, {}))
    return _saved(result, None, task.folders, task.predictor, None)


def _roi_files(folders: Folders, study: str) -> dict[str, Path]:
    return rois.files(folders.rois / study) if folders.rois else {}


def _roi_flags(folders: Folders, origin: Mapping[str, Any]) -> tuple[Flag, ...]:
    if edited := [name for name, roi in origin["rois"].items() if roi["edited"]]:
        return (Flag("rois_edited", f"These regions were corrected by the user: {', '.join(edited)}."),)
    if folders.rois and not origin["rois"]:
        return (Flag("rois_not_found", "The ROI folder has nothing under this study's name, so all is automatic."),)
    return ()


def _saved(
    result: Result, analysis: Analysis | None, folders: Folders, predictor: "Predictor | None", source: Scan | None
) -> Outcome:
    written: list[Path] = []
    if analysis and folders.save_rois:
        written += rois.write(folders.save_rois / result.study, analysis.rois)
    if analysis and folders.save_curves and (found := getattr(analysis, "curves", None)):
        path = folders.save_curves / f"{result.study}.csv"
        if not (source and path.exists() and path.samefile(source.path)):
            curves.write(path, found.to_columns())
            written.append(path)
    thumbnail = ""
    if folders.report or folders.dicom_out:
        from . import report

        sheet = report.Sheet(result, analysis, predictor(result) if predictor else None)
        if folders.report:
            written.append(report.write_page(folders.report, sheet))
            thumbnail = report.thumbnail(analysis)
        if folders.dicom_out and analysis and source and source.format == "dicom":
            written.append(report.write_screen(folders.dicom_out, sheet, source.path))
    return Outcome(result=result, written=tuple(map(str, written)), thumbnail=thumbnail)
