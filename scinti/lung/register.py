"""Finding the chest on each image, and laying one grid over all of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..errors import AnalysisError
from ..study import Floats, Mask, View
from .grid import Plane, extent, smooth, span, water
from .images import Image, Role

SURVEY_CELLS, COARSEST_SURVEY_MM = 64, 9.0  # Across the field, for the first look.
FEWEST_LUNG_CELLS = 50  # Of the survey's; a smaller patch cannot set the grey scale.
BRIGHT = 0.45  # Of the lung level: above xenon in tissue, below most of a working lung.
FOCUS_AREA = 0.15  # Of the largest bright region; smaller ones may be thyroid, stomach or injection site.
FOCUS_LEVEL = 4.0  # A separate region that peaks this far above the lung level is not lung.
CELLS_PER_SIZE = 42  # Size is the root of the lungs' area; this makes cells of about 4 mm in an adult.
MOST_CELLS = 200  # A side of the grid; only scattered activity asks for more.
STAYING_PUT = 0.5  # What a match loses at a shift of one chest size, so that a lone lung is not laid on its fellow.
SAME_POSITION = 0.07  # Of the size. Opposite views that agree this well are taken as simultaneous.
FIT_ROUNDS = 5
FIT_TOLERANCE = 0.1  # Of the lung level: larger differences between tracers are disease, and lose their weight.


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
        role: _silhouette(Plane(image=image, shape=(rows, columns), cell_mm=survey_mm, centre_mm=np.zeros(2)).values)
        for role, image in images.items()
    }
    # From here to the planes, lengths are in cells of the survey.
    size = np.sqrt(max(np.count_nonzero(silhouette > BRIGHT) for silhouette in silhouettes.values()))
    if not size:
        raise AnalysisError("not a lung scan: there are no counts but at the very edge; check the file")
    cell, shifts = size / CELLS_PER_SIZE, _shifts(silhouettes, size)
    union = np.max([ndimage.shift(silhouettes[role], -shifts[role], order=1) for role in images], axis=0)
    centre, box = _box(union > min(BRIGHT, union.max() / 2), size)
    rows, columns = np.rint(np.minimum(box / cell, MOST_CELLS)).astype(int).tolist()
    offset = centre - (np.array(union.shape) - 1) / 2
    planes = {
        role: Plane(image=images[role], shape=(rows, columns), cell_mm=cell * survey_mm, centre_mm=(offset + shift) * survey_mm)
        for role, shift in shifts.items()
    }
    corner = centre - cell * (np.array([rows, columns]) - 1) / 2
    union = ndimage.affine_transform(union, [cell, cell], corner, (rows, columns), order=1)
    bright = union >= min(BRIGHT, union.max())
    levels = {role: _level(plane.values[bright]) for role, plane in planes.items()}
    if pair := paired_roles(planes):
        perfusion, ventilation = pair
        planes[ventilation] = _fit(planes[ventilation], levels[ventilation], planes[perfusion].values / levels[perfusion])
    return Chest(planes, levels, bright)


def _shifts(silhouettes: Mapping[Role, Floats], size: float) -> dict[Role, Floats]:
    """Of each image from the first."""
    first, *others = silhouettes
    shifts: dict[Role, Floats] = {first: np.zeros(2)}
    for role in others:
        shift, _ = best_shift(silhouettes[first] ** 2, silhouettes[role] ** 2, size)
        # The heart's shadow differs between views, and would pull a pair from a dual-head camera out of line.
        opposite = shifts.get((role[0], View.POSTERIOR))
        shifts[role] = opposite if opposite is not None and np.hypot(*shift - opposite) < SAME_POSITION * size else shift
    return shifts


def _box(bright: Mask, size: float) -> tuple[Floats, Floats]:
    """The centre, height and width of a box with room for faint lung: beyond either end, or all of one lung."""
    height, width = extent(bright, 0), extent(bright, 1)
    profile = bright.sum(axis=0).astype(float)
    two_lungs = width > 0.8 * height and water(profile).max() > 0.4 * profile.max()
    box = max(height, 0.8 * width) + 0.7 * size, 1.45 * width if two_lungs else 4.4 * max(width, height / 2)
    return np.array([np.mean(span(bright, axis)) for axis in (0, 1)]), np.array(box)


def paired_roles(roles: Mapping[Role, object]) -> tuple[Role, Role] | None:
    """Perfusion and ventilation in the same view, the posterior one for choice."""
    for view in (View.POSTERIOR, View.ANTERIOR):
        pair = [role for role in roles if role[1] is view]
        if len(pair) == 2:
            return pair[0], pair[1]
    return None


def _level(values: Floats) -> float:
    """The mean that weights each cell by its counts, so that defects do not lower it. Hot spots are capped."""
    capped = np.minimum(values, 1.5 * np.percentile(values, 90)) + 1e-12
    return float(capped @ capped / capped.sum())


def _silhouette(values: Floats) -> Floats:
    """The image as a share of a first guess at the lung level, capped at 1 and rid of separate foci."""
    ranked = np.sort(values, axis=None)[::-1]
    least = FEWEST_LUNG_CELLS
    # The level whose slab holds the most counts is neither a small hot focus's nor the dim body's.
    level = max(ranked[least + np.argmax((ranked**1.5 * np.arange(ranked.size))[least:])], 1e-3 * ranked[0])
    regions, count = ndimage.label(values > BRIGHT * level)
    areas = np.bincount(regions.ravel())
    areas[0] = 0
    foci = areas < FOCUS_AREA * areas.max()
    foci[regions[values > FOCUS_LEVEL * level]] = True
    foci[0] = foci[areas.argmax()] = False
    silhouette: Floats = np.minimum(values / level, 1)
    if count > 1 and foci.any():
        silhouette[ndimage.maximum_filter(foci[regions], 3)] = 0
    return silhouette


def best_shift(fixed: Floats, moving: Floats, size: float) -> tuple[Floats, float]:
    """How many cells further on `moving` shows what `fixed` does, and their correlation there."""
    shape = tuple(-(-3 * n // 32) * 16 for n in fixed.shape)  # Padded by half, to a length that transforms quickly.
    spectra = np.fft.rfft2(np.stack([fixed, moving]), shape)
    match = np.fft.irfft2(spectra[0].conj() * spectra[1], shape)
    down, across = (np.fft.fftfreq(n, 1 / n) for n in shape)
    cost = STAYING_PUT * np.minimum(np.hypot(down[:, None], across) / size, 1)
    row, column = np.unravel_index(np.argmax(match * (1 - cost)), shape)
    around = np.arange(-1, 2)
    peaks = match[(row + around) % shape[0], column], match[row, (column + around) % shape[1]]
    slopes, curvatures = np.array([((c - a) / 2, max(2 * b - a - c, 1e-9)) for a, b, c in peaks]).T
    within = np.clip(slopes / curvatures, -1, 1)  # The top of a parabola through the three nearest shifts.
    correlation = (match[row, column] + slopes @ within / 2) / (np.linalg.norm(fixed) * np.linalg.norm(moving) + 1e-12)
    return np.array([down[row], across[column]]) + within, float(correlation)


def _fit(ventilation: Plane, level: float, perfusion: Floats) -> Plane:
    """Refine shift and turn by Gauss–Newton steps, on the cells where the two tracers agree."""
    moving = ventilation.values / level
    layers = np.stack([moving, smooth(moving, 4.0), *np.gradient(smooth(moving, 0.8))])
    cells = np.argwhere((np.maximum(layers[1], perfusion) > 0.15)[::2, ::2]).T * 2
    middle = (np.array(moving.shape)[:, None] - 1) / 2
    target, (down, across) = perfusion[tuple(cells)], cells - middle
    shift, turn = np.zeros(2), 0.0
    weight = np.where(target > 0.6 * moving[tuple(cells)], 1.0, 0.05)
    # Weak priors, which matter only where little lung is left to fit.
    stiffness = np.diag([1e-6, 1e-2, 1e-2, 1e3, 1e-2, 1e-2, 20.0])
    for _ in range(FIT_ROUNDS):
        at = middle + shift[:, None] + np.stack([down - turn * across, across + turn * down])
        value, haze, slope_down, slope_across = (ndimage.map_coordinates(x, at, order=1) for x in layers)
        # The tracers also differ in scatter, in background and in their gradient from apex to base.
        terms = np.stack(
            [
                value,
                haze,
                np.ones_like(value),
                value * down,
                slope_down,
                slope_across,
                slope_across * down - slope_down * across,
            ]
        )
        pull = (terms * weight) @ target
        pull[6] -= stiffness[6, 6] * turn
        solution = np.linalg.solve((terms * weight) @ terms.T + stiffness, pull)
        weight = 1 / (1 + ((target - solution @ terms) / FIT_TOLERANCE) ** 2) ** 2
        step = solution[4:] / max(solution[0] + solution[1], 0.5)
        shift, turn = shift + np.clip(step[:2], -2, 2), turn + float(np.clip(step[2], -0.05, 0.05))
    return replace(ventilation, centre_mm=ventilation.centre_mm + shift * ventilation.cell_mm, turn=turn)
