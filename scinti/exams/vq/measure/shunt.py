"""Particles that have passed the lungs by, through a right-to-left shunt, and lodged in the rest of the body."""

import numpy as np

from scinti.core.result import Missing, Value
from scinti.core.study import FACING, Acquisition, Floats, Side, Study, View, from_behind
from scinti.exams.imaging.masks import span, widen
from scinti.exams.vq.find import Found, find_lungs
from scinti.exams.vq.find.chest_grid import Plane
from scinti.exams.vq.find.view_stack import level_of
from scinti.exams.vq.tracers import LungTracer

HALO_SHARE = 0.06  # A lung's own counts are blurred and scattered this share of the chest's width beyond its outline.
# The search for kidneys is on a grid with this many cells across the chest. A kidney is about four cells wide.
CHEST_CELLS = 24
# Where a kidney's centre may lie, in those cells: below the lungs' bases, and out from the midline.
KIDNEY_ROWS, KIDNEY_COLUMNS = (4, 16), (2, 9)
KIDNEY_FLANK_CELLS = 3  # A kidney stands above the tissue this far to either side of it.
NO_WHOLE_BODY = Missing("there is no perfusion image of the whole body")


def shunt_pct(study: Study, found: Found) -> Value:
    """100 · (body − lungs) / body, from the geometric mean of the anterior and posterior views if there are both."""
    sweeps = [a for view in FACING for a in study.find_all(view, LungTracer.PERFUSION) if a.whole_body]
    if not sweeps:
        return NO_WHOLE_BODY
    if any(image.leftover is not None for image in found.images.values()):
        return Missing("an aerosol of Tc-99m is still in the body, and would count as shunt")
    if any(all(sweep is not image.source for image in found.images.values()) for sweep in sweeps):
        found = find_lungs(Study(acquisitions=tuple(sweeps)), {})
    lungs, body = np.prod([_lungs_and_body(sweep, found) for sweep in sweeps], axis=0) ** (1 / len(sweeps))
    return float(100 * (1 - lungs / body))


def _lungs_and_body(sweep: Acquisition, found: Found) -> tuple[float, float]:
    labels = found.lungs.scans[LungTracer.PERFUSION, sweep.view].labels
    counts = from_behind(sweep.counts.sum(axis=0, dtype=float), sweep.view)
    return counts[widen(labels > 0, round(HALO_SHARE * np.ptp(span(labels, 1))))].sum(), counts.sum()


def kidney_levels(found: Found) -> Floats:
    """How far a kidney on either side stands above the tissue beside it, in lung levels.

    Zero where none can be seen.
    """
    view = next((v for v in reversed(FACING) if (LungTracer.PERFUSION, v) in found.images), View.POSTERIOR)
    plane, maps = found.view_stack.planes.get((LungTracer.PERFUSION, view)), found.readings.main.maps.get(view)
    if not (plane and maps and (lungs := np.any([maps.lung(side) > 0.5 for side in Side], axis=0)).any()):
        return np.zeros(len(Side))
    (_, base), (first, last) = span(lungs, 0), span(lungs, 1)
    cell_mm, shape = plane.cell_mm * (last - first + 1) / CHEST_CELLS, (KIDNEY_ROWS[1] + 1, CHEST_CELLS + 1)
    from_middle = np.array([base, (first + last) / 2]) - (np.array(plane.shape) - 1) / 2
    centre_mm = plane.centre_mm + from_middle * plane.cell_mm + (cell_mm * KIDNEY_ROWS[1] / 2, 0)
    below = Plane(image=plane.image, shape=shape, cell_mm=cell_mm, centre_mm=centre_mm, smoothing_cells=0.8)
    image = plane.image
    abdomen = below.smoothed(image.acquired if image.leftover is None else image.acquired - image.leftover)
    flanks = np.maximum(*(np.roll(abdomen, step, axis=1) for step in (-KIDNEY_FLANK_CELLS, KIDNEY_FLANK_CELLS)))
    excess = (abdomen - flanks)[KIDNEY_ROWS[0] :] / level_of(plane.values)
    outward = np.arange(KIDNEY_COLUMNS[0], KIDNEY_COLUMNS[1] + 1)
    return np.array([excess[:, CHEST_CELLS // 2 + sign * outward].max(initial=0) for sign in (1, -1)])
