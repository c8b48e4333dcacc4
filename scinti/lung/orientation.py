"""Whether the anatomy agrees with the recorded views. If it does not, right and left may be swapped."""

from collections.abc import Iterator

import numpy as np

from ..result import Flag
from ..study import Floats, Mask, Side, Tracer, View
from .arrays import extent, smooth, where
from .defects import THIN
from .images import Role
from .scan import Lungs, Scan

OPPOSITE_VIEWS = 0.85  # Their least correlation; it is above 0.9 however sick the lungs.
# Each kind of evidence is 0 where it says nothing, and changes its sign when the image is turned.
MIRRORED_PAIR = -0.15  # Two images of one chest almost never agree better with one of them mirrored.
SWAPPED_VIEWS, SWAPPED_IF_MIRRORED = 0.2, 0.0  # A swap also mirrors the chest, and then less evidence will do.
UPRIGHT = 0.03  # A bare matrix must show this much in its favour; any other may show this much against.
HEART_ON_LEFT, HEART_ON_LONE_IMAGE = 0.025, 0.08  # What sides that nothing records must show.
NARROWING, SHADOW = 0.15, 0.03  # The most that either sign of the heart counts: disease and posture imitate both.
DOUBT = 0.2  # Of the lungs' difference in height and brightness, which suggests that disease did the narrowing.


def orientation_flags(lungs: Lungs) -> Iterator[Flag]:
    sources = [scan.image.source for scan in lungs.scans.values()]
    bare = any(source.layout_assumed for source in sources)
    if _uprightness(lungs) < (UPRIGHT if bare else -UPRIGHT):
        yield Flag(
            "upside_down", "the lungs do not spread from the top downwards; check that the head is up", review=True
        )
    pairs = {t: [lungs.scans[t, v] for v in View] for t, _ in lungs.scans if all((t, v) in lungs.scans for v in View)}
    for tracer, (front, back) in pairs.items():
        if _likeness(front, back) < OPPOSITE_VIEWS:
            message = f"the anterior and posterior {tracer} images do not look like one chest; check the views"
            yield Flag("views_inconsistent", message, review=True)
    if len(lungs.masks) < len(Side):
        return
    for role in _mirrored(lungs):
        message = f"the {lungs.scans[role].image.title} matches the others better mirrored; check the views"
        yield Flag("views_inconsistent", message, review=True)
    excesses = {tracer: _front_excess(front, back, lungs.cells > 0) for tracer, (front, back) in pairs.items()}
    handedness = _handedness(lungs, excesses.get(Tracer.PERFUSION))
    for tracer, front_excess in excesses.items():
        bases = _mean(lungs, front_excess, (0.65, 0.95), (-0.55, 0.55))
        elsewhere = _mean(lungs, front_excess, (0.2, 0.6), (-0.95, 0.95))
        if bases - elsewhere > (SWAPPED_IF_MIRRORED if handedness < 0 else SWAPPED_VIEWS):
            message = f"heart and diaphragm hide more on the posterior {tracer} image; check the views for a swap"
            yield Flag("views_swapped", message, review=True)
    # One image whose view is known settles the others, through the comparison above.
    if all(s.layout_assumed or s.view_assumed for s in sources) and handedness < _least_handedness(lungs):
        message = "nothing records which side is which, and the heart is not clearly on the left; check for mirroring"
        yield Flag("sides_unconfirmed", message, review=True)


def _mirrored(lungs: Lungs) -> Iterator[Role]:
    edges = {role: _edges(scan) for role, scan in lungs.scans.items() if len(scan.pixels) == len(Side)}
    roles = list(edges)
    for role in roles[1:]:
        first = roles[0]
        # If anterior and posterior are swapped, the true partner of a posterior ventilation image is the third one.
        rivals = [other for other in edges if other[0] is first[0]] if role[1] is first[1] else [first]
        mirrored = min(_misfit(edges[rival][:, ::-1], edges[role]) for rival in rivals)
        if mirrored - _misfit(edges[first], edges[role]) < MIRRORED_PAIR:
            yield role


