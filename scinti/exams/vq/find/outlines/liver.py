"""The liver, which holds most of the particles when they are injected into its artery to measure a shunt.

It may outshine the lungs, so it is looked for first: as activity on the right that lies far below the left lung.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import skimage
from scipy import ndimage

from scinti.core.study import SIDES_FROM_BEHIND, Floats, Mask, Side
from scinti.exams.imaging.masks import span, water
from scinti.exams.vq.find.still_images import Image, Role
from scinti.exams.vq.tracers import LungTracer

LIVER_BLUR_MM = 6.0
TOP_COUNTS = 0.07  # The top rows that hold this share of all counts are taken to be lung.
# In those rows, the valley between the lungs is at least this share of their highest counts deep.
LEAST_MIDLINE_DEPTH = 0.3
ORGAN_LEVEL = 0.2  # Anything above this share of the left lung's level is an organ, and not scatter.
LEAST_LIVER = 0.03  # A liver has at least this share of the left lung's counts.
# It also has this many times the counts on the left. Kidneys, as in a right-to-left shunt, lie on both sides.
ONE_SIDED = 2.0
# Liver and lung are apart if the counts between them fall below this share of the dimmer one's level.
CLEAR_VALLEY = 0.7
BELOW_LEFT_BASE = 0.17  # The right lung seldom ends this many chest widths below the left, even in disease.
ABOVE_LEFT_BASE = 0.25  # The liver's dome never rises this many chest widths above the left base.
# A right side that is shorter than this many chest widths may be all lung, beside a left lung without its base.
LONGEST_LUNG = 0.95


@dataclass(frozen=True, kw_only=True, eq=False)
class _Sighting:
    """A liver on one image."""

    smoothed: Floats
    right: Mask  # The patient's right half of the image.
    lung: Mask  # Surely lung.
    liver: Mask  # Surely not, if the left lung is whole.
    below_left_lung: Mask
    too_long_for_lung: bool


class Liver(Enum):
    NOT_SEEN = auto()
    POSSIBLE = auto()  # The right side is long, but it may all be lung. Nothing is hidden.
    OVERLAPPING = auto()  # It is hidden, but no clear valley parts it from the lung.
    APART = auto()


def without_liver(images: Mapping[Role, Image]) -> tuple[dict[Role, Image], Liver]:
    """The images of a study with any liver hidden. A study of a liver's shunt has no ventilation."""
    if any(tracer is LungTracer.VENTILATION for tracer, _ in images):
        return dict(images), Liver.NOT_SEEN
    seen = {role: sighting for role, image in images.items() if (sighting := _sighting(image))}
    if not any(sighting.too_long_for_lung for sighting in seen.values()):
        return dict(images), Liver.POSSIBLE if seen else Liver.NOT_SEEN
    parted = {role: _parted(sighting) for role, sighting in seen.items()}
    apart = len(seen) == len(images) and all(clear for _, clear in parted.values())
    hidden = {role: images[role].without(liver) for role, (liver, _) in parted.items()}
    return {**images, **hidden}, Liver.APART if apart else Liver.OVERLAPPING


def _sighting(image: Image) -> _Sighting | None:
    smoothed = ndimage.gaussian_filter(image.counts, np.divide(LIVER_BLUR_MM, image.spacing_mm))
    rows, columns = np.indices(smoothed.shape)
    running = smoothed.sum(axis=1).cumsum()
    top = rows <= np.searchsorted(running, TOP_COUNTS * running[-1])
    profile = (smoothed * top).sum(axis=0)
    if (valley := water(profile)).max() <= LEAST_MIDLINE_DEPTH * profile.max():
        return None
    leftward = (columns - valley.argmax()) * (-1 if SIDES_FROM_BEHIND[0] is Side.LEFT else 1)
    left = leftward > 0
    brightest = np.argmax(smoothed * (top & left))
    organs = smoothed > ORGAN_LEVEL * smoothed.flat[brightest]
    # The liver's left lobe may cross the midline, so the left lung's base is read on its outer half.
    outer = organs & (leftward >= leftward.flat[brightest])
    pieces, _ = ndimage.label(outer)
    outer &= pieces == pieces.flat[brightest]
    if not outer.any():
        return None
    (apex, base), width = span(outer, 0), 2 * leftward[outer].max() * image.spacing_mm[1] / image.spacing_mm[0]
    abdomen = organs & (rows > base + BELOW_LEFT_BASE * width)
    left_lung = organs & left & (rows < base - ABOVE_LEFT_BASE * width) | outer
    on_right, on_left = (smoothed[abdomen & half].sum() for half in (~left, left))
    if on_right <= max(LEAST_LIVER * smoothed[left_lung].sum(), ONE_SIDED * on_left):
        return None
    return _Sighting(
        smoothed=smoothed,
        right=~left,
        lung=left_lung | (rows < base - ABOVE_LEFT_BASE * width),
        liver=abdomen & ~left,
        below_left_lung=rows > base,
        too_long_for_lung=span(abdomen, 0)[1] - apex > LONGEST_LUNG * width,
    )


def _parted(seen: _Sighting) -> tuple[Mask, bool]:
    """The liver's side of the valley between it and the lungs, and whether that valley is clear."""
    liver = skimage.segmentation.watershed(-seen.smoothed, np.where(seen.liver, 2, seen.lung.astype(int))) == 2
    valley = seen.smoothed[liver & ndimage.binary_dilation(~liver)].max()
    if valley < CLEAR_VALLEY * min(seen.smoothed[part & seen.right].max(initial=0) for part in (liver, ~liver)):
        return liver, True
    return liver | seen.below_left_lung, False
