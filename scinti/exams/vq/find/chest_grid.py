"""A grid of square cells laid over the chest. It makes the analysis independent of matrix, zoom and position."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats, Labels
from scinti.exams.imaging.masks import Indices
from scinti.exams.imaging.resampling import PIXEL_SIGMA, gaussian_weights, interpolated

from .still_images import Image

# The sigma of the Gaussian smoothing. In an adult it is about 4 mm, less than the camera's own blur.
SMOOTHING_CELLS = 1.0
MARGIN = 24  # A turned grid is read from one that is larger by this many cells.
WAIST = 0.6  # Below this share of the lungs' height, the diaphragm moves the lung far more than above it.

_Map = TypeVar("_Map", Floats, Labels)


@dataclass(frozen=True)
class Breath:
    """How much further the patient had breathed in on one image than on the grid."""

    stretch: float = 1.0  # The factor by which every cell is taller.
    sag: float = 0.0  # Cells below the waist are taller by this further share.
    waist_row: float = 0.0

    @property
    def taller(self) -> float:
        """The lungs' height on the image over that on the grid."""
        return self.stretch * (1 + self.sag * (1 - WAIST))

    def sagged(self, rows: Floats | Indices) -> Floats:
        """Where these rows of the grid lie once the bases have moved, in rows of equal height."""
        return np.asarray(rows + self.sag * np.maximum(rows - self.waist_row, 0), dtype=np.float32)

    def unsagged(self, rows: Floats) -> Floats:
        on_grid: Floats = rows - self.sag / (1 + self.sag) * np.maximum(rows - self.waist_row, 0)
        return on_grid


@dataclass(frozen=True, kw_only=True, eq=False)
class Plane:
    """An image, and where the grid lies on it. All planes of a study show the same anatomy in the same cells."""

    image: Image
    shape: tuple[int, int]
    cell_mm: float
    centre_mm: Floats  # Where the centre of the grid lies, from the centre of the image.
    turn: float = 0.0  # Radians.
    breath: Breath = Breath()
    smoothing_cells: float = SMOOTHING_CELLS

    @cached_property
    def cell_pixels(self) -> tuple[float, float]:
        """A cell's height and width."""
        height_mm, width_mm = self.image.spacing_mm
        return self.breath.stretch * self.cell_mm / height_mm, self.cell_mm / width_mm

    @cached_property
    def sigma_pixels(self) -> list[float]:
        """The sigma of all the smoothing in `values`, in pixels down and across."""
        return [math.hypot(self.smoothing_cells * pixels, PIXEL_SIGMA) for pixels in self.cell_pixels]

    @cached_property
    def values(self) -> Floats:
        """Smoothed counts per pixel; zero outside the image."""
        return self.smoothed(self.image.counts)

    @cached_property
    def unturned(self) -> Floats:
        """The same as `values`, but without the fitted turn and the fitted movement of the bases."""
        moved = self.turn or self.breath.sag
        return replace(self, turn=0.0, breath=Breath(self.breath.stretch)).values if moved else self.values

    def smoothed(self, pixels: Floats) -> Floats:
        """Any image that lies on this matrix, on the grid. Each cell is a Gaussian mean of the pixels around it."""
        if self.turn:  # Rows and columns can be weighted apart only on a grid that is square with the image.
            square = replace(
                self, turn=0.0, breath=Breath(self.breath.stretch), shape=tuple(np.add(self.shape, MARGIN))
            )
            places = square.on_grid(*self.on_image(*np.indices(self.shape)))
            turned: Floats = ndimage.map_coordinates(square.smoothed(pixels), places, order=1)
            return turned
        rows, columns = (np.arange(size) for size in self.shape)
        places = self.on_image(rows, np.zeros(1))[0], self.on_image(np.zeros(1), columns)[1]
        down, across = map(gaussian_weights, places, pixels.shape[-2:], self.sigma_pixels)
        cells: Floats = down @ pixels @ across.T
        return cells

    def to_grid(self, labels: Labels) -> Labels:
        """Each cell takes its nearest pixel's label."""
        return _nearest(labels, np.array(self.on_image(*np.indices(self.shape))))

    def to_image(self, cells: _Map) -> _Map:
        """Each pixel takes its nearest cell's label, or interpolates between values. It is zero outside the grid."""
        window, places = self._pixels_on_grid
        pixels = np.zeros(self.image.counts.shape, cells.dtype)
        if cells.dtype.kind == "f":
            framed = _framed(cells.astype(np.float32, copy=False))
            pixels[window] = interpolated(framed[None], places.reshape(2, -1) + 1).reshape(places.shape[1:])
        else:
            pixels[window] = _nearest(cells, places)
        return pixels

    def on_image(self, rows: Floats | Indices, columns: Floats | Indices) -> tuple[Floats, Floats]:
        """The rows and columns on the image of these cells."""
        (height, width), centre = self.cell_pixels, self._centre
        rows = self.breath.sagged(rows)
        down, across = _turned(_from_middle(rows, self.shape[0]), _from_middle(columns, self.shape[1]), self.turn)
        return down * height + centre[0], across * width + centre[1]

    def on_grid(self, rows: Floats | Indices, columns: Floats | Indices) -> tuple[Floats, Floats]:
        """The rows and columns on the grid of these pixels."""
        (height, width), centre = self.cell_pixels, self._centre
        down = (rows.astype(np.float32) - centre[0]) / height
        across = (columns.astype(np.float32) - centre[1]) / width
        down, across = _turned(down, across, -self.turn)
        return self.breath.unsagged(down + (self.shape[0] - 1) / 2), across + (self.shape[1] - 1) / 2

    def rows_from(self, other: "Plane", rows: Floats) -> Floats:
        """Where rows of another grid over the same image lie on this one."""
        return self.on_grid(*other.on_image(rows, np.array(other.shape[1] / 2)))[0]

    @cached_property
    def _centre(self) -> list[float]:
        """Where the centre of the grid lies on the image, in pixels."""
        centre = (np.array(self.image.counts.shape) - 1) / 2 + self.centre_mm / self.image.spacing_mm
        return list(centre.tolist())

    @cached_property
    def _pixels_on_grid(self) -> tuple[tuple[slice, ...], Floats]:
        """The part of the image that the grid covers, and where its pixels lie on the grid."""
        corners = self.on_image(np.array([[-1], [self.shape[0]]]), np.array([-1, self.shape[1]]))
        window = tuple(
            slice(*np.clip([own.min(), own.max() + 1], 0, size).astype(int))
            for own, size in zip(corners, self.image.counts.shape, strict=True)
        )
        return window, np.array(self.on_grid(*np.mgrid[window]))


def _framed(cells: _Map) -> _Map:
    """With a row or column of zeros on every side."""
    framed = np.zeros(np.add(cells.shape, 2), cells.dtype)
    framed[1:-1, 1:-1] = cells
    return framed


def _nearest(cells: _Map, places: Floats) -> _Map:
    framed = _framed(cells)
    found: _Map = framed.take(np.ravel_multi_index(tuple((places + 1.5).astype(np.intp)), framed.shape, mode="clip"))
    return found


def _from_middle(places: Floats | Indices, size: int) -> Floats:
    return places.astype(np.float32) - (size - 1) / 2


def _turned(down: Floats, across: Floats, turn: float) -> tuple[Floats, Floats]:
    if not turn:
        return down, across
    cos, sin = math.cos(turn), math.sin(turn)
    return cos * down - sin * across, sin * down + cos * across
