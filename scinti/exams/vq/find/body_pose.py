"""Lays ventilation on perfusion as one body in three dimensions, from all views together.

Between the two scans the patient may lean, stoop and twist, breathe to another depth, and the mediastinum may shift.
Each such move of the body moves every view in its own way: a lean turns the posterior view, for example, and hardly
changes a lateral one. So few numbers must explain all the views, and a defect in one place cannot bend the fit to it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats, View
from scinti.exams.imaging.masks import Indices, span
from scinti.exams.imaging.registration import Moves, fitted_moves

from .chest_grid import WAIST
from .fit_ventilation import FIRST_SAGS, LUNG_LEVEL, MOST_SAG, MOST_STRETCH, borders

CELL = 1.8  # The size of the view stack's cells over that of the chest grid's.
# A move of its usual size costs as much as a misfit of this size, summed over the cells as squares.
USUAL_MISFIT = 0.6
USUAL_SHIFT_CELLS, USUAL_TURN, USUAL_ZOOM = 3.0, 0.025, 0.012  # The usual moves of one view by itself.
# A usual chest's cross-section, in half widths of the chest: how far out each lung's centre lies, and its radii.
LUNG_CENTRE, LUNG_WIDTH, LUNG_DEPTH = 0.55, 0.45, 0.7
FADING = 1.0  # Counts fall by e to this power for each half width of chest that they cross.
MEDIASTINUM_DRAG = 0.4  # A shift of the mediastinum drags the lungs along with this sigma, in half widths.
GUTTER = 6  # The views are fitted as one tall image, with this many rows between them.


class Pose(NamedTuple):
    """How ventilation's body lies on perfusion's. Angles are in radians, and the rest are shares."""

    lean: float = 0.0
    stoop: float = 0.0
    twist: float = 0.0
    stretch: float = 0.0  # Of the whole lungs' height.
    sag: float = 0.0  # The further stretch of both bases.
    uneven_sag: float = 0.0  # The same of the right base, and the opposite of the left.
    widening: float = 0.0
    mediastinum: float = 0.0  # Its shift to the right, in half widths of the chest.

    @property
    def taller(self) -> float:
        """The lungs' height on ventilation over that on perfusion."""
        return 1 + self.stretch + self.sag * (1 - WAIST)


USUAL = Pose(0.07, 0.06, 0.12, 0.04, 0.12, 0.035, 0.02, 0.04)
MOST = Pose(0.3, 0.3, 0.4, MOST_STRETCH, MOST_SAG, MOST_SAG / 2, 0.08, 0.15)


@dataclass(frozen=True, eq=False)
class Registration:
    pose: Pose
    flows: Mapping[View, Floats]  # [down or across, row, column]: how many cells further on ventilation shows a cell.

    def laid_on_perfusion(self, ventilation: Floats, view: View) -> Floats:
        if view not in self.flows:
            return ventilation
        places = np.indices(ventilation.shape) + self.flows[view]
        laid: Floats = ndimage.map_coordinates(ventilation, places, order=3, mode="nearest").clip(0)
        return laid


def body_motion(down: Floats, forward: Floats, right: Floats, height: float) -> Floats:
    """`[down, forward or right; …; move]`: how far a unit of each move in `Pose` takes each point.

    Lengths are in half widths of the chest, from the middle of the lungs.
    """
    down, forward, right = np.broadcast_arrays(down, forward, right)
    base, none = np.maximum(down - (WAIST - 0.5) * height, 0), np.zeros_like(down)
    dragged = np.exp(-0.5 * (right / MEDIASTINUM_DRAG) ** 2)
    moves = [
        (-right, none, down),
        (-forward, down, none),
        (none, right, -forward),
        (down, none, none),
        (base, none, none),
        (base * np.clip(right / 0.3, -1, 1), none, none),
        (none, forward, right),
        (none, none, dragged),
    ]
    return np.moveaxis(np.array(moves, np.float32), 0, -1)


