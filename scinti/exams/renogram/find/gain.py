"""Where tracer is taken up. Kidneys alone gain counts after the first minute, while the blood's level falls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats, Mask
from scinti.exams.kidney.grid import Pixel, brightest, piece_at

from .body import Body
from .clock import Window
from .series import Series

EARLY_S = (0.0, 55.0)
QUICK_S = (65.0, 145.0)  # Ends before a healthy kidney's pelvis fills.
SLOW_S = (90.0, 280.0)  # For a faint kidney, which needs the counts and drains late.
SEARCH_BLUR_SHARES = (0.04, 0.026)  # Of the trunk's width, down and across: a small kidney's shape.
SURROUND_BLUR_SHARE = 0.09  # A kidney stands out from a blur this wide.
MIN_SIGNIFICANCE = 5.5  # Standard deviations of counting noise; noise alone reaches 4 somewhere in a trunk.
MIN_GAIN_SHARE = 0.04  # Of the counts there. Less is a difference between other tissues.
RISE_WEIGHT = 3.0  # A third of a gain must be a real rise. A full bladder gains by merely keeping its counts.
ORGAN_GAIN = 1.25  # Liver and spleen gain less than this factor; what gains more is kidney.


@dataclass(frozen=True, eq=False)
class Gain:
    """What each pixel gains between two windows, beyond what the liver or the spleen on its side does."""

    blobs: Floats  # At a kidney's scale, and less its surroundings.
    significance: Floats  # `blobs` over its counting noise; zero where no kidney could be.

    def summit(self, area: Mask) -> Pixel | None:
        """The highest significant peak. The slope of something outside the area does not count."""
        summits = area & self._summits
        return brightest(self.blobs, summits) if summits.any() else None

    def core(self, summit: Pixel, level: float = 0.5) -> Mask:
        return piece_at(self.blobs >= level * self.blobs[summit], summit)

    @cached_property
    def _summits(self) -> Mask:
        summits: Mask = (self.significance > MIN_SIGNIFICANCE) & (self.blobs >= ndimage.maximum_filter(self.blobs, 3))
        return summits


def gain_in(series: Series, body: Body, late_s: Window) -> Gain:
    grid, blur_mm = series.grid, (SEARCH_BLUR_SHARES[0] * body.width_mm, SEARCH_BLUR_SHARES[1] * body.width_mm)
    early, late = (grid.blur(series.image(window), blur_mm) for window in (EARLY_S, late_s))
    factor = np.ones_like(early)
    for half in body.halves.values():
        factor[half] = _organ_factor(early[half & body.trunk], late[half & body.trunk])

    def blobs_of(smooth: Floats) -> Floats:
        level, top = np.percentile(smooth[body.trunk][::3], [50, 90]).tolist()
        # Clipped, or the rim of an organ that loses counts would look like a gain.
        return smooth - grid.blur(smooth.clip(level, top), SURROUND_BLUR_SHARE * body.width_mm)

    blobs = np.minimum(blobs_of(late - factor * early), RISE_WEIGHT * blobs_of(late - early))
    noise = np.sqrt(grid.blur_variance(series.variance(late_s) + factor**2 * series.variance(EARLY_S), blur_mm)) + 1e-12
    possible = body.trunk & (blobs > MIN_GAIN_SHARE * late)
    return Gain(blobs, possible * blobs / noise)


def _organ_factor(early: Floats, late: Floats) -> float:
    """How the counts of the brightest organs change, kidneys aside."""
    other = late < ORGAN_GAIN * early
    if not other.any():
        return 1.0
    bright = other & (early + late >= np.percentile((early + late)[other], 80))
    return float(np.median(late[bright] / early[bright]))
