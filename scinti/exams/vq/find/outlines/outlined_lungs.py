"""The outlined images on the chest's grid. Every measure starts from these."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scinti.core.errors import InputError
from scinti.core.study import Floats, Labels, Mask, Side, View, from_behind
from scinti.exams.imaging.masks import extent, span
from scinti.exams.vq.features import ZONES
from scinti.exams.vq.find.align_views import Chest
from scinti.exams.vq.find.chest_grid import Plane
from scinti.exams.vq.find.still_images import Image, Role
from scinti.exams.vq.tracers import LungTracer

from .lung_borders import Outline

# An apex or base is missing if the outline falls short of the expected end by this share of the lung's height.
LOST_END = 0.12
# The end of a lung is placed by the pixels in its outermost share of the area, of this size and three times it.
TIP = 0.02
SCALE_TOLERANCE = 0.12  # Lungs that differ by this share in both height and width were imaged at another zoom.
# Extrapolates from those two tips to the very end. A round cap's depth grows as its area to the power 2/3.
ROUND_END = 1 / (3 ** (2 / 3) - 1)


class Pixels(NamedTuple):
    """Some pixels of an image, with their places on the grid."""

    rows: Floats
    columns: Floats
    counts: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Outlined:
    """One image with the outlines in force, which are the user's if there are any. All is seen from behind."""

    plane: Plane
    level: float
    automatic: Outline
    labels: Labels  # On the image's own matrix.

    @property
    def image(self) -> Image:
        return self.plane.image

    @cached_property
    def relative(self) -> Floats:
        """Counts above background on the grid, where ordinary lung is near 1."""
        relative: Floats = np.maximum(self.plane.values - self.automatic.background, 0) / self.level
        return relative

    @cached_property
    def cells(self) -> Labels:
        """The labels on the grid."""
        return self.plane.to_grid(self.labels)

    @cached_property
    def pixels(self) -> dict[Side, Pixels]:
        """The pixels of each lung that is outlined."""
        return {side: self.within(mask) for side in Side if (mask := self.labels == side.value).any()}

    @cached_property
    def counts_inside(self) -> float:
        return sum(float(pixels.counts.sum()) for pixels in self.pixels.values())

    @cached_property
    def share_inside(self) -> float:
        """The share of the image's counts that lies in the outlines. Hot pixels, as in a vein, are capped."""
        cap = max(3 * self.level, 5)
        inside = sum(np.minimum(pixels.counts, cap).sum() for pixels in self.pixels.values())
        return float(inside / np.minimum(self.image.counts, cap).sum())

    def share_of(self, weights: Floats | Mask) -> float:
        """The share of the counts in the outlines that lies in a mask, or that a map of shares gives."""
        return float(np.sum(self.image.counts * weights, where=self.labels > 0) / (self.counts_inside + 1e-12))

    @property
    def erased(self) -> Mask:
        """What the user took out of the automatic outline."""
        erased: Mask = (self.automatic.labels > 0) & (self.labels == 0)
        return erased

    def within(self, mask: Mask) -> Pixels:
        return Pixels(*self.plane.on_grid(*np.nonzero(mask)), self.image.counts[mask].astype(float))

    @cached_property
    def sides_reversed(self) -> bool:
        """The user's outlines name the sides the other way round."""
        lung = self.cells > 0
        return bool(2 * np.count_nonzero(self.cells[lung] != self.automatic.sides[lung]) > np.count_nonzero(lung))

    @property
    def pixel_cells(self) -> float:
        """The height of a pixel, in cells."""
        return 1 / self.plane.cell_pixels[0]


