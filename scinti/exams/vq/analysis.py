"""From a study's images to its features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from scinti.core.result import Analysis, Roi
from scinti.core.study import Labels, Side, Study, View, from_behind

from .check import check_lungs, require_lungs
from .features import NORMAL
from .find import Found, find_lungs
from .find.outlines.other_views import OnDemand
from .find.outlines.outlined_lungs import Lungs, Outlined
from .find.spect import Spect
from .find.still_images import ROLES, Role
from .find.view_stack import ViewStack
from .measure import measure_lungs
from .measure.defect_areas import ViewDefects
from .measure.quotient import Quotient
from .measure.segments import Defects
from .measure.volumes import VolumeDefects


@dataclass(frozen=True, kw_only=True, eq=False)
class LungAnalysis(Analysis):
    """The features of a lung scan, and what a report needs to draw them.

    `rois` are named `perfusion-posterior` and so on, one for each image that was acquired.
    `zones[name][side]` holds four rows on an anterior or posterior image's own matrix: the apex, the two boundaries
    between zones, and the base. They are fractional, with pixel centres at whole numbers. A lung that no image shows
    has no entry.
    """

    zones: Mapping[str, Mapping[Side, tuple[float, ...]]]
    defects: Defects  # The segments that are reported.
    view_stack: ViewStack  # Where the chest lies on every image. The next two are on its grid.
    views: Mapping[View, ViewDefects]
    quotients: Mapping[View, Quotient]  # Of each view that has both tracers.
    spect: Spect | None
    volume: VolumeDefects | None  # If the SPECT gave the estimate.


def analyse(study: Study, rois: Mapping[str, Labels] | None = None) -> LungAnalysis:
    """Outline and measure the lungs. Label maps in `rois` replace the automatic outlines of their images."""
    found = find_lungs(study, rois or {})
    require_lungs(found)
    measured = measure_lungs(study, found)
    return LungAnalysis(
        values=measured.values,
        flags=check_lungs(study, found, measured),
        findings=measured.findings,
        rois=OnDemand({image.name: partial(_roi, found, role) for role, image in found.images.items()}),
        zones={scan.image.name: _zones(scan, found.lungs) for scan in found.lungs.scans.values()},
        defects=measured.defects,
        view_stack=found.view_stack,
        views=measured.views,
        quotients=measured.quotients,
        spect=found.spect,
        volume=measured.volume,
        normal=NORMAL,
    )


def _roi(found: Found, role: Role) -> Roi:
    own, image = found.lungs if role in ROLES else found.other_view(role[1]), found.images[role]
    labels = own.scans[role].labels if own else np.zeros(image.counts.shape, np.uint8)
    return Roi(from_behind(labels, role[1]), from_behind(image.acquired, role[1]), image.source.pixel_mm)


def _zones(scan: Outlined, lungs: Lungs) -> dict[Side, tuple[float, ...]]:
    column = np.array(scan.plane.shape[1] / 2)
    return {side: tuple(scan.plane.on_image(rows, column)[0].tolist()) for side, rows in lungs.zone_rows.items()}
