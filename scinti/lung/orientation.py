"""Whether the anatomy agrees with the recorded views. If it does not, right and left may be swapped."""

from collections.abc import Iterator

import numpy as np

from ..result import Flag
from ..study import Floats, Side, Tracer, View
from .grid import extent, smooth, span
from .register import best_shift
from .scan import Lungs, Scan

# All evidence is a natural logarithm of a ratio, so that 0 is no evidence either way.
MIRRORED_PAIR = -0.12  # Two images of one chest almost never agree better with one of them mirrored.
SWAPPED_VIEWS, SWAPPED_IF_MIRRORED = 0.2, 0.04  # A swap also mirrors the chest, and then less evidence will do.
UPSIDE_DOWN = -0.2
CONFIRMED = 0.015  # What a layout or view that nothing records must show in its favour.


def orientation_flags(lungs: Lungs) -> Iterator[Flag]:
    sources = [scan.image.source for scan in lungs.scans.values()]
    bare = any(source.layout_assumed for source in sources)
    if _uprightness(lungs) < (CONFIRMED if bare else UPSIDE_DOWN):
        yield Flag("upside_down", "the lungs do not widen towards the bottom; check that the head is up", review=True)
    if len(lungs.masks) < len(Side):
        return
    edges = {role: _edges(scan) for role, scan in lungs.scans.items()}
    first, *others = lungs.scans
    for role in others:
        misfit = _misfit(edges[first], edges[role])
        # If anterior and posterior are swapped, the true partner of a posterior ventilation image is the third one.
        rivals = [other for other in edges if other[0] is first[0]] if role[1] is first[1] else [first]
        if min(_misfit(edges[rival][:, ::-1], edges[role]) for rival in rivals) - misfit < MIRRORED_PAIR:
            message = f"the {lungs.scans[role].image.title} matches the others better mirrored; check the views"
            yield Flag("views_inconsistent", message, review=True)
    handedness = _handedness(lungs)
    for tracer in (Tracer.PERFUSION, Tracer.VENTILATION):
        if (front_excess := _front_excess(lungs, tracer)) is not None:
            bases = _mean(lungs, front_excess, (0.65, 0.95), (-0.55, 0.55))
            elsewhere = _mean(lungs, front_excess, (0.2, 0.6), (-0.95, 0.95))
            if bases - elsewhere > (SWAPPED_IF_MIRRORED if handedness < 0 else SWAPPED_VIEWS):
                message = f"heart and diaphragm hide more on the posterior {tracer} image; check the views for a swap"
                yield Flag("views_swapped", message, review=True)
    # One image whose view is known settles the others, through the comparison above.
    if handedness < CONFIRMED and all(source.layout_assumed or source.view_assumed for source in sources):
        message = "nothing records which side is which, and the heart is not clearly on the left; check for mirroring"
        yield Flag("sides_unconfirmed", message, review=True)


def _uprightness(lungs: Lungs) -> float:
    """Lungs are wider, and reach further out, near their bases than near their apices."""
    top, bottom = span(lungs.cells, 0)
    lung = lungs.cells[top : bottom + 1] > 0
    reach = (lung.shape[1] - lung.argmax(axis=1) - lung[:, ::-1].argmax(axis=1)) * lung.any(axis=1)
    widths = reach + lung.sum(axis=1)
    upper = np.arange(len(lung) // 10, len(lung) * 4 // 10 + 1)
    return float(np.log((widths[::-1][upper].sum() + 1) / (widths[upper].sum() + 1)))


def _edges(scan: Scan) -> Floats:
    """Roots and edges weigh the outline, which images share, above the counts, which they need not."""
    root = np.sqrt(np.minimum(scan.relative, 1.5))
    return (smooth(root, 1.0) - 0.8 * smooth(root, 4.0))[::2, ::2]


def _misfit(one: Floats, other: Floats) -> float:
    return float(np.log(1.002 - min(best_shift(one, other, np.inf)[1], 1)))


def _handedness(lungs: Lungs) -> float:
    """The heart makes the left lung the narrower at its level, and shades it from the front."""
    top, bottom = span(lungs.cells, 0)
    level = slice(round(top + 0.35 * (bottom - top)), round(top + 0.75 * (bottom - top)))
    right, left = (np.count_nonzero(lungs.masks[side][level]) + 1 for side in (Side.RIGHT, Side.LEFT))
    # Disease narrows a lung too, and a patient lying askew casts a shadow, so neither sign may count without limit.
    evidence = float(np.clip(np.log(right / left), -0.15, 0.15))
    if (front_excess := _front_excess(lungs, Tracer.PERFUSION)) is not None:
        on_right, on_left = (_mean(lungs, front_excess, (0.45, 0.72), band) for band in ((0.05, 0.45), (-0.45, -0.05)))
        evidence += float(np.clip(0.2 * (on_right - on_left), -0.06, 0.12))
    return evidence


def _front_excess(lungs: Lungs, tracer: Tracer) -> Floats | None:
    """The logarithm of anterior over posterior counts."""
    if any((tracer, view) not in lungs.scans for view in View):
        return None
    front, back = (lungs.scans[tracer, view].relative for view in (View.ANTERIOR, View.POSTERIOR))
    lung = lungs.cells > 0
    excess: Floats = np.log((front / front[lung].mean() + 0.1) / (back / back[lung].mean() + 0.1))
    return excess


def _mean(lungs: Lungs, values: Floats, down: tuple[float, float], rightward: tuple[float, float]) -> float:
    """Over a box, given in heights of the lungs from their top and in half widths from the midline."""
    top, bottom = span(lungs.cells, 0)
    rows = slice(round(top + down[0] * (bottom - top)), round(top + down[1] * (bottom - top)) + 1)
    midline = next(iter(lungs.scans.values())).automatic.midline[rows, None]
    across = (np.arange(values.shape[1]) - midline) / (extent(lungs.cells, 1) / 2)
    box = values[rows][(across > rightward[0]) & (across < rightward[1])]
    return float(box.mean()) if box.size else 0.0
