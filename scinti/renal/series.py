"""A dynamic acquisition as the analysis sees it: from behind, in decay-corrected counts per second."""

from dataclasses import dataclass, replace

import numpy as np

from ..errors import AnalysisError
from ..study import HALF_LIFE_S, Acquisition, Floats, Mask, Nuclide, Tracer, from_behind
from .clock import Clock, Window
from .grid import Grid

MIN_FRAMES = 6
USUAL_FIELD_MM = 480.0  # Sizes the filters where the pixel size is unknown. No feature is measured with it.


@dataclass(frozen=True, eq=False)
class Series:
    counts: Floats  # [frame, row, column]
    per_second: Floats  # Turns each frame's counts into a decay-corrected rate.
    clock: Clock
    grid: Grid

    @classmethod
    def of(cls, acquisition: Acquisition) -> "Series":
        frames, rows, columns = acquisition.counts.shape
        if frames < MIN_FRAMES or acquisition.start_s is None or acquisition.duration_s is None:
            raise AnalysisError(
                f"the image has {frames} frame{'s' * (frames > 1)}, so it is not a renogram; give the dynamic series"
            )
        clock = Clock(acquisition.start_s - acquisition.start_s[0], acquisition.duration_s)
        pixel_mm = USUAL_FIELD_MM / max(rows, columns)
        return cls(
            np.ascontiguousarray(from_behind(acquisition.counts, acquisition.view)),
            2 ** (clock.middle_s / half_life_s(acquisition)) / clock.duration_s,
            clock,
            Grid((rows, columns), acquisition.pixel_mm or (pixel_mm, pixel_mm)),
        )

    def since(self, zero_s: float) -> "Series":
        return replace(self, clock=self.clock.since(zero_s))

    def image(self, window: Window) -> Floats:
        """The mean count rate of each pixel."""
        return self.combined(self.clock.weights(*window) * self.per_second)

    def variance(self, window: Window) -> Floats:
        """The counting noise of `image`."""
        return self.combined((self.clock.weights(*window) * self.per_second) ** 2)

    def combined(self, weights: Floats) -> Floats:
        """The weighted sum of the frames, or one for each row of weights."""
        used = np.flatnonzero(np.atleast_2d(weights).any(axis=0))
        span = slice(used[0], used[-1] + 1) if used.size else slice(1)
        sums: Floats = weights[..., span].astype(np.float32) @ self.counts.reshape(len(self.counts), -1)[span]
        return sums.reshape(*weights.shape[:-1], *self.grid.shape)

    def curve(self, weights: Floats | Mask) -> Floats:
        """The count rate in each frame of a region, or of any weighted sum of pixels."""
        rows = np.flatnonzero(weights.any(axis=1))
        span = slice(rows[0], rows[-1] + 1) if rows.size else slice(1)
        counts = self.counts[:, span].reshape(len(self.counts), -1) @ weights[span].ravel().astype(np.float32)
        rate: Floats = counts * self.per_second
        return rate


def half_life_s(acquisition: Acquisition) -> float:
    """Infinite where decay is not to be corrected: it has been, or the label is one of two iodines."""
    nuclide = acquisition.nuclide or (None if acquisition.tracer is Tracer.HIPPURAN else Nuclide.TC99M)
    return np.inf if acquisition.decay_corrected or nuclide is None else HALF_LIFE_S[nuclide]
