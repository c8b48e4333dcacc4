"""Which of an examination's lung images are analysed, and as what."""

import os
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from ..result import Flag
from ..study import Nuclide, Organ, Tracer, View
from .clues import UNDECIDED, Verdict
from .dicom_clues import GASES
from .item import Item, has_role
from .plan import Plan, failed, grouped, no_view

SAME_EXAMINATION = timedelta(days=1)
MAIN_ROLES = {
    (Tracer.PERFUSION, View.ANTERIOR),
    (Tracer.PERFUSION, View.POSTERIOR),
    (Tracer.VENTILATION, View.POSTERIOR),
}


def plans(items: Sequence[Item]) -> list[Plan]:
    """One study, unless each of several folders holds a whole one: anonymisers give many studies one UID."""
    plan = _plan(items)
    if plan.error and not items[0].row.study:
        depth = len(Path(os.path.commonpath([item.scan.path.absolute().parent for item in items])).parts)
        folders = grouped(items, lambda item: item.scan.path.absolute().parent.parts[depth : depth + 1])
        parts = [_plan(folder) for folder in folders]
        if len(parts) > 1 and all((Tracer.PERFUSION, View.POSTERIOR) in roles(part) for part in parts):
            return parts
    return [plan]


def roles(plan: Plan) -> list[tuple[str | None, str | None]]:
    return [_role(item) for item in plan.used]


def join_halves(found: Sequence[Plan]) -> list[Plan]:
    """Join ventilation and perfusion that one patient had within a day, where they were filed as separate studies."""
    joined: list[Plan] = []
    halves: list[Plan] = []
    for plan in found:
        first = plan.items[0]
        partial = plan.organ == Organ.LUNG and not plan.error and not set(roles(plan)) >= MAIN_ROLES
        (halves if partial and first.scan.patient.known and _when(plan) and not first.row.study else joined).append(
            plan
        )
    for patient in grouped(halves, lambda plan: plan.items[0].scan.patient.key):
        visits: list[list[Plan]] = []
        for plan in sorted(patient, key=lambda plan: _when(plan) or datetime.min):
            if visits and (_when(plan) or datetime.min) - (_when(visits[-1][0]) or datetime.min) <= SAME_EXAMINATION:
                visits[-1].append(plan)
            else:
                visits.append([plan])
        for visit in visits:
            taken = [role for plan in visit for role in roles(plan)]
            joined += [_joined(visit)] if len(visit) > 1 and len(set(taken)) == len(taken) else visit
    return joined


def _when(plan: Plan) -> datetime | None:
    scan = plan.items[0].scan
    return scan.studied or (scan.began if scan.began and scan.began.year > 1900 else None)


def _joined(visit: Sequence[Plan]) -> Plan:
    note = Flag("studies_joined", "These images were filed as separate studies of one patient, within a day.")
    return Plan(
        organ=Organ.LUNG,
        chains=tuple(chain for plan in visit for chain in plan.chains),
        aside=tuple(item for plan in visit for item in plan.aside),
        flags=(note, *(flag for plan in visit for flag in plan.flags)),
    )


def _role(item: Item) -> tuple[str | None, str | None]:
    return item.tracer.value, item.view.value


def _plan(given: Sequence[Item]) -> Plan:
    def is_planar(item: Item) -> bool:
        washing = not item.scan.dynamic and has_role(item, "wash-in or washout image")
        return item.view.value in (*View, None) and not (washing and item.view.source != "manifest")

    planar, aside = _with_tracers(list(filter(is_planar, given))), [item for item in given if not is_planar(item)]
    everything = planar + aside
    if not planar:
        cause = "there is no anterior or posterior perfusion or equilibrium image; add them to the study"
        return failed(everything, aside[0], cause, Organ.LUNG)
    filled = set(map(_role, planar))
    for item in planar:
        if item.tracer.value is None:
            cause = f"its {item.tracer.source} about" if item.tracer.split else "nothing tells"
            cause += " whether it is perfusion or ventilation; give --tracer, or a tracer for each file in a manifest"
            return failed(everything, item, cause, Organ.LUNG)
        if item.view.value is None and any(role[0] == item.tracer.value for role in MAIN_ROLES - filled):
            return failed(everything, item, no_view(item), Organ.LUNG)
    used = []
    for rivals in grouped((item for item in planar if item.view.value), _role):
        best, *others = sorted(rivals, key=_preference)
        if others and _preference(best) == _preference(others[0]):
            also = "it holds two" if best.label == others[0].label else f"it and {others[0].label} are both"
            cause = f"{also} {best.view.value} {best.tracer.value} images; correct or part them in a manifest"
            return failed(everything, best, cause, Organ.LUNG)
        used.append(best)
    aside = [item for item in everything if not any(item is chosen for chosen in used)]
    return Plan(organ=Organ.LUNG, chains=tuple((item,) for item in used), aside=tuple(aside))


def _preference(item: Item) -> tuple[bool, bool, bool, datetime]:
    """Of images in one role: the undoubted, the unprocessed, and the first equilibrium image, as Scott took."""
    settled = has_role(item, "equilibrium image")
    return bool(item.view.doubt), item.scan.derived, not settled, (settled and item.scan.began) or datetime.max


def _with_tracers(items: list[Item]) -> list[Item]:
    """An unnamed Tc-99m lung scan is perfusion if it is alone, or if the ventilation scan is another."""
    unnamed = [item for item in items if item.tracer == UNDECIDED and item.scan.nuclide is Nuclide.TC99M]
    views = [item.view.value for item in unnamed if item.view.value]
    named = [item for item in items if item.tracer.value]
    told_apart = any(item.scan.nuclide in GASES for item in named) or (
        all(item.tracer.value == Tracer.VENTILATION for item in named)
        and (not named or any(item.view.value in views for item in named))
    )
    if len(set(views)) < len(views) or not told_apart:
        return items
    verdict = Verdict(Tracer.PERFUSION, "a lone Tc-99m lung scan")
    return [replace(item, tracer=verdict) if any(item is u for u in unnamed) else item for item in items]
