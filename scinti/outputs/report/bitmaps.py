"""An index's thumbnails and a dynamic study's cine."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from scinti.core.result import Roi
from scinti.core.study import Side
from scinti.drawing import style
from scinti.drawing.rendering import png_url
from scinti.drawing.timeline import Timeline

THUMBNAIL_PX = 96
GREY_STEPS = 14  # With the two sides' colours that is four bits a pixel, and 2,000 thumbnails take a few megabytes.
CINE_HEADROOM = 2.0  # Above the organs' highest counts, for the grey-level control to use.


@dataclass(frozen=True)
class Cine:
    url: str  # The frames one below the other, white for high counts.
    minutes: list[float]
    shape: tuple[int, int]  # Of one frame.
    aspect: float


def thumbnail(roi: Roi) -> str:
    box = style.box_around(roi.labels > 0, roi.pixel_mm)
    extent = np.multiply(roi.labels[box].shape, roi.pixel_mm or 1)
    zoom = THUMBNAIL_PX * extent / extent.max() / roi.labels[box].shape
    level = ndimage.zoom(roi.image[box], zoom, order=1) / style.top_of(roi.image, roi.labels > 0)
    indices = np.round(level.clip(0, 1) * (GREY_STEPS - 1)).astype(np.uint8)
    palette = [value for grey in np.linspace(255, 0, GREY_STEPS).astype(int).tolist() for value in (grey,) * 3]
    for index, side in enumerate(Side, GREY_STEPS):
        inside = ndimage.zoom((roi.labels[box] == side).astype(float), zoom, order=1) > 0.5
        indices[ndimage.binary_dilation(inside) & ~ndimage.binary_erosion(inside)] = index
        palette += ImageColor.getrgb(style.COLOURS[side])
    image = Image.fromarray(indices)
    image.putpalette(palette)
    return png_url(image)


def cine(timeline: Timeline, organs: Roi) -> Cine | None:
    if timeline.frames is None or timeline.frame_minutes is None:
        return None
    top = CINE_HEADROOM * style.top_of(timeline.frames.max(axis=0), organs.labels > 0)
    frames = np.round(255 * (timeline.frames / top).clip(0, 1)).astype(np.uint8)
    height, width = np.multiply(organs.labels.shape, organs.pixel_mm or 1)
    film = png_url(Image.fromarray(np.concatenate(list(frames))))
    return Cine(film, timeline.frame_minutes.round(2).tolist(), organs.labels.shape, float(width / height))
