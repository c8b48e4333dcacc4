"""Each lung's border on each image."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..study import SIDES_FROM_BEHIND, Floats, Labels, Mask, Side
from .grid import Plane, extent, smooth, span, water
from .images import Role
from .midline import high_side, straight_midline
from .register import Chest

SHARPENING, SHARPENING_CELLS = 0.7, 2.5  # Unsharp mask: it turns negative just outside an edge, however bright.
MEDIAL_GAIN = 0.2  # Lung that borders the midline is seen through spine or heart, and looks dimmer than it is.
# The border is a share of the level at which a lung's edges are steepest. It rises with the halo of blur and scatter
# around the lungs, measured on the same scale, because a blurred lung looks larger than it is.
HALOS, BORDERS = (0.15, 0.3), (0.08, 0.28)
FAINTEST_BORDER = 0.015  # Of the lung level.
SCATTER, SCATTER_CELLS = 0.3, 7.0  # An upper bound on the share of counts that is scatter, and its Gaussian sigma.
FAINTEST_LUNG = 0.03  # Of the lung level, above scatter and background.
NECK = 0.6  # Rows that dip below this share of those above and below part one piece from the next.
LEAST_LUNG = 0.03  # Of the other lung's counts.
SPECK = 0.004  # Of the lungs' area.
ISLAND_WIDTH = 0.7  # A piece beyond the lungs' ends is a cut-off base or apex only if nearly as wide as its lung,
TALLEST = 1.15  # and if it leaves the chest no taller than this many widths.


@dataclass(frozen=True, kw_only=True, eq=False)
class Outline:
    """What the automatic outlining saw on one image. All but `labels` are on the grid."""

    labels: Labels  # On the image's own matrix, from behind.
    sides: Labels  # The side of the midline that each cell lies on.
    foreign: Mask  # Bright enough for lung, but outside the chest.
    background: float  # Counts per pixel in the tissue below the lungs.

    @property
    def midline(self) -> Floats:
        """A column for each row."""
        columns: Floats = np.count_nonzero(self.sides == SIDES_FROM_BEHIND[0], axis=1) - 0.5
        return columns


def outline(chest: Chest) -> dict[Role, Outline]:
    line = straight_midline(chest)
    backgrounds, sides, heights, pieces = {}, {}, {}, {}
    for role, plane in chest.planes.items():
        backgrounds[role] = _background(plane.values, chest.bright)
        relative = (plane.values - backgrounds[role]) / chest.levels[role]
        sides[role] = np.array(SIDES_FROM_BEHIND, dtype=np.uint8)[high_side(relative, line).astype(int)]
        heights[role] = _above_border(relative, sides[role], chest.bright)
        pieces[role] = {side: _pieces(heights[role] * (sides[role] == side)) for side in Side}
    cores = np.zeros_like(chest.bright)
    for regions in (regions for by_side in pieces.values() for regions in by_side.values()):
        cores |= _largest(regions, chest.bright)
    tracers = {tracer for tracer, _ in heights}
    on_all_tracers = np.all([np.any([h > 1 for r, h in heights.items() if r[0] is t], axis=0) for t in tracers], axis=0)
    outlines = {}
    for role, plane in chest.planes.items():
        active = heights[role] > 1
        lungs = np.zeros_like(sides[role])
        for side in Side:
            lungs[_lung(pieces[role][side], active & (sides[role] == side), cores, on_all_tracers)] = side
        counts = np.bincount(lungs.ravel(), plane.values.ravel() - backgrounds[role], len(Side) + 1)[1:]
        if counts.min() < LEAST_LUNG * counts.max():
            lungs[lungs == counts.argmin() + 1] = 0
        foreign = active & (lungs == 0)
        labels = _on_image(plane, lungs, sides[role], heights[role])
        outlines[role] = Outline(labels=labels, sides=sides[role], foreign=foreign, background=backgrounds[role])
    return outlines


def _background(values: Floats, bright: Mask) -> float:
    bottom, (first, last) = span(bright, 0)[1], span(bright, 1)
    below = values[min(bottom + 6, len(values) - 1) : bottom + 14, first : last + 1]
    return float(np.sort(below, axis=None)[below.size // 4])


def _above_border(relative: Floats, sides: Labels, bright: Mask) -> Floats:
    """The sharpened image in units of each lung's border level, which its own edges set."""
    capped = np.clip(relative, 0, 1.5)  # A hot spot's steep flanks are not the lung's edge.
    sharp = relative * (1 + MEDIAL_GAIN * water(np.minimum(capped, 1))) - SHARPENING * smooth(capped, SHARPENING_CELLS)
    top, bottom = span(bright, 0)
    steepness = np.sum(np.square(np.gradient(capped[top : bottom + 1])), axis=0).ravel()
    side_of = sides[top : bottom + 1].ravel()
    edges = np.bincount(side_of, steepness * capped[top : bottom + 1].ravel(), 3) + 1e-12
    edges /= np.bincount(side_of, steepness, 3) + 1e-6
    edge = edges[sides]
    above_scatter = (relative - SCATTER * smooth(np.clip(relative, 0, 5), SCATTER_CELLS)) / FAINTEST_LUNG
    nearness = smooth(((sharp > 0.15 * edge) & (above_scatter > 1)).astype(float), 2.0)
    ring = (nearness > 0.02) & (nearness < 0.15)
    halo = np.median(relative[ring] / edge[ring]) if ring.any() else 0.0
    border = np.maximum(np.interp(halo, HALOS, BORDERS) * edge, FAINTEST_BORDER)
    height: Floats = np.minimum(sharp / border, above_scatter)
    # The lungs stay two regions even where they touch.
    height[:, 1:][sides[:, 1:] != sides[:, :-1]] = height[:, :-1][sides[:, 1:] != sides[:, :-1]] = 0
    return height


