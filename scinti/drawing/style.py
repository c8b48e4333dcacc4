"""The field's habits: inverted grey, images as the detector saw them, and one colour for each side."""

import base64
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats, Mask, Side

COLOURS = {Side.RIGHT: "#c85200", Side.LEFT: "#0072b2"}  # Orange and blue stay apart in every colour blindness.
NEUTRAL = "#555555"
ALERT = "#b0168c"  # For defects and events.
INK, FAINT, PAPER = "#1a1a1a", "#cccccc", "#ffffff"
CHOSEN = "#ffd54a"  # For what a reviewer has chosen.
REVERSE = "#1b7837"  # For a reverse mismatch.
NOTICE = "scinti is research software. It is not a medical device and claims no clinical validity."
DPI = 150
MARGIN = 0.16  # Around the outlines, as a share of their size: room for what was left out of them.
TOP_PERCENTILE = 99.5  # Of the outlined counts, so that one hot spot does not wash out the rest.
SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.h_pad": 0.07,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "text.parse_math": False,  # Names are the user's text.
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.hashsalt": "scinti",
}

Box = tuple[slice, slice]


def styled() -> AbstractContextManager[None]:
    import matplotlib

    return matplotlib.rc_context(SETTINGS)


def box_around(mask: Mask, pixel_mm: tuple[float, float] | None, margin: float = MARGIN) -> Box:
    """A square about the mask, as far as the image reaches."""
    if not mask.any():
        return slice(0, mask.shape[0]), slice(0, mask.shape[1])
    spans, sizes = ndimage.find_objects(mask.astype(np.uint8))[0], pixel_mm or (1.0, 1.0)
    reach = (0.5 + margin) * max((span.stop - span.start) * size for span, size in zip(spans, sizes, strict=True))
    rows, columns = (
        slice(
            max(0, round((s.start + s.stop) / 2 - reach / size)), min(n, round((s.start + s.stop) / 2 + reach / size))
        )
        for s, size, n in zip(spans, sizes, mask.shape, strict=True)
    )
    return rows, columns


def top_of(image: Floats, mask: Mask) -> float:
    return float(np.percentile(image[mask] if mask.any() else image, TOP_PERCENTILE)) or float(image.max()) or 1.0


def data_url(data: bytes, form: str) -> str:
    return f"data:image/{'svg+xml' if form == 'svg' else form};base64,{base64.b64encode(data).decode()}"
