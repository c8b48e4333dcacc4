"""From a DMSA scan's images to its features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scinti.core.result import Analysis, Roi
from scinti.core.study import Acquisition, Labels, Mask, Side, Study, View

from .check import check_kidneys
from .find import find_regions
from .measure import measure_kidneys


@dataclass(frozen=True, kw_only=True, eq=False)
class DmsaAnalysis(Analysis):
    """`rois` has `kidneys`, on the posterior image."""

    images: Mapping[View, Acquisition]
    rings: Labels
    anterior: Roi | None  # The outlines where they were counted from the front, on the posterior's pixel size.


def analyse(study: Study, rois: Mapping[str, Labels] | None = None) -> DmsaAnalysis:
    """Outline and measure the kidneys. A label map in `rois` replaces the automatic outlines."""
    found = find_regions(study, rois or {})
    measured = measure_kidneys(found)
    flags = check_kidneys(study, found, measured, drawn_by_user=bool(rois))

    pixel_mm, right = found.images[View.POSTERIOR].pixel_mm, measured.values["right_function_pct"]
    assert isinstance(right, float)
    labels, front = _labels(found.kidneys), found.front
    method = "by the geometric mean" if measured.two_views else "from behind alone"
    return DmsaAnalysis(
        values=measured.values,
        flags=flags,
        findings=(f"Relative function is {right:.0f} % right and {100 - right:.0f} % left, {method}.",),
        normal={"function_pct": "45–55"},
        rois={"kidneys": Roi(labels, found.back, pixel_mm)},
        images=found.images,
        rings=_labels({side: own.ring for side, own in measured.backgrounds.items()}),
        anterior=None if front is None else Roi(labels[:, ::-1], front[:, ::-1], pixel_mm),
    )


def _labels(masks: Mapping[Side, Mask]) -> Labels:
    return np.select(list(masks.values()), list(masks)).astype(np.uint8)