def _pieces(height: Floats) -> Labels:
    """One side's active regions, numbered, and cut at necks so that a stomach is apart from the base it touches."""
    profile = np.maximum(height.max(axis=1), 0)
    surface = profile + water(profile)
    neck = (profile < NECK * surface) & (profile <= ndimage.minimum_filter1d(profile, 3))
    regions: Labels = ndimage.label((height > 1) & ~neck[:, None])[0]
    return regions


def _largest(regions: Labels, bright: Mask) -> Mask:
    """The piece with the most bright lung, or of a faint lung the largest that is level with its fellow."""
    top, bottom = span(bright, 0)
    score = np.bincount(regions[top : bottom + 1].ravel(), 0.05 + bright[top : bottom + 1].ravel())
    score[0] = 0
    chosen: Mask = (regions == score.argmax()) & (regions > 0)
    return chosen


def _lung(regions: Labels, active: Mask, cores: Mask, on_all_tracers: Mask) -> Mask:
    """The active cells of one side, less the pieces that lie outside the chest."""
    if not cores.any():
        return cores
    (top, bottom), (first, last) = span(cores, 0), span(cores, 1)
    width, speck = last - first + 1, SPECK * np.count_nonzero(cores)
    kept, foreign = np.zeros_like(active), np.zeros_like(active)
    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        piece = regions == number
        if np.count_nonzero(piece) < speck:
            continue
        beside = not first <= (columns.start + columns.stop - 1) / 2 <= last
        level = top <= (rows.start + rows.stop - 1) / 2 <= bottom
        wide = np.count_nonzero((piece & on_all_tracers).any(axis=0)) > ISLAND_WIDTH * width / 2
        fits = max(bottom, rows.stop) - min(top, rows.start) < TALLEST * width
        (kept if not beside and (level or (wide and fits)) else foreign)[piece] = True
    if not kept.any():
        return kept
    top, bottom = span(kept, 0)
    necks = active & (regions == 0)
    necks[:top] = necks[bottom + 1 :] = False
    return _filled(kept | necks)


def _filled(mask: Mask) -> Mask:
    """Without the pinholes that noise leaves in faint lung."""
    outside, _ = ndimage.label(~mask)
    small = np.bincount(outside.ravel()) < 5 * SPECK * np.count_nonzero(mask)
    filled: Mask = mask | small[outside]
    return filled


def _on_image(plane: Plane, lungs: Labels, sides: Labels, height: Floats) -> Labels:
    """Interpolating the height, not the mask, places the border to within a pixel on any matrix."""
    height = np.where(lungs > 0, np.clip(height, 1.01, 3), np.where(height > 1, 0, np.maximum(height, 0)))
    labels: Labels = plane.to_image(sides, order=0) * (plane.to_image(height) > 1)
    return labels
