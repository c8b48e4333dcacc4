"""A parallel-hole gamma camera. Volumes are `[row, depth, column]`: head up, back first, seen from behind."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage, sparse

from scinti.core.study import Floats, Mask, View, from_behind

from .projector import across_detector, places_in_slice

FWHM_PER_SIGMA = 2.3548
SLAB_MM = 40.0  # Depths within one slab share a blur, which changes by under 2 mm across it.


@dataclass(frozen=True, kw_only=True)
class Camera:
    """The defaults are a low-energy high-resolution collimator at 140 keV."""

    matrix: int = 128
    pixel_mm: float = 4.0
    intrinsic_fwhm_mm: float = 3.8
    hole_mm: float = 1.11
    hole_length_mm: float = 23.3  # Effective length: the septa's, less their penetration.
    crystal_gap_mm: float = 10.0
    distance_mm: float = 30.0  # From the collimator's face to the volume.
    scatter_fraction: float = 0.25
    scatter_fwhm_mm: float = 70.0

    def fwhm_mm(self, depth_mm: float) -> float:
        reach_mm = self.hole_length_mm + self.crystal_gap_mm + self.distance_mm + depth_mm
        return float(np.hypot(self.intrinsic_fwhm_mm, self.hole_mm * reach_mm / self.hole_length_mm))


def transmission(mu_per_cm: Floats, voxel_mm: float, view: View) -> Floats:
    """The share of each voxel's photons that reaches the detector. All eight views look along voxels or diagonals."""
    forward, right = (round(part) for part in _cos_and_sin(view.angle_deg))
    # Turned so that the detector lies before the first plane, and rays slant towards higher columns or not at all.
    volume = mu_per_cm if forward else mu_per_cm.swapaxes(1, 2)
    flips = (1,) * ((forward or right) < 0) + (2,) * (forward != 0 and right < 0)
    volume, slant = np.flip(volume, flips), abs(forward * right)
    path = volume.copy()
    for depth in range(1, path.shape[1]):
        path[:, depth, slant:] += path[:, depth - 1, : path.shape[2] - slant]
    reached: Floats = np.flip(np.exp((volume / 2 - path) * (math.hypot(1, slant) * voxel_mm / 10)), flips)
    return reached if forward else reached.swapaxes(1, 2)


def project(emitted: Floats, voxel_mm: float, view: View, camera: Camera) -> Floats:
    """Blur and scatter of activity that is already attenuated: an image on the volume's grid, from behind."""
    rows, depth, columns = emitted.shape
    step = max(1, round(SLAB_MM / voxel_mm))
    used, rays = np.flatnonzero(emitted.any(axis=(1, 2))), _rays(depth, columns, view, step)
    slabs = np.zeros((rows, rays.shape[1] // columns, columns), np.float32)
    slabs[used] = (emitted[used].reshape(len(used), depth * columns) @ rays).reshape(len(used), *slabs.shape[1:])
    image = np.zeros((rows, columns))
    for slab in np.flatnonzero(slabs.any(axis=(0, 2))).tolist():
        sigma = camera.fwhm_mm((slab + 0.5) * step * voxel_mm) / FWHM_PER_SIGMA / voxel_mm
        image += ndimage.gaussian_filter(slabs[:, slab], sigma, mode="constant")
    scatter = ndimage.gaussian_filter(image, camera.scatter_fwhm_mm / FWHM_PER_SIGMA / voxel_mm, mode="constant")
    seen: Floats = (1 - camera.scatter_fraction) * image + camera.scatter_fraction * scatter
    return seen


def sample(
    image: Floats,
    voxel_mm: float,
    view: View,
    camera: Camera,
    shift_mm: tuple[float, float] = (0.0, 0.0),
    tilt_deg: float = 0.0,
) -> Floats:
    """A projection as the detector's matrix holds it, with the patient moved down and to their right, and tilted."""
    scale, (cos, sin) = camera.pixel_mm / voxel_mm, _cos_and_sin(tilt_deg)
    centre = (np.array(image.shape) - 1) / 2 - np.array(shift_mm) / voxel_mm
    # A pixel wider than a voxel averages over its area.
    smooth = ndimage.gaussian_filter(image, np.sqrt(max(scale**2 - 1, 0) / 12))
    matrix = scale * np.array([[cos, -sin], [sin, cos]])
    offset = centre - matrix.sum(axis=1) * (camera.matrix - 1) / 2
    pixels: Floats = ndimage.affine_transform(smooth, matrix, offset, (camera.matrix,) * 2, order=1)
    return from_behind(pixels * scale**2, view)


def _cos_and_sin(angle_deg: float) -> tuple[float, float]:
    """For a view's angle, these are the parts of its line of sight that point forward and to the patient's right."""
    return math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))


def ray_sums(volumes: Floats, voxels: Mask, view: View) -> Floats:
    """`[volume, row, column]`, from behind and without blur. `volumes` is `[volume, voxel]`, for the masked voxels."""
    rows, depth, columns = voxels.shape
    row, place = np.nonzero(voxels.reshape(rows, -1))
    rays = _rays(depth, columns, view, 2 * depth)[place].tocoo()
    on_image = sparse.csr_array((rays.data, (row[rays.row] * columns + rays.col, rays.row)), (rows * columns, len(row)))
    sums: Floats = (on_image @ volumes.T).T.reshape(-1, rows, columns)
    return sums


@lru_cache(maxsize=256)
def _rays(depth: int, columns: int, view: View, step: int) -> sparse.csr_array:
    """`[voxel of a slice, slab and column]`: each voxel falls on the two nearest columns of its slab."""
    cos, sin = _cos_and_sin(view.angle_deg)
    forward, right = places_in_slice(depth, columns).astype(float)
    across = across_detector(forward, right, view.angle_deg) * (-1 if view.from_front else 1) + (columns - 1) / 2
    slab = (forward * cos + right * sin + depth / 2 * (1 + abs(sin) / 2)).clip(0, 1.5 * depth) // step
    nearest = np.floor([across, across + 1])
    weights = (1 - np.abs(nearest - across)) * (nearest >= 0) * (nearest < columns)
    places = np.tile(np.arange(len(across)), 2), (slab * columns + nearest.clip(0, columns - 1)).astype(int).ravel()
    return sparse.csr_array((weights.ravel(), places), (len(across), int(slab.max() + 1) * columns), np.float32)
