"""Finds the chest on the anterior and posterior images, and lays one grid over all of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage

from scinti.core.errors import AnalysisError
from scinti.core.study import Floats, Mask, View
from scinti.exams.imaging.masks import extent, quantile, span, water, widen
from scinti.exams.imaging.registration import best_shifts, correlation, distances
from scinti.exams.vq.tracers import LungTracer

from .chest_grid import Plane
from .fit_ventilation import fit
from .still_images import Image, Role

# The first look uses this many cells across the field, and none larger than this.
SURVEY_CELLS, COARSEST_SURVEY_MM = 64, 9.0
FEWEST_LUNG_CELLS = 50  # A bright patch with fewer cells is a hot spot, and must not set the level of the lungs.
BRIGHT = 0.45  # Above this share of the lung level, a cell is surely lung. Xenon in the body stays below it.
# A bright region with less than this share of the largest one's area may be thyroid, stomach or a vein.
FOCUS_AREA = 0.15
# A region that peaks at this many lung levels is no lung either, unless it has this share of that area.
FOCUS_LEVEL, HOT_FOCUS_AREA = 4.0, 0.5
# The chest's size is the square root of the lungs' area. This gives cells of about 4 mm in an adult.
CELLS_PER_SIZE = 42
MOST_CELLS = 200  # The most cells along a side of the grid. Only scattered activity would need more.
# The share of the correlation that a shift of one chest size costs, so that the nearer of two equal matches wins.
SHIFT_PENALTY = 0.5
LONE_WIDTH = 0.7  # An image whose lungs span less than this share of another image's may show only one lung.
# The widths are compared at both of these levels, because the missing lung may be faint on the other image.
LONE_LEVELS = (BRIGHT, 0.25)
# Each column is scaled by the brightest of this many neighbours, which is under half a lung's width.
LEVELLING_CELLS = 5
# Columns below this share of the lung level are not raised further, as they may be xenon in the body.
FAINTEST_LEVELLED = 0.4
# A lone lung may shift by at most this share of the chest's size, or it could be laid on the other lung.
LONE_REACH = 0.35
# Opposite views that agree within this share of the chest's size were taken together, and get one shift.
SAME_POSITION = 0.07
# The background is read between these numbers of rows below the lungs, where their blur has ended.
BELOW_CELLS = (5, 13)


@dataclass(frozen=True, eq=False)
class Chest:
    planes: Mapping[Role, Plane]
    levels: Mapping[Role, float]  # Counts per pixel in ordinary lung.
    bright: Mask  # Surely lung on some image.


def find_chest(images: Mapping[Role, Image]) -> Chest:
    field_mm = np.max([np.multiply(image.counts.shape, image.spacing_mm) for image in images.values()], axis=0)
    survey_mm = min(float(np.sqrt(field_mm.prod())) / SURVEY_CELLS, COARSEST_SURVEY_MM)
    rows, columns = np.ceil(field_mm / survey_mm - 1e-6).astype(int).tolist()
    silhouettes = {
        role: silhouette_of(Plane(image=image, shape=(rows, columns), cell_mm=survey_mm, centre_mm=np.zeros(2)).values)
        for role, image in images.items()
    }
    # From here to the planes, lengths are in cells of the survey.
    size = math.sqrt(max(np.count_nonzero(silhouette > BRIGHT) for silhouette in silhouettes.values()))
    if not size:
        raise AnalysisError("not a lung scan: there are no counts but at the very edge; check the file")
    cell, shifts = size / CELLS_PER_SIZE, _shifts(silhouettes, size)
    middle = (np.array([rows, columns]) - 1) / 2
    moved = [ndimage.shift(silhouettes[role], -shifts[role], order=1) for role in images]
    union = np.max(moved, axis=0)
    centre, box = _box(union > min(BRIGHT, union.max() / 2), size)
    box = np.minimum(box, 2 * (middle + np.abs(centre - middle)) + 0.2 * size)  # Little beyond the field.
    rows, columns = (4 * np.rint(np.minimum(box / cell, MOST_CELLS) / 4)).astype(int).tolist()
    offset_mm = (centre - middle) * survey_mm
    grid = partial(Plane, shape=(rows, columns), cell_mm=float(cell * survey_mm))
    planes = {role: grid(image=images[role], centre_mm=offset_mm + shifts[role] * survey_mm) for role in images}
    corner = centre - cell * (np.array([rows, columns]) - 1) / 2
    union = ndimage.affine_transform(union, (cell, cell), corner, (rows, columns), order=1)
    bright = union >= min(BRIGHT, union.max())
    levels = {role: _level(plane.values, bright) for role, plane in planes.items()}
    fits = {}
    for pair in pairs_of(planes):
        fits[pair[1]] = fit(*((planes[r].values - background(planes[r].values, bright)) / levels[r] for r in pair))
    for role, plane in planes.items():
        if role in fits:
            shift, turn, breath = fits[role]
            planes[role] = replace(plane, centre_mm=plane.centre_mm + shift * plane.cell_mm, turn=turn, breath=breath)
        elif fits and role[0] is LungTracer.VENTILATION:
            planes[role] = replace(plane, breath=next(iter(fits.values())).breath)
    return Chest(planes, levels, bright)


def _shifts(silhouettes: Mapping[Role, Floats], size: float) -> dict[Role, Floats]:
    """The shift of each image from the first one, in cells of the first look."""
    first, *others = silhouettes
    shifts: dict[Role, Floats] = {first: np.zeros(2)}
    widths = {role: (values.max(axis=0)[:, None] > LONE_LEVELS).sum(axis=0) for role, values in silhouettes.items()}
    for role in others:
        narrow, wide = np.sort([widths[first], widths[role]], axis=0)
        reach = LONE_REACH * size if (narrow < LONE_WIDTH * wide).any() else np.inf
        shift = best_shift(_levelled(silhouettes[first]), _levelled(silhouettes[role]), size, reach)
        # The heart's shadow differs between views, and would pull a pair from a dual-head camera out of line.
        opposite = shifts.get((role[0], View.POSTERIOR))
        if opposite is not None and np.hypot(*shift - opposite) < SAME_POSITION * size:
            shift = opposite
        shifts[role] = shift
    return shifts


def _levelled(silhouette: Floats) -> Floats:
    """Raises a faint lung to the other's level. Otherwise the brighter lungs of two tracers could be matched."""
    levels = ndimage.maximum_filter1d(silhouette.max(axis=0), LEVELLING_CELLS)
    levelled: Floats = (silhouette / np.maximum(levels, FAINTEST_LEVELLED)) ** 2
    return levelled


