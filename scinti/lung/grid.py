"""A grid of square cells laid over the chest, which frees the analysis from matrix, zoom and position."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..study import Floats, Labels, Mask
from .images import Image

SMOOTHING_CELLS = 1.0  # Gaussian sigma; about 4 mm in an adult, less than the camera's own blur.


@dataclass(frozen=True, kw_only=True, eq=False)
class Plane:
    """An image and where the grid lies on it. The planes of a study match cell for cell."""

    image: Image
    shape: tuple[int, int]
    cell_mm: float
    centre_mm: Floats  # Of the grid, from the centre of the image.
    turn: float = 0.0  # Radians.

    @cached_property
    def affine(self) -> Floats:
        """Takes (row, column, 1) on the grid to the same on the image."""
        cos, sin = np.cos(self.turn), np.sin(self.turn)
        spacing = np.array(self.image.spacing_mm)
        affine = np.eye(3)
        affine[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * self.cell_mm / spacing[:, None]
        centre = (np.array(self.image.counts.shape) - 1) / 2 + self.centre_mm / spacing
        affine[:2, 2] = centre - affine[:2, :2] @ ((np.array(self.shape) - 1) / 2)
        return affine

    @cached_property
    def values(self) -> Floats:
        """Smoothed counts per pixel; zero outside the image."""
        return self.to_grid(smooth(self.image.counts, SMOOTHING_CELLS * self.cell_mm / np.array(self.image.spacing_mm)))

    def to_grid(self, pixels: NDArray[Any], order: int = 1) -> NDArray[Any]:
        cells: NDArray[Any] = ndimage.affine_transform(pixels, self.affine, output_shape=self.shape, order=order)
        return cells

    def to_image(self, cells: NDArray[Any], order: int = 1) -> NDArray[Any]:
        pixels: NDArray[Any] = ndimage.affine_transform(
            cells, np.linalg.inv(self.affine), output_shape=self.image.counts.shape, order=order
        )
        return pixels

    def on_grid(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """The rows and columns on the grid of these pixels."""
        inverse = np.linalg.inv(self.affine)
        at: Floats = inverse[:2, :2] @ np.stack([rows, columns]) + inverse[:2, 2:]
        return at

    def image_row(self, row: float, column: float) -> float:
        return float(self.affine[0] @ (row, column, 1))


def smooth(values: Floats, sigma: float | Floats) -> Floats:
    """A Gaussian filter that renormalises at the borders. As two matrix products, its cost ignores its width."""
    down, across = (_gaussian(*axis) for axis in zip(values.shape, np.broadcast_to(sigma, 2), strict=True))
    return down @ values @ across.T


def _gaussian(size: int, sigma: float) -> Floats:
    kernel = np.exp(-0.5 * np.minimum((np.arange(1 - size, size) / sigma) ** 2, 100))
    weights = np.lib.stride_tricks.sliding_window_view(kernel, size)[::-1]
    normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
    return normalised


def span(mask: Mask | Labels, axis: int) -> tuple[int, int]:
    """The first and last row (axis 0) or column (axis 1) that a mask occupies."""
    occupied = np.flatnonzero(mask.any(axis=1 - axis))
    return int(occupied[0]), int(occupied[-1])


def extent(mask: Mask | Labels, axis: int) -> int:
    first, last = span(mask, axis)
    return last - first + 1


def water(heights: Floats) -> Floats:
    """The depth of water that each row of a landscape would hold: its valleys, but not its outer slopes."""
    from_left = np.maximum.accumulate(heights, axis=-1)
    from_right = np.maximum.accumulate(heights[..., ::-1], axis=-1)[..., ::-1]
    depth: Floats = np.minimum(from_left, from_right) - heights
    return depth


def bridge(heights: Floats, reach: int, outside: float = 0.0) -> Floats:
    """At each cell, the highest midpoint of a chord between two cells about `reach` away on opposite sides."""
    rows, columns = heights.shape
    padded = np.full((rows + 2 * reach, columns + 2 * reach), outside)
    padded[reach:-reach, reach:-reach] = heights
    slant = round(reach / np.sqrt(2))
    highest = np.full_like(heights, -np.inf)
    for down, across in ((reach, 0), (0, reach), (slant, slant), (slant, -slant)):
        one, other = (padded[reach + s * down :, reach + s * across :][:rows, :columns] for s in (1, -1))
        np.maximum(highest, one + other, out=highest)
    return highest / 2
