"""Lays ventilation on perfusion by the lungs' borders, which stay in place however much tracer lies within them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats
from scinti.exams.imaging.masks import gaussian, span
from scinti.exams.imaging.registration import Moves, fitted_moves

from .chest_grid import WAIST, Breath

BORDER_CELLS = 1.5  # Borders are found at this sigma. In an adult it is about 6 mm, the camera's own blur.
# In lung levels. These limits keep background noise and hot spots from being taken for borders.
NOISE_FLOOR, HOT_CEILING = 0.02, 1.5
# All borders are scaled to one contrast within this sigma, except those fainter than the second value.
CONTRAST_CELLS, LEAST_CONTRAST_LEVELLED = 3.0, 0.01
LUNG_LEVEL = 0.25  # Cells above this share of the lung level are used in the fit.
# The moves are down and across in cells, a turn in radians, a stretch of the whole lungs, and one of their bases.
STIFFNESS = np.array([1e-3, 1e-3, 200.0, 500.0, 25.0])
LEAST_TURN = 0.01  # A smaller turn, in radians, moves no part of a lung by 2 mm and is ignored.
LEAST_STRETCH = 0.015  # A smaller stretch is within the fit's own scatter, and is ignored.
# Not even a deep breath stretches the whole lungs, or their bases, by more than this.
MOST_STRETCH, MOST_SAG = 0.2, 0.4
# If the apices lie this far apart, missing bases may have misled the first match, so the fit also starts from the
# apices.
APART_CELLS = 3
# The fit finds a border only from within a few cells, so it starts three times: bases level, higher and lower.
FIRST_SAGS = (0.0, -0.2, 0.2)


class Fit(NamedTuple):
    shift: Floats
    turn: float
    breath: Breath


def borders(relative: Floats, cell: float = 1.0) -> Floats:
    """The Laplacian of counts in which ordinary lung is near 1, scaled to be as strong in faint lung as in bright.

    `cell` is the size of the image's cells over that of the chest grid's.
    """
    root = np.sqrt(relative.clip(0, HOT_CEILING) + NOISE_FLOOR, dtype=np.float32)
    twice = 2 * np.eye(root.ndim, dtype=int)
    laplacian = np.sum([gaussian(root, BORDER_CELLS / cell, orders) for orders in twice.tolist()], axis=0) / cell**2
    contrast = gaussian(laplacian**2, CONTRAST_CELLS / cell, [0] * root.ndim) + LEAST_CONTRAST_LEVELLED**2
    levelled: Floats = laplacian / np.sqrt(contrast)
    return levelled


def fit(perfusion: Floats, ventilation: Floats) -> Fit:
    """The moves that lay ventilation on perfusion. Both must be roughly in line, with ordinary lung near 1."""
    # Xenon in the body can reach a third of the lung level, so ventilation must be brighter to count.
    lung = np.maximum(perfusion, ventilation / 2) >= min(LUNG_LEVEL, perfusion.max())
    (apex, base), middle = span(lung, 0), (np.array(lung.shape) - 1) / 2
    waist = apex + WAIST * (base - apex)
    cells = 2 * np.array(np.nonzero(ndimage.binary_dilation(lung, iterations=4)[::2, ::2]))
    down, across = cells - middle[:, None]
    one, zero = np.ones_like(down), np.zeros_like(down)
    motion = np.array([[one, zero, -across, down, np.maximum(cells[0] - waist, 0)], [zero, one, down, zero, zero]])
    limits = np.array([np.inf, np.inf, np.inf, MOST_STRETCH, MOST_SAG])
    allowed = Moves(cells, motion.transpose(0, 2, 1), STIFFNESS, limits)
    starts = [np.array([-sag * (base - waist) / 2, 0, 0, 0, sag]) for sag in FIRST_SAGS]
    perfused, ventilated = (int(np.argmax(image.max(axis=1) > LUNG_LEVEL)) for image in (perfusion, ventilation))
    if abs(ventilated - perfused) >= APART_CELLS:
        starts.append(np.array([ventilated - perfused, 0, 0, 0, 0.0]))
    moves = fitted_moves(borders(perfusion), borders(ventilation), allowed, starts)
    turn, stretch, sag = moves[2:].tolist()
    if abs(stretch) + abs(sag) * (1 - WAIST) < LEAST_STRETCH:
        stretch = sag = 0.0
    return Fit(moves[:2], turn if abs(turn) > LEAST_TURN else 0.0, Breath(1 + stretch, sag / (1 + stretch), waist))