def _box(bright: Mask, size: float) -> tuple[Floats, Floats]:
    """The centre, height and width of a box with room for faint lung beyond either end, or for a whole missing lung."""
    height, width = extent(bright, 0), extent(bright, 1)
    profile = bright.sum(axis=0, dtype=np.float32)
    two_lungs = width > 0.8 * height and water(profile).max() > 0.4 * profile.max()
    box = max(height, 0.8 * width) + 0.7 * size, 1.45 * width if two_lungs else 4.4 * max(width, height / 2)
    return np.array([np.mean(span(bright, axis)) for axis in (0, 1)]), np.array(box)


def pairs_of(roles: Mapping[Role, object]) -> list[tuple[Role, Role]]:
    """Perfusion and ventilation in each view that has both, the posterior one first."""
    pairs = (((LungTracer.PERFUSION, view), (LungTracer.VENTILATION, view)) for view in View)
    return [pair for pair in pairs if pair[0] in roles and pair[1] in roles]


def background(values: Floats, bright: Mask) -> float:
    """Counts per pixel in the tissue below the lungs."""
    stop, (first, last) = span(bright, 0)[1] + 1, span(bright, 1)
    below = values[min(stop + BELOW_CELLS[0], len(values) - 1) : stop + BELOW_CELLS[1], first : last + 1]
    return quantile(below, 0.25)  # Low, since stomach and kidneys lie here too.


def _level(values: Floats, bright: Mask) -> float:
    """The counts in ordinary lung. Each cell is weighted by its counts, so that defects do not lower the mean."""
    lung = values[bright].astype(float)
    capped = np.minimum(lung, 1.5 * quantile(lung, 0.9)) + (1e-5 * values.max() or 1.0)  # It must never be zero.
    return float(capped @ capped / capped.sum())


def silhouette_of(values: Floats) -> Floats:
    """The image over a first guess at the lung level, capped at 1, and without small foci outside the lungs."""
    ranked = np.sort(values, axis=None)[::-1]
    # Lung is the level that is both high and widespread: a hot focus is high but small, and the body wide but dim.
    slabs = ranked * np.sqrt(ranked) * np.arange(ranked.size)
    level = max(ranked[FEWEST_LUNG_CELLS + slabs[FEWEST_LUNG_CELLS:].argmax()], 1e-3 * ranked[0])
    regions, count = ndimage.label(values > BRIGHT * level)
    areas = np.bincount(regions.ravel())
    areas[0] = 0
    hot = np.bincount(regions[values > FOCUS_LEVEL * level], minlength=len(areas)) > 0
    foci = areas < np.where(hot, HOT_FOCUS_AREA, FOCUS_AREA) * areas.max()
    foci[0] = False
    silhouette: Floats = np.minimum(values / level, 1)
    if count > 1 and foci.any():
        silhouette[widen(foci[regions], 1)] = 0
    return silhouette


def best_shift(fixed: Floats, moving: Floats, size: float, reach: float) -> Floats:
    """How many cells further on `moving` shows what `fixed` does. It looks at most `reach` cells to either side."""
    within = len(fixed) // 2, int(min(reach + 1, fixed.shape[1] // 2))
    preference = 1 - SHIFT_PENALTY * np.minimum(distances(within) / size, 1)
    shift: Floats = best_shifts(correlation(moving[None, None], fixed[None], within), preference)[0]
    return shift
