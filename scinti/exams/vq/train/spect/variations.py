"""What real SPECT varies and the simulator does not: shapes, filters, leftover aerosol and wrong conventions.

Each is drawn afresh whenever an example is used.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from scinti.exams.vq.find.spect.chest_volumes import CELLS

from .examples import VolumeExample

KEPT_TRACERS = (0.8, 0.17, 0.03)  # The shares of examples with both tracers, perfusion alone, and ventilation alone.
# The shares that are as labelled, upside down or on their side, mirrored, back to front, or both of those.
WRONG_CONVENTIONS = (0.86, 0.03, 0.05, 0.03, 0.03)
SHAPE_WARP, VENTILATION_WARP = 0.045, 0.015  # The SDs of smooth random warps, in half widths of the grid.


class VolumeBatch(NamedTuple):
    volumes: Tensor
    maps: Tensor
    places: Tensor
    truth: Tensor
    faults: Tensor  # Whether it is turned, mirrored, and back to front.


def plain_batch(examples: Sequence[VolumeExample]) -> VolumeBatch:
    volumes, maps, places, truth = (torch.from_numpy(np.array(part)).float() for part in zip(*examples, strict=True))
    return VolumeBatch(volumes, maps.div_(255), places.div_(255), truth, torch.zeros(len(truth), 3))


def varied_batch(examples: Sequence[VolumeExample]) -> VolumeBatch:
    batch = _warped(plain_batch(examples))
    tracers = torch.multinomial(torch.tensor(KEPT_TRACERS), len(examples), replacement=True)
    kept = torch.stack([tracers != 2, tracers != 1], 1)[..., None, None, None]
    return _misoriented(batch._replace(volumes=_processed(batch.volumes) * kept))


def _along_axes(volumes: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    down, forward, right = matrices
    within_rows = forward @ volumes @ right.T
    result: Tensor = (down @ within_rows.flatten(-2)).unflatten(-1, within_rows.shape[-2:])
    return result


def _smooth_field(coarse: Tensor) -> Tensor:
    few = coarse.shape[-1]
    matrices = [F.interpolate(torch.eye(few)[None, None], (n, few), mode="bicubic", align_corners=True) for n in CELLS]
    return _along_axes(coarse, [each[0, 0] for each in matrices])


def _warped(batch: VolumeBatch) -> VolumeBatch:
    size = len(batch.truth)
    zoom = torch.diag_embed(1 + 0.04 * torch.randn(size, 3))
    moved = torch.cat([zoom, 0.03 * torch.randn(size, 3, 1)], 2)
    grid = F.affine_grid(moved, [size, 1, *CELLS], align_corners=False)
    grid += _smooth_field(SHAPE_WARP * torch.randn(size, 3, 3, 3, 3)).movedim(1, -1)
    slip = VENTILATION_WARP * torch.rand(size, 1, 1, 1, 1) * torch.randn(size, 3, 4, 4, 4)
    slipped = grid + _smooth_field(slip).movedim(1, -1)

    def sampled(volumes: Tensor, places: Tensor, mode: str = "bilinear") -> Tensor:
        return F.grid_sample(volumes, places, mode, "border", align_corners=False)

    coarse = (grid[:, ::2, ::2, ::2] + grid[:, 1::2, 1::2, 1::2]) / 2
    return batch._replace(
        volumes=torch.cat([sampled(batch.volumes[:, :1], grid), sampled(batch.volumes[:, 1:], slipped)], 1),
        maps=sampled(batch.maps, grid, "nearest"),
        places=sampled(batch.places, coarse),
    )


def _processed(volumes: Tensor) -> Tensor:
    """As on another camera or workstation."""
    size = len(volumes)

    def amounts(chance: float, lowest: float, highest: float, tracers: int = 1) -> Tensor:
        """Zero for the studies that are left as they are."""
        drawn = lowest + (highest - lowest) * torch.rand(size, tracers, 1, 1, 1)
        return drawn * (torch.rand(size, 1, 1, 1, 1) < chance)

    blurred = _along_axes(volumes, [F.normalize(torch.ones(n, n).triu(-1).tril(1), 1) for n in CELLS])
    # The warp has blurred every example, so most are sharpened.
    volumes = (volumes + (amounts(0.9, -1.0, 0.5) + amounts(0.3, -0.3, 0.3, 2)) * (blurred - volumes)).clamp(min=0)
    left = amounts(0.4, -0.1, 0.25)[:, 0]  # Too little or too much of the aerosol was subtracted.
    volumes[:, 0] = ((1 - left) * volumes[:, 0] + left * volumes[:, 1]).clamp(min=0)
    shading = amounts(0.6, 0, 0.15) * torch.randn(size, 1, 3, 3, 3) + amounts(0.4, 0, 0.06) * torch.randn(
        size, 2, 3, 3, 3
    )
    volumes = volumes * _smooth_field(shading).exp()
    volumes = volumes + amounts(0.5, 0, 0.06, 2) * volumes.sqrt() * torch.randn_like(volumes)
    volumes = (volumes - amounts(0.3, -0.05, 0.15)).clamp(min=0)  # Scatter is corrected, or the background is cut off.
    return volumes * (0.08 * torch.randn(size, 1, 1, 1, 1) + 0.05 * torch.randn(size, 2, 1, 1, 1)).exp()


def _misoriented(batch: VolumeBatch) -> VolumeBatch:
    fault = torch.multinomial(torch.tensor(WRONG_CONVENTIONS), len(batch.truth), replacement=True)
    turned, mirrored, back_to_front = fault == 1, (fault == 2) | (fault == 4), fault >= 3
    volumes = batch.volumes
    volumes[mirrored] = volumes[mirrored].flip(-1)
    volumes[back_to_front] = volumes[back_to_front].flip(-2)
    for k in turned.nonzero()[:, 0]:
        on_its_side = F.interpolate(volumes[k, None].rot90(1 if torch.rand(()) < 0.5 else -1, (-2, -1)), CELLS)
        volumes[k] = volumes[k].flip(-3) if torch.rand(()) < 0.6 else on_its_side[0]
    return batch._replace(faults=torch.stack([turned, mirrored, back_to_front], 1).float())
