"""Projections and slices alike become a volume, and any volume can be laid on a grid around the chest.

Axes and places run down, forward and to the patient's right.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from scinti.core.errors import AnalysisError
from scinti.core.study import Floats, Tomogram
from scinti.exams.imaging.reconstruction import osem
from scinti.exams.imaging.resampling import CELL_SIGMA, PIXEL_SIGMA, gaussian_weights, linear_weights

# A lung SPECT resolves about 15 mm, so finer pixels are joined up to this size. They would only cost time.
COARSEST_MM = 7.0
FINEST_MM = 3.5  # Slices are resampled no finer than this.
LONGEST_MM = 1200.0  # A larger field is no SPECT of the chest, and would not fit in memory.
FROM_DICOM = -np.eye(3)[::-1]  # DICOM's axes run to the patient's left, back and head.
# Ordinary lung is as bright as the voxel below which this share of the counts lies. Scatter holds the faintest third
# of them, and hot spots no more than the brightest tenth.
LEVEL_QUANTILE = 0.7


@dataclass(frozen=True, eq=False)
class Volume:
    counts: Floats
    voxel_mm: Floats  # Along each axis.
    centre_mm: Floats  # For slices, in the patient's own coordinates. For projections, it is zero.


@dataclass(frozen=True, eq=False)
class Grid:
    """Cubic cells."""

    shape: tuple[int, int, int]
    cell_mm: float
    centre_mm: Floats

    @property
    def axes_mm(self) -> list[Floats]:
        """The places of the cells' centres."""
        steps = [(np.arange(size) - (size - 1) / 2) * self.cell_mm for size in self.shape]
        return [own + centre for own, centre in zip(steps, self.centre_mm, strict=True)]

    def moved(self, shift_mm: Floats) -> "Grid":
        return Grid(self.shape, self.cell_mm, self.centre_mm + shift_mm)

    def counts_of(self, volume: Volume, blur_mm: float = 0.0) -> Floats:
        """The volume's counts in each cell. `blur_mm` is the sigma of any further smoothing."""
        weights = []
        for places_mm, size, voxel_mm, centre_mm in zip(
            self.axes_mm, volume.counts.shape[-3:], volume.voxel_mm, volume.centre_mm, strict=True
        ):
            sigma = math.hypot(CELL_SIGMA * self.cell_mm / voxel_mm, PIXEL_SIGMA, blur_mm / voxel_mm)
            weights.append(gaussian_weights((places_mm - centre_mm) / voxel_mm + (size - 1) / 2, size, sigma))
        return _along_axes(volume.counts, weights) * np.float32(self.cell_mm**3 / np.prod(volume.voxel_mm))

    def interpolated(self, values: Floats, other: "Grid") -> Floats:
        """Values on another grid, at this one's cells. The outermost ones continue beyond that grid."""
        weights = [
            linear_weights((own - theirs[0]) / other.cell_mm, len(theirs))
            for own, theirs in zip(self.axes_mm, other.axes_mm, strict=True)
        ]
        return _along_axes(values, weights)


def volume_of(tomogram: Tomogram) -> Volume:
    return _reconstructed(tomogram) if tomogram.affine is None else _upright(tomogram.counts, tomogram.affine)


def relative(counts: Floats) -> Floats:
    """Scaled so that ordinary lung is near 1."""
    ranked = np.sort(counts, axis=None) + 1e-12  # NumPy's weighted quantile takes many times as long.
    below = ranked.cumsum(dtype=float)
    scaled: Floats = counts / ranked[np.searchsorted(below, LEVEL_QUANTILE * below[-1])]
    return scaled.astype(np.float32)


def _reconstructed(tomogram: Tomogram) -> Volume:
    assert tomogram.pixel_mm
    assert tomogram.angles_deg is not None
    counts, sizes_mm = tomogram.counts, list(tomogram.pixel_mm)
    _require_a_chests_size(np.multiply(counts.shape[1:], sizes_mm))
    for axis in (1, 2):
        size = counts.shape[axis]
        joined = max(k for k in range(1, max(int(COARSEST_MM / sizes_mm[axis - 1]), 1) + 1) if size % k == 0)
        counts = np.add.reduceat(counts, np.arange(0, size, joined), axis)
        sizes_mm[axis - 1] *= joined
    return Volume(osem(counts, tomogram.angles_deg), np.array([sizes_mm[0], sizes_mm[1], sizes_mm[1]]), np.zeros(3))


def _upright(slices: Floats, affine: Floats) -> Volume:
    """Slices may be transverse, coronal, sagittal or oblique, and stacked either way."""
    steps_mm, origin_mm = FROM_DICOM @ affine[:3, :3], FROM_DICOM @ affine[:3, 3]
    corners_mm = np.array(list(product(*((0, size - 1) for size in slices.shape)))) @ steps_mm.T + origin_mm
    _require_a_chests_size(extent_mm := np.ptp(corners_mm, axis=0))
    voxel_mm, first_mm = np.maximum(np.abs(steps_mm).max(axis=1), FINEST_MM), corners_mm.min(axis=0)
    shape, to_slices = np.rint(extent_mm / voxel_mm).astype(int) + 1, np.linalg.inv(steps_mm)
    counts = ndimage.affine_transform(
        slices, to_slices * voxel_mm, to_slices @ (first_mm - origin_mm), tuple(shape), order=1, mode="grid-constant"
    )
    return Volume(counts, voxel_mm, first_mm + (shape - 1) / 2 * voxel_mm)


def _require_a_chests_size(extent_mm: Floats) -> None:
    if extent_mm.max() > LONGEST_MM:
        raise AnalysisError(f"the SPECT is {extent_mm.max():.0f} mm long, past the limit of {LONGEST_MM:.0f}; crop it")


def _along_axes(values: Floats, weights: list[Floats]) -> Floats:
    """Each of the last three axes is multiplied by its matrix `[new place, old place]`."""
    down, forward, right = weights
    within_rows = forward @ values.astype(np.float32, copy=False) @ right.T
    *leading, rows, depth, columns = within_rows.shape
    stacked: Floats = down @ within_rows.reshape(*leading, rows, -1)
    return stacked.reshape(*leading, -1, depth, columns)
