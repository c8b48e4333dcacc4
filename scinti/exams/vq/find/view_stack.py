"""Every view of both tracers on one small grid: one scale, one level, and ventilation laid on perfusion."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from scinti.core.study import FACING, Floats, View
from scinti.exams.imaging.masks import span
from scinti.exams.vq.tracers import LungTracer

from .align_views import BRIGHT, best_shift, silhouette_of
from .chest_grid import Plane
from .fit_ventilation import borders
from .still_images import Image, Role

SHAPE = (40, 48)  # Cells of about 8 mm in an adult: a subsegment is three across.
FIELD_CELLS = 56  # Across the field, for the first look.
# The grid's width is the greater of so many widths and so many heights of the bright lungs, which leaves room for a
# lost apex or base.
GRID_WIDTHS, GRID_HEIGHTS = 1.25, 1.72
STRAY_ROWS = 0.2  # Of the lungs' height: the SD of how far a patient sinks or rises between views.
FAINT_LUNG_POWER = 0.7  # It lifts a third of the lung level, which scatter does not reach, to `BRIGHT`.
HOT = 1.5  # Of the 95th percentile. Hot spots are capped here when the level of ordinary lung is taken.


@dataclass(frozen=True, eq=False)
class ViewStack:
    planes: Mapping[Role, Plane]

    @classmethod
    def of(cls, images: Mapping[Role, Image]) -> "ViewStack":
        field_mm = max(np.multiply(image.counts.shape, image.spacing_mm).max() for image in images.values())
        survey_mm, shape = float(field_mm / FIELD_CELLS), (FIELD_CELLS, FIELD_CELLS)
        seen = {
            role: silhouette_of(_plane(image, shape, survey_mm, np.zeros(2)).values) for role, image in images.items()
        }
        # From here to the planes, lengths are in cells of the survey.
        shifts: dict[Role, Floats] = {role: np.zeros(2) for role in seen}
        lungs: dict[View, Floats] = {}
        for (tracer, view), own in seen.items():
            if view in lungs:
                size = float(np.sqrt(np.count_nonzero(lungs[view] > BRIGHT) + 1))
                shifts[tracer, view] = shift = best_shift(
                    borders(seen[LungTracer.PERFUSION, view]), borders(own), size, size / 3
                )
                own = np.maximum(lungs[view], ndimage.shift(own, -shift, order=1))
            elif tracer is LungTracer.PERFUSION:  # With no gas in the tissues around it, even faint lung stands out.
                own = own**FAINT_LUNG_POWER
            lungs[view] = own
        first = lungs[next(view for view in reversed(FACING) if view in lungs)]
        rows, columns = (span(first >= min(BRIGHT, first.max()), axis) for axis in (0, 1))
        cell = max(GRID_WIDTHS * (np.ptp(columns) + 1), GRID_HEIGHTS * (np.ptp(rows) + 1)) / SHAPE[1]
        centres = {
            view: [np.mean(rows) + _sunk(first, own, np.ptp(rows) + 1), np.mean(span(own >= min(BRIGHT, own.max()), 1))]
            for view, own in lungs.items()
        }
        offsets = {role: shifts[role] + centres[role[1]] - (FIELD_CELLS - 1) / 2 for role in images}
        return cls({role: _plane(images[role], SHAPE, cell * survey_mm, offsets[role] * survey_mm) for role in images})

    def showing(self, images: Mapping[Role, Image]) -> "ViewStack":
        """With corrected images in the same places."""
        return ViewStack({role: replace(plane, image=images[role]) for role, plane in self.planes.items()})

    def stack(self, tracer: LungTracer) -> Floats:
        """`[view, row, column]`, where ordinary lung is near 1. A view that the study lacks is all zero."""
        stack = np.zeros((len(View), *SHAPE), np.float32)
        for k, view in enumerate(View):
            if plane := self.planes.get((tracer, view)):
                stack[k] = plane.values / level_of(plane.values)
        return stack


def level_of(values: Floats) -> float:
    """The counts in ordinary lung: a mean that weights each cell by its counts squared, so defects hardly lower it."""
    capped = np.minimum(values, HOT * np.quantile(values, 0.95)).astype(float) + 1e-9
    return float(np.average(capped, weights=capped**2))


def _plane(image: Image, shape: tuple[int, int], cell_mm: float, centre_mm: Floats) -> Plane:
    return Plane(image=image, shape=shape, cell_mm=float(cell_mm), centre_mm=centre_mm, smoothing_cells=0.45)


def _sunk(first: Floats, other: Floats, height: float) -> float:
    """How many rows lower the lungs lie in another view. From every side they begin and end at the same heights."""
    edges = [np.gradient(each.max(axis=1)) for each in (first, other)]
    lags = np.arange(1 - len(first), len(first))
    match = np.correlate(edges[1], edges[0], "full").clip(1e-9) * np.exp(-0.5 * (lags / (STRAY_ROWS * height)) ** 2)
    return float(np.average(lags, weights=(match / match.max()) ** 8))
