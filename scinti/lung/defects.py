"""Defects that one tracer shows by itself: hollows in a lung, and levels where it falls short of its fellow."""

import numpy as np
from scipy import ndimage

from ..result import Value
from ..study import Floats, Labels, Mask, Side
from .grid import bridge, smooth, water
from .scan import Scan

CHORDS_CELLS = (14, 7, 4)  # Half lengths, from a lobe's size to a subsegment's.
HOLLOW = 0.75  # Of the envelope: deeper than ribs, scapulae and noise make.
THIN = 0.1  # Of the lung level. Added to both terms of a quotient, it keeps thin lung at the edges from ruling it.
SMALLEST_DEFECT_CELLS = 8  # About 1.5 cm² in an adult, the size of the camera's blur.


def below_envelope(relative: Floats, labels: Labels) -> Floats:
    """Counts over those of a taut sheet laid on each lung. A healthy lung's image is convex, and touches it."""
    envelope = relative.copy()
    for side, box in zip(Side, ndimage.find_objects(labels, len(Side)), strict=True):
        if box:
            lung = labels[box] == side
            sheet = np.where(lung, relative[box], -np.inf)
            for reach in CHORDS_CELLS:
                sheet = np.where(lung, np.maximum(sheet, bridge(sheet, reach, -np.inf)), -np.inf)
            envelope[box][lung] = sheet[lung]
    share: Floats = (relative + THIN) / (envelope + THIN)
    return share


def unbitten(labels: Labels) -> Labels:
    """Outlines with the bites that defects take out of them put back."""
    whole = labels.copy()
    for side in Side:
        lung = (labels == side).view(np.uint8)
        whole[(whole == 0) & ((water(lung) > 0) | (water(lung.T).T > 0))] = side
    return whole


def without_specks(mask: Mask) -> Mask:
    regions, _ = ndimage.label(mask)
    kept: Mask = mask & (np.bincount(regions.ravel()) >= SMALLEST_DEFECT_CELLS)[regions]
    return kept


def perfusion_defects(scan: Scan) -> dict[str, Value]:
    relative, labels = smooth(scan.relative, 1.0), unbitten(scan.cells)
    share = below_envelope(relative, labels)
    profiles = {side: np.sum(relative * (scan.cells == side), axis=1) for side in Side}
    values: dict[str, Value] = {}
    for side in Side:
        lung = labels == side
        other = profiles[side.other]
        measures = {
            "defect": np.mean(share[lung] < HOLLOW) if lung.any() else 1.0,
            "defect_depth": 1 - share[lung].min() if lung.any() else 1.0,
            "shortfall": np.maximum(other - profiles[side], 0).sum() / other.sum() if other.any() else 0.0,
        }
        values |= {f"{side}_perfusion_{name}_pct": 100 * float(value) for name, value in measures.items()}
    return values
