"""Renogram figures."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import skimage

from scinti.core.study import SIDES_FROM_BEHIND, Floats, Side, View
from scinti.drawing import style
from scinti.drawing.picture import Picture
from scinti.drawing.timeline import Curve, Timeline
from scinti.exams.renogram.analysis import RenalAnalysis
from scinti.exams.renogram.features import BRIDGED_GAP_S, MINUTE_S, STUDY_S
from scinti.exams.renogram.find.clock import Window

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

MINUTES_PER_ROW, LATER_TILES = 10, 9
CINE_STEP_S = 30.0
REGION_LINES = {"kidneys": ("-", 1.2), "pelvis": ("-", 0.6), "background": (":", 0.7), "upper-moiety": ("--", 0.7)}
UNSIDED_LINES = {"heart": "--", "bladder": "-."}


def pictures(analysis: RenalAnalysis) -> list[Picture]:
    overview = Picture("The regions and the curves", 3.0, partial(draw_overview, analysis=analysis))
    if not analysis.rois:
        return [overview]
    rows = -(-len(_tiles(analysis)) // MINUTES_PER_ROW)
    return [
        overview,
        Picture("The images in time, with PAT marked", 0.35 + 0.74 * rows, partial(draw_minutes, analysis)),
    ]


def timeline(analysis: RenalAnalysis) -> Timeline:
    curves, clock = analysis.curves, analysis.curves.clock.since(analysis.time_zero_s)
    breaks = 1 + np.flatnonzero(np.diff(clock.start_s) > clock.duration_s[:-1] + BRIDGED_GAP_S)
    top, lines = max(curves.of(side).kidney.max() for side in Side), []

    def line(label: str, colour: str, dashes: str, rate: Floats | None) -> None:
        if rate is not None and rate.max() > 0:
            scale = min(1.0, top / rate.max())
            label += f" × {scale:.2g}" * bool(scale < 1)
            lines.append(Curve(label, colour, dashes, np.insert(scale * rate, breaks, np.nan)))

    for side in Side:
        own, name = curves.of(side), side.name.capitalize()
        line(f"{name} kidney", style.COLOURS[side], "-", own.kidney)
        line(f"{name} cortex", style.COLOURS[side], "--", own.cortex)
        line(f"{name} upper moiety", style.COLOURS[side], ":", own.upper_moiety)
    line("Heart", style.NEUTRAL, ":", curves.heart)
    line("Bladder", style.NEUTRAL, "-.", curves.bladder)

    marks = {"Furosemide": minute} if isinstance(minute := analysis.values["furosemide_min"], float) else {}
    if curves.voided is not None and curves.voided.any():
        marks["Voided"] = float(clock.start_s[curves.voided > 0][0] / MINUTE_S)
    starts_s = clock.start_s[np.unique(clock.middle_s // CINE_STEP_S, return_index=True)[1]]
    return Timeline(
        minutes=np.insert(clock.middle_s / MINUTE_S, breaks, np.nan),
        curves=lines,
        top=float(top),
        band=(analysis.uptake_window_s[0] / MINUTE_S, analysis.uptake_window_s[1] / MINUTE_S),
        marks=marks,
        frames=analysis.images(starts_s, starts_s + CINE_STEP_S) if analysis.rois else None,
        frame_minutes=(starts_s + CINE_STEP_S / 2) / MINUTE_S,
    )


def draw_overview(figure: FigureBase, analysis: RenalAnalysis) -> None:
    """The regions on the uptake image, beside the curves."""
    if not analysis.rois:
        draw_curves(figure.subplots(), analysis)
        return
    regions, curves = figure.subplots(1, 2, width_ratios=(1, 1.7))
    _regions(regions, analysis)
    draw_curves(curves, analysis)


def draw_curves(ax: Axes, analysis: RenalAnalysis) -> None:
    shown = timeline(analysis)
    minutes, known = shown.minutes, ~np.isnan(shown.minutes)
    lone = np.flatnonzero(known & ~np.append(False, known[:-1]) & ~np.append(known[1:], False)).tolist()
    ax.axvspan(*shown.band, color="#e8e8e8", label="Uptake window")
    for curve in shown.curves:
        width = 1.4 if curve.line == "-" else 0.9
        look = {"color": curve.colour, "ls": curve.line, "lw": width, "marker": "s" if lone else "", "ms": 3 * width}
        ax.plot(minutes, curve.values, markevery=lone, **look)  # type: ignore[arg-type]
        ax.plot([], [], color=curve.colour, ls=curve.line, lw=width, label=curve.label)
    for side in Side:
        if isinstance(tmax := analysis.values[f"{side}_tmax_min"], float):
            peak = np.interp(tmax, minutes[known], analysis.curves.of(side).kidney)
            ax.plot(tmax, peak, "o", color=style.COLOURS[side], markeredgecolor="white", markersize=7)
    ax.plot([], [], "o", color=style.NEUTRAL, label="Tmax")
    for name, minute in shown.marks.items():
        ax.axvline(max(minute, 0), color=style.ALERT, lw=0.8)
        text = f"{name} at {minute:.0f} min " if minute < -1 else f"{name} "
        ax.text(max(minute, 0), 1.05 * shown.top, text, color=style.ALERT, rotation=90, va="top", ha="right", size=7)
    ax.set(xlabel="Minutes from time zero", ylabel="Counts per second", ylim=(0, 1.05 * shown.top))
    ax.set_xlim(max(minutes[0], -1) - 0.02 * minutes[-1], 1.02 * minutes[-1])
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=0.8, borderaxespad=0, fontsize=7)


def _tiles(analysis: RenalAnalysis) -> dict[str, Window]:
    """Each of the first 20 minutes, then every few, and what follows voiding."""
    clock, voided = analysis.curves.clock.since(analysis.time_zero_s), analysis.curves.voided
    void_s = clock.start_s[voided > 0][0] if voided is not None and voided.any() else np.inf
    minutes = [
        m
        for m in range(int(min(clock.end_s + MINUTE_S / 2, void_s) // MINUTE_S))
        if clock.weights(m * MINUTE_S, (m + 1) * MINUTE_S).any()
    ]
    first, later = [m for m in minutes if m < STUDY_S / MINUTE_S], [m for m in minutes if m >= STUDY_S / MINUTE_S]
    chosen = first + later[::-1][:: max(1, -(-len(later) // LATER_TILES))][::-1]
    tiles = {str(minute + 1): (minute * MINUTE_S, (minute + 1) * MINUTE_S) for minute in chosen}
    return tiles | ({"Voided": (void_s, clock.end_s)} if void_s < np.inf else {})


def draw_minutes(analysis: RenalAnalysis, figure: FigureBase) -> None:
    """The images on one grey scale, with each kidney's PAT marked on its own side."""
    windows, kidneys = _tiles(analysis), analysis.rois["kidneys"]
    images = analysis.images(*np.transpose(list(windows.values())))
    shown = np.any([analysis.rois[name].labels for name in ("kidneys", "background", "bladder")], axis=0)
    box = style.box_around(shown, kidneys.pixel_mm, margin=0.02)
    top = style.top_of(images.max(axis=0), kidneys.labels > 0)
    tiles = images[:, box[0], box[1]]
    height, width = tiles.shape[1:]
    rows = -(-len(tiles) // MINUTES_PER_ROW)
    montage = skimage.util.montage(tiles, fill=0, grid_shape=(rows, MINUTES_PER_ROW))
    ax = figure.subplots()
    style.show(ax, montage, (slice(0, len(montage)), slice(0, montage.shape[1])), top, kidneys.pixel_mm)
    ax.set_xticks(np.arange(MINUTES_PER_ROW) * width - 0.5, labels=[])
    ax.set_yticks(np.arange(rows) * height - 0.5, labels=[])
    ax.tick_params(length=0)
    ax.grid(color="#999999", linewidth=0.6)
    for index, label in enumerate(windows):
        y, x = np.multiply(divmod(index, MINUTES_PER_ROW), (height, width))
        ax.text(x + 0.04 * width, y + 0.04 * height, label, va="top", size=7)
        for side, at, align in zip(SIDES_FROM_BEHIND, (0.02, 0.96), ("left", "right"), strict=True):
            if analysis.values[f"{side}_pat_min"] == index + 1 <= STUDY_S / MINUTE_S:
                tag = {"facecolor": style.COLOURS[side], "edgecolor": "none", "pad": 1}
                font = {"color": "white", "size": 6, "weight": "bold", "ha": align, "va": "bottom"}
                ax.text(x + at * width, y + 0.93 * height, f"PAT {side.name[0]}", font, bbox=tag)
    ax.set_title("Minute by minute, posterior: the patient's left is on the left", loc="left")


def draw_comparison(figure: FigureBase, studies: Mapping[str, RenalAnalysis]) -> None:
    """The last study has the fullest line. Each is scaled by both kidneys' uptake, so that doses do not matter."""
    axes = figure.subplots(1, 2, sharey=True)
    for age, (role, analysis) in zip(reversed(range(len(studies))), studies.items(), strict=True):
        line = ("-", "--", "-.", ":")[min(age, 3)]
        curves, seconds = analysis.curves, analysis.curves.clock.middle_s - analysis.time_zero_s
        uptake = np.interp(np.mean(analysis.uptake_window_s), seconds, curves.right.kidney + curves.left.kidney)
        for ax, side in zip(axes, Side, strict=True):
            ax.plot(seconds / 60, 100 * curves.of(side).kidney / uptake, line, color=style.COLOURS[side], label=role)
    for ax, side in zip(axes, Side, strict=True):
        ax.set(title=f"{side.name.capitalize()} kidney", xlabel="Minutes from time zero", xlim=-1, ylim=0)
        ax.legend()
    axes[0].set_ylabel("% of both kidneys' counts at uptake")


def _regions(ax: Axes, analysis: RenalAnalysis) -> None:
    rois, kidneys = analysis.rois, analysis.rois["kidneys"]
    drawn = np.any([roi.labels > 0 for roi in rois.values()], axis=0)
    top = style.top_of(kidneys.image, kidneys.labels > 0)
    style.show(ax, kidneys.image, style.box_around(drawn, kidneys.pixel_mm, margin=0.06), top, kidneys.pixel_mm)
    for name, (line, width) in REGION_LINES.items():
        style.trace_sides(ax, rois[name].labels, line, width)
    for name, line in UNSIDED_LINES.items():
        style.trace(ax, rois[name].labels > 0, style.NEUTRAL, line, 0.8)
    style.mark_sides(ax, View.POSTERIOR)
    ax.set_title("Regions on the uptake image, posterior")
    lines = {"kidney": ("-", 1.2), "pelvis": REGION_LINES["pelvis"], "background": REGION_LINES["background"]}
    lines |= {name: (line, 0.8) for name, line in UNSIDED_LINES.items()}
    style.key_below(ax, lines, style.NEUTRAL)
