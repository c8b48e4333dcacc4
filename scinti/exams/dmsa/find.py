"""Finding the kidneys on a posterior image. They hold DMSA far more densely than liver, spleen or bladder do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scinti.core.errors import AnalysisError, InputError
from scinti.core.study import SIDES_FROM_BEHIND, Acquisition, Floats, Labels, Mask, Side, Study, View, from_behind
from scinti.exams.imaging.registration import best_shifts, correlation, distances
from scinti.exams.kidney.grid import Grid, brightest, piece_at

BLUR_MM, SEARCH_MM = 3.0, (8.0, 26.0)  # The second pair brings out what is about as wide as a kidney.
SURROUND_MM = (8.0, 22.0)
KIDNEY_EDGE, CORTEX_PERCENTILE = 0.38, 70  # A rounded organ thins towards its edge, so half would cut inside it.
REACH_MM = 60.0  # How far a patient may have moved between the two views.
MOST_CANDIDATES = 7
SMALLEST_MM = 24.0  # Across. Half a newborn's kidney, and more than a spot of urine or an injection site.
# Contrasts are over the clearest kidney's, and distances are in its lengths.
FAINTEST, DOUBTFUL, BRIGHTER_THAN_ORGANS = 0.1, 0.05, 0.3
LEVEL, BED = 0.55, 1.0  # A faint kidney lies this near the other's level, where liver and spleen lie higher.
HIGH = 0.4  # A faint organ above this may be either.
TALLER_THAN_WIDE = 1.15  # Height over width, which a kidney exceeds and a bladder does not.


@dataclass(frozen=True, eq=False)
class Organ:
    mask: Mask
    contrast: float  # Its plateau above its surroundings.
    centre_mm: tuple[float, float]
    length_mm: float
    upright: bool


def find_kidneys(grid: Grid, image: Floats) -> tuple[list[Mask], bool]:
    """None, one or two, the clearest first; and whether it is unsure how many there are."""
    organs = list(_organs(grid, image))
    if not organs:
        return [], False
    top = max(organ.contrast for organ in organs)
    # A full bladder may be the brightest of all, but is the lowest too.
    strong = [organ for organ in organs if organ.contrast > BRIGHTER_THAN_ORGANS * top]
    first = max([organ for organ in strong if organ.upright] or strong, key=lambda organ: organ.contrast)
    doubt, seconds = False, []
    for organ in (organ for organ in organs if organ is not first):
        below, aside = np.subtract(organ.centre_mm, first.centre_mm) / first.length_mm
        contrast = organ.contrast / first.contrast
        if abs(below) < BED and abs(aside) > 0.45:
            least = FAINTEST if below > -LEVEL else BRIGHTER_THAN_ORGANS
        elif below > 0 or contrast > BRIGHTER_THAN_ORGANS:
            least = 2 * FAINTEST if organ.upright else np.inf
        else:
            continue
        seconds += [(abs(below) < BED, contrast, organ)] if contrast >= least else []
        doubt |= contrast > (
            DOUBTFUL if abs(below) < LEVEL else FAINTEST if organ.upright and below > 0 else BRIGHTER_THAN_ORGANS
        )
    if not seconds:
        return [first.mask], doubt
    _, contrast, second = max(seconds, key=lambda each: each[:2])
    like_spleen = contrast < BRIGHTER_THAN_ORGANS and first.centre_mm[0] - second.centre_mm[0] > HIGH * first.length_mm
    return [first.mask, second.mask & ~first.mask], like_spleen


def _organs(grid: Grid, image: Floats) -> Iterator[Organ]:
    smooth = grid.blur(image, BLUR_MM)
    blobs = grid.blur(image, SEARCH_MM[0]) - grid.blur(image, SEARCH_MM[1])
    free = blobs >= np.maximum(ndimage.maximum_filter(blobs, 3), 1e-9)
    taken = np.zeros_like(free)
    for _ in range(MOST_CANDIDATES):
        if not free.any():
            return
        summit = brightest(blobs, free)
        core = piece_at((blobs > blobs[summit] / 2) & ~taken, summit)
        mask, contrast = _outline(grid, smooth, core, taken)
        free &= ~grid.grown(mask | core, SURROUND_MM[0])
        taken |= grid.grown(mask, BLUR_MM)
        length_mm, _ = grid.axes_mm(mask)
        if length_mm > SMALLEST_MM and contrast > 0:
            height, width = grid.points_mm(mask).std(axis=0)
            yield Organ(mask, contrast, grid.centre(mask), length_mm, bool(height > TALLER_THAN_WIDE * width))


def _outline(grid: Grid, smooth: Floats, core: Mask, taken: Mask) -> tuple[Mask, float]:
    """A threshold above a background that may slope, as under a faint kidney on the liver. Its hull spans scars."""
    mask, contrast = core, 0.0
    for _ in range(3):
        distance_mm = grid.distance_mm(mask, SURROUND_MM[1])
        around = (distance_mm > SURROUND_MM[0]) & (distance_mm < SURROUND_MM[1] + max(grid.pixel_mm)) & ~taken
        if not around.any():
            break
        # The ring may cross the other kidney, or this one's far pole, which are no background.
        floor = np.minimum(smooth, (np.percentile(smooth[core], CORTEX_PERCENTILE) + np.median(smooth[around])) / 2)
        net = smooth - grid.blur(floor * around, 12.0) / grid.blur(around, 12.0)
        contrast = float(np.percentile(net[mask], CORTEX_PERCENTILE))
        bright = (net >= KIDNEY_EDGE * contrast) & (distance_mm < SURROUND_MM[1]) & ~taken
        mask = grid.hull(piece_at(bright, brightest(net, core)))
    return mask, contrast


@dataclass(frozen=True, kw_only=True, eq=False)
class Found:
    images: Mapping[View, Acquisition]
    grid: Grid
    back: Floats
    front: Floats | None  # Seen from behind, and laid on `back`.
    kidneys: Mapping[Side, Mask]
    count_unsure: bool  # Something faint may be another kidney, or one of these may be none.


def find_regions(study: Study, rois: Mapping[str, Labels]) -> Found:
    images = {view: image for view in View if (image := study.find(view))}
    if View.POSTERIOR not in images:
        raise AnalysisError("there is no posterior view, on which the kidneys are outlined; add it")
    posterior, anterior = images[View.POSTERIOR], images.get(View.ANTERIOR)
    grid, back = Grid.of(posterior), posterior.counts.sum(axis=0)
    kidneys, unsure = _kidneys(grid, back, rois)
    front = _aligned(grid, back, anterior, sized=posterior.pixel_mm is not None) if anterior else None
    return Found(images=images, grid=grid, back=back, front=front, kidneys=kidneys, count_unsure=unsure)


def _kidneys(grid: Grid, image: Floats, rois: Mapping[str, Labels]) -> tuple[dict[Side, Mask], bool]:
    if rois:
        labels = np.asarray(rois.get("kidneys"))
        if set(rois) != {"kidneys"} or labels.shape != grid.shape or not labels.any():
            raise InputError(
                "a DMSA scan has one map, kidneys, with 1 for the right and 2 for the left; edit the saved one"
            )
        return {side: mask for side in Side if (mask := labels == side).any()}, False
    masks, doubt = find_kidneys(grid, image)
    if not masks:
        raise AnalysisError("nothing holds tracer as a kidney does; check the file, or outline the kidneys with --rois")
    high, *low = sorted(masks, key=lambda mask: grid.centre(mask)[0])
    # Side by side, each is the other's landmark. A pelvic kidney may lie across the midline.
    landmark_mm = grid.centre(low[0])[1] if low and not far_apart(grid, masks) else body_midline_mm(grid, image)
    side = SIDES_FROM_BEHIND[grid.centre(high)[1] > landmark_mm]
    return dict(sorted(zip((side, side.other), (high, *low), strict=False))), doubt


def _aligned(grid: Grid, back: Floats, front: Acquisition, *, sized: bool) -> Floats:
    """The anterior image, seen from behind and laid on the posterior."""
    image = grid.resampled(from_behind(front.counts, front.view), front.pixel_mm if sized else None).sum(axis=0)
    fixed, moving = (grid.blur(each, SEARCH_MM[0] / 2) - grid.blur(each, SEARCH_MM[1] / 2) for each in (back, image))
    reach = int(REACH_MM / max(grid.pixel_mm)) + 1
    match = correlation(moving[None, None], fixed[None], (reach, reach))
    (shift,) = best_shifts(match, 1.0 * (distances((reach, reach)) < reach))
    moved: Floats = ndimage.shift(image, -np.rint(shift), order=0, mode="nearest")
    return moved


def body_midline_mm(grid: Grid, image: Floats) -> float:
    """The centre of the body's faint background, or of the field where the body fills it."""
    smooth = grid.blur(image, SEARCH_MM[0])
    body = np.minimum(smooth, np.median(smooth[smooth > smooth.mean() / 4]))
    return float(np.average(grid.across_mm.ravel(), weights=body.sum(axis=0)))


def far_apart(grid: Grid, masks: list[Mask]) -> bool:
    return bool(np.ptp([grid.centre(mask)[0] for mask in masks]) > BED * max(grid.axes_mm(mask)[0] for mask in masks))
