"""What a DMSA scan cannot tell."""

from dataclasses import dataclass

from scinti.core.settings import ExamSettings
from scinti.exams.kidney.build import age_setting, height_setting


@dataclass(frozen=True, kw_only=True)
class DmsaSettings(ExamSettings):
    height_cm: float | None = height_setting()
    age_years: float | None = age_setting()
