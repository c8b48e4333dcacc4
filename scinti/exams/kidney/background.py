"""What lies over and under each kidney, interpolated from a ring around it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scinti.core.study import Floats, Mask, Side

from .grid import Grid

SPILL_MM = 6.0  # The camera blurs a kidney's counts this far past its outline.
RING_MM = (6.0, 16.0)  # The background is read in a ring between these distances from the outline.
INTERPOLATION_MM = 14.0  # The ring is interpolated across the kidney with a Gaussian of this sigma.
# Subtracting the ring's whole level would be too much, because the kidney takes the place of about 4 cm of tissue. So
# the first share of its soft tissue is subtracted, and the second share of any liver or spleen, of which only a thin
# edge lies over the kidney. Both were chosen on simulated studies.
TISSUE_BEHIND, ORGAN_BEHIND = 0.85, 0.45
# The part of a ring below this percentile, after smoothing with this sigma, is soft tissue alone.
TISSUE_PERCENTILE, TISSUE_BLUR_MM = 40, 6.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Background:
    grid: Grid
    kidney: Mask
    counted: Mask  # The kidney, its pelvis, and as far as the camera blurs them.
    ring: Mask
    tissue: Mask
    organ_share: float = ORGAN_BEHIND

    @cached_property
    def _share_of_ring(self) -> Floats:
        """For each pixel, the factor that turns the blurred ring into the background there."""
        return np.where(self.kidney, self.organ_share, 1) / self.grid.blur(self.ring, INTERPOLATION_MM)

    @property
    def from_front(self) -> "Background":
        """The same for the anterior view. There the liver lies in front of the kidney, and counts in full."""
        return replace(self, organ_share=TISSUE_BEHIND)

    def net_weights(self, weights: Floats | Mask) -> Floats:
        """Weights that, multiplied with any frame and summed, give a region's counts less their background.

        With I the ring interpolated to a pixel and T the mean of its soft tissue, the background is
        TISSUE_BEHIND · T + organ_share · (I − T) within the outline, and I in the margin.
        """
        interpolated = self.ring * self.grid.blur_transposed(weights * self._share_of_ring, INTERPOLATION_MM)
        tissue = (TISSUE_BEHIND - self.organ_share) * float(np.sum(weights * self.kidney)) / self.tissue.sum()
        net: Floats = weights - interpolated - tissue * self.tissue
        return net


def ring_around(grid: Grid, distance_mm: Floats, *allowed: Mask) -> Mask:
    """The background ring of a kidney, within the first of the `allowed` areas that leaves any of it."""
    whole = (distance_mm > RING_MM[0]) & (distance_mm <= max(RING_MM[1], RING_MM[0] + 1.5 * max(grid.pixel_mm)))
    choices = (*(whole & area for area in allowed), distance_mm > 0)
    return next((choice for choice in choices if choice.any()), distance_mm <= 0)


def find_backgrounds(
    grid: Grid, image: Floats, kidneys: Mapping[Side, Mask], rings: Mapping[Side, Mask], pelves: Mapping[Side, Mask]
) -> dict[Side, Background]:
    away_mm = {side: grid.distance_mm(kidney | pelves.get(side, False), SPILL_MM) for side, kidney in kidneys.items()}
    level = grid.blur(image, TISSUE_BLUR_MM)
    return {
        side: Background(
            grid=grid,
            kidney=kidneys[side],
            counted=away_mm[side] <= np.minimum(SPILL_MM, away_mm.get(side.other, np.inf)),
            ring=ring,
            tissue=ring & (level <= np.percentile(level[ring], TISSUE_PERCENTILE)),
        )
        for side, ring in rings.items()
    }
