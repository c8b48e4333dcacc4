"""Two tracers of Tc-99m share one energy window, so whichever came first is still there under the other."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from scinti.core.study import HALF_LIFE_S, Floats, Nuclide, View
from scinti.exams.imaging.resampling import linear_weights
from scinti.exams.vq.tracers import LungTracer

from .chest_grid import Plane
from .still_images import Image, Role
from .view_stack import ViewStack

MOST_LEFT = 0.8  # If the leftover would exceed this share of the later image, the recorded times must be wrong.
NEGLIGIBLE = 0.01  # A leftover below this share is not subtracted.
EARLIER_BLUR_MM = 3.0  # The earlier image is smoothed with this sigma, so that its noise is not added to the later one.

Timing = tuple[float | None, float | None]  # When a scan began, and how long it took.


def without_leftover(stack: ViewStack) -> dict[Role, Image]:
    """The images, less earlier counts × (later duration / earlier duration) × decay, in each view that has both.

    Technegas and albumin particles stay where they land for hours, so nothing but decay is allowed for.
    """
    images = {role: plane.image for role, plane in stack.planes.items()}
    for view in View:
        pair = [plane for tracer in LungTracer if (plane := stack.planes.get((tracer, view)))]
        if len(pair) < 2 or pair[1].image.source.nuclide is not Nuclide.TC99M:
            continue
        first, later = sorted(pair, key=lambda plane: plane.image.source.began_s or 0)
        factor = carried_over(*((plane.image.source.began_s, plane.image.duration_s) for plane in (first, later)))
        share = factor * first.image.acquired.sum() / later.image.acquired.sum()
        if NEGLIGIBLE < share < MOST_LEFT:
            flow = stack.registration.flows[view] * (1 if later is pair[0] else -1)
            images[later.image.role] = replace(later.image, leftover=factor * _laid_on(later, first, flow))
    return images


def carried_over(first: Timing, later: Timing) -> float:
    """The factor from the first scan's counts to those that it leaves in the later one.

    Zero if the times are unknown.
    """
    (first_s, first_for_s), (later_s, later_for_s) = first, later
    if first_s is None or later_s is None or first_s == later_s or not (first_for_s and later_for_s):
        return 0.0
    return float(later_for_s / first_for_s * 0.5 ** ((later_s - first_s) / HALF_LIFE_S[Nuclide.TC99M]))


def _laid_on(fixed: Plane, moving: Plane, flow: Floats) -> Floats:
    """The counts of one image, on the other's matrix. `flow` is the registration's, on the grid of the two planes."""
    target, source = fixed.image, moving.image
    down, across = (np.arange(size, dtype=float) for size in target.acquired.shape)
    rows, columns = fixed.on_grid(down, np.zeros(1))[0], fixed.on_grid(np.zeros(1), across)[1]
    down, across = linear_weights(rows, flow.shape[1]) @ flow @ linear_weights(columns, flow.shape[2]).T
    smooth = ndimage.gaussian_filter(source.acquired, np.divide(EARLIER_BLUR_MM, source.spacing_mm))
    places = moving.on_image(rows[:, None] + down, columns + across)
    area = float(np.prod(target.spacing_mm) / np.prod(source.spacing_mm))
    laid: Floats = ndimage.map_coordinates(smooth, places, order=1) * area
    return laid
