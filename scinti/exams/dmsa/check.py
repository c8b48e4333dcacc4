"""From images, outlines and numbers to flags. Nothing here changes a number."""

from collections.abc import Iterator, Mapping

import numpy as np

from scinti.core.errors import AnalysisError
from scinti.core.flags import Flag
from scinti.core.input_flags import InputFlag
from scinti.core.study import SIDES_FROM_BEHIND, Acquisition, Floats, Mask, Side, Study, View
from scinti.exams.kidney.background import RING_MM
from scinti.exams.kidney.grid import Grid

from .find import BED, Found, body_midline_mm, far_apart
from .flags import DmsaFlag
from .measure import NO_CONTRAST, Measured

LONGEST_MM, BROADEST = 200.0, 0.85  # Of one kidney, however dilated; and its width over its length.
LEAST_RATIO, FAINT_RATIO = 1.5, 1.35  # Over its background: of the clearest kidney, and of any that is measured well.
VIEWS_APART_PCT = 10.0  # Between the posterior share and the geometric mean, for kidneys that lie side by side.
OFF_MIDLINE = 0.2  # In lengths: a lone kidney nearer to the midline has no sure side.
LIVER_ON_LEFT = 0.12  # The left flank's excess over the right, of their sum, above the kidneys.


def check_kidneys(study: Study, found: Found, measured: Measured, *, drawn_by_user: bool) -> tuple[Flag, ...]:
    if not drawn_by_user and max(measured.ratios.values()) < LEAST_RATIO:
        raise AnalysisError(NO_CONTRAST)
    posterior, grid, kidneys = found.images[View.POSTERIOR], found.grid, found.kidneys
    flags = [DmsaFlag.ABSENCE_UNCERTAIN(region="kidneys")] * found.count_unsure
    if front := found.images.get(View.ANTERIOR):
        flags += _view_flags(posterior, front, measured.back_counts, measured.front_counts, grid, kidneys)
    flags += [DmsaFlag.POSTERIOR_ONLY()] if not measured.two_views and len(kidneys) > 1 else []
    flags += _anatomy_flags(grid, found.back, kidneys, posterior, two_views=measured.two_views)
    flags += [DmsaFlag.UNCERTAIN_FUNCTION()] if min(measured.ratios.values()) < FAINT_RATIO else []
    flags += [DmsaFlag.FRAMES_SUMMED()] if len(posterior.counts) > 1 else []
    if later := [f"a later {a.view.label} image" for a in study.acquisitions if a not in found.images.values()]:
        flags.append(InputFlag.LEFT_ASIDE(images=", ".join(later)))
    return tuple(dict.fromkeys(flags))


def _view_flags(
    back: Acquisition,
    front: Acquisition,
    back_counts: Mapping[Side, float],
    front_counts: Mapping[Side, float],
    grid: Grid,
    kidneys: Mapping[Side, Mask],
) -> Iterator[Flag]:
    times_s = [
        1.0 if a.duration_s is None or b.duration_s is None else a.duration_s.sum()
        for a, b in ((back, front), (front, back))
    ]
    if all(front_counts[side] / times_s[1] > back_counts[side] / times_s[0] for side in kidneys):
        yield DmsaFlag.SIDES_DOUBTFUL(
            finding="the kidneys are brighter from the front, as if the two views were swapped"
        )
    shares = [
        100 * max(next(iter(each.values())), 0) / sum(map(abs, each.values())) for each in (back_counts, front_counts)
    ]
    if min(front_counts.values()) <= 0 or (
        np.ptp(shares) / 2 > VIEWS_APART_PCT and not far_apart(grid, list(kidneys.values()))
    ):
        yield DmsaFlag.UNCERTAIN_FUNCTION()


def _anatomy_flags(
    grid: Grid, image: Floats, kidneys: Mapping[Side, Mask], posterior: Acquisition, *, two_views: bool
) -> Iterator[Flag]:
    masks, midline_mm = list(kidneys.values()), body_midline_mm(grid, image)
    level_mm, length_mm = min(grid.centre(m)[0] for m in masks), max(grid.axes_mm(m)[0] for m in masks)
    for side, mask in kidneys.items():
        (down_mm, across_mm), (long_mm, wide_mm) = grid.centre(mask), grid.axes_mm(mask)
        off_midline = (across_mm - midline_mm) / length_mm * (1 if side is SIDES_FROM_BEHIND[1] else -1)
        if mask[[0, -1]].any() or mask[:, [0, -1]].any():
            yield DmsaFlag.KIDNEY_CUT_OFF(region="kidneys", side=side)
        if (posterior.pixel_mm and long_mm > LONGEST_MM) or (len(masks) == 1 and wide_mm > BROADEST * long_mm):
            yield DmsaFlag.UNUSUAL_SHAPE(region="kidneys")
        if down_mm - level_mm > BED * length_mm:
            yield DmsaFlag.UNUSUAL_POSITION(region="kidneys", side=side, review=not two_views)
        elif off_midline < (OFF_MIDLINE if len(masks) == 1 else -OFF_MIDLINE):
            yield DmsaFlag.SIDES_DOUBTFUL(finding=f"the {side} kidney does not lie clearly on the {side}")
    if len(masks) == 1:
        yield DmsaFlag.SINGLE_KIDNEY(side=next(iter(kidneys)).other)
    elif (grid.grown(masks[0], RING_MM[0]) & masks[1]).any():
        yield DmsaFlag.UNUSUAL_SHAPE(region="kidneys")
    above, aside = (level_mm - grid.down_mm) / length_mm, (grid.across_mm - midline_mm) / length_mm
    flanks = (above > 0.6) & (above < 1.2) & (np.abs(aside) < 1.2) & ~grid.grown(np.any(masks, axis=0), RING_MM[1])
    left, right = (image[flanks & half].mean() if (flanks & half).any() else np.nan for half in (aside < 0, aside > 0))
    leftward = (left - right) / (left + right + 1e-9)
    if leftward > LIVER_ON_LEFT:
        yield DmsaFlag.SIDES_DOUBTFUL(finding="the liver seems to lie on the left, so the image may be mirrored")
    elif (posterior.layout_assumed or posterior.view_assumed) and not leftward < -LIVER_ON_LEFT:
        yield DmsaFlag.SIDES_DOUBTFUL(finding="nothing records which side is which, and no liver confirms it")
