"""Whether the organs lie where they should, on which the outlines depend."""

from collections.abc import Iterator, Mapping

import numpy as np

from scinti.core.flags import Flag
from scinti.core.study import Mask, Side
from scinti.exams.renogram.find.body import Body
from scinti.exams.renogram.find.gain import MIN_SIGNIFICANCE, SLOW_S, Gain, gain_in
from scinti.exams.renogram.find.inner_regions import Regions
from scinti.exams.renogram.find.kidney_outlines import elsewhere, opposite
from scinti.exams.renogram.find.series import Series
from scinti.exams.renogram.flags import RenalFlag

# The heart lies at least this many kidney lengths above the kidneys. Such units suit children too.
HEART_ABOVE_LENGTHS = 1.0
HEART_ABOVE_WIDTHS = 0.33  # Or this many trunk widths, since a lone kidney grows longer.
# A kidney whose centre is nearer than this many of its lengths to the bladder lies in the pelvis.
BLADDER_BELOW_LENGTHS = 1.2
# A blood pool this many trunk widths to the left is the spleen. The heart and aorta are more central.
SPLEEN_OFF_CENTRE = 0.22
NATIVE_OFF_CENTRE = 0.09  # A native kidney's centre lies at least this many trunk widths from the midline.
LEVEL_LENGTHS = 0.7  # Two native kidneys differ in level by less than this many kidney lengths.
MAX_LENGTH_WIDTHS = 0.56  # A longer organ is two fused kidneys, or no kidney.
MAX_BREADTH_WIDTHS = 0.32
TOUCHING_WIDTHS = 0.05  # The spine keeps two native kidneys farther apart than this.
CONVERGING_WIDTHS = 0.12  # This near, lower poles that point inwards are a horseshoe kidney's.
ISTHMUS_S, ISTHMUS_BLUR_MM = (70.0, 200.0), 6.0  # The aorta has faded, and the ureters have hardly filled.
ISTHMUS_LENGTHS = 0.3  # This far above and below a band lies plain tissue.
ISTHMUS_SHARE, ISTHMUS_SIGNIFICANCE = 0.1, 4.0  # Of the kidneys' counts; and of the noise.
HIDDEN_SHARE = 0.15  # A kidney this bright beside the other has about 8 % of the function, and must not pass unseen.
LATE_UPTAKE_S = (300.0, 600.0)  # Ends before bile collects.
LATE_SIGNIFICANCE = 8.0


def heart_in_view(body: Body, regions: Regions) -> bool:
    """Whether the blood pool's region lies as far above the kidneys as a heart does."""
    level_mm, length_mm = level_and_length_mm(body, regions)
    least_mm = min(HEART_ABOVE_LENGTHS * length_mm, HEART_ABOVE_WIDTHS * body.width_mm)
    return level_mm - body.grid.centre(regions.heart)[0] >= least_mm


def position_flags(body: Body, regions: Regions) -> Iterator[Flag]:
    grid = body.grid
    level_mm, length_mm = level_and_length_mm(body, regions)
    if not heart_in_view(body, regions):
        yield _stand_in_flag(body, regions.heart)
    for side, found in regions.kidneys.items():
        down_mm, across_mm = grid.centre(found.kidney)
        if body.rim[grid.grown(found.kidney, max(grid.pixel_mm))].any():
            yield RenalFlag.KIDNEY_CUT_OFF(region="kidneys", side=side)
        low = down_mm - level_mm > LEVEL_LENGTHS * length_mm
        if not (low or body.halves[side][found.kidney].mean() > 0.5):
            yield RenalFlag.SIDES_DOUBTFUL(finding=f"The {side} kidney's outline lies on the {side.other}.")
        elif (
            abs(across_mm - body.midline_mm) < NATIVE_OFF_CENTRE * body.width_mm
            or low
            or (
                regions.bladder.any()
                and abs(grid.centre(regions.bladder)[0] - down_mm) < BLADDER_BELOW_LENGTHS * length_mm
            )
        ):
            yield RenalFlag.UNUSUAL_POSITION(region="kidneys", side=side)


def outline_flags(series: Series, body: Body, quick: Gain, kidneys: Mapping[Side, Mask]) -> Iterator[Flag]:
    """Signs that automatic outlines have not caught the kidneys as they are."""
    grid = body.grid
    for side, kidney in kidneys.items():
        length_mm, breadth_mm = grid.axes_mm(kidney)
        if length_mm > MAX_LENGTH_WIDTHS * body.width_mm or breadth_mm > MAX_BREADTH_WIDTHS * body.width_mm:
            yield RenalFlag.UNUSUAL_SHAPE(region="kidneys", side=side)
    if elsewhere(series, body, quick, list(kidneys.values())):
        yield RenalFlag.UPTAKE_ELSEWHERE(region="kidneys")
    if len(kidneys) == 2 and (_fused(body, kidneys) or _bridged(series, body, kidneys)):
        yield RenalFlag.FUSED_KIDNEYS(region="kidneys")
    if len(kidneys) == 1:
        yield from _absence_flags(series, body, *next(iter(kidneys.items())))


