"""Defects that one tracer shows by itself: hollows in a lung, and levels where it falls short of its fellow."""

import numpy as np
from scipy import ndimage

from ..result import Value
from ..study import Floats, Labels, Mask, Side
from .grid import smooth, water
from .scan import Scan

HOLLOW = 0.7  # Of the rim: deeper than ribs, scapulae and noise make.
THIN = 0.1  # Of the lung level. Added to both terms of a quotient, it keeps thin lung at the edges from ruling it.
SMALLEST_DEFECT_CELLS = 8  # About 1.5 cm² in an adult, the size of the camera's blur.


def below_rim(relative: Floats, sides: Labels) -> Floats:
    """Counts over those of the lower rim of any valley, along rows or columns, that crosses the same lung."""
    depth = np.zeros_like(relative)
    for side in Side:
        own = np.minimum(relative, 1.3) * (sides == side)
        depth += np.maximum(water(own), water(own.T).T) * (sides == side)
    share: Floats = (relative + THIN) / (relative + depth + THIN)
    return share


def without_specks(mask: Mask) -> Mask:
    regions, _ = ndimage.label(mask)
    kept: Mask = mask & (np.bincount(regions.ravel()) >= SMALLEST_DEFECT_CELLS)[regions]
    return kept


def perfusion_defects(scan: Scan) -> dict[str, Value]:
    relative, sides = smooth(scan.relative, 1.0), scan.automatic.sides
    share = below_rim(relative, sides)
    profiles = {side: np.sum(relative * (scan.cells == side), axis=1) for side in Side}
    values: dict[str, Value] = {}
    for side in Side:
        lung = _spanned(scan.cells == side)
        other = profiles[side.other]
        measures = {
            "defect": np.mean(share[lung] < HOLLOW) if lung.any() else 1.0,
            "defect_depth": 1 - share[lung].min() if lung.any() else 1.0,
            "shortfall": np.maximum(other - profiles[side], 0).sum() / other.sum() if other.any() else 0.0,
        }
        values |= {f"{side}_perfusion_{name}_pct": 100 * float(value) for name, value in measures.items()}
    return values


def _spanned(mask: Mask) -> Mask:
    """An outline with the bites out of it put back."""
    heights = mask.astype(np.float32)
    spanned: Mask = heights + water(heights) + water(heights.T).T > 0
    return spanned
