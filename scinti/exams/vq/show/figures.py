"""Lung figures."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scinti.core.study import FACING, Side, View, from_behind
from scinti.drawing import style
from scinti.drawing.picture import Picture
from scinti.exams.vq.analysis import LungAnalysis
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.find.chest_grid import Plane
from scinti.exams.vq.find.view_stack import SHAPE
from scinti.exams.vq.measure.mismatch import QuotientMap
from scinti.exams.vq.tracers import LungTracer

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

QUOTIENT_TICKS = (0.33, 0.5, 1, 2, 3)
DEFECT_LINES = {"mismatched": "-", "matched": ":", "reverse": "--"}
TURNED = (View.LPO, View.RPO, View.LEFT_LATERAL, View.RIGHT_LATERAL, View.LAO, View.RAO)
# Each lung from its side, facing right: the corners of each lobe, in heights of the lung from the apex.
_FISSURE_TOP, _FISSURE_FOOT, _CROSSING, _FRONT = (0.07, 0.27), (0.66, 0.86), (0.33, 0.53), (0.79, 0.53)
_TOP = (_FISSURE_TOP, (0.16, 0.09), (0.3, 0.0), (0.45, 0.03), (0.64, 0.22), _FRONT)
_LOWER = (_FISSURE_TOP, _FISSURE_FOOT, (0.48, 0.82), (0.25, 0.87), (0.04, 1.0), (0.0, 0.6))
LOBE_SHAPES = {
    Lobe.RIGHT_UPPER: (*_TOP, _CROSSING),
    Lobe.RIGHT_MIDDLE: (_CROSSING, _FRONT, (0.83, 0.84), _FISSURE_FOOT),
    Lobe.RIGHT_LOWER: _LOWER,
    Lobe.LEFT_UPPER: (*_TOP, (0.8, 0.84), _FISSURE_FOOT),
    Lobe.LEFT_LOWER: _LOWER,
}
LABEL_PLACES = {"upper": (0.42, 0.3), "middle": (0.64, 0.65), "lower": (0.2, 0.68)}


def pictures(analysis: LungAnalysis) -> list[Picture]:
    roles = analysis.view_stack.planes
    facing, turned = ([view for view in views if any(role[1] is view for role in roles)] for views in (FACING, TURNED))
    count = sum(role[1] in FACING for role in roles) + len(analysis.quotients.keys() & set(FACING))
    alt = "The anterior and posterior images with outlines and zones" + ", and V/Q quotients" * bool(analysis.quotients)
    found = [Picture(alt, 4.6 if count > 4 else 2.7 if count < 4 else 2.1, partial(_facing, analysis, facing[::-1]))]
    if turned:
        tracers = [tracer for tracer in LungTracer if any((tracer, view) in roles for view in turned)]
        height_in = 0.45 + len(tracers) * min(1.8, 6.2 / len(turned))
        alt = "The obliques and laterals, with outlines and defects"
        found.append(Picture(alt, height_in, partial(_turned, analysis, turned, tracers)))
    if isinstance(analysis.values["right_upper_lobe_share_pct"], float):
        found.append(Picture("Each lobe's share of perfusion, and its mismatch", 1.9, partial(_lobes, analysis)))
    return found


def _facing(analysis: LungAnalysis, views: Sequence[View], figure: FigureBase) -> None:
    planes, panels = analysis.view_stack.planes, []
    for view in views:
        panels += [partial(_image, analysis=analysis, plane=planes[t, view]) for t in LungTracer if (t, view) in planes]
        panels += [partial(_quotient, quotient=vq, view=view)] if (vq := analysis.quotients.get(view)) else []
    columns = 3 if len(panels) > 4 else len(panels)
    for place, panel in enumerate(panels, 1):
        panel(figure.add_subplot(-(-len(panels) // columns), columns, place))


def _turned(analysis: LungAnalysis, views: Sequence[View], tracers: Sequence[LungTracer], figure: FigureBase) -> None:
    axes = figure.subplots(len(tracers), len(views), squeeze=False)
    for column, view in zip(axes.T, views, strict=True):
        for ax, tracer in zip(column, tracers, strict=True):
            if (tracer, view) not in analysis.view_stack.planes:
                ax.set_axis_off()
                continue
            _image(ax, analysis, analysis.view_stack.planes[tracer, view])
            ax.set(xlabel="", title=view.label[0].upper() + view.label[1:] if ax is column[0] else "")
            if tracer is LungTracer.PERFUSION and (vq := analysis.quotients.get(view)):
                for kind, line in DEFECT_LINES.items():
                    defect = vq.plane.to_image(getattr(vq, kind).astype(np.float32), order=1) > 0.5
                    style.trace(ax, from_behind(defect, view), style.ALERT, line, 0.9)
    for ax, tracer in zip(axes[:, 0], tracers, strict=True):
        ax.set_ylabel(tracer.capitalize())
    if len(tracers) > 1:
        keys = [axes[0, 0].plot([], [], line, color=style.ALERT, label=kind)[0] for kind, line in DEFECT_LINES.items()]
        figure.legend(handles=keys, loc="outside lower right", ncols=3, borderaxespad=0)


def _image(ax: Axes, analysis: LungAnalysis, plane: Plane) -> None:
    name, (tracer, view) = plane.image.name, plane.image.role
    roi = analysis.rois[name]
    # The whole chest, so that a lung with no tracer stays in the picture.
    chest = from_behind(plane.to_image(np.ones(SHAPE, np.uint8)) > 0, view) | (roi.labels > 0)
    if len(next(iter(analysis.zones.values()))) < len(Side):
        chest[chest.any(axis=1)] = True
    top = style.top_of(roi.image, roi.labels > 0)
    style.show(ax, roi.image, style.box_around(chest, roi.pixel_mm, margin=0), top, roi.pixel_mm)
    style.trace_sides(ax, roi.labels, width=1.1 if view in FACING else 0.6)
    if view in FACING:
        style.mark_sides(ax, view)
    for side, rows in analysis.zones.get(name, {}).items():
        if (columns := np.flatnonzero((roi.labels == side).any(axis=0))).size:
            ax.hlines(rows[1:3], columns[0] - 1, columns[-1] + 1, color=style.COLOURS[side], lw=0.8, ls="--")
    ax.set_title(f"{tracer.capitalize()}, {view.label}")
    ax.set_xlabel(f"{roi.image.sum(dtype=float):,.0f} counts", color=style.NEUTRAL)


def _quotient(ax: Axes, quotient: QuotientMap, view: View) -> None:
    limit, labels = np.log(QUOTIENT_TICKS[-1]), from_behind(quotient.labels, view)
    logarithm = np.log(from_behind(quotient.quotient, view))
    picture = ax.imshow(logarithm, cmap="PRGn_r", vmin=-limit, vmax=limit, interpolation="bilinear")
    style.frame(ax, style.box_around(labels > 0, None))
    style.trace_sides(ax, labels, width=0.8)
    for kind, line in DEFECT_LINES.items():
        style.trace(ax, from_behind(getattr(quotient, kind), view), "black", line)
    style.mark_sides(ax, view)
    ax.set_title(f"V/Q, {view}")
    bar = ax.figure.colorbar(picture, cax=ax.inset_axes((1.02, 0, 0.035, 1)))
    bar.set_ticks(np.log(QUOTIENT_TICKS).clip(-limit, limit).tolist(), labels=[f"{tick:g}" for tick in QUOTIENT_TICKS])
    style.key_below(ax, {kind: (line, 1.1) for kind, line in DEFECT_LINES.items()}, "black", size=6.5)


def _lobes(analysis: LungAnalysis, figure: FigureBase) -> None:
    """A diagram, not this patient's fissures. The lungs face each other, the right one on the left."""
    ax, values = figure.subplots(), analysis.values
    for lobe, corners in LOBE_SHAPES.items():
        share, sd, mismatch = (values[f"{lobe.prefix}_{name}_pct"] for name in ("share", "share_sd", "mismatch"))
        start, way = (-1.0, 1) if lobe.side is Side.RIGHT else (1.0, -1)
        across, down = np.transpose([*corners, LABEL_PLACES[lobe.split("-")[1]]])
        across, lost = start + 1.1 * way * across, mismatch / 100 if isinstance(mismatch, float) else 0.0
        ax.fill(across[:-1], down[:-1], facecolor=(style.ALERT, 0.6 * lost**0.7), edgecolor=style.COLOURS[lobe.side])
        text = f"{share:.0f} ± {sd:.0f} %" + f"\n{100 * lost:.0f} % lost" * (lost >= 0.05)
        ax.text(across[-1], down[-1], f"{lobe.initials}\n{text}", ha="center", va="center", size=6.5)
    for x, side in zip((-1.05, 1.05), Side, strict=True):
        ax.text(x, 0.05, side.name[0], color=style.COLOURS[side], size=12, weight="bold", ha="center")
    note = "Each lobe's estimated share of\nperfusion, ± its standard error."
    ax.text(1.25, 0.5, note + "\nShading is perfusion lost to\nmismatch." * bool(analysis.quotients), va="center")
    ax.set(xlim=(-1.5, 2.3), ylim=(1.02, -0.04), aspect=1)
    ax.set_axis_off()
