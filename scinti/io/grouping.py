"""From identified scans to studies. Two patients never share one, unless a manifest says so."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ..result import Flag
from ..study import Organ
from . import plan_lung, plan_renal, words
from .hints import Hints
from .item import Item, has_role, with_organ
from .plan import Plan, failed, grouped
from .scan import in_role_folder, stem


def group(items: Sequence[Item], options: Hints) -> list[Plan]:
    found = [plan for examination in grouped(items, _examination) for plan in _plans(examination, options)]
    return _with_lost_files(plan_lung.join_halves(found))


def is_stray(plan: Plan) -> bool:
    """A file too broken to tell its study."""
    return len(plan.items) == 1 and bool(plan.items[0].scan.error) and not plan.items[0].scan.study_uid


def _examination(item: Item) -> Hashable:
    scan = item.scan
    if item.row.study:
        return item.row.study
    if scan.format == "curves":
        return scan.path
    day = scan.studied and scan.studied.date()
    if scan.study_uid:  # Some anonymisers give every patient one ID and one UID.
        return scan.patient.key, scan.study_uid, None if scan.patient.known else day
    folder = scan.path.parents[1 if in_role_folder(scan.path) else 0]
    if scan.patient.known:
        return scan.patient.key, folder, day
    return scan.patient.key, folder, scan.studied, words.without_roles(stem(scan.path))


def _plans(items: Sequence[Item], options: Hints) -> list[Plan]:
    organs = {item.organ for item in items if item.organ and not item.scan.refusal}
    organ = organs.pop() if len(organs) == 1 and words.OTHER not in organs else None
    if broken := next((item for item in items if item.scan.error), None):
        return [failed(items, broken, broken.scan.error or "", organ)]
    if items[0].scan.format == "curves":
        return [Plan(organ=Organ.KIDNEY, chains=((items[0],),), aside=tuple(items[1:]))]
    items = [item if item.organ else with_organ(item, organ, options) for item in items]
    usable = [item for item in items if not (item.scan.refusal or item.scan.off_peak)]
    usable = [item for item in usable if not has_role(item, "syringe or injection-site image")]
    lungs = [item for item in usable if item.organ == Organ.LUNG]
    kidneys = plan_renal.timed([item for item in usable if item.organ == Organ.KIDNEY])
    found = [*(plan_lung.plans(lungs) if lungs else ()), *(plan_renal.plans(kidneys) if kidneys else ())]
    taken = set(map(id, lungs + kidneys))
    rest = tuple(item for item in items if id(item) not in taken)
    if not found:
        culprit = (usable or items)[0]
        return [failed(items, culprit, _why_not(culprit), organ)]
    found[0] = replace(found[0], aside=found[0].aside + rest)
    if len({item.scan.patient.id for item in items if item.scan.patient.known}) > 1:
        mixed = Flag("patients_differ", "The manifest joins files whose patient IDs differ.", review=True)
        return [replace(plan, flags=(*plan.flags, mixed)) for plan in found]
    return found


def _why_not(item: Item) -> str:
    if item.scan.refusal:
        return item.scan.refusal
    if item.scan.off_peak:
        return "its energy window is off the photopeak of every lung and renal tracer; export the photopeak image"
    if item.organ == Organ.KIDNEY:
        return "a static kidney image, not a renogram; scinti needs the dynamic series"
    if item.organ:
        return "by its description it is neither a lung scan nor a renogram; if it is one, name its organ in a manifest"
    return "nothing says that it is a lung scan or a renogram; if it is one, give --organ lung or --organ kidney"


def _with_lost_files(plans: list[Plan]) -> list[Plan]:
    """A lung study with an image short, beside a broken file, has probably lost that image."""
    lost = {plan.paths[0].parent: plan.items[0] for plan in plans if is_stray(plan)}

    def checked(plan: Plan) -> Plan:
        stray = next((lost[path.parent] for path in plan.paths if path.parent in lost), None)
        if not stray or plan.error or plan.organ != Organ.LUNG or set(plan_lung.roles(plan)) >= plan_lung.MAIN_ROLES:
            return plan
        message = f"{stray.label} could not be read, and may be an image that this study lacks."
        return replace(plan, flags=(*plan.flags, Flag("unreadable_neighbour", message, review=True)))

    return list(map(checked, plans)) if lost else plans
