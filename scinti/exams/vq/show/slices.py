"""A SPECT's volumes for the review screen, and its telling slices for the page."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats
from scinti.drawing import style
from scinti.drawing.panel import Overlay, Panel, Slices, contours, whole
from scinti.exams.vq.analysis import LungAnalysis
from scinti.exams.vq.anatomy import Segment
from scinti.exams.vq.find.spect.volumes import Grid
from scinti.exams.vq.tracers import LungTracer

from .views import DEFECT_LINES, drawn_kinds

# Each plane's axis in `Slices`, and the letters at its left and right.
PLANES = {"transverse": (0, ("R", "L")), "coronal": (1, ("R", "L")), "sagittal": (2, ("A", "P"))}
DISPLAY_BLUR_MM = 3.0


def slices_of(analysis: LungAnalysis) -> Slices | None:
    if not analysis.spect:
        return None
    chest, reading, volume = analysis.spect.chest, analysis.spect.reading, analysis.volume
    rows, depth, columns = chest.grid.shape
    grid = Grid((2 * rows, 2 * depth, 2 * columns), chest.grid.cell_mm / 2, chest.grid.centre_mm)

    def shown(values: Floats, source: Grid = chest.grid) -> Floats:
        return grid.interpolated(values, source)[..., ::-1, ::-1]

    lungs, counts = shown(reading.lungs), chest.on(grid, DISPLAY_BLUR_MM)
    images = {tracer: counts[tracer][:, ::-1, ::-1] for tracer in reversed(LungTracer) if tracer in counts}
    panels = [
        Panel(name=t, caption=t.capitalize(), image=image, top=style.top_of(image, lungs > 0.5), box=whole(image))
        for t, image in images.items()
    ]
    if volume and volume.quotient:
        ratio = shown(np.log(volume.quotient.ratio)) * (2 * lungs).clip(0, 1) ** 2
        panels.append(Panel(name="quotient", caption="V/Q quotient", image=ratio, top=None, box=whole(ratio)))
    coarse = Grid((rows // 2, depth // 2, columns // 2), 2 * chest.grid.cell_mm, chest.grid.centre_mm)
    kinds = [kind for kind in drawn_kinds(analysis) if analysis.defects[kind]]
    return Slices(
        volumes=panels,
        margins={DEFECT_LINES[kind]: shown(volume.defects.margins[kind]) for kind in kinds if volume},
        places=((shown(reading.maps.places, coarse).argmax(axis=0) + 1) * (lungs > 0.5)).astype(np.uint8),
        first_mm=np.array([axis[end] for axis, end in zip(grid.axes_mm, (0, -1, -1), strict=True)]),
        voxel_mm=grid.cell_mm,
    )


def cursor_in(slices: Slices, segment: Segment) -> list[int]:
    """The voxel at the heart of the segment's defect, or of the segment itself."""
    inside = slices.places == list(Segment).index(segment) + 1
    if not inside.any():
        return [size // 2 for size in inside.shape]
    (box,) = ndimage.find_objects(inside.astype(np.uint8))
    weights = inside[box] * (0.01 + sum(margin[box] > 1 for margin in slices.margins.values()))
    return [round(at) + part.start for at, part in zip(ndimage.center_of_mass(weights), box, strict=True)]


def telling_panels(analysis: LungAnalysis, slices: Slices) -> list[Panel]:
    """Each volume in three planes, through the largest defect. With none, they pass behind the right hilum."""
    sizes = next((analysis.defects[kind] for kind in drawn_kinds(analysis) if analysis.defects[kind]), {})
    cursor = cursor_in(slices, max(sizes, key=sizes.__getitem__, default=Segment.RIGHT_LOWER_SUPERIOR))
    panels = []
    for plane, (axis, sides) in PLANES.items():
        cut = (slice(None),) * axis + (cursor[axis],)
        for volume in slices.volumes:
            image, ink = volume.image[cut], None if volume.top else style.INK  # The quotient has colours of its own.
            margins = slices.margins.items() if volume.name != LungTracer.VENTILATION else ()
            lines = [Overlay("", contours(m[cut], 1), ink or colour, dashes, 0.9) for (colour, dashes), m in margins]
            caption = f"{volume.caption}, {plane}"
            panels.append(replace(volume, caption=caption, image=image, box=whole(image), sides=sides, overlays=lines))
    return panels
