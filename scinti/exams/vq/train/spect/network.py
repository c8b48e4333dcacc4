"""The network that reads segments from a SPECT.

A small U-Net marks where each segment lies, and draws the maps. What it sees at a segment's place is gathered, and the
segments are then judged together, as for planar views.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from scinti.exams.imaging.layers import Residual, convolution
from scinti.exams.vq.anatomy import Segment
from scinti.exams.vq.estimate import MAPS
from scinti.exams.vq.find.spect.chest_volumes import CELLS
from scinti.exams.vq.train.network import TOKEN, Judge

WIDTHS = (32, 48, 64)  # Channels at a half, a quarter and an eighth of the grid.

_convolution = partial(convolution, axes=3)


class VolumeNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.fine = _convolution(4 * 8, fine)
        self.middle, self.closer = _convolution(fine, middle, stride=2), _convolution(middle, middle)
        self.place = nn.Parameter(torch.zeros(middle, *(size // 4 for size in CELLS)))
        self.coarse = nn.Sequential(_convolution(middle, coarse, stride=2), Residual(coarse, axes=3))
        self.summary = nn.Sequential(nn.Conv3d(coarse, 16, 1), nn.Flatten(), nn.Linear(16 * 48, TOKEN))
        self.context = nn.Linear(TOKEN, middle)
        self.up, self.decoder = nn.Conv3d(coarse, middle, 1), Residual(middle, axes=3)
        self.finer, self.finish = nn.Conv3d(middle, fine, 1), _convolution(fine, fine)
        self.places, self.maps = nn.Conv3d(fine, len(Segment) + 1, 1), nn.Conv3d(fine, 8 * len(MAPS), 1)
        self.evidence = nn.Linear(fine + len(MAPS) + 4, TOKEN)
        self.judge = Judge()

    def forward(self, volumes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """`volumes` is `[study, tracer, row, depth, column]`. The places come as chances, and the rest as logits."""
        fine = self.fine(_folded(_layers(volumes)).contiguous(memory_format=torch.channels_last_3d))
        middle = self.closer(self.middle(fine) + self.place.to(fine.dtype))
        coarse = self.coarse(middle)
        chest = self.summary(coarse)
        context = self.context(chest.relu())[..., None, None, None]
        middle = self.decoder(middle + F.interpolate(self.up(coarse), scale_factor=2.0) + context)
        fine = self.finish(fine + F.interpolate(self.finer(middle), scale_factor=2.0))
        places, maps = self.places(fine).float().softmax(1), self.maps(fine).float()
        where = places[:, :-1].flatten(2)  # The last channel is for no segment.
        sizes, counts = where.sum(2, keepdim=True), F.avg_pool3d(volumes, 2).flatten(2)
        drawn = maps.sigmoid().unflatten(1, (len(MAPS), 8)).mean(2).flatten(2)
        seen = where @ torch.cat([fine.flatten(2).float(), 4 * drawn, 2 * counts], 1).mT / (sizes + 0.5)
        # A share of the flow is a sum over the segment, so the judge is given the logarithms of those sums.
        sums = ((where @ counts.mT + 0.3) / 20).log()
        segments, chest, _ = self.judge(torch.cat([self.evidence(torch.cat([seen, sums], 2)), chest[:, None]], 1))
        return segments, chest, _unfolded(maps), places


def _layers(volumes: Tensor) -> Tensor:
    """The volumes' roots, which have the same noise in bright lung and in faint, and how ventilation differs."""
    perfusion, ventilation = volumes.sqrt().unbind(1)
    perfused, ventilated = (each.amax((1, 2, 3), keepdim=True).sign() for each in (perfusion, ventilation))
    difference, which = 3 * (ventilation - perfusion) * perfused * ventilated, ventilated - perfused / 2
    return torch.stack([perfusion, ventilation, difference, which.expand_as(perfusion)], 1)


def _folded(layers: Tensor) -> Tensor:
    """Each block of eight cells becomes one cell with eight times the channels."""
    blocks: Tensor = layers.unflatten(4, (-1, 2)).unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
    return blocks.permute(0, 1, 3, 5, 7, 2, 4, 6).flatten(1, 4)


def _unfolded(channels: Tensor) -> Tensor:
    blocks: Tensor = channels.unflatten(1, (-1, 2, 2, 2)).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return blocks.flatten(6, 7).flatten(4, 5).flatten(2, 3)
