"""Finding the kidneys. They alone gain counts after the first minute, while the blood's level falls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..study import Floats, Mask, Side
from .body import Body
from .clock import Window
from .grid import Grid, brightest, piece_at
from .series import Series

EARLY_S = (5.0, 55.0)
QUICK_S = (65.0, 145.0)  # Ends before a healthy kidney's pelvis fills.
SLOW_S = (80.0, 260.0)  # For a faint kidney, which needs the counts and drains late.
SEARCH_BLUR_SHARE = 0.028  # Of the trunk's width: about 10 mm in an adult.
SURROUND_BLURS = 3.0  # A kidney stands out from a blur this many times wider.
MIN_SIGNIFICANCE = 5.5  # Standard deviations of counting noise; noise alone reaches 4 somewhere in a trunk.
CLEAR_SIGNIFICANCE = 12.0  # Below this the quick window's outline is ragged.
MIN_GAIN_SHARE = 0.04  # Of the counts there. Less is a difference between other tissues.
ORGAN_GAIN = 1.25  # Liver and spleen gain less than this factor; what gains more is kidney.
LEVEL_LENGTHS = 0.9  # The second kidney lies within this many kidney lengths of the first one's level.
EDGE_LEVEL = 0.34  # Of the kidney's plateau. A rounded organ thins towards its edge, so half would cut inside it.
EDGE_BLUR_MM = (3.0, 7.0)
EDGE_NOISE = 0.02  # The blur is widened until noise is this share of the plateau.
OUTLINE_EDGES_S = np.array([-10.0, 20, 50, 85, 125])
FAINT_S = 180
REACH_SHARE = 0.11
RIDGE = 0.0005
PLATEAU = 65
LDA_BLUR=7
GAIN_LEVEL=.1
GAIN_GROW=4

Pixel = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Gain:
    """What each pixel gains between two windows, beyond what the liver or the spleen on its side does."""

    rate: Floats
    variance: Floats
    blobs: Floats  # `rate` at a kidney's scale, less its surroundings.
    significance: Floats  # Of `blobs`; zero where no kidney could be.

    def summit(self, area: Mask) -> Pixel | None:
        """The highest significant peak. The slope of something outside the area does not count."""
        summits = area & self._summits
        return brightest(self.blobs, summits) if summits.any() else None

    def core(self, summit: Pixel) -> Mask:
        return piece_at(self.blobs >= self.blobs[summit] / 2, summit)

    @cached_property
    def _summits(self) -> Mask:
        summits: Mask = (self.significance > MIN_SIGNIFICANCE) & (self.blobs >= ndimage.maximum_filter(self.blobs, 3))
        return summits


def gain_in(series: Series, body: Body, late_s: Window, early_s: Window = EARLY_S) -> Gain:
    grid, blur_mm = series.grid, SEARCH_BLUR_SHARE * body.width_mm
    early, late = series.image(early_s), series.image(late_s)
    smooth_early, smooth_late = grid.blur(early, blur_mm), grid.blur(late, blur_mm)
    factor = np.ones(grid.shape)
    for half in body.halves.values():
        factor[half] = _organ_factor(smooth_early[half & body.trunk], smooth_late[half & body.trunk])

    def blobs_of(smooth: Floats) -> Floats:
        level, top = np.percentile(smooth[body.trunk], [50, 90])
        # Clipped, or the rim of an organ that loses counts would look like a gain.
        return smooth - grid.blur(smooth.clip(level, top), SURROUND_BLURS * blur_mm)

    # A full bladder or a spill gains on the liver by merely keeping its counts, so a real rise is asked for too.
    blobs = np.minimum(blobs_of(smooth_late - factor * smooth_early), 2 * blobs_of(smooth_late - smooth_early))
    variance = series.variance(late_s) + factor**2 * series.variance(early_s)
    noise = np.sqrt(grid.blur_variance(variance, blur_mm)) + 1e-12
    possible = body.trunk & (blobs > MIN_GAIN_SHARE * smooth_late)
    return Gain(late - factor * early, variance, blobs, possible * blobs / noise)


def find_kidneys(series: Series, body: Body, quick: Gain) -> dict[Side, Mask]:
    """The clearest kidney, and the other if there is one at about its level."""
    gains = [quick]

    def kidney_in(area: Mask) -> tuple[Side, Mask] | None:
        gain, summit = quick, quick.summit(area)
        if summit is None or quick.significance[summit] < CLEAR_SIGNIFICANCE:
            gains[1:] = gains[1:] or [gain_in(series, body, SLOW_S)]
            # Stay with what the quick window saw, if anything: by now the bladder may be brighter.
            if slow_summit := gains[1].summit(area & quick.core(summit) if summit else area & ~body.spine):
                gain, summit = gains[1], slow_summit
        if summit is None:
            return None
        side = next(side for side, half in body.halves.items() if half[summit])
        edges_s = OUTLINE_EDGES_S if gain is quick else np.append(OUTLINE_EDGES_S, FAINT_S)
        return side, _outline(series, body, gain, summit, body.halves[side], edges_s)

    first = kidney_in(body.trunk)
    second = first and kidney_in(opposite(body, *first))
    return dict(sorted(kidney for kidney in (first, second) if kidney))


def opposite(body: Body, side: Side, kidney: Mask) -> Mask:
    """Where the other kidney's centre would lie."""
    grid = body.grid
    level = np.abs(grid.down_mm - grid.centre(kidney)[0]) < LEVEL_LENGTHS * grid.axes_mm(kidney)[0]
    bed: Mask = body.halves[side.other] & level & ~body.spine
    return bed


def _organ_factor(early: Floats, late: Floats) -> float:
    """How the counts of the brightest organs change, kidneys aside."""
    other = late < ORGAN_GAIN * early
    if not other.any():
        return 1.0
    bright = other & (early + late >= np.percentile((early + late)[other], 80))
    return float(np.median(late[bright] / early[bright]))


def _outline(series: Series, body: Body, gain: Gain, summit: Pixel, half: Mask, edges_s: Floats) -> Mask:
    grid, reach_mm = series.grid, REACH_SHARE * body.width_mm
    frames = series.combined(series.clock.weights(edges_s[:-1], edges_s[1:]) * series.per_second)
    smooth = grid.blur(frames, LDA_BLUR)
    kidney = half & gain.core(summit)
    gaining = half & grid.grown(piece_at(gain.blobs >= GAIN_LEVEL * gain.blobs[summit], summit), GAIN_GROW)
    for _ in range(2):  # The core may be only a calyx or one pole, so the first outline serves as a better one.
        distance_mm = grid.distance_mm(kidney, reach_mm)
        around = half & body.mask & (distance_mm > reach_mm / 3) & (distance_mm < reach_mm)
        if around.sum() < 5 * len(frames):
            break
        contrast = smooth[:, kidney].mean(axis=1) - smooth[:, around].mean(axis=1)
        weights = np.linalg.solve(np.cov(smooth[:, around]) + np.diag(RIDGE * contrast**2 + 1e-12), contrast)
        clutter = (weights @ smooth[:, around]).std() / max(weights @ contrast, 1e-12)
        image = grid.blur(np.tensordot(weights, frames, 1), float(np.clip(clutter / EDGE_NOISE, *EDGE_BLUR_MM)))
        floor, plateau = np.median(image[around]), np.percentile(image[kidney], PLATEAU)
        bright = gaining & (distance_mm < reach_mm) & (image >= floor + EDGE_LEVEL * (plateau - floor))
        kidney = grid.hull(piece_at(bright, brightest(image, kidney)))
    return kidney