def _uprightness(lungs: Lungs) -> float:
    """Lungs slant outwards from apex to base, and taper towards the apex."""
    midline, evidence = next(iter(lungs.scans.values())).automatic.midline, []
    for mask in lungs.masks.values():
        rows, columns = where(mask)
        down = rows - rows.mean()
        variance = down @ down / len(down) + 1
        slant = down @ np.abs(columns - midline[rows]) / variance
        taper = -(down * down) @ down / variance**1.5
        evidence.append((slant + taper / 2) / len(down))
    return float(np.mean(evidence))


def _edges(scan: Scan) -> Floats:
    """Roots and edges weigh the outline, which images share, above the counts, which they need not."""
    # The turn was fitted on the assumption that nothing is mirrored, and would favour it.
    root = np.sqrt(np.clip((scan.plane.unturned - scan.automatic.background) / scan.level, 0, 1.5))
    return smooth(root, 1.0) - 0.8 * smooth(root, 4.0)


def _misfit(one: Floats, other: Floats) -> float:
    """At the best shift to the side. The grid has already brought the two level."""
    columns = np.arange(one.shape[1])
    matches = np.bincount((columns[:, None] + columns[::-1]).ravel(), (one.T @ other).ravel())
    return float(np.log(1.002 - matches.max() / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12)))


def _handedness(lungs: Lungs, front_excess: Floats | None) -> float:
    """The heart makes the left lung the narrower at its level, and shades it from the front."""
    top, bottom = lungs.rows
    level = slice(round(top + 0.35 * (bottom - top)), round(top + 0.75 * (bottom - top)))
    right, left = (np.count_nonzero(lungs.masks[side][level]) + 1 for side in (Side.RIGHT, Side.LEFT))
    evidence = float(np.clip(np.log(right / left), -NARROWING, NARROWING))
    if front_excess is not None:
        on_right, on_left = (_mean(lungs, front_excess, (0.45, 0.72), band) for band in ((0.05, 0.45), (-0.45, -0.05)))
        evidence += float(np.clip(0.2 * (on_right - on_left), -SHADOW, SHADOW))
    return evidence


def _least_handedness(lungs: Lungs) -> float:
    values = list(lungs.scans.values())[-1].plane.values  # Ventilation, which emboli leave alone, if there is any.
    right, left = (np.log([extent(mask, 0), values[mask].mean() + 1e-9]) for mask in lungs.masks.values())
    return (HEART_ON_LEFT if len(lungs.scans) > 1 else HEART_ON_LONE_IMAGE) + DOUBT * float(np.abs(right - left).sum())


def _likeness(front: Scan, back: Scan) -> float:
    one, other = (root - root.mean() for root in (np.sqrt(scan.relative.ravel()) for scan in (front, back)))
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))


def _front_excess(front: Scan, back: Scan, lung: Mask) -> Floats:
    """The logarithm of anterior over posterior counts."""
    one, other = (scan.relative / (scan.relative[lung].mean() + 1e-9) + THIN for scan in (front, back))
    excess: Floats = np.log(one / other)
    return excess


def _mean(lungs: Lungs, values: Floats, down: tuple[float, float], rightward: tuple[float, float]) -> float:
    """Over a box, given in heights of the lungs from their top and in half widths from the midline."""
    top, bottom = lungs.rows
    rows = slice(round(top + down[0] * (bottom - top)), round(top + down[1] * (bottom - top)) + 1)
    midline = next(iter(lungs.scans.values())).automatic.midline[rows, None]
    across = (np.arange(values.shape[1]) - midline) / (extent(lungs.cells, 1) / 2)
    box = values[rows][(across > rightward[0]) & (across < rightward[1])]
    return float(box.mean()) if box.size else 0.0
