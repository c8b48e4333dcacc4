"""From the kidneys' outlines to numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import pdist

from scinti.core.errors import AnalysisError
from scinti.core.result import Missing, Value
from scinti.core.study import Floats, Mask, Side, View
from scinti.exams.kidney.background import RING_MM, Background, find_backgrounds, ring_around
from scinti.exams.kidney.grid import Grid

from .features import FEATURES, THIRDS
from .find import Found

NO_CONTRAST = "the outlines hold no more than their background; check the image, or outline it with --rois"


@dataclass(frozen=True, kw_only=True, eq=False)
class Measured:
    values: Mapping[str, Value]
    backgrounds: Mapping[Side, Background]
    back_counts: Mapping[Side, float]
    front_counts: Mapping[Side, float]  # Empty with no anterior view.
    ratios: Mapping[Side, float]  # Of each kidney's counts to its background.
    two_views: bool  # Whether relative function is from the geometric mean.


def measure_kidneys(found: Found) -> Measured:
    """Relative function by the geometric mean (Piepsz and others, Eur J Nucl Med 2001; 28:BP37)."""
    grid, back, kidneys = found.grid, found.back, found.kidneys
    backgrounds = _backgrounds(grid, back, kidneys)
    back_counts = {side: float(np.sum(own.net_weights(own.counted) * back)) for side, own in backgrounds.items()}
    if min(back_counts.values()) <= 0:
        raise AnalysisError(NO_CONTRAST)
    totals = {side: float(back[own.counted].sum()) for side, own in backgrounds.items()}
    ratios = {side: total / max(total - back_counts[side], 1e-3 * total) for side, total in totals.items()}
    front_counts = {}
    if found.front is not None:
        for side, own in _backgrounds(grid, found.front, kidneys).items():
            front_counts[side] = float(np.sum(own.from_front.net_weights(own.counted) * found.front))
    two_views = min(front_counts.values(), default=0) > 0
    counts = {side: (back_counts[side] * front_counts[side]) ** 0.5 for side in kidneys} if two_views else back_counts

    values: dict[str, Value] = {f.name: Missing("no functioning kidney was found on this side") for f in FEATURES}
    for side in Side:
        values[f"{side}_function_pct"] = 100 * counts.get(side, 0.0) / sum(counts.values())
        values[f"{side}_posterior_function_pct"] = 100 * back_counts.get(side, 0.0) / sum(back_counts.values())
    for side, own in backgrounds.items():
        measures = _shape(grid, back, own, sized=found.images[View.POSTERIOR].pixel_mm is not None)
        values |= {f"{side}_{name}": value for name, value in (measures | {"background_ratio": ratios[side]}).items()}
    return Measured(
        values=values,
        backgrounds=backgrounds,
        back_counts=back_counts,
        front_counts=front_counts,
        ratios=ratios,
        two_views=two_views,
    )


def _backgrounds(grid: Grid, image: Floats, kidneys: Mapping[Side, Mask]) -> dict[Side, Background]:
    clear = ~grid.grown(np.any(list(kidneys.values()), axis=0), RING_MM[0])
    rings = {side: ring_around(grid, grid.distance_mm(mask, 2 * RING_MM[1]), clear) for side, mask in kidneys.items()}
    return find_backgrounds(grid, image, kidneys, rings, {})


def _shape(grid: Grid, image: Floats, own: Background, *, sized: bool) -> dict[str, Value]:
    points_mm = grid.points_mm(own.kidney)
    axis = np.linalg.eigh(np.cov(points_mm.T, bias=True))[1][:, 1]
    along_mm = (grid.down_mm * axis[0] + grid.across_mm * axis[1]) * np.copysign(1, axis[0])
    third = np.digitize(along_mm, np.linspace(along_mm[own.kidney].min(), along_mm[own.kidney].max(), 4)[1:-1])
    counts = np.array([np.sum(own.net_weights(own.counted & (third == k)) * image) for k in range(len(THIRDS))])
    values: dict[str, Value] = {
        f"{name}_third_pct": float(100 * c / counts.sum()) for name, c in zip(THIRDS, counts, strict=True)
    }
    if not sized:
        return values | dict.fromkeys(
            ("length_mm", "area_cm2"), Missing("the pixel size is not recorded; give --pixel-mm")
        )
    rim_mm = grid.points_mm(own.kidney & ~ndimage.binary_erosion(own.kidney))
    length_mm = pdist(rim_mm).max(initial=0) + np.mean(grid.pixel_mm) / 2  # Pixels' centres fall short of the ends.
    return values | {"length_mm": float(length_mm), "area_cm2": len(points_mm) * grid.pixel_mm2 / 100}