def _stand_in_flag(body: Body, blood: Mask) -> Flag:
    """The spleen follows the blood. The aorta or the heart's edge is too faint to part from the liver around it."""
    if -body.off_centre[blood].mean() > SPLEEN_OFF_CENTRE:
        return RenalFlag.HEART_OUT_OF_VIEW(
            region="heart", review=False, finding="The heart is out of view, so the spleen gives the blood curve."
        )
    message = (
        "The heart is out of view and the spleen cannot stand in for it, "
        "so time zero, transit times and output efficiency are in doubt."
    )
    return RenalFlag.HEART_OUT_OF_VIEW(region="heart", review=True, finding=message)


def _fused(body: Body, kidneys: Mapping[Side, Mask]) -> bool:
    one, other = kidneys.values()
    gap_widths = body.grid.distance_mm(one, CONVERGING_WIDTHS * body.width_mm)[other].min() / body.width_mm
    inwards = (np.cov(np.nonzero(mask)[0], np.abs(body.off_centre[mask]), bias=True)[0, 1] < 0 for mask in (one, other))
    return bool(gap_widths < TOUCHING_WIDTHS or (gap_widths < CONVERGING_WIDTHS and all(inwards)))


def _bridged(series: Series, body: Body, kidneys: Mapping[Side, Mask]) -> bool:
    """Whether a band of uptake runs between the lower poles. From behind, the spine dims it."""
    grid, both = body.grid, np.any(list(kidneys.values()), axis=0)
    image = grid.blur(series.image(ISTHMUS_S), ISTHMUS_BLUR_MM)
    (level_mm, _), (length_mm, _) = grid.centre(both), max(map(grid.axes_mm, kidneys.values()))
    first, last = sorted(round(grid.centre(kidney)[1] / grid.pixel_mm[1]) for kidney in kidneys.values())
    dimmest, below = image[:, first : last + 1].min(axis=1), (grid.down_mm.ravel() - level_mm) / length_mm
    beside = [np.interp(below + step, below, dimmest) for step in (-ISTHMUS_LENGTHS, ISTHMUS_LENGTHS)]
    ridge = (dimmest - np.maximum(*beside)) * ((below > 0) & (below < 0.75))
    noise = np.sqrt(grid.blur_variance(series.variance(ISTHMUS_S), ISTHMUS_BLUR_MM)[:, (first + last) // 2])
    least = ISTHMUS_SHARE * (np.median(image[both]) - np.minimum(*beside))
    return bool((ridge > np.maximum(least, ISTHMUS_SIGNIFICANCE * noise)).any())


def _absence_flags(series: Series, body: Body, side: Side, kidney: Mask) -> Iterator[Flag]:
    """Signs that the kidney opposite the only one found may yet be there."""
    if (body.mask & body.rim)[kidney.any(axis=1)].any(axis=1).mean() > 0.5:
        message = "A flank is out of view, so the midline, and with it the only kidney's side, is in doubt."
        yield RenalFlag.SIDES_DOUBTFUL(finding=message)
    slow = gain_in(series, body, SLOW_S)
    ectopic = slow.summit(body.halves[side.other] & ~body.spine & ~opposite(body, side, kidney))
    if ectopic or slow.significance[kidney].max() * HIDDEN_SHARE < MIN_SIGNIFICANCE:
        yield RenalFlag.ABSENCE_UNCERTAIN(region="kidneys", side=side.other)
    if series.clock.covers(LATE_UPTAKE_S):
        late = gain_in(series, body, LATE_UPTAKE_S)
        if (summit := late.summit(opposite(body, side, kidney))) and late.significance[summit] > LATE_SIGNIFICANCE:
            yield RenalFlag.LATE_UPTAKE(region="kidneys", side=side.other)


def level_and_length_mm(body: Body, regions: Regions) -> tuple[float, float]:
    masks = [found.kidney for found in regions.kidneys.values()]
    levels_mm, length_mm = [body.grid.centre(m)[0] for m in masks], max(body.grid.axes_mm(m)[0] for m in masks)
    # A kidney in the pelvis says nothing of where heart and liver should lie.
    return float(np.mean(levels_mm) if np.ptp(levels_mm) < LEVEL_LENGTHS * length_mm else min(levels_mm)), length_mm
