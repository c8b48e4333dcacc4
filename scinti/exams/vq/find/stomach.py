"""The stomach, which free pertechnetate or swallowed aerosol shows just below the left lung."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from skimage.segmentation import watershed

from scinti.core.study import Floats, Mask, Side
from scinti.exams.imaging.masks import bridge, span

from .outlined_lungs import Lungs, Outlined
from .still_images import Image, Role

# A stomach is a round peak of about this radius, where a lung's base would taper. The further it lies below the right
# base (in heights of that lung), the lower the peak that counts (in lung levels).
RADIUS_CELLS, DEPTHS, PEAKS = 8, (-0.05, 0.15, 0.45), (0.7, 0.3, 0.12)
SURELY_LUNG = 0.85  # This share of the left lung's expected height, from the apex down, is never taken for stomach.


def stomach_peaks(lungs: Lungs, scan: Outlined) -> Mask:
    """The cells of the left outline that stand out as a stomach does."""
    if len(lungs.masks) < len(Side):
        return np.zeros_like(scan.cells, bool)
    apex, base = span(lungs.masks[Side.RIGHT], 0)
    # Ventilation may have been stretched down to meet perfusion's stomach.
    height = (base - apex) * min(each.plane.breath.taller for each in lungs.scans.values())
    depth = (np.arange(len(scan.cells)) - apex - height) / (height + 1)
    peaks = (scan.relative - bridge(scan.relative, RADIUS_CELLS)) * (scan.cells == Side.LEFT.value)
    found: Mask = peaks > np.interp(depth, DEPTHS, PEAKS, left=np.inf)[:, None]
    return found


def without_stomach(lungs: Lungs, left_rows: Floats) -> Mapping[Role, Image]:
    """The images that show a stomach below where the left lung should end, each with the stomach hidden."""
    parted, (apex, base) = {}, left_rows
    for role, scan in lungs.scans.items():
        rows = np.arange(len(scan.cells))[:, None]
        if (peak := stomach_peaks(lungs, scan) & (rows > base)).any():
            lung = (rows < apex + SURELY_LUNG * (base - apex)) | (scan.cells == Side.RIGHT.value)
            stomach = watershed(-scan.relative, np.where(peak, 2, lung.astype(int))) == 2
            hidden = scan.plane.to_image(stomach.astype(np.uint8)) > 0
            earlier = scan.image.hidden
            parted[role] = replace(scan.image, hidden=hidden if earlier is None else hidden | earlier)
    return parted
