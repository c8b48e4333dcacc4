"""The one table that leads from study names back to patients."""

from collections.abc import Iterable
from pathlib import Path

from .output import opened, write_csv
from .plan import Plan

COLUMNS = ("study", "patient_name", "patient_id", "birth_date", "accession", "study_date", "study_uid")


def write(path: Path, plans: Iterable[Plan]) -> None:
    """A row for each study, or several where it joins several that the camera filed."""
    rows = {
        (
            plan.name,
            s.patient.name,
            s.patient.id,
            s.patient.birth_date,
            s.patient.accession,
            s.studied and str(s.studied.date()),
            s.study_uid,
        ): None
        for plan in plans
        for s in (item.scan for item in plan.used or plan.items)
    }
    with opened(path) as file:
        if Path(file.name).is_file():
            Path(file.name).chmod(0o600)
        write_csv((dict(zip(COLUMNS, row, strict=True)) for row in rows), COLUMNS, file)
