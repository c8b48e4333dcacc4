"""How counts divide between lungs and zones."""

import numpy as np

from scinti.core.result import Value
from scinti.core.study import FACING, Floats, Mask, Side
from scinti.exams.imaging.masks import widen
from scinti.exams.vq.features import ZONES
from scinti.exams.vq.find.outlines.outlined_lungs import Lungs, Outlined
from scinti.exams.vq.tracers import LungTracer

HALO_CELLS = 3  # Blur carries a lung's counts this far past its border.


def share_values(lungs: Lungs) -> dict[str, Value]:
    near = widen(lungs.cells > 0, HALO_CELLS)
    values: dict[str, Value] = {}
    for tracer, prefix in ((LungTracer.PERFUSION, ""), (LungTracer.VENTILATION, "ventilation_")):
        scans = {view: lungs.scans[tracer, view] for view in FACING if (tracer, view) in lungs.scans}
        working = {side for scan in scans.values() for side in scan.pixels}
        counts = {
            view: _zone_counts(scan, near, {s: lungs.zone_rows[s] for s in working}) for view, scan in scans.items()
        }
        for view, zones in counts.items():
            values |= _percentages(f"{tracer}_{view}_", zones.sum(axis=1), zones)
        if len(counts) == len(FACING):
            front, back = counts.values()
            values |= _percentages(prefix, np.sqrt(front.sum(axis=1) * back.sum(axis=1)), np.sqrt(front * back))
    return values


def _zone_counts(scan: Outlined, near: Mask, zone_rows: dict[Side, Floats]) -> Floats:
    """Counts `[side, zone]` in the outline and in the faint pixels around it.

    Defects lie outside the outline, so leaving their counts out would exaggerate the loss of the sicker lung.
    Bright pixels outside it are another organ's, or were erased by the user, and stay out.
    """
    sides = np.uint8(sum(Side)) - scan.automatic.sides if scan.sides_reversed else scan.automatic.sides
    faint = scan.plane.to_image(sides * (near & ~scan.automatic.foreign))
    field = np.where(scan.labels > 0, scan.labels, faint * (scan.automatic.labels == 0))
    counts = np.zeros((len(Side), len(ZONES)))
    for index, side in enumerate(Side):
        if side in zone_rows:
            rows, _, pixels = scan.within(field == side.value)
            # A pixel on a boundary is divided, or a coarse matrix would move counts between zones.
            above = np.clip((zone_rows[side][1:-1, None] - rows) / scan.pixel_cells + 0.5, 0, 1)
            counts[index] = np.maximum(np.diff([0, *above @ pixels, pixels.sum()]), 0)
    return counts


def _percentages(prefix: str, totals: Floats, zones: Floats) -> dict[str, Value]:
    values: dict[str, Value] = {}
    if not totals.any():
        return values
    for side, share, parts in zip(Side, 100 * totals / totals.sum(), zones, strict=True):
        values[f"{side}_{prefix}share_pct"] = float(share)
        for zone, part in zip(ZONES, parts, strict=True):
            values[f"{side}_{prefix}{zone}_share_pct"] = float(share * part / parts.sum()) if part else 0.0
    return values


def shortfalls(lungs: Lungs) -> dict[str, Value]:
    """How far each level of a lung falls short of the other lung's counts at that level, on perfusion."""
    scan = lungs.clearest(LungTracer.PERFUSION)
    assert scan
    profiles = {side: np.sum(scan.relative * (scan.cells == side.value), axis=1) for side in Side}
    short = {side: np.maximum(profiles[side.other] - profiles[side], 0).sum() for side in Side}
    return {f"{s}_perfusion_shortfall_pct": float(100 * short[s] / (profiles[s.other].sum() or 1)) for s in Side}
