"""Which studies the headers allow to be joined: ventilation and perfusion, or single views, that were filed apart."""

from collections.abc import Callable, Hashable, Sequence

from scinti.core.input_flags import InputFlag
from scinti.core.item import Item
from scinti.core.plan import Plan, grouped, visits
from scinti.exams.vq.flags import LungFlag

from .roles import is_whole, roles

WITHIN_DAYS = 1  # The second scan is on the same day or the next.


def _whose(item: Item) -> Hashable:
    patient = item.stack.patient
    return patient.key[0] if patient.known else patient.identity


# What two parts of one examination may have in common, the closest link first. Each comes with whether it means that
# they lie in one folder, which is enough where there is no true patient ID.
LINKS: tuple[tuple[Callable[[Item], Hashable], bool], ...] = (
    (lambda item: (_whose(item), item.home, item.stem), True),
    (lambda item: (_whose(item), item.home), True),
    (lambda item: (_whose(item), item.home.parent), False),
    (lambda item: _whose(item) if item.stack.patient.known else item.stack.path, False),
    (lambda item: item.stack.study_uid or item.stack.path, False),
)


def with_view_checked(plan: Plan) -> Plan:
    """A weak clue to the view could swap the sides, unless an image of the opposite view bears it out."""
    views = [item.view for item in plan.used if not item.extra]
    if not views or not all(view.weak and view.value == views[0].value for view in views):
        return plan
    if views[0].source == "start angle":
        doubt = "Only a start angle of 0° says posterior, and cameras also write that when they do not know."
    else:
        doubt = f"Only the {views[0].source} says {views[0].value}, and that may also name a protocol of both views."
    return plan.plus(flags=[LungFlag.VIEW_UNCERTAIN(doubt=doubt)])


def is_open(plan: Plan) -> bool:
    """Whether a study may yet be joined with another. Bare matrices have only their names, so they may not."""
    if plan.error or plan.used[0].row.study:
        return False
    doubted = any(flag.code == LungFlag.OTHER_HALF_UNCONFIRMED.code for flag in plan.flags)
    return not doubted and plan.used[0].stack.format in ("dicom", "interfile")


def candidates(plans: Sequence[Plan], link: Callable[[Item], Hashable]) -> list[list[Plan]]:
    """The studies in groups that share this link and lie within a day of each other."""
    linked = grouped(plans, lambda plan: link(plan.used[0]))
    return [visit for together in linked for visit in visits(together, lambda p: p.used[0].stack.day, WITHIN_DAYS)]


def doubt_in_headers(parts: Sequence[Plan], *, near: bool) -> str | None:
    """Why the headers do not allow these parts to be joined. It is empty if they do, and None if they are unrelated.

    `near` says that the parts lie in one folder.
    """
    stacks, taken = [plan.used[0].stack for plan in parts], [role for plan in parts for role in roles(plan)]
    one_id = all(stack.patient.known and stack.patient.key[0] == stacks[0].patient.key[0] for stack in stacks)
    one_uid = all(stack.study_uid and stack.study_uid == stacks[0].study_uid for stack in stacks)
    if len(set(taken)) < len(taken):
        return "there is more than one way to pair the images" if near or one_id else None
    if not (near or one_id or one_uid):
        return "no patient ID links them"
    if not (one_id and one_uid) and any(a.patient.contradicts(b.patient) for a in stacks for b in stacks):
        return "the patients' IDs, names or birth dates differ"
    return ""


def joined(parts: Sequence[Plan]) -> Plan:
    flags = dict.fromkeys((InputFlag.STUDIES_JOINED(), *(flag for plan in parts for flag in plan.flags)))
    return Plan(
        chains=tuple(chain for plan in parts for chain in plan.chains),
        aside=tuple(each for plan in parts for each in plan.aside),
        flags=tuple(flags),
        seen=tuple(each for plan in parts for each in plan.seen),
    )


def kept_apart(parts: Sequence[Plan], doubt: str) -> list[Plan]:
    """Each part that lacks what another one has asks for review."""
    by_roles = {frozenset(roles(plan)): plan for plan in parts}

    def doubted(plan: Plan) -> Plan:
        own = set(roles(plan))
        other = next((other for held, other in by_roles.items() if not held & own), None)
        if not other or is_whole(plan):
            return plan
        return plan.plus(flags=[LungFlag.OTHER_HALF_UNCONFIRMED(other=other.used[0].label, doubt=doubt)])

    return list(map(doubted, parts))
