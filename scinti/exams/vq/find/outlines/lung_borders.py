"""Each lung's border on each image."""

from dataclasses import dataclass

import numpy as np
import skimage
from scipy import ndimage

from scinti.core.study import SIDES_FROM_BEHIND, Floats, Labels, Mask, Side
from scinti.exams.imaging.masks import Indices, quantile, smooth, span, water
from scinti.exams.vq.find.align_views import Chest, background
from scinti.exams.vq.find.chest_grid import Plane
from scinti.exams.vq.find.still_images import Role

from .midline import beside, straight_midline, valley

# This share of a blur with this sigma is subtracted. The image then turns negative just outside any edge.
SHARPENING, SHARPENING_CELLS = 0.73, 2.5
# Lung beside the midline is seen through the spine or the heart, so it is brightened by up to this share.
MEDIAL_GAIN = 0.18
# The border lies at a share of the level at which the lung's edges are steepest. Blur and scatter make a lung look
# larger, so that share (the second values) rises with the halo around the lungs (the first values).
HALOS, BORDERS = (0.2, 0.3), (0.065, 0.21)
ROUNDING_CELLS = 1.2  # The sigma that smooths the border, which noise would leave ragged.
# Values are capped at this multiple of the border level before smoothing, or bright lung would push its border out.
SURE = 3.0
FAINTEST_BORDER = 0.015  # The border never lies below this share of the lung level.
SCATTER, SCATTER_CELLS = 0.3, 7.0  # At most this share of the counts is scatter, which spreads with this sigma.
FAINTEST_LUNG = 0.03  # Lung exceeds the scatter and the background by at least this share of the lung level.
NECK = 0.6  # A row whose peak is below this share of the rows above and below it parts two pieces.
LEAST_LUNG = 0.03  # A side with less than this share of the other lung's counts has no lung.
SPECK = 0.004  # A piece with less than this share of the lungs' area is noise.
# A piece above or below the lungs may be a base or an apex that a defect has cut off. It is kept if it has this share
# of its lung's width, or lies above with this share of its area; and if the chest is then no taller than this many
# times its width.
ISLAND_WIDTH, APEX_AREA, TALLEST = 0.7, 0.35, 1.15


@dataclass(frozen=True, kw_only=True, eq=False)
class Outline:
    """What the automatic outlining saw on one image. All but `labels` are on the grid."""

    labels: Labels  # On the image's own matrix, from behind.
    midline: Floats  # A column for each row.
    sides: Labels  # The side of the midline that each cell lies on.
    foreign: Mask  # Bright enough for lung, but outside the chest.
    background: float  # Counts per pixel in the tissue below the lungs.


@dataclass(frozen=True, eq=False)
class _Draft:
    """What one image shows before it is compared with the others."""

    background: float
    midline: Floats
    sides: Labels
    height: Floats  # Above 1 where there is activity enough for lung.
    pieces: Indices


def outline(chest: Chest, lone_side: Side | None = None) -> dict[Role, Outline]:
    """With `lone_side`, everything is that lung."""
    line = beside(chest, lone_side) if lone_side else straight_midline(chest)
    top, bottom = span(chest.bright, 0)
    rows = slice(top, bottom + 1)
    drafts = {role: _draft(chest, role, line, rows) for role in chest.planes}
    cores = np.max([_cores(draft.pieces, draft.sides, chest.bright, rows) for draft in drafts.values()], axis=0)
    on_all_tracers = np.ones_like(chest.bright)
    for tracer in {tracer for tracer, _ in drafts}:
        on_all_tracers &= np.any([draft.height > 1 for role, draft in drafts.items() if role[0] is tracer], axis=0)
    outlines = {}
    for role, draft in drafts.items():
        plane, active = chest.planes[role], draft.height > 1
        lungs = np.where(_in_chest(draft.pieces, active, cores, on_all_tracers), draft.sides, 0)
        counts = {side: float(np.sum(plane.values[lungs == side.value] - draft.background)) for side in Side}
        for side in Side:
            if counts[side] < LEAST_LUNG * counts[side.other]:
                lungs[lungs == side.value] = 0
        outlines[role] = Outline(
            labels=_on_image(plane, lungs, draft.sides, draft.height),
            midline=draft.midline,
            sides=draft.sides,
            foreign=active & (lungs == 0),
            background=draft.background,
        )
    return outlines


def _draft(chest: Chest, role: Role, line: Floats, rows: slice) -> _Draft:
    values = chest.planes[role].values
    tissue = background(values, chest.bright)
    relative = (values - tissue) / chest.levels[role]
    midline, (low, high) = valley(relative, line), map(np.uint8, SIDES_FROM_BEHIND)
    sides = np.where(np.arange(values.shape[1]) > midline[:, None], high, low)
    height = _above_border(relative, sides, rows)
    return _Draft(tissue, midline, sides, height, _pieces(height, sides))


