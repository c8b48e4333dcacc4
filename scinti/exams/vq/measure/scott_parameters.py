"""Whole-lung measures of each image, and the six parameters that Scott made of them (AJR 2000)."""

import math
from dataclasses import dataclass

import numpy as np

from scinti.core.result import Missing, Value
from scinti.core.study import SIDES_FROM_BEHIND, Side
from scinti.exams.imaging.masks import quantile
from scinti.exams.vq.find.outlines.outlined_lungs import Lungs, Outlined
from scinti.exams.vq.find.still_images import PERFUSION_POSTERIOR, VENTILATION_POSTERIOR
from scinti.exams.vq.tracers import LungTracer

# Count density is on a scale up to 255, which this quantile of the lungs' counts reaches.
GREY_TOP, GREY_TOP_QUANTILE = 255.0, 0.98
# As perfusion vanishes the ratios grow without bound. They stop here, where a lung with none begins.
HIGHEST_RATIO = {"area_ratio": 5.0, "axis_ratio": 3.0, "centroid_ratio": 3.0}
UNPERFUSED = {"count_density": 0.0, "count_cv": 1.0, "centroid_fraction": 0.0}


@dataclass(frozen=True, kw_only=True)
class Shape:
    """One lung's outline on one image. Lengths are true only if its pixel size is known."""

    area_mm2: float
    axis_mm: float
    axis_angle_deg: float
    centroid_y_mm: float
    centroid_x_mm: float
    count_centroid_y_mm: float


def whole_lung(lungs: Lungs, comparable: bool) -> dict[str, Value]:
    """`comparable` says whether ventilation and perfusion share a scale."""
    values: dict[str, Value] = {}
    perfusion = {role: scan for role, scan in lungs.scans.items() if role[0] is LungTracer.PERFUSION}
    densities = [_count_densities(scan) for scan in perfusion.values()]
    for side in Side:
        shapes = {r: _shape(s, side, lungs.zone_rows[side][0]) for r, s in lungs.scans.items() if side in s.pixels}
        own: dict[str, Value] = {}
        for role, scan in lungs.scans.items():
            own |= {f"{role[0]}_{role[1]}_{k}": v for k, v in _measures(scan, side, shapes.get(role)).items()}
        if len(lungs.masks) < len(Side):
            own |= {name: Missing("one lung alone shows no midline") for name in own if name.endswith("centroid_x_mm")}
        if perfusion:
            own["count_density"] = float(np.mean([density[side] for density in densities]))
        if (back := perfusion.get(PERFUSION_POSTERIOR)) is not None:
            own |= {name: UNPERFUSED[name] for name in ("count_cv", "centroid_fraction")}
            if shape := shapes.get(PERFUSION_POSTERIOR):
                own["count_cv"] = _count_cv(back, side)
                height_mm = max(float(np.ptp(lungs.zone_rows[side])), 1) * back.plane.cell_mm
                own["centroid_fraction"] = shape.centroid_y_mm / height_mm
            if VENTILATION_POSTERIOR in lungs.scans and comparable:
                own |= _ratios(shapes.get(VENTILATION_POSTERIOR), shape)
        values |= {f"{side}_{name}": value for name, value in own.items()}
    return values


def _shape(scan: Outlined, side: Side, apex_row: float) -> Shape:
    rows, columns, counts = scan.pixels[side]
    row, column, breath = float(rows.mean()), float(columns.mean()), scan.plane.breath
    cell_mm, outward = scan.plane.cell_mm, 1 if side is SIDES_FROM_BEHIND[1] else -1
    midline = scan.automatic.midline.take(round(row), mode="clip")
    down, across = _longest_axis(scan, side)
    rows = breath.sagged(rows)
    down, row_mm = down * breath.stretch, cell_mm * breath.stretch  # Each image keeps its own lengths.
    return Shape(
        area_mm2=len(rows) * math.prod(scan.image.spacing_mm),
        axis_mm=math.hypot(down, across) * cell_mm + sum(scan.image.spacing_mm) / 4,  # Centres fall short of the ends.
        axis_angle_deg=math.degrees(math.atan2(outward * across, down)),
        centroid_y_mm=float(rows.mean() - apex_row) * row_mm,
        centroid_x_mm=float(outward * (column - midline)) * cell_mm,
        count_centroid_y_mm=float(rows @ (counts + 1e-12) / (counts + 1e-12).sum() - apex_row) * row_mm,
    )