@dataclass(frozen=True, eq=False)
class Lungs:
    """All scans of a study, and what they show together."""

    scans: Mapping[Role, Outlined]
    # Where each apex and base would be if the whole lung had tracer.
    expected_rows: Mapping[Side, Floats] = field(default_factory=dict)

    @cached_property
    def cells(self) -> Labels:
        """Lung on any image. A part that has lost one tracer, or is hidden from one view, is still lung."""
        union = np.zeros_like(next(iter(self.scans.values())).cells)
        for scan in self.scans.values():
            union = np.where(union > 0, union, scan.cells)
        return union

    @cached_property
    def masks(self) -> dict[Side, Mask]:
        """The cells of each lung that any image shows."""
        return {side: mask for side in Side if (mask := self.cells == side.value).any()}

    def clearest(self, tracer: LungTracer) -> Outlined | None:
        """The tracer's posterior image, in which the heart hides least, or else its anterior one."""
        return self.scans.get((tracer, View.POSTERIOR)) or self.scans.get((tracer, View.ANTERIOR))

    @property
    def cell_mm(self) -> float | None:
        """None where no image records its pixel size."""
        return next((scan.plane.cell_mm for scan in self.scans.values() if scan.image.source.pixel_mm), None)

    @cached_property
    def zone_rows(self) -> dict[Side, Floats]:
        """For each lung that any image shows, the grid rows of its apex, the two zone boundaries and its base."""
        rows: dict[Side, Floats] = {}
        for side, seen in self.seen_rows.items():
            expected = self.expected_rows.get(side, seen)
            lost = (expected - seen) * [-1, 1] > LOST_END * np.ptp(expected)
            top, bottom = np.where(lost, expected, seen)
            rows[side] = np.linspace(top, bottom, len(ZONES) + 1)
        return rows

    @cached_property
    def seen_rows(self) -> dict[Side, Floats]:
        """The rows of each lung's apex and base, on whichever images show them furthest apart."""
        ends = {side: [_ends(s.pixels[side].rows) for s in self.scans.values() if side in s.pixels] for side in Side}
        return {side: np.array([np.min(each), np.max(each)]) for side, each in ends.items() if each}

    @cached_property
    def midline_levels(self) -> list[float]:
        """Counts between two lungs over those in the dimmer one, on each image that shows both."""
        rows = np.flatnonzero(np.all([mask.any(axis=1) for mask in self.masks.values()], axis=0))
        masks, levels = [mask[rows] for mask in self.masks.values()], []
        for scan in self.scans.values():
            if len(scan.pixels) == len(Side):
                between = scan.plane.values[rows, np.rint(scan.automatic.midline[rows]).astype(int)].sum()
                within = min((scan.plane.values[rows] * mask).max(axis=1).sum() for mask in masks)
                levels.append(float(between / (within + 1e-12)))
        return levels

    @cached_property
    def rows(self) -> tuple[int, int]:
        """The first and the last row that hold lung."""
        return span(self.cells, 0)


def _ends(rows: Floats) -> list[float]:
    """The rows of an outline's apex and base. They are extrapolated from its tips, as a single pixel moves with the
    noise.
    """
    ranked, tip = np.sort(rows), math.ceil(TIP * len(rows))
    ends = []
    for inward in (ranked, ranked[::-1]):
        outer, inner = (sum(inward[:n].tolist()) / len(inward[:n]) for n in (tip, 3 * tip))
        ends.append(outer + ROUND_END * (outer - inner))
    return ends


def outlined_lungs(chest: Chest, outlines: Mapping[Role, Outline], rois: Mapping[str, Labels]) -> Lungs:
    scans = {}
    for role, plane in chest.planes.items():
        given = rois.get(plane.image.name)
        labels = outlines[role].labels if given is None else checked_labels(given, plane.image)
        if (hidden := plane.image.hidden) is not None:
            # What the user outlines is measured, even where it was taken for another organ.
            labels = labels * ~hidden if given is None else labels
            plane = replace(plane, image=replace(plane.image, hidden=hidden & (labels == 0)))
        scans[role] = Outlined(plane=plane, level=chest.levels[role], automatic=outlines[role], labels=labels)
        if given is not None and not scans[role].cells.any():
            raise InputError(f"the ROI {plane.image.name} misses the lungs; edit the map that --save-rois writes")
    return Lungs(scans)


def checked_labels(labels: Labels, image: Image) -> Labels:
    if np.shape(labels) != image.counts.shape:
        raise InputError(
            f"the ROI {image.name} has shape {np.shape(labels)} but its image {image.counts.shape}; "
            "edit the map that --save-rois writes"
        )
    if not np.isin(labels, (0, *Side)).all() or not np.any(labels):
        raise InputError(f"the ROI {image.name} must mark the right lung with 1, the left with 2, and the rest with 0")
    return from_behind(np.array(labels, dtype=np.uint8), image.source.view)


def differ_in_scale(perfusion: Outlined, ventilation: Outlined) -> bool:
    """Disease seldom changes the height and the width of both lungs together, as another zoom does."""
    if len(perfusion.pixels) < len(Side) or len(ventilation.pixels) < len(Side):
        return False
    ratios = np.log([extent(ventilation.cells, axis) / extent(perfusion.cells, axis) for axis in (0, 1)])
    ratios[0] += np.log(ventilation.plane.breath.taller)
    return bool((ratios > SCALE_TOLERANCE).all() or (ratios < -SCALE_TOLERANCE).all())