def _above_border(relative: Floats, sides: Labels, rows: slice) -> Floats:
    """The sharpened image, scaled so that each lung's border lies at 1."""
    capped = relative.clip(0, 1.5)  # A hot spot's steep flanks are not the lung's edge.
    sharp = relative * (1 + MEDIAL_GAIN * water(np.minimum(capped, 1))) - SHARPENING * smooth(capped, SHARPENING_CELLS)
    lung, right = capped[rows], sides == Side.RIGHT.value
    steepness = (lung[2:, 1:-1] - lung[:-2, 1:-1]) ** 2 + (lung[1:-1, 2:] - lung[1:-1, :-2]) ** 2
    on_right = steepness * right[rows][1:-1, 1:-1]
    levels = ((own * lung[1:-1, 1:-1]).sum() / (own.sum() + 1e-6) + 1e-6 for own in (on_right, steepness - on_right))
    edge = np.where(right, *levels)
    above_scatter = (relative - SCATTER * smooth(relative.clip(0, 5), SCATTER_CELLS)) / FAINTEST_LUNG
    # The halo is read in a ring 2 to 4 cells outside a first, rough outline.
    nearness = smooth((sharp > 0.15 * edge) & (above_scatter > 1), 2.0)
    ring = (nearness > 0.02) & (nearness < 0.15)
    halo = quantile((relative / edge)[ring], 0.5) if ring.any() else 0.0
    border = np.maximum(float(np.interp(halo, HALOS, BORDERS)) * edge, FAINTEST_BORDER)
    ragged = np.minimum(sharp / border, above_scatter)
    height: Floats = np.maximum(ragged - SURE, 0) + smooth(ragged.clip(-1, SURE), ROUNDING_CELLS)
    # The lungs stay two regions even where they touch.
    height[:, 1:][right[:, 1:] != right[:, :-1]] = height[:, :-1][right[:, 1:] != right[:, :-1]] = 0
    height[1:][right[1:] != right[:-1]] = height[:-1][right[1:] != right[:-1]] = 0
    return height


def _pieces(height: Floats, sides: Labels) -> Indices:
    """The active regions, numbered, and cut at necks so that a stomach is apart from the base that it touches."""
    profiles = np.array([(height * (sides == side.value)).max(axis=1) for side in Side])
    necks = profiles < NECK * (profiles + water(profiles))
    necks[:, 1:-1] &= profiles[:, 1:-1] <= np.minimum(profiles[:, :-2], profiles[:, 2:])
    regions: Indices = ndimage.label((height > 1) & ~np.where(sides == Side.RIGHT.value, *necks[..., None]))[0]
    return regions


def _cores(regions: Indices, sides: Labels, bright: Mask, rows: slice) -> Labels:
    """The main piece of each lung: the one with most bright cells or, in a faint lung, the largest level with the
    other.
    """
    cores = np.zeros_like(sides)
    for side in Side:
        own = (sides[rows] == side.value) & (regions[rows] > 0)
        if own.any():
            cores[regions == np.bincount(regions[rows][own], 0.05 + bright[rows][own]).argmax()] = side
    return cores


def _in_chest(regions: Indices, active: Mask, cores: Labels, on_all_tracers: Mask) -> Mask:
    """The active cells, less specks and the pieces that lie outside the chest."""
    if not cores.any():
        return cores > 0
    (top, bottom), (first, last) = span(cores, 0), span(cores, 1)
    areas = [np.count_nonzero(cores == side.value) for side in Side]
    width = (last - first + 1) * (2 if min(areas) < LEAST_LUNG * max(areas) else 1)  # Of the chest, with both lungs.
    speck = SPECK * sum(areas)
    kept = np.zeros_like(active)
    for number, (rows, columns) in enumerate(ndimage.find_objects(regions), 1):
        piece = regions[rows, columns] == number
        if np.count_nonzero(piece) < speck or not first <= (columns.start + columns.stop - 1) / 2 <= last:
            continue
        level = top <= (rows.start + rows.stop - 1) / 2 <= bottom
        wide = np.count_nonzero((piece & on_all_tracers[rows, columns]).any(axis=0)) > ISLAND_WIDTH * width / 2
        apex = rows.start < top and np.count_nonzero(piece) > APEX_AREA * max(areas)
        fits = max(bottom, rows.stop) - min(top, rows.start) < TALLEST * width
        if level or ((wide or apex) and fits):
            kept[rows, columns] |= piece
    kept[1:-1] |= active[1:-1] & kept[:-2] & kept[2:]  # A neck between two pieces of lung.
    # Noise leaves pinholes in faint lung.
    filled: Mask = skimage.morphology.remove_small_holes(kept, max_size=int(2.5 * speck))
    return filled


def _on_image(plane: Plane, lungs: Labels, sides: Labels, height: Floats) -> Labels:
    """The labels on the image's own matrix. Interpolating the height places the border to within a pixel."""
    height = np.where(lungs > 0, height.clip(1.01, SURE), np.maximum(height, 0) * (height <= 1))
    signed = plane.to_image(np.where(sides == Side.RIGHT.value, height, -height))
    labels: Labels = (signed > 1) * np.uint8(Side.RIGHT) + (signed < -1) * np.uint8(Side.LEFT)
    return labels
