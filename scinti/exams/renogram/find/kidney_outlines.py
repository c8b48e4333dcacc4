"""Each kidney's outline, drawn around a place that gains counts."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from scinti.core.study import Floats, Mask, Side
from scinti.exams.kidney.background import RING_MM
from scinti.exams.kidney.grid import Pixel, brightest, piece_at

from .body import Body
from .gain import ORGAN_GAIN, SLOW_S, Gain, gain_in
from .series import Series

CLEAR_SIGNIFICANCE = 14.0  # Below this the quick window's outline is ragged.
BED_LENGTHS = 0.9  # The second kidney lies within this many kidney lengths of the first one's level.
POOL_S = (25.0, 55.0)  # The portal vein has filled the liver, and the kidney has taken up little.
FILLED_S = (60.0, 150.0)
FAINT_FILLED_S = (60.0, 190.0)
GAINING_LEVEL = 0.15  # Of the summit. The kidney lies within what gains this much, give or take its blur.
GAINING_MARGIN_MM = 6.0
AROUND_MM = (12.0, 35.0)  # Clear of the kidney's blur, and still over the same organs.
MIN_AROUND_PIXELS = 10
ORGAN_BLUR_MM = 7.0
EDGE_LEVEL = 0.37  # Of the kidney's plateau. A rounded organ thins towards its edge, so half would cut inside it.
PLATEAU_PERCENTILE = 65
EDGE_BLUR_MM = (3.0, 5.0)
EDGE_NOISE = 0.025  # Of the plateau, for each mm of blur that it takes to smooth it.
STRAY_SHARE = {1: 0.04, 2: 0.15}  # Of the clearest kidney's gain; less if a kidney is yet to be found.
CONFIRMING_SIGNIFICANCE = 3.0  # Enough at a place that is already known.
ARRIVING_S = (-15.0, 10.0)
ALREADY_FULL = 0.8  # Of the counts a minute later.
BEFORE_URINE_S = (55.0, 100.0)


def find_kidneys(series: Series, body: Body, quick: Gain) -> dict[Side, Mask]:
    """The clearest kidney, and the other: at about its level or, failing that, anywhere in the trunk."""
    slow = cache(lambda: gain_in(series, body, SLOW_S))

    def kidney_in(area: Mask) -> tuple[Side, Mask] | None:
        gain, summit = quick, quick.summit(area)
        unclear = summit is None or quick.significance[summit] < CLEAR_SIGNIFICANCE
        # Stay with what the quick window saw, if anything: by now the bladder may be brighter.
        if unclear and (later := slow().summit(area & quick.core(summit) if summit else area & ~body.spine)):
            gain, summit = slow(), later
        if summit is None:
            return None
        side = next(side for side, half in body.halves.items() if half[summit])
        filled = series.image(FILLED_S if gain is quick else FAINT_FILLED_S)
        return side, _outline(body, filled, series.image(POOL_S), gain, summit, body.halves[side])

    first = kidney_in(body.trunk)
    second = first and kidney_in(opposite(body, *first))
    if first and not second and (summit := elsewhere(series, body, quick, [first[1]])):
        free = ~body.grid.grown(first[1], AROUND_MM[0])
        ectopic = _outline(body, series.image(FILLED_S), series.image(POOL_S), quick, summit, free)
        # A kidney in the pelvis lies near the midline or across it, so the higher one tells the sides.
        high, low = sorted((first[1], ectopic), key=lambda mask: body.grid.centre(mask)[0])
        side = max(Side, key=lambda each: body.halves[each][high].mean())
        first, second = (side, high), (side.other, low)
    return dict(sorted(kidney for kidney in (first, second) if kidney))


def elsewhere(series: Series, body: Body, quick: Gain, kidneys: Sequence[Mask]) -> Pixel | None:
    """A place outside these kidneys that takes up tracer as they do."""
    found = np.any(kidneys, axis=0)
    stray = quick.summit(~body.grid.grown(found, RING_MM[1]))
    if stray is None or quick.blobs[stray] < STRAY_SHARE[len(kidneys)] * quick.blobs[found].max():
        return None
    # A bladder gains no urine this early, and one that was left full holds its counts from the start.
    curve = series.curve(quick.core(stray) & ~found)
    full = series.clock.mean(curve, ARRIVING_S) > ALREADY_FULL * series.clock.mean(curve, BEFORE_URINE_S)
    sure = gain_in(series, body, BEFORE_URINE_S).significance[stray] > CONFIRMING_SIGNIFICANCE
    return stray if sure and not full else None


def opposite(body: Body, side: Side, kidney: Mask) -> Mask:
    """Where the other kidney's centre would lie."""
    grid = body.grid
    level = np.abs(grid.down_mm - grid.centre(kidney)[0]) < BED_LENGTHS * grid.axes_mm(kidney)[0]
    bed: Mask = body.halves[side.other] & level & ~body.spine
    return bed


def _outline(body: Body, filled: Floats, blood: Floats, gain: Gain, summit: Pixel, half: Mask) -> Mask:
    """A threshold on the filled kidney, less as much of the blood pool as flattens the liver or spleen around it."""
    grid = body.grid
    smooth_filled, smooth_blood = (grid.blur(image, ORGAN_BLUR_MM) for image in (filled, blood))
    gaining = half & grid.grown(gain.core(summit, GAINING_LEVEL), GAINING_MARGIN_MM)
    kidney = half & gain.core(summit)
    for _ in range(2):  # The core may be only a calyx or one pole, so the first outline serves as a better one.
        distance_mm = grid.distance_mm(kidney, AROUND_MM[1])
        near = half & (distance_mm < AROUND_MM[1])
        around = near & body.mask & (distance_mm > AROUND_MM[0])
        around = around & ~gaining if (around & ~gaining).sum() > around.sum() / 4 else around
        if around.sum() < MIN_AROUND_PIXELS:
            break
        spread = np.cov(smooth_filled[around], smooth_blood[around])
        share = float(np.clip(spread[0, 1] / (spread[1, 1] + 1e-12), 0, ORGAN_GAIN))
        flat = smooth_filled - share * smooth_blood
        clutter = flat[around].std() / max(flat[kidney].mean() - flat[around].mean(), 1e-12)
        image = grid.blur(filled - share * blood, float(np.clip(np.round(clutter / EDGE_NOISE), *EDGE_BLUR_MM)))
        floor, plateau = np.median(image[around]), np.percentile(image[kidney], PLATEAU_PERCENTILE)
        bright = gaining & near & (image >= floor + EDGE_LEVEL * (plateau - floor))
        kidney = grid.hull(piece_at(bright, brightest(image, kidney)))
    return kidney
