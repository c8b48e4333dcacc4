"""Whether the images show lungs at all."""

import numpy as np

from ..study import SIDES_FROM_BEHIND, Tracer
from .arrays import extent, quantile
from .scan import Lungs

# Each limit lies well beyond any lung's, since refusing a sick patient's scan is a failure too.
LEAST_INSIDE = {Tracer.PERFUSION: 0.35, Tracer.VENTILATION: 0.15}  # Share of the counts; xenon spreads into the body.
HIGHEST_BACKGROUND = {Tracer.PERFUSION: 0.3, Tracer.VENTILATION: 0.5}  # Of the lung level.
FULLEST_FIELD = 0.85  # Lungs cover less even of an image cropped close around them.
HIGHEST_MIDLINE = 0.92  # Of the counts in the dimmer lung.
HEIGHT_MM, WIDEST_LUNG_MM = (40.0, 420.0), 240.0  # From a newborn's to beyond the tallest adult's.
FEWEST_PIXELS = 8  # From apex to base.
SLIMMEST = 0.22  # A lung's area over the square of its length; about 0.45 in health.
BOXIEST, WIDEST_LONE_LUNG = 0.75, 1.2  # The same for a lone lung (a disc has 0.79), and its width over its height.
KIDNEY_GAP = 0.8  # In widths of the organ. Lungs come within half a width of each other, kidneys lie a whole one apart.
ALIKE = 0.3  # A smaller share of its fellow's area may be what is left of a lung, wherever it lies.
KIDNEY_HEIGHT_MM = 160.0  # Longer than a kidney, shorter than most adult lungs.


def why_not_lungs(lungs: Lungs) -> str | None:
    for (tracer, _), scan in lungs.scans.items():
        if not scan.cells.any() or scan.share_inside < LEAST_INSIDE[tracer]:
            return f"most counts of the {scan.image.title} lie outside anything like a lung"
        if np.count_nonzero(scan.labels) > FULLEST_FIELD * scan.labels.size:
            return f"the activity fills the whole {scan.image.title}"
        if scan.automatic.background > HIGHEST_BACKGROUND[tracer] * scan.level:
            return f"nothing on the {scan.image.title} stands out from the body as lungs do"
    return _wrong_size(lungs) or _wrong_shape(lungs)


def _wrong_size(lungs: Lungs) -> str | None:
    if any(extent(lungs.cells, 0) < FEWEST_PIXELS * scan.pixel_cells for scan in lungs.scans.values()):
        return "the activity is only a few pixels tall"
    if lungs.cell_mm is None:
        return None
    height_mm = extent(lungs.cells, 0) * lungs.cell_mm
    width_mm = max(extent(mask, 1) for mask in lungs.masks.values()) * lungs.cell_mm
    if HEIGHT_MM[0] <= height_mm <= HEIGHT_MM[1] and width_mm <= WIDEST_LUNG_MM:
        return None
    return f"the activity is {height_mm:.0f} mm tall and {width_mm:.0f} mm wide, which no lung is"


def _wrong_shape(lungs: Lungs) -> str | None:
    larger = max(lungs.masks.values(), key=np.count_nonzero)
    height, width = extent(larger, 0), extent(larger, 1)
    fullness = np.count_nonzero(larger) / max(height, width) ** 2
    if fullness < SLIMMEST:
        return "the activity lies in strips or scattered spots"
    if len(lungs.masks) == 1:
        lone_lung = fullness < BOXIEST and width < WIDEST_LONE_LUNG * height
        return None if lone_lung else "the activity is one broad patch"
    if min(lungs.midline_levels, default=0) > HIGHEST_MIDLINE:
        return "the activity is one broad patch"
    alike = min(map(np.count_nonzero, lungs.masks.values())) > ALIKE * np.count_nonzero(larger)
    if alike and gap(lungs) > KIDNEY_GAP and kidney_sized(lungs):
        return "the two organs lie as far apart as kidneys"
    return None


def gap(lungs: Lungs) -> float:
    """The distance between two organs where they come closest, in mean widths of the larger."""
    low, high = (lungs.masks[side] for side in SIDES_FROM_BEHIND)
    rows = low.any(axis=1) & high.any(axis=1)
    if not rows.any():
        return np.inf
    gaps = high[rows].argmax(axis=1) + low[rows, ::-1].argmax(axis=1) - low.shape[1]
    return float(quantile(gaps, 0.2) / max(np.count_nonzero(mask) / extent(mask, 0) for mask in (low, high)))


def kidney_sized(lungs: Lungs) -> bool:
    """True too where the size is unknown."""
    return lungs.cell_mm is None or max(extent(m, 0) for m in lungs.masks.values()) * lungs.cell_mm < KIDNEY_HEIGHT_MM
