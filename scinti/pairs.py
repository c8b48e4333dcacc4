"""Finding and comparing baseline and captopril studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from . import renal
from .api import Source, plans_in
from .errors import InputError
from .io import formats, tables
from .io.hints import given
from .io.plan import Plan
from .io.results import read_results
from .io.scan import Patient
from .pipeline import Findings, examine
from .renal.comparison import COMPARED
from .result import Flag, Result
from .study import Side, Study

ROLES = ("baseline", "captopril")
_CELLS = (*ROLES, "change", "criterion")
COLUMNS = (
    *(*ROLES, "status", "error", "flags", "probability", "reason"),
    *(f"{side}_{feature}_{cell}" for side in Side for feature in COMPARED for cell in _CELLS),
)


@dataclass(frozen=True)
class Found:
    findings: Findings
    patient: Patient | None = None


def read(path: Path, *, by_name: bool) -> list[tuple[Any, Any]]:
    """A table's pairs: study names, or paths from the table's own folder."""
    table = tables.read_table(path)
    pairs = list(zip(*(tables.column(table, role) for role in ROLES), strict=True))
    if not pairs or not all(map(all, pairs)):
        where = "".join(f", row {row}" for row, pair in zip(table.index, pairs, strict=True) if not all(pair))
        raise InputError(f"{path}{where}: every row needs both a baseline and a captopril study; fill them in")
    return pairs if by_name else [(path.parent / before, path.parent / after) for before, after in pairs]


def finder(studies: Path | None, options: Mapping[str, Any]) -> Callable[[Source], Found]:
    """Looks up a name in `studies`; without that, takes the one study at a path. A miss is a failed result."""
    rois = Path(options["rois"]) if options.get("rois") else None
    everything = _held(studies, options) if studies else []
    known = {each.study if isinstance(each, Result) else each.name: each for each in everything}

    def find(source: Source) -> Found:
        try:
            if isinstance(source, Study | Result):
                held: Sequence[Study | Result | Plan] = [source]
            else:
                held = [known[str(source)]] if str(source) in known else [] if studies else _held(Path(source), options)
            if len(held) != 1:
                remedy = f"check its name in {studies}" if studies else "name its own file or folder"
                raise InputError(f"it is {len(held)} studies, not one; {remedy}")
        except InputError as error:
            return Found(Findings(Result(study=str(source), organ=None, error=str(error))))
        if isinstance(held[0], Result):
            return Found(Findings(held[0]))
        return Found(examine(held[0], rois), held[0].items[0].scan.patient if isinstance(held[0], Plan) else None)

    return find


def compare(baseline: Found, captopril: Found, report_folder: Path | None = None) -> renal.Comparison:
    comparison = renal.compare(baseline.findings.result, captopril.findings.result)
    if len({found.patient.id for found in (baseline, captopril) if found.patient and found.patient.known}) > 1:
        mixed = Flag("patients_differ", "The two studies have different patient IDs.", review=True)
        comparison = replace(comparison, flags=(mixed, *comparison.flags))
    if report_folder:
        from . import report

        analyses = zip(ROLES, (baseline.findings.analysis, captopril.findings.analysis), strict=True)
        report.write_comparison(
            report_folder, comparison, {r: a for r, a in analyses if isinstance(a, renal.RenalAnalysis)}
        )
    return comparison


def flat(row: Mapping[str, Any]) -> dict[str, Any]:
    """A comparison's JSON object, with its changes as columns."""
    return {**row, **{f"{c['side']}_{c['feature']}_{cell}": c[cell] for c in row["changes"] for cell in _CELLS}}


def _held(path: Path, options: Mapping[str, Any]) -> Sequence[Result | Plan]:
    if not formats.is_result_table(path):
        return plans_in([path], {name: value for name, value in options.items() if name != "rois"})
    if unfit := given(options):
        raise InputError(f"{path} is a table; --{next(iter(unfit)).replace('_', '-')} needs the images")
    return read_results(path)
