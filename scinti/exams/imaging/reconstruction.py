"""Reconstructs a SPECT by ordered subsets (OSEM; Hudson and Larkin, IEEE Trans Med Imaging 1994; 13:601)."""

import numpy as np

from scinti.core.study import Floats
from scinti.phantoms.projector import places_in_slice, projector

ITERATIONS, SUBSETS = 3, 8  # After about 20 updates a lung's defects no longer deepen, and only the noise grows.


def osem(projections: Floats, angles_deg: Floats, iterations: int = ITERATIONS, subsets: int = SUBSETS) -> Floats:
    """`[row, depth, column]` from `[angle, row, bin]`. The volume holds as many counts as all the projections.

    A voxel is as wide as a bin. Nothing corrects for attenuation, scatter or the collimator's blur.
    """
    count, rows, bins = projections.shape
    places = places_in_slice(bins, bins)
    seen = np.hypot(*places) <= (bins - 1) / 2  # From every angle.
    in_order = np.argsort(angles_deg % 360, kind="stable")
    # Subsets that follow each other should look from different sides, so the even ones come first.
    groups = [in_order[first::subsets] for first in (*range(0, subsets, 2), *range(1, subsets, 2))]
    projectors = [projector(places[:, seen], angles_deg[group], bins) for group in groups]
    measured = [projections[group].swapaxes(1, 2).reshape(-1, rows).astype(np.float32) for group in groups]
    estimate = np.ones((np.count_nonzero(seen), rows), np.float32)
    for _ in range(iterations):
        for group, forward, counts in zip(groups, projectors, measured, strict=True):
            # The small constant keeps a voxel alive when one subset happens to have no counts along its rays.
            estimate *= forward.T @ ((counts + np.float32(1e-3)) / (forward @ estimate + np.float32(1e-3)) / len(group))
    volume = np.zeros((rows, bins * bins), np.float32)
    volume[:, seen] = count * estimate.T
    return volume.reshape(rows, bins, bins)
