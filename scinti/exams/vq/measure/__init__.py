"""From images and outlines to numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from scinti.core.result import Missing, Value
from scinti.core.study import FACING, View
from scinti.exams.vq.features import FEATURES, IMAGES
from scinti.exams.vq.find import Found
from scinti.exams.vq.find.still_images import ROLES, Role
from scinti.exams.vq.settings import LungSettings
from scinti.exams.vq.tracers import LungTracer

from . import lobes, surgery
from .mismatch import QuotientMap, quotient_map, regional
from .perfusion_defects import defect_values
from .scott_parameters import whole_lung
from .shares import share_values


@dataclass(frozen=True, kw_only=True, eq=False)
class Measured:
    values: Mapping[str, Value]
    quotients: Mapping[View, QuotientMap]  # Of the anterior and posterior views that have both tracers.
    findings: tuple[str, ...]


def measure_lungs(found: Found, settings: LungSettings) -> Measured:
    lungs = found.lungs
    maps = {pair[0].image.source.view: quotient_map(*pair) for pair in found.pairs if found.comparable}
    measured = share_values(lungs) | whole_lung(lungs, found.comparable)
    if maps:
        measured |= regional(lungs, list(maps.values()))
    if perfusion := lungs.clearest(LungTracer.PERFUSION):
        measured |= defect_values(perfusion)
    measured |= lobes.lobe_values(found.lobes, measured)
    roles = tuple(lungs.scans)
    values = {f.name: measured[f.name] if f.name in measured else _why_missing(f.name, roles) for f in FEATURES}
    values |= surgery.predicted(settings, values)
    findings = *lobes.findings(values), *surgery.findings(settings, values)
    return Measured(values=values, quotients=maps, findings=findings)


@cache
def _why_missing(name: str, roles: tuple[Role, ...]) -> Value:
    name = name.partition("_lobe_" if "_lobe_" in name else "_")[2]
    needs = [role for role, image in zip(ROLES, IMAGES, strict=True) if name.startswith(image)]
    if not needs:
        tracers = [LungTracer.VENTILATION] if name.startswith("ventilation") else [LungTracer.PERFUSION]
        if "match" in name or name.endswith(("ratio", "obstruction_pct")):
            tracers = [LungTracer.VENTILATION, LungTracer.PERFUSION]
        needs = [(t, v) for t in tracers for v in (FACING if "share" in name else [View.POSTERIOR])]
    for tracer, view in needs:
        if (tracer, view) not in roles:
            any_view = any(role[0] is tracer for role in roles)
            return Missing(f"there is no {view} {tracer} image" if any_view else f"there is no {tracer} scan")
    if name.endswith("share_pct"):
        return Missing("the outlines hold no counts")
    return Missing("ventilation and perfusion differ in matrix or zoom, and have no pixel size; give --pixel-mm")
