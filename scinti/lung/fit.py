"""Fitting ventilation to perfusion, on the parts of the grid where the two agree."""

from typing import NamedTuple

import numpy as np

from ..study import Floats
from .arrays import interpolate, smooth, where

# Of the lung level, round by round: larger differences between tracers are disease, and lose their weight.
TOLERANCES = (0.1, 0.1, 0.07, 0.06, 0.06, 0.06)
EXCESS_TOLERANCE = 0.25  # Disease seldom leaves more perfusion than ventilation, but a stomach must not count.
# Moves are down and across in cells, a turn in radians, and a stretch over the lungs' height.
LONGEST_STEP = np.array([2, 2, 0.05, 0.05])
SETTLED_STEP = np.array([0.05, 0.05, 0.001, 0.002])
LEAST_TURN = 0.01  # Less moves no part of a lung by 2 mm, and is not worth interpolating again.
LEAST_STRETCH, MOST_STRETCH = 0.015, 0.2  # Less is the fit's own scatter between tracers; more is beyond a deep breath.
# Weak priors on the four looks and the four moves, which matter only where little lung is left to fit.
STIFFNESS = np.array([1e-6, 1e-2, 1e-2, 1e3, 1e-2, 1e-2, 20.0, 20.0])
APEX_LEVEL, APART_CELLS = 0.45, 3  # Apices this far apart suggest that lost bases have misled the first match.


class Fit(NamedTuple):
    shift: Floats
    turn: float
    stretch: float


def fit(perfusion: Floats, ventilation: Floats) -> Fit:
    """Of two images that are roughly in line, with ordinary lung near 1."""
    layers = np.stack([ventilation, smooth(ventilation, 4.0), *np.gradient(smooth(ventilation, 1.0))])
    perfused, ventilated = (int(np.argmax(image.max(axis=1) > APEX_LEVEL)) for image in (perfusion, ventilation))
    starts = (0, ventilated - perfused) if abs(ventilated - perfused) >= APART_CELLS else (0,)
    _, moves = max((_refined(perfusion, layers, start) for start in starts), key=lambda found: found[0])
    turn, stretch = moves[2:].tolist()
    return Fit(moves[:2], turn if abs(turn) > LEAST_TURN else 0.0, 1 + stretch * (abs(stretch) > LEAST_STRETCH))


def _refined(perfusion: Floats, layers: Floats, start_rows: int) -> tuple[float, Floats]:
    """How much of perfusion then agrees, and the moves that Gauss–Newton steps lead to."""
    rows, columns = (2 * at for at in where((np.maximum(layers[1], perfusion) > 0.15)[::2, ::2]))
    middle = (np.array(perfusion.shape) - 1) / 2
    target, down, across = perfusion[rows, columns], rows - middle[0], columns - middle[1]
    moves = np.array([start_rows, 0.0, 0.0, 0.0])
    weight = np.where(target > 0.6 * layers[0, (rows + start_rows).clip(0, len(perfusion) - 1), columns], 1.0, 0.05)
    for tolerance in TOLERANCES:
        at = rows + moves[0] - moves[2] * across + moves[3] * down, columns + moves[1] + moves[2] * down
        value, haze, slope_down, slope_across = interpolate(layers, *at)
        # The tracers also differ in scatter, in background and in their gradient from apex to base.
        looks = value, haze, np.ones_like(value), value * down
        slopes = slope_down, slope_across, slope_across * down - slope_down * across, slope_down * down
        terms = np.array([*looks, *slopes])
        weighted = terms * weight
        pull = weighted @ target
        pull[6:] -= STIFFNESS[6:] * moves[2:]
        solution = np.linalg.solve(weighted @ terms.T + np.diag(STIFFNESS), pull)
        misfit = target - solution @ terms
        weight = _agreement(misfit, tolerance)
        step = solution[4:] / max(solution[0] + solution[1], 0.5)
        moves += step.clip(-LONGEST_STEP, LONGEST_STEP)
        moves[3] = min(max(moves[3], -MOST_STRETCH), MOST_STRETCH)
        if (np.abs(step) < SETTLED_STEP).all():
            break
    return float(_agreement(misfit, TOLERANCES[-1]) @ target), moves


def _agreement(misfit: Floats, tolerance: float) -> Floats:
    agreement: Floats = 1 / (1 + np.maximum(misfit / EXCESS_TOLERANCE, -misfit / tolerance) ** 2) ** 2
    return agreement
