"""Parallel projection, for simulation and reconstruction alike. Volumes are laid out as in `camera.py`."""

import numpy as np
from scipy import sparse

from scinti.core.study import Floats


def across_detector(forward: Floats, right: Floats, angle_deg: Floats | float) -> Floats:
    """How far to the right of its image's centre a detector sees a point. Its angle is as for a `View`."""
    across: Floats = right * np.cos(np.radians(angle_deg)) - forward * np.sin(np.radians(angle_deg))
    return across


def places_in_slice(depth: int, columns: int) -> Floats:
    """`[forward or right, voxel]`: each voxel of a transverse slice, from the slice's centre."""
    return np.array([axis.ravel() - axis.mean() for axis in np.indices((depth, columns))], np.float32)


def projector(places: Floats, angles_deg: Floats, bins: int) -> sparse.csc_array:
    """`[angle and bin, voxel]`: each voxel falls on its two nearest bins. Its transpose is the back-projector.

    `places` are as from `places_in_slice`, in bins from the axis of rotation.
    """
    forward, right = places[:, :, None]
    across = across_detector(forward, right, np.asarray(angles_deg, np.float32))[..., None] + (bins - 1) / 2
    nearest = np.floor(across) + np.array([0, 1], np.float32)
    weights = (1 - np.abs(nearest - across)) * (nearest >= 0) * (nearest < bins)
    rows = nearest.clip(0, bins - 1).astype(np.int32) + bins * np.arange(len(angles_deg), dtype=np.int32)[:, None]
    starts = np.arange(0, rows.size + 1, rows[0].size, dtype=np.int32)
    return sparse.csc_array((weights.ravel(), rows.ravel(), starts), (len(angles_deg) * bins, len(rows)))


def projected(volumes: Floats, angles_deg: Floats, bins: int, off_axis: Floats | float = 0.0) -> Floats:
    """`[angle, …, row, bin]` of `[…, row, depth, column]`, as the detector sees them, and without blur.

    `off_axis` is how many voxels the volume's centre lies forward and to the right of the axis of rotation.
    """
    *leading, depth, columns = volumes.shape
    places = places_in_slice(depth, columns) + np.reshape(off_axis, (-1, 1)).astype(np.float32)
    sums: Floats = projector(places, angles_deg, bins) @ volumes.reshape(-1, depth * columns).T
    return np.moveaxis(sums.reshape(len(angles_deg), bins, *leading), 1, -1)
