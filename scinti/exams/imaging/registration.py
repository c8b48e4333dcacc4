"""Lays one image on another: a search for the shift by cross-correlation, and a fit of finer moves from there.

scikit-image's `phase_cross_correlation` cannot limit the shift or prefer a small one. Without that it lays a lone lung
on the other lung, and one kidney on the other.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import fft

from scinti.core.study import Floats

from .masks import Indices
from .resampling import interpolated

Reach = tuple[int, int]  # The longest shift to try, in rows and in columns.

# Where two images differ by more than this, disease is the likely cause and not position. Such a place counts less in
# the fit. The images are scaled so that a border has a contrast of about 1.
TOLERANCE = 0.5
ROUNDS = 12
# One round moves no cell further than the first distance, and the fit ends when none moves by the second. In cells.
LONGEST_STEP, SETTLED_STEP = 2.5, 0.05


class Moves(NamedTuple):
    """The ways in which an image may move."""

    cells: Indices  # [axis, cell]: the cells that are compared.
    motion: Floats  # [axis, cell, move]: how far a unit of each move takes each cell.
    stiffness: Floats  # The penalty on the square of each move. It matters where the images share few borders.
    limits: Floats  # The largest size of each move.


def correlation(moving: Floats, fixed: Floats, reach: Reach) -> Floats:
    """How well the images match at each shift, as `[image, down, across]` with no shift in the middle.

    `fixed` is `[channel, row, column]`, and `moving` holds several such images.
    """
    shape = [fft.next_fast_len(size + most, real=True) for size, most in zip(fixed.shape[1:], reach, strict=True)]
    spectrum = (fft.rfft2(moving, shape) * fft.rfft2(fixed, shape).conj()).sum(axis=1)
    centred: Floats = np.roll(fft.irfft2(spectrum, shape), reach, (1, 2))
    return centred[:, : 2 * reach[0] + 1, : 2 * reach[1] + 1]


def best_shifts(match: Floats, preference: Floats | float = 1.0) -> Floats:
    """`[image, (down, across)]`: how many cells further on each moving image shows what the fixed one does.

    `match` is their `correlation`, and `preference` weighs each shift in it. A parabola through the neighbours places
    the best shift between whole cells, so the outermost shifts cannot be chosen.
    """
    inner = (match * preference)[:, 1:-1, 1:-1]
    image, middle = np.arange(len(match)), np.array(match.shape[1:]) // 2
    row, column = np.add(np.divmod(inner.reshape(len(match), -1).argmax(axis=1), inner.shape[2]), 1)
    before, peak, after = (
        np.column_stack([match[image, row + step, column], match[image, row, column + step]]) for step in (-1, 0, 1)
    )
    fraction = ((after - before) / np.maximum(2 * (2 * peak - before - after), 1e-12)).clip(-1, 1)
    shifts: Floats = np.where(peak > 0, np.column_stack([row, column]) - middle + fraction, 0)
    return shifts


def distances(reach: Reach) -> Floats:
    """The length of each shift within reach, from which to make a `preference`."""
    lengths: Floats = np.hypot(*np.ogrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1])
    return lengths


def fitted_moves(fixed: Floats, moving: Floats, moves: Moves, starts: Iterable[Floats]) -> Floats:
    """The size of each move that lays `moving` on `fixed`, by robust Gauss–Newton steps from the best of the starts."""
    layers, target = np.array([moving, *np.gradient(moving)]), fixed[*moves.cells]
    return max((_refined(target, layers, moves, start) for start in starts), key=lambda found: found[0])[1]


def _refined(target: Floats, layers: Floats, moves: Moves, sizes: Floats) -> tuple[float, Floats]:
    cells, motion, stiffness, limits = moves
    # In single precision, and as one matrix, the products below are quicker.
    still, flat = cells.astype(np.float32), motion.reshape(-1, len(sizes)).astype(np.float32, copy=False)
    for _ in range(ROUNDS):
        sampled = interpolated(layers, still + (flat @ sizes.astype(np.float32)).reshape(cells.shape))
        value, terms = sampled[0], np.einsum("ac,acm->cm", sampled[1:], motion)
        weight = 1 / (1 + ((target - value) / TOLERANCE) ** 2)
        weighted, prior = terms.T * weight, stiffness * sizes
        step = np.linalg.solve(weighted @ terms + np.diag(stiffness), weighted @ (target - value) - prior)
        furthest = np.abs(flat @ step.astype(np.float32)).max(initial=0)
        sizes = (sizes + step * LONGEST_STEP / max(furthest, LONGEST_STEP)).clip(-limits, limits)
        if furthest < SETTLED_STEP:
            break
    return float(TOLERANCE**2 * np.log(weight).sum() - prior @ sizes), sizes
