"""From a study's images to its features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from scinti.core.result import Analysis, Roi
from scinti.core.study import FACING, Labels, Side, Study, View, from_behind
from scinti.exams.vq.check import check_lungs, require_lungs
from scinti.exams.vq.find import find_lungs
from scinti.exams.vq.find.align_views import pairs_of
from scinti.exams.vq.find.other_views import OnDemand
from scinti.exams.vq.find.outlined_lungs import Lungs, Outlined
from scinti.exams.vq.find.still_images import ROLES, Role
from scinti.exams.vq.find.view_stack import ViewStack
from scinti.exams.vq.measure import Measured, measure_lungs
from scinti.exams.vq.measure.mismatch import QuotientMap, quotient_map

from .find import Found
from .settings import LungSettings


@dataclass(frozen=True, kw_only=True, eq=False)
class LungAnalysis(Analysis):
    """The features of a lung scan, and what a report needs to draw them.

    `rois` are named `perfusion-posterior` and so on, one for each image that was acquired.
    `zones[name][side]` holds four rows on an anterior or posterior image's own matrix: the apex, the two boundaries
    between zones, and the base. They are fractional, with pixel centres at whole numbers. A lung that no image shows
    has no entry.
    `quotients` has the V/Q map of each view with both tracers, or None where it could not be made.
    """

    zones: Mapping[str, Mapping[Side, tuple[float, ...]]]
    quotients: Mapping[View, QuotientMap | None]
    view_stack: ViewStack  # Where the chest lies on every image.

    @property
    def quotient(self) -> QuotientMap | None:
        """The posterior one for choice."""
        return next(iter(self.quotients.values()), None)


def analyse(study: Study, rois: Mapping[str, Labels] | None = None) -> LungAnalysis:
    """Outline and measure the lungs. Label maps in `rois` replace the automatic outlines of their images."""
    found = find_lungs(study, rois or {})
    require_lungs(found)
    measured = measure_lungs(found, LungSettings.of(study.settings))
    flags = check_lungs(study, found, measured)

    paired = sorted(pairs_of(found.images), key=lambda pair: pair[0] not in ROLES) if found.comparable else []
    return LungAnalysis(
        values=measured.values,
        flags=flags,
        findings=measured.findings,
        rois=OnDemand({image.name: partial(_roi, found, role) for role, image in found.images.items()}),
        zones={scan.image.name: _zones(scan, found.lungs) for scan in found.lungs.scans.values()},
        quotients=OnDemand({view: partial(_quotient, found, measured, view) for (_, view), _ in paired}),
        view_stack=found.view_stack,
    )


def _roi(found: Found, role: Role) -> Roi:
    own, image = found.lungs if role in ROLES else found.other_view(role[1]), found.images[role]
    labels = own.scans[role].labels if own else np.zeros(image.counts.shape, np.uint8)
    return Roi(from_behind(labels, role[1]), from_behind(image.acquired, role[1]), image.source.pixel_mm)


def _quotient(found: Found, measured: Measured, view: View) -> QuotientMap | None:
    own = None if view in FACING else found.other_view(view)
    return quotient_map(*own.scans.values()) if own else measured.quotients.get(view)


def _zones(scan: Outlined, lungs: Lungs) -> dict[Side, tuple[float, ...]]:
    column = np.array(scan.plane.shape[1] / 2)
    return {side: tuple(scan.plane.on_image(rows, column)[0].tolist()) for side, rows in lungs.zone_rows.items()}
