"""The one search for a shift between two images, by cross-correlation.

scikit-image's `phase_cross_correlation` cannot limit the shift or prefer a small one. Without that it lays a lone lung
on the other lung, and one kidney on the other.
"""

import numpy as np
from scipy import fft

from scinti.core.study import Floats

Reach = tuple[int, int]  # The longest shift to try, in rows and in columns.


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