def _longest_axis(scan: Outlined, side: Side) -> tuple[float, float]:
    """The longest line across a lung, as cells down and across. Both of its ends are the ends of rows."""
    widths = (scan.labels == side.value).sum(axis=1, dtype=np.int32)
    stops = widths.cumsum()[widths > 0]
    ends = np.concatenate([stops - widths[widths > 0], stops - 1])
    rows, columns = scan.plane.breath.sagged(scan.pixels[side].rows[ends]), scan.pixels[side].columns[ends]
    down, across = rows[:, None] - rows, columns[:, None] - columns
    lengths = np.sqrt(down * down + across * across) * (down >= 0)
    # One pixel can make another chord the longest, so the direction is the mean of all within a cell of it.
    near = lengths > (longest := lengths.max()) - 1
    angle = np.average(np.arctan2(across[near], down[near]), weights=lengths[near] - longest + 1)
    return float(longest * np.cos(angle)), float(longest * np.sin(angle))


def _measures(scan: Outlined, side: Side, shape: Shape | None) -> dict[str, Value]:
    lengths = ("axis_mm", "centroid_y_mm", "centroid_x_mm", "count_centroid_y_mm")
    measures: dict[str, Value]
    if shape is None:
        unseen = Missing(f"the {scan.image.title} shows no {side} lung")
        measures = dict.fromkeys((*lengths, "axis_angle_deg", "mean_counts", "sd_counts"), unseen)
        measures |= {"area_cm2": 0.0, "total_counts": 0.0}
    else:
        counts = scan.pixels[side].counts
        measures = {name: getattr(shape, name) for name in (*lengths, "axis_angle_deg")} | {
            "area_cm2": shape.area_mm2 / 100,
            "total_counts": float(counts.sum()),
            "mean_counts": float(counts.mean()),
            "sd_counts": float(counts.std()),
        }
    if scan.image.source.pixel_mm is None:
        measures |= dict.fromkeys((*lengths, "area_cm2"), Missing("the pixel size is not recorded; give --pixel-mm"))
    return measures


def _count_densities(scan: Outlined) -> dict[Side, float]:
    densities = dict.fromkeys(Side, UNPERFUSED["count_density"])
    inside = scan.plane.values[scan.cells > 0]
    if inside.any():
        top = quantile(inside, GREY_TOP_QUANTILE)
        for side in Side:
            if (own := scan.plane.values[scan.cells == side.value]).size:
                densities[side] = GREY_TOP * float(np.minimum(own / top, 1).mean())
    return densities


def _count_cv(scan: Outlined, side: Side) -> Value:
    values = scan.plane.values[scan.cells == side.value]
    if not values.any():
        return Missing(f"the {side} lung's outline is too small, or holds no counts")
    # Smoothing averages this many pixels. Values that are not whole numbers were scaled, and their noise is unknown.
    averaged = 4 * np.pi * math.prod(scan.plane.sigma_pixels)
    noise = values.mean() / averaged if scan.image.holds_counts else 0.0
    return float(np.sqrt(max(values.var() - noise, 0)) / values.mean())


def _ratios(ventilation: Shape | None, perfusion: Shape | None) -> dict[str, Value]:
    if perfusion is None:
        return dict(HIGHEST_RATIO) if ventilation else dict.fromkeys(HIGHEST_RATIO, 1.0)
    if ventilation is None:
        return dict.fromkeys(HIGHEST_RATIO, 0.0)
    ratios = {
        "area_ratio": ventilation.area_mm2 / perfusion.area_mm2,
        "axis_ratio": ventilation.axis_mm / perfusion.axis_mm,
        "centroid_ratio": ventilation.centroid_y_mm / max(perfusion.centroid_y_mm, 1),
    }
    return {name: min(ratio, HIGHEST_RATIO[name]) for name, ratio in ratios.items()}
