"""From a DMSA scan's images to its features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scinti.core.result import Analysis, Roi
from scinti.core.study import Acquisition, Labels, Mask, Side, Study, View

from .check import check_kidneys
from .features import NORMAL
from .find import find_regions
from .measure import measure_kidneys
from .measure.defects import Cortex
from .settings import DmsaSettings


@dataclass(frozen=True, kw_only=True, eq=False)
class DmsaAnalysis(Analysis):
    """`rois` has `kidneys`, on the posterior image. So do `rings` and `cortices`."""

    images: Mapping[View, Acquisition]
    rings: Labels
    cortices: Mapping[Side, Cortex]
    anterior: Roi | None  # The outlines where they were counted from the front, on the posterior's pixel size.


def analyse(study: Study, rois: Mapping[str, Labels] | None = None) -> DmsaAnalysis:
    """Outline and measure the kidneys. A label map in `rois` replaces the automatic outlines."""
    found = find_regions(study, rois or {})
    settings = DmsaSettings.of(study.settings).completed(study.patient, ("height_cm",), ("age_years",))
    measured = measure_kidneys(found, settings)
    pixel_mm, labels, front = found.images[View.POSTERIOR].pixel_mm, _labels(found.kidneys), found.front
    return DmsaAnalysis(
        values=measured.values,
        flags=check_kidneys(study, found, measured, drawn_by_user=bool(rois)),
        findings=measured.findings,
        normal=NORMAL,
        in_force=settings.given(),
        rois={"kidneys": Roi(labels, found.back, pixel_mm)},
        images=found.images,
        rings=_labels({side: own.ring for side, own in measured.function.backgrounds.items()}),
        cortices=measured.cortices,
        anterior=None if front is None else Roi(labels[:, ::-1], front[:, ::-1], pixel_mm),
    )


def _labels(masks: Mapping[Side, Mask]) -> Labels:
    return np.select(list(masks.values()), list(masks)).astype(np.uint8)
