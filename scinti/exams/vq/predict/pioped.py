"""Eng's coding of a reader's findings as 21 variables (AJR 2002; 179:869)."""

from collections.abc import Mapping, Sequence

from scinti.core.errors import InputError
from scinti.exams.vq.features import PIOPED_GRADES
from scinti.exams.vq.measure.segments import symmetry
from scinti.models.inputs import Rules, Values

MOST_SUBSEGMENTS = 30  # In one lung: at most ten segments, of at most three subsegments each.

_HIGHEST = {
    # The share of the zone that is abnormal: 0 none, 1 under 25 %, 2 up to 50 %, 3 up to 75 %, 4 more.
    **dict.fromkeys(PIOPED_GRADES, 4),
    "right_mismatched_subsegments": MOST_SUBSEGMENTS,
    "left_mismatched_subsegments": MOST_SUBSEGMENTS,
    "effusion": 3,  # The largest: 0 none, 1 small, 2 medium, 3 large.
}
FINDINGS = tuple(_HIGHEST)
RADIOGRAPH = (*(name for name in PIOPED_GRADES if name.endswith("radiograph")), "effusion")  # scinti cannot see these.


def code(findings: Mapping[str, float]) -> dict[str, float]:
    """The variables of `PIOPED_INPUTS`, in that order, from one patient's `FINDINGS`. Other keys are ignored."""
    if absent := [name for name in FINDINGS if name not in findings]:
        raise InputError(f"the findings lack {', '.join(absent)}; give each, with 0 for normal")
    for name, highest in _HIGHEST.items():
        if findings[name] not in range(highest + 1):
            raise InputError(f"{name} is {findings[name]}, but must be a whole number from 0 to {highest}")
    right, left = findings["right_mismatched_subsegments"], findings["left_mismatched_subsegments"]
    return {
        **{name: float(findings[name]) for name in PIOPED_GRADES},
        "mismatched_subsegments": float(right + left),
        "mismatch_symmetry": symmetry(right, left),
        "effusion": float(findings["effusion"]),
    }


def _completed(values: Values, _: Sequence[str]) -> Values:
    """Adds the variables that follow from a reader's findings. A blank finding stays blank."""
    if not {"right_mismatched_subsegments", "left_mismatched_subsegments"} <= values.keys():
        return values
    coded = code({**dict.fromkeys(FINDINGS, 0.0), **values})
    return {**{name: value for name, value in coded.items() if name not in FINDINGS}, **values}


_LIMITS = _HIGHEST | {"mismatched_subsegments": 2 * MOST_SUBSEGMENTS, "mismatch_symmetry": 3}
RULES = Rules(limits={name: (0, most) for name, most in _LIMITS.items()}, findings=FINDINGS, completed=_completed)
