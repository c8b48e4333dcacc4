"""What a renogram cannot tell."""

from dataclasses import dataclass

from scinti.core.errors import InputError
from scinti.core.settings import ExamSettings, setting
from scinti.core.text import yes
from scinti.exams.kidney.build import age_setting, height_setting

UPTAKE_S = (60.0, 120.0)  # Tracer has filled the parenchyma, and none has left.
SHORTEST_UPTAKE_S = 30.0
BMI_RANGE = (6.0, 90.0)  # kg/m², from a premature baby to past the load of any camera's table.
_DEPTH = ("depth_correction",)
_FOR_DEPTH = "for depth correction with one head, if the header lacks it."
_UPTAKE = "The {} of the window for relative function, in seconds after time zero. Default: {}."
_PAT = "A physician's pelvic appearance time for the {} kidney, in minutes. It replaces scinti's."


@dataclass(frozen=True, kw_only=True)
class RenalSettings(ExamSettings):
    furosemide_min: float | None = setting(
        "When furosemide was given, in minutes after the tracer.", limits=(-60, 120), personal=False
    )
    time_zero_s: float | None = setting(
        "Time zero, in seconds after the first frame starts. Default: the heart curve's peak.",
        limits=(-120, 600),
        personal=False,
    )
    uptake_from_s: float | None = setting(_UPTAKE.format("start", 60), limits=(20, 240), personal=False)
    uptake_to_s: float | None = setting(_UPTAKE.format("end", 120), limits=(50, 300), personal=False)
    depth_correction: bool = setting("Correct relative function for the kidneys' depth.", parse=yes, personal=False)
    height_cm: float | None = height_setting(needs=_DEPTH)
    weight_kg: float | None = setting(
        f"The patient's weight, {_FOR_DEPTH}", limits=(1, 400), needs=_DEPTH, lasting=True
    )
    age_years: float | None = age_setting(needs=_DEPTH)
    right_pat_min: float | None = setting(_PAT.format("right"), limits=(1, 120), option=False)
    left_pat_min: float | None = setting(_PAT.format("left"), limits=(1, 120), option=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (window := self.uptake_s) and window[1] - window[0] < SHORTEST_UPTAKE_S:
            raise InputError(f"uptake_to_s must be at least {SHORTEST_UPTAKE_S:g} s after uptake_from_s")
        height, weight = self.height_cm, self.weight_kg
        if height and weight and not BMI_RANGE[0] <= weight / (height / 100) ** 2 <= BMI_RANGE[1]:
            raise InputError(f"nobody is {height:g} cm tall and weighs {weight:g} kg; check height_cm and weight_kg")

    @property
    def uptake_s(self) -> tuple[float, float] | None:
        given = self.uptake_from_s or self.uptake_to_s
        return (self.uptake_from_s or UPTAKE_S[0], self.uptake_to_s or UPTAKE_S[1]) if given else None
