"""Geometry in millimetres on a matrix whose pixels need not be square."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import skimage
from scipy import ndimage

from scinti.core.study import Acquisition, Floats, Mask

Point = tuple[float, float]  # Down and across, in mm.
Pixel = tuple[int, int]

Blur = float | tuple[float, float]  # A Gaussian's sigma in mm; or two, down and across.

USUAL_FIELD_MM = 480.0  # Sizes the filters where the pixel size is unknown. No feature is measured with it.


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, int]
    pixel_mm: tuple[float, float]

    @classmethod
    def of(cls, acquisition: Acquisition) -> "Grid":
        _, rows, columns = acquisition.counts.shape
        size_mm = USUAL_FIELD_MM / max(rows, columns)
        return cls((rows, columns), acquisition.pixel_mm or (size_mm, size_mm))

    def resampled(self, frames: Floats, pixel_mm: tuple[float, float] | None) -> Floats:
        """Frames of another matrix or zoom, on this grid. Their centres coincide; with no pixel size, their fields do
        too.
        """
        scale = np.divide(self.pixel_mm, pixel_mm) if pixel_mm else np.divide(frames.shape[1:], self.shape)
        if frames.shape[1:] == self.shape and np.allclose(scale, 1):
            return frames
        offset = (np.array(frames.shape[1:]) - 1 - scale * (np.array(self.shape) - 1)) / 2
        smooth = ndimage.gaussian_filter(frames, (0, *np.sqrt(np.maximum(scale**2 - 1, 0) / 12)))
        moved: Floats = ndimage.affine_transform(smooth, (1, *scale), (0, *offset), (len(frames), *self.shape), order=1)
        return moved * float(scale.prod())

    @cached_property
    def down_mm(self) -> Floats:
        return np.arange(self.shape[0])[:, None] * self.pixel_mm[0]

    @cached_property
    def across_mm(self) -> Floats:
        return np.arange(self.shape[1])[None, :] * self.pixel_mm[1]

    @property
    def pixel_mm2(self) -> float:
        return self.pixel_mm[0] * self.pixel_mm[1]

    def blur(self, image: Floats | Mask, sigma_mm: Blur) -> Floats:
        """A Gaussian mean of the pixels around each. It is not scipy's, because the background's weights need its
        transpose.
        """
        rows, columns = self._kernels(sigma_mm)
        return _product(rows, image, columns.T)

    def blur_transposed(self, weights: Floats | Mask, sigma_mm: Blur) -> Floats:
        """The weights on an image that give the same sum as these weights give on its blur."""
        rows, columns = self._kernels(sigma_mm)
        return _product(rows.T, weights, columns)

    def blur_variance(self, variance: Floats, sigma_mm: Blur) -> Floats:
        """What remains of each pixel's independent noise after the blur."""
        rows, columns = self._kernels(sigma_mm)
        return _product(rows**2, variance, columns.T**2)

    def distance_mm(self, mask: Mask, up_to_mm: float) -> Floats:
        """Each pixel's distance from the edge of the mask. Beyond `up_to_mm` it may be infinite, to save time."""
        distance = np.full(self.shape, np.inf)
        if mask.any():
            box = self._box(mask, up_to_mm)
            distance[box] = ndimage.distance_transform_edt(~mask[box], self.pixel_mm) - min(self.pixel_mm) / 2
        return distance

    def grown(self, mask: Mask, by_mm: float) -> Mask:
        return self.distance_mm(mask, by_mm) <= by_mm

    def radius_mm(self, centre: Point) -> Floats:
        radius: Floats = np.hypot(self.down_mm - centre[0], self.across_mm - centre[1])
        return radius

    def points_mm(self, mask: Mask) -> Floats:
        points: Floats = np.column_stack(np.divmod(np.flatnonzero(mask), self.shape[1])) * self.pixel_mm
        return points

    def centre(self, mask: Mask) -> Point:
        down, across = self.points_mm(mask).mean(axis=0).tolist()
        return down, across

    def axes_mm(self, mask: Mask) -> tuple[float, float]:
        """Length and width of the ellipse with the same moments."""
        tensor = np.cov(self.points_mm(mask).T, bias=True)
        # A pixel has a size of its own, which its centre does not show.
        width, length = (4 * np.sqrt(np.linalg.eigvalsh(tensor) + np.mean(np.square(self.pixel_mm)) / 12)).tolist()
        return length, width

    def hull(self, mask: Mask) -> Mask:
        box, hull = self._box(mask, 0), np.zeros_like(mask)
        points = np.argwhere(mask)
        if len(points) > 2 and np.linalg.matrix_rank(points - points[0]) == 2:  # A line is its own hull.
            hull[box] = skimage.morphology.convex_hull_image(mask[box], offset_coordinates=False)
        return hull | mask

    def _box(self, mask: Mask, margin_mm: float) -> tuple[slice, ...]:
        spans = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
        margins = (int(margin_mm / size + 0.5) + 1 for size in self.pixel_mm)
        return tuple(slice(max(s[0] - m, 0), s[-1] + m + 1) for s, m in zip(spans, margins, strict=True))

    def _kernels(self, sigma_mm: Blur) -> tuple[Floats, Floats]:
        down_mm, across_mm = sigma_mm if isinstance(sigma_mm, tuple) else (sigma_mm, sigma_mm)
        return _kernel(self.shape[0], down_mm / self.pixel_mm[0]), _kernel(self.shape[1], across_mm / self.pixel_mm[1])


def brightest(image: Floats, within: Mask) -> Pixel:
    row, column = np.unravel_index(np.argmax(np.where(within, image, -np.inf)), image.shape)
    return int(row), int(column)


def used_range(used: Floats | Mask) -> slice:
    """The range along the last axis from the first entry that is not zero to the last. Sums can skip the rest."""
    indices = np.flatnonzero(np.atleast_2d(used).any(axis=0))
    return slice(indices[0], indices[-1] + 1) if indices.size else slice(1)


def blocks(size: int, count: int) -> Floats:
    """`[block, pixel]`: weights that sum one axis of an image in blocks of about equal size."""
    member: Mask = np.arange(size) * count // size == np.arange(count)[:, None]
    return member.astype(np.float32)


def piece_at(mask: Mask, pixel: Pixel) -> Mask:
    """The connected part of a mask that holds a pixel; the pixel alone if the mask lacks it."""
    seeded = mask.copy()
    seeded[pixel] = True
    labels, _ = ndimage.label(seeded)
    piece: Mask = labels == labels[pixel]
    return piece


def _product(rows: Floats, image: Floats | Mask, columns: Floats) -> Floats:
    """In single precision, which halves the time and is still far finer than counting noise."""
    used = used_range(image.any(axis=-1).reshape(-1, image.shape[-2]))
    product: Floats = rows[:, used] @ (image[..., used, :].astype(np.float32, copy=False) @ columns)
    return product


@lru_cache(maxsize=32)
def _kernel(size: int, sigma: float) -> Floats:
    offsets = np.arange(1 - size, size)
    # The floor, at six sigmas, keeps products of weights out of the slow subnormal range.
    profile = np.exp(-np.minimum((offsets / sigma) ** 2 / 2, 18)).astype(np.float32)
    weights = np.lib.stride_tricks.sliding_window_view(profile, size)[::-1]
    kernel: Floats = weights / weights.sum(axis=1, keepdims=True)
    return kernel
