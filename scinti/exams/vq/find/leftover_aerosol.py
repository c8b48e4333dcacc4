"""Two tracers of Tc-99m share one energy window, so whichever came first is still there under the other."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from scinti.core.study import HALF_LIFE_S, Floats, Nuclide, View
from scinti.exams.vq.tracers import LungTracer

from .chest_grid import Plane
from .still_images import Image, Role

MOST_LEFT = 0.8  # If the leftover would exceed this share of the later image, the recorded times must be wrong.
NEGLIGIBLE = 0.01  # A leftover below this share is not subtracted.
EARLIER_BLUR_MM = 3.0  # The earlier image is smoothed with this sigma, so that its noise is not added to the later one.


def without_leftover(planes: Mapping[Role, Plane]) -> dict[Role, Image]:
    """The images, less earlier counts × (later duration / earlier duration) × decay, in each view that has both.

    Technegas and albumin particles stay where they land for hours, so nothing but decay is allowed for.
    """
    images = {role: plane.image for role, plane in planes.items()}
    for view in View:
        pair = [plane for tracer in LungTracer if (plane := planes.get((tracer, view)))]
        if len(pair) < 2 or pair[1].image.source.nuclide is not Nuclide.TC99M:
            continue
        times = [(p.image.source.began_s, p.image.duration_s) for p in pair]
        if None in (*times[0], *times[1]) or times[0][0] == times[1][0]:
            continue
        (first_s, first_for_s), (later_s, later_for_s) = sorted(np.array(times).tolist())
        first, later = pair if times[0][0] == first_s else pair[::-1]
        factor = later_for_s / first_for_s * 0.5 ** ((later_s - first_s) / HALF_LIFE_S[Nuclide.TC99M])
        share = factor * first.image.acquired.sum() / later.image.acquired.sum()
        if NEGLIGIBLE < share < MOST_LEFT:
            images[later.image.role] = replace(later.image, leftover=factor * _laid_on(later, first))
    return images


def _laid_on(fixed: Plane, moving: Plane) -> Floats:
    """The counts of one image, on the other's matrix."""
    target, source = fixed.image, moving.image
    scale = np.divide(target.spacing_mm, source.spacing_mm)
    middles = [(np.array(image.acquired.shape) - 1) / 2 for image in (target, source)]
    offset = middles[1] - scale * middles[0] + (moving.centre_mm - fixed.centre_mm) / source.spacing_mm
    smooth = ndimage.gaussian_filter(source.acquired, np.divide(EARLIER_BLUR_MM, source.spacing_mm))
    laid: Floats = ndimage.affine_transform(smooth, scale, offset, target.acquired.shape, order=1) * float(scale.prod())
    return laid
