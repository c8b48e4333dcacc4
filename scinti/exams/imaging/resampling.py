"""Lays an image on a grid of square cells, so that a network sees the same thing whatever the matrix and the zoom."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scinti.core.study import Floats

PIXEL_SIGMA = 0.41  # This sigma, in pixels, is added to any smoothing so that a coarse matrix is interpolated.
CELL_SIGMA = 0.45  # A cell is the mean of the pixels within a Gaussian of this sigma, in cells.


def gaussian_weights(places: Floats, size: int, sigma: float) -> Floats:
    """`[place, pixel]` along one axis of an image. A place beyond the image gets no weight."""
    squares = np.square(places.astype(np.float32)[:, None] - np.arange(size, dtype=np.float32))
    near = squares < (4 * sigma) ** 2
    weights = np.zeros_like(squares)
    weights[near] = np.exp(squares[near] * np.float32(-0.5 / sigma**2))
    inside = np.abs(places - (size - 1) / 2) <= size / 2
    normalised: Floats = weights * (inside / (weights.sum(axis=1) + np.float32(1e-9)))[:, None]
    return normalised


def linear_weights(places: Floats, size: int) -> Floats:
    """`[place, cell]` for linear interpolation along one axis. The outermost cells continue beyond the grid."""
    weights: Floats = np.maximum(1 - np.abs(places.clip(0, size - 1)[:, None] - np.arange(size)), 0)
    return weights.astype(np.float32)


def interpolated(layers: Floats, places: Floats) -> Floats:
    """Each layer at these places, by linear interpolation. SciPy would work out the weights again for every layer."""
    last = np.array(layers.shape[1:])[:, None] - 1
    places = np.minimum(np.maximum(places, 0), last.astype(places.dtype))
    first = np.minimum(places.astype(np.intp), last - 1)
    corners = np.ravel_multi_index(tuple(first), layers.shape[1:])
    for axis in reversed(range(len(places))):
        corners = np.array([corners, corners + math.prod(layers.shape[axis + 2 :])])
    values: Floats = layers.reshape(len(layers), -1).take(corners, axis=1)
    for share in places - first.astype(places.dtype):
        values = values[:, 0] + share * (values[:, 1] - values[:, 0])
    return values


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A grid of cells over an image."""

    matrix: tuple[int, int]  # The image's.
    pixel_mm: tuple[float, float]
    shape: tuple[int, int]
    cell_mm: float
    centre_mm: tuple[float, float]  # From the centre of the image's first pixel.

    def to_cells(self, images: Floats) -> Floats:
        """The mean value of the pixels in each cell, and zero beyond the image."""
        down, across = self._to_cells
        cells: Floats = down @ images.astype(np.float32, copy=False) @ across.T
        return cells

    def to_pixels(self, maps: Floats) -> Floats:
        """The maps on the image's matrix, and zero beyond the grid."""
        down, across = self._to_pixels
        pixels: Floats = down @ maps.astype(np.float32, copy=False) @ across.T
        return pixels

    @cached_property
    def _to_cells(self) -> list[Floats]:
        weights = []
        for size, pixel_mm, cells, centre_mm in zip(
            self.matrix, self.pixel_mm, self.shape, self.centre_mm, strict=True
        ):
            places = (centre_mm + (np.arange(cells) - (cells - 1) / 2) * self.cell_mm) / pixel_mm
            weights.append(
                gaussian_weights(places, size, math.hypot(CELL_SIGMA * self.cell_mm / pixel_mm, PIXEL_SIGMA))
            )
        return weights

    @cached_property
    def _to_pixels(self) -> list[Floats]:
        weights = []
        for size, pixel_mm, cells, centre_mm in zip(
            self.matrix, self.pixel_mm, self.shape, self.centre_mm, strict=True
        ):
            from_middle = (np.arange(size) * pixel_mm - centre_mm) / self.cell_mm
            weights.append(
                linear_weights(from_middle + (cells - 1) / 2, cells) * (np.abs(from_middle) <= cells / 2)[:, None]
            )
        return weights
