"""All that examining one study gave, for its outputs to draw on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scinti.core.plan import Plan
from scinti.core.result import Analysis, Result, Roi
from scinti.core.stack import Stack
from scinti.core.study import Study
from scinti.exams import EXAMS
from scinti.exams.exam import Exam
from scinti.formats.rois import GivenMap


@dataclass(frozen=True)
class Findings:
    result: Result
    source: Plan | Study | None = None  # None for a row of a table.
    study: Study | None = None  # None if the files could not be read, or hold no images.
    analysis: Analysis | None = None  # None if it failed.
    maps: Mapping[str, GivenMap] = field(default_factory=dict)  # What the user's ROI folder had for it.

    @property
    def exam(self) -> Exam[Any]:
        """Of a study that has an analysis."""
        return EXAMS[str(self.result.exam)]

    @property
    def original(self) -> Stack | None:
        """The first of its DICOM images, whose patient and study its own DICOM objects join."""
        used = self.source.used or self.source.items if isinstance(self.source, Plan) else []
        return next((item.stack for item in used if item.stack.format == "dicom" and item.stack.class_uid), None)

    @property
    def main_region(self) -> tuple[str, Roi] | None:
        """The one that stands for the study in a thumbnail or a cine."""
        rois = self.analysis.rois if self.analysis else {}
        return (
            next(((each.name, rois[each.name]) for each in self.exam.regions if each.name in rois), None)
            if rois
            else None
        )
