"""The building blocks of the image networks. Only training imports this file."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, axes: int = 2) -> nn.Sequential:
    kind, norm = (nn.Conv2d, nn.BatchNorm2d) if axes == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(kind(inputs, outputs, kernel, stride, 1, bias=False), norm(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """Two convolutions, whose result is added to their input."""

    def __init__(self, channels: int, axes: int = 2) -> None:
        super().__init__()
        self.change = nn.Sequential(*(convolution(channels, channels, axes=axes) for _ in range(2)))

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = features + self.change(features)
        return changed


class UNet(nn.Module):
    """Features for each cell of an image, and for the image as a whole. `widths` are the channels at each scale."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.first = convolution(inputs, widths[0])
        self.down = nn.ModuleList(
            nn.Sequential(convolution(a, b, stride=2), convolution(b, b)) for a, b in pairwise(widths)
        )
        self.whole = nn.Linear(widths[-1], widths[-1])
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(convolution(a, a) for a in widths[:-1])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        scales = [self.first(images.contiguous(memory_format=torch.channels_last))]
        for down in self.down:
            scales.append(down(scales[-1]))
        whole = self.whole(scales[-1].amax((2, 3))).relu()
        features = scales.pop() + whole[..., None, None]
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = up(scales.pop() + F.interpolate(narrow(features), scale_factor=2.0))
        return features, whole


def smooth_field(coarse: Tensor, shape: Sequence[int]) -> Tensor:
    """A few values along each of the last two axes, interpolated over a grid."""
    down, across = (
        F.interpolate(torch.eye(few)[None, None], (many, few), mode="bicubic", align_corners=True)[0, 0]
        for few, many in zip(coarse.shape[-2:], shape, strict=True)
    )
    return down @ coarse @ across.T