def register(pairs: Mapping[View, tuple[Floats, Floats]], half_width: float) -> Registration:
    """`pairs` has each view's perfusion and ventilation, already shifted into line, with ordinary lung near 1."""
    if not pairs:
        return Registration(Pose(), {})
    perfusion, ventilation = np.array(list(pairs.values())).swapaxes(0, 1)
    # Xenon in the body can reach a third of the lung level, so ventilation must be brighter to count.
    lung = np.maximum(perfusion, ventilation / 2) >= min(LUNG_LEVEL, perfusion.max())
    apex, base = span(lung[0] if lung[0].any() else lung.any(axis=0), 0)
    motions = [_motion(view, lung.shape[1:], (apex, base), half_width) for view in pairs]
    every_other = np.indices(lung.shape[1:]).sum(axis=0) % 2 == 0 if len(pairs) > 2 else True
    views, rows, columns = np.nonzero(ndimage.maximum_filter(lung, (1, 5, 5)) & every_other)
    usual = np.array([*USUAL, *(USUAL_SHIFT_CELLS, USUAL_SHIFT_CELLS, USUAL_TURN, USUAL_ZOOM) * len(pairs)])
    moves = Moves(
        cells=np.array([rows + views * (lung.shape[1] + GUTTER), columns]),
        motion=_joined(np.array(motions)[views, :, rows, columns].swapaxes(0, 1), views, len(pairs)),
        stiffness=USUAL_MISFIT / usual**2,
        limits=np.array([*MOST, *5 * usual[len(MOST) :]]),
    )
    # The first match was by the whole lungs, so a start with other bases also moves the apices back into place.
    starts = [np.array([*Pose(sag=sag), *(-sag * 0.2 * (base - apex), 0, 0, 0) * len(pairs)]) for sag in FIRST_SAGS]
    fixed, moving = (
        np.concatenate([np.pad(borders(image, CELL), ((0, GUTTER), (0, 0))) for image in images])
        for images in (perfusion, ventilation)
    )
    pose, own = np.split(fitted_moves(fixed, moving, moves, starts), [len(USUAL)])
    flows = [motion @ np.append(pose, sizes) for motion, sizes in zip(motions, own.reshape(-1, 4), strict=True)]
    return Registration(Pose(*pose.tolist()), dict(zip(pairs, flows, strict=True)))


def _joined(motion: Floats, views: Indices, count: int) -> Floats:
    """The moves of all views together. The pose is shared, and each view's own moves act on its own cells alone."""
    shared, own = np.split(motion, [len(USUAL)], axis=-1)
    return np.concatenate([shared, *(own * (views == view)[:, None] for view in range(count))], axis=-1)


def _motion(view: View, shape: tuple[int, ...], ends: tuple[int, int], half_width: float) -> Floats:
    """`[down or across, row, column, move]` in cells. The moves are the pose's, and a shift, turn and zoom."""
    down = (np.arange(shape[0]) - np.mean(ends))[:, None] + np.zeros(shape[1])
    across = np.arange(shape[1]) - (shape[1] - 1) / 2 + np.zeros_like(down)
    places, depths = _depths(view)
    depth = np.interp(across / half_width, places, depths)
    cos, sin = math.cos(math.radians(view.angle_deg)), math.sin(math.radians(view.angle_deg))
    way = -1 if view.from_front else 1  # Every view is turned so that it is seen from behind.
    sideways = way * across / half_width
    forward, right = depth * cos - sideways * sin, depth * sin + sideways * cos
    sinks, advances, slides = half_width * body_motion(down / half_width, forward, right, np.ptp(ends) / half_width)
    one, none = np.ones_like(down), np.zeros_like(down)
    own = np.moveaxis(np.array([[one, none, -across, down], [none, one, down, across]]), 1, -1)
    return np.concatenate([[sinks, way * (slides * cos - advances * sin)], own], axis=-1, dtype=np.float32)


@cache
def _depths(view: View) -> tuple[Floats, Floats]:
    """Places across a view, and the mean depth from which each gets its counts in a usual chest, in half widths."""
    places = np.linspace(-1.2, 1.2, 49)
    cos, sin = math.cos(math.radians(view.angle_deg)), math.sin(math.radians(view.angle_deg))
    depth, sideways = places[:, None], places * (-1 if view.from_front else 1)
    forward, right = depth * cos - sideways * sin, depth * sin + sideways * cos
    lung = np.exp(-((((np.abs(right) - LUNG_CENTRE) / LUNG_WIDTH) ** 2 + (forward / LUNG_DEPTH) ** 2) ** 2))
    weights = lung * np.exp(-FADING * depth) + 1e-12
    return places, (weights * depth).sum(axis=0) / weights.sum(axis=0)
