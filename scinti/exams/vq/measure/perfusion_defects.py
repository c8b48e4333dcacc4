"""The defects that perfusion shows by itself: hollows within a lung, and levels at which it has less than the other
lung.
"""

import numpy as np
from scipy import ndimage

from scinti.core.result import Value
from scinti.core.study import Floats, Labels, Side
from scinti.exams.imaging.masks import bridge, smooth, water
from scinti.exams.vq.find.outlined_lungs import Outlined

# Hollows are bridged over twice these lengths, from the size of a lobe to that of a subsegment.
CHORDS_CELLS = (14, 7, 4)
HOLLOW = 0.75  # A defect has less than this share of the counts around it. Ribs, shoulder blades and noise take less.
# This share of the lung level is added to both terms of a quotient, so that thin lung at the edges does not dominate.
THIN = 0.1


def below_envelope(relative: Floats, labels: Labels) -> Floats:
    """The counts over those of a taut sheet laid over each lung. A healthy lung is convex, and so is 1 everywhere."""
    envelope = relative.copy()
    for side, box in zip(Side, ndimage.find_objects(labels, len(Side)), strict=True):
        if box:
            lung = labels[box] == side.value
            outside = np.where(lung, np.float32(0), -np.inf)
            sheet = relative[box] + outside
            for reach in CHORDS_CELLS:
                sheet = np.maximum(sheet, bridge(sheet, reach, -np.inf)) + outside
            envelope[box][lung] = sheet[lung]
    share: Floats = (relative + THIN) / (envelope + THIN)
    return share


def unbitten(labels: Labels) -> Labels:
    """The outlines with their notches filled in, since a defect at the edge is still lung."""
    whole = labels.copy()
    for side in Side:
        lung = (labels == side.value).view(np.uint8)
        whole[(whole == 0) & ((water(lung) > 0) | (water(lung.T).T > 0))] = side
    return whole


def defect_values(scan: Outlined) -> dict[str, Value]:
    relative, labels = smooth(scan.relative, 1.0), unbitten(scan.cells)
    share = below_envelope(relative, labels)
    profiles = {side: np.sum(relative * (scan.cells == side.value), axis=1) for side in Side}
    values: dict[str, Value] = {}
    for side in Side:
        lung = labels == side.value
        other = profiles[side.other]
        measures = {
            "defect": np.mean(share[lung] < HOLLOW) if lung.any() else 1.0,
            "defect_depth": 1 - share[lung].min() if lung.any() else 1.0,
            "shortfall": np.maximum(other - profiles[side], 0).sum() / other.sum() if other.any() else 0.0,
        }
        values |= {f"{side}_perfusion_{name}_pct": 100 * float(value) for name, value in measures.items()}
    return values
