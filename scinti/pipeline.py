"""One study, from its files or arrays to its result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .errors import AnalysisError, InputError, ScintiError
from .io import curves, provenance, rois
from .io.assemble import assemble, settings_of
from .io.plan import Plan
from .result import Analysis, Flag, Result
from .study import Organ, Study


@dataclass(frozen=True)
class Findings:
    result: Result
    study: Study | None = None  # None if the files could not be read, or hold no images.
    analysis: Analysis | None = None  # None if it failed.


def examine(source: Plan | Study, roi_folder: Path | None = None, origin: Mapping[str, Any] | None = None) -> Findings:
    """A bad study gives a failed result. `origin` is the source's provenance, if that is already known."""
    roi_files = rois.files(roi_folder, source.name)
    origin = origin or provenance.of(source, roi_files)
    identity: dict[str, Any] = {"study": source.name, "organ": source.organ, "provenance": origin}
    study = None
    try:
        if isinstance(source, Plan) and not source.error and source.used[0].scan.format == "curves":
            analysis = _analyse_curves(source)
        else:
            study = assemble(source) if isinstance(source, Plan) else source
            analysis = _analyse(study, roi_files)
    except AnalysisError as error:
        return Findings(Result(error=f"{_files(origin)}{error}", **identity), study)
    except ScintiError as error:
        return Findings(Result(error=str(error), **identity), study)
    except Exception as error:  # A fault of ours must not cost the rest of an archive.
        cause = f"{_files(origin)}the analysis broke down ({type(error).__name__}); please report this"
        return Findings(Result(error=cause, **identity), study)
    flags = (*(study.flags if study else ()), *(_roi_flags(origin["rois"]) if roi_folder else ()))
    return Findings(Result.of(analysis, flags=flags, **identity), study, analysis)


def _analyse(study: Study, roi_files: Mapping[str, Path]) -> Analysis:
    """Each organ's package is imported only when a study needs it."""
    labels = rois.read_for(study, roi_files)
    if study.organ is Organ.LUNG:
        from . import lung

        return lung.analyse(study, labels)
    from . import renal

    return renal.analyse(study, labels)


def _analyse_curves(plan: Plan) -> Analysis:
    from . import renal

    columns, doubts = curves.read(plan.used[0].scan.path)
    try:
        analysis = renal.analyse_curves(renal.Curves.from_columns(columns), settings_of(plan))
    except InputError as error:
        raise InputError(f"{plan.used[0].label}: {error}") from None
    if lost := [code for code in doubts if code not in {flag.code for flag in analysis.flags if flag.review}]:
        doubt = Flag("marked_for_review", f"These curves are from images that were doubted: {', '.join(lost)}.", True)
        return replace(analysis, flags=(doubt, *analysis.flags))
    return analysis


def _files(origin: Mapping[str, Any]) -> str:
    files = origin["files"]
    return f"{files[0]}{f' and {len(files) - 1} more' if files[1:] else ''}: " if files else ""


def _roi_flags(given: Mapping[str, Any]) -> tuple[Flag, ...]:
    if not given:
        return (Flag("rois_not_found", "The ROI folder has nothing under this study's name, so all is automatic."),)
    edited = ", ".join(name for name, roi in given.items() if roi["edited"])
    return (Flag("rois_edited", f"These regions were corrected by the user: {edited}."),) if edited else ()
