"""Small operations on masks, and two filters that find hollows in an image."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scinti.core.study import Floats, Labels, Mask

Indices = NDArray[np.intp]


def smooth(values: Floats | Mask, sigma: float) -> Floats:
    """A Gaussian filter of each image, with its sigma in cells."""
    return gaussian(values, sigma, (0, 0))


def gaussian(values: Floats | Mask, sigma: float, orders: Sequence[int]) -> Floats:
    """A Gaussian filter along the last axes, with this order of derivative along each.

    On a small grid, a product with the filter's matrix is several times quicker than the filter itself.
    """
    filtered: Floats = values.astype(np.float32)
    for axis, order in enumerate(orders, values.ndim - len(orders)):
        matrix = _gaussian_matrix(values.shape[axis], sigma, order)
        filtered = (filtered.swapaxes(axis, -1) @ matrix.T).swapaxes(axis, -1)
    return filtered


@lru_cache(maxsize=256)
def _gaussian_matrix(size: int, sigma: float, order: int) -> Floats:
    matrix: Floats = ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0, order=order, truncate=4.0)
    return matrix


def quantile(values: Floats, share: float) -> float:
    """As `np.quantile` gives it. That function's own checks take several times as long as sorting a small image."""
    ranked, place = np.sort(values, axis=None), share * (values.size - 1)
    below, above = ranked[[math.floor(place), math.ceil(place)]].tolist()
    return float(below + place % 1 * (above - below))


def widen(mask: Mask, reach: int) -> Mask:
    """The mask, grown by so many cells in every direction."""
    wide: Mask = ndimage.maximum_filter(mask, 2 * reach + 1)
    return wide


def span(mask: Mask | Labels, axis: int) -> tuple[int, int]:
    """The first and last row (axis 0) or column (axis 1) that a mask occupies."""
    occupied = np.logical_or.reduce(mask, axis=1 - axis).nonzero()[0]
    return int(occupied[0]), int(occupied[-1])


def extent(mask: Mask | Labels, axis: int) -> int:
    """How many rows (axis 0) or columns (axis 1) a mask spans."""
    first, last = span(mask, axis)
    return last - first + 1


def water(heights: Floats) -> Floats:
    """If each row were a landscape, the depth of the water that it would hold. It finds valleys, but no slopes."""
    from_left = np.maximum.accumulate(heights, axis=-1)
    from_right = np.maximum.accumulate(heights[..., ::-1], axis=-1)[..., ::-1]
    depth: Floats = np.minimum(from_left, from_right) - heights
    return depth


def bridge(heights: Floats, reach: int, outside: float = 0.0, *, lowest: bool = False) -> Floats:
    """At each cell, the highest mean of two cells that lie `reach` away on opposite sides of it.

    A hollow lies below this value, and a hot spot above it. Cells beyond the image count as `outside`. With `lowest`,
    the lower of the two cells stands in place of their mean.
    """
    rows, columns = heights.shape
    padded = np.full((rows + 2 * reach, columns + 2 * reach), outside, dtype=heights.dtype)
    padded[reach:-reach, reach:-reach] = heights
    slant = round(reach / 2**0.5)
    highest = np.full_like(heights, -np.inf)
    for down, across in ((reach, 0), (0, reach), (slant, slant), (slant, -slant)):
        one, other = (padded[reach + s * down :, reach + s * across :][:rows, :columns] for s in (1, -1))
        np.maximum(highest, 2 * np.minimum(one, other) if lowest else one + other, out=highest)
    return highest / 2
