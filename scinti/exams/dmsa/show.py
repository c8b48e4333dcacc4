"""The figures of a DMSA scan."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scinti.core.result import Roi
from scinti.core.study import FACING, View, from_behind
from scinti.drawing import style
from scinti.drawing.picture import Picture

from .analysis import DmsaAnalysis

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

MARGIN = 0.3  # Room for liver and spleen, which tell the sides.


def pictures(analysis: DmsaAnalysis) -> list[Picture]:
    outlined = {View.POSTERIOR: analysis.rois["kidneys"]} | (
        {View.ANTERIOR: analysis.anterior} if analysis.anterior else {}
    )
    found = [Picture("The kidneys with their outlines", 3.5, partial(_draw, outlined, analysis))]
    turned = {
        view: Roi(np.zeros(image.counts.shape[1:], np.uint8), image.counts.sum(axis=0), image.pixel_mm)
        for view, image in analysis.images.items()
        if view not in FACING
    }
    for first in range(0, len(turned), 2):  # Defects are read on these too, so they are as large as the others.
        pair = dict(list(turned.items())[first : first + 2])
        found.append(Picture("The other views", 3.3, partial(_draw, pair, analysis)))
    return found


def _draw(views: dict[View, Roi], analysis: DmsaAnalysis, figure: FigureBase) -> None:
    for ax, (view, roi) in zip(figure.subplots(1, len(views), squeeze=False)[0], views.items(), strict=True):
        kidneys = roi.labels > 0 if view in FACING else roi.image > 0.4 * np.percentile(roi.image, 99.8)
        box = style.box_around(kidneys, roi.pixel_mm, MARGIN)
        style.show(ax, roi.image, box, style.top_of(roi.image, kidneys), roi.pixel_mm)
        style.trace_sides(ax, roi.labels)
        ax.set_title(view.label[0].upper() + view.label[1:])
        ax.set_xlabel(f"{analysis.images[view].counts.sum(dtype=float):,.0f} counts", color=style.NEUTRAL)
        if view in FACING:
            style.mark_sides(ax, view)
        if view is View.POSTERIOR:
            style.trace_sides(ax, analysis.rings, ":", 0.7)
        for defect in (each for own in analysis.cortices.values() for each in own.defects) if view in FACING else ():
            style.trace(ax, from_behind(defect.mask, view), style.ALERT)
