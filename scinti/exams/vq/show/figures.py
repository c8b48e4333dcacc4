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
from scinti.exams.vq.measure.segments import Kind
from scinti.exams.vq.tracers import LungTracer

from .segment_chart import WEDGES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

QUOTIENT_TICKS = (0.33, 0.5, 1, 2, 3)
DEFECT_LINES = {Kind.MISMATCHED: "-", Kind.MATCHED: ":", Kind.REVERSE: "--", Kind.PERFUSION: "-"}
TURNED = (View.LPO, View.RPO, View.LEFT_LATERAL, View.RIGHT_LATERAL, View.LAO, View.RAO)
KIND_COLOURS = {
    Kind.MISMATCHED: style.ALERT,
    Kind.MATCHED: "#777777",
    Kind.REVERSE: "#1b7837",
    Kind.PERFUSION: style.ALERT,
}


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
    if analysis.defects:
        found.append(Picture("The defects by segment, and each lobe's share", 2.6, partial(_segments, analysis)))
    return found


def _facing(analysis: LungAnalysis, views: Sequence[View], figure: FigureBase) -> None:
    planes, panels = analysis.view_stack.planes, []
    for view in views:
        panels += [partial(_image, analysis=analysis, plane=planes[t, view]) for t in LungTracer if (t, view) in planes]
        panels += [partial(_quotient, analysis=analysis, view=view)] * (view in analysis.quotients)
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
    for ax, tracer in zip(axes[:, 0], tracers, strict=True):
        ax.set_ylabel(tracer.capitalize())
    if kinds := _kinds(analysis):
        keys = [axes[0, 0].plot([], [], DEFECT_LINES[kind], color=style.ALERT, label=kind.words)[0] for kind in kinds]
        figure.legend(handles=keys, loc="outside lower right", ncols=3, borderaxespad=0)


def _kinds(analysis: LungAnalysis) -> list[Kind]:
    """The kinds of defect that are drawn. With ventilation, every perfusion defect is of one of the other kinds."""
    return [kind for kind in analysis.defects if (kind is Kind.PERFUSION) == (len(analysis.defects) == 1)]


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
    if tracer is LungTracer.PERFUSION and view in analysis.views:
        for kind in _kinds(analysis):
            defect = plane.to_image(analysis.views[view].margins[kind].astype(np.float32)) > 1
            style.trace(ax, from_behind(defect, view), style.ALERT, DEFECT_LINES[kind], 0.9)
    for side, rows in analysis.zones.get(name, {}).items():
        if (columns := np.flatnonzero((roi.labels == side).any(axis=0))).size:
            ax.hlines(rows[1:3], columns[0] - 1, columns[-1] + 1, color=style.COLOURS[side], lw=0.8, ls="--")
    ax.set_title(f"{tracer.capitalize()}, {view.label}")
    ax.set_xlabel(f"{roi.image.sum(dtype=float):,.0f} counts", color=style.NEUTRAL)


def _quotient(ax: Axes, analysis: LungAnalysis, view: View) -> None:
    limit, quotient, defects = np.log(QUOTIENT_TICKS[-1]), analysis.quotients[view], analysis.views[view]
    logarithm = from_behind(np.log(quotient.ratio) * quotient.lung, view)
    picture = ax.imshow(logarithm, cmap="PRGn_r", vmin=-limit, vmax=limit, interpolation="bicubic")
    style.frame(ax, style.box_around(np.ones_like(quotient.lung), None, margin=0))
    lines = [(2 * defects.maps.lung(side), style.COLOURS[side], "-") for side in Side]
    for margin, colour, line in (*lines, *((defects.margins[k], "black", DEFECT_LINES[k]) for k in _kinds(analysis))):
        if margin.max() > 1:
            ax.contour(from_behind(margin, view), [1], colors=colour, linestyles=line, linewidths=0.9)
    style.mark_sides(ax, view)
    ax.set_title(f"V/Q, {view}")
    bar = ax.figure.colorbar(picture, cax=ax.inset_axes((1.02, 0, 0.035, 1)))
    bar.set_ticks(np.log(QUOTIENT_TICKS).clip(-limit, limit).tolist(), labels=[f"{tick:g}" for tick in QUOTIENT_TICKS])
    style.key_below(ax, {kind.words: (DEFECT_LINES[kind], 1.1) for kind in _kinds(analysis)}, "black", size=6.5)


def _segments(analysis: LungAnalysis, figure: FigureBase) -> None:
    """A diagram, and not this patient's anatomy. The lungs face each other, with the right one on the left."""
    ax, kinds = figure.subplots(), _kinds(analysis)
    for segment, wedge in WEDGES.items():
        hilum = (-1.1 if segment.side is Side.RIGHT else 1.1, 0)
        kind = next((kind for kind in kinds if segment in analysis.defects[kind]), None)
        size = analysis.defects[kind][segment] if kind else 0.0
        fill = (KIND_COLOURS[kind], 0.15 + 0.5 * size) if kind else "white"
        ax.fill(*(wedge.corners(segment.side) + hilum).T, facecolor=fill, edgecolor=style.COLOURS[segment.side], lw=0.6)
        text = wedge.label + f"\n{100 * size:.0f} %" * bool(kind)
        x, y = wedge.middle(segment.side) + hilum
        ax.text(x, y, text, ha="center", va="center", size=5.5, linespacing=1)
    for x, side in zip((-2.1, 2.1), Side, strict=True):
        shares = {
            o: [analysis.values[f"{o.prefix}_share{sd}_pct"] for sd in ("", "_sd")] for o in Lobe if o.side is side
        }
        lines = [f"{lobe.level.title()} lobe {share:.0f} ± {sd:.0f} %" for lobe, (share, sd) in shares.items()]
        edge = {"ha": "right" if x < 0 else "left", "va": "top"}
        ax.text(x, 1.0, f"{side.name.title()} lung", edge, color=style.COLOURS[side], weight="bold")
        ax.text(x, 0.8, "\n".join(["Share of perfusion:", *lines]), edge, size=7, linespacing=1.5)
    keys = [ax.fill([], [], facecolor=(KIND_COLOURS[kind], 0.6), label=kind.words)[0] for kind in kinds]
    ax.legend(handles=keys, loc="lower right", fontsize=7)
    ax.set(xlim=(-3.4, 3.4), ylim=(-1.15, 1.1), aspect=1)
    ax.set_axis_off()
