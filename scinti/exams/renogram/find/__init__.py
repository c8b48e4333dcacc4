"""From a dynamic series to still frames on one clock, and the regions to measure on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from scinti.core.errors import AnalysisError
from scinti.core.study import Acquisition, Labels, Mask, Side, Study, View
from scinti.exams.kidney.background import RING_MM, SPILL_MM
from scinti.exams.renogram.settings import UPTAKE_S

from . import label_maps
from .bladder import find_bladder, outshone
from .body import Body
from .clock import Window
from .first_look import first_look
from .gain import QUICK_S, Gain, gain_in
from .inner_regions import UPPER_MOIETY, Filling, Regions, regions_around
from .kidney_outlines import find_kidneys
from .retention import gall_bladder, retaining_pole
from .scene import Scene, set_scene
from .series import Series


@dataclass(frozen=True, kw_only=True, eq=False)
class Found:
    posterior: Acquisition  # The first series.
    scene: Scene
    regions: Regions
    filling: Filling
    search: tuple[Series, Gain] | None  # What the kidneys were looked for on; None if the user outlined them.
    residue: float = 0.0  # The share of an earlier dose that was subtracted.


def find_regions(study: Study, rois: Mapping[str, Labels]) -> Found:
    """Label maps in `rois` replace the automatic regions."""
    posterior = study.find(View.POSTERIOR)
    if posterior is None:
        raise AnalysisError(
            "there is only an anterior view, as for a transplant, and scinti measures native kidneys from behind; "
            "if the view is recorded wrongly, correct it in a manifest"
        )
    series = Series.of(posterior)
    label_maps.check(rois, series.grid.shape)
    scene = set_scene(series, _anterior(study, series), rois["heart"] > 0 if "heart" in rois else None)
    scene = scene.followed_by(study.find_all(View.POSTERIOR)[1:], posterior)

    found = _drawn(posterior, scene, UPTAKE_S, rois)
    look = first_look(scene, found.filling, found.regions)
    if not look.residue and look.parenchyma_s == UPTAKE_S:
        return found
    # The first regions were drawn on an earlier dose, or when the pelvis had already begun to fill.
    scene = scene.less(look.earlier_frames) if look.residue else scene
    return replace(_drawn(posterior, scene, look.parenchyma_s, rois), residue=look.residue)


def _drawn(posterior: Acquisition, scene: Scene, parenchyma_s: Window, rois: Mapping[str, Labels]) -> Found:
    # The windows for finding regions suit a usual kidney, so the clock of a quicker one is slowed to match.
    paced = scene.views[0].slowed(UPTAKE_S[1] / parenchyma_s[1])
    kidneys, search = _kidneys(paced, scene.body, rois)
    filling = Filling.of(scene.views[0], parenchyma_s)
    regions = _around(scene, paced, filling, kidneys, rois, may_grow=search is not None)
    return Found(posterior=posterior, scene=scene, regions=regions, filling=filling, search=search)


def _kidneys(
    series: Series, body: Body, rois: Mapping[str, Labels]
) -> tuple[dict[Side, Mask], tuple[Series, Gain] | None]:
    if "kidneys" in rois:
        return {side: mask for side in Side if (mask := rois["kidneys"] == side).any()}, None
    quick = gain_in(series, body, QUICK_S)
    if not (kidneys := find_kidneys(series, body, quick)):
        raise AnalysisError(
            "nothing takes up tracer as a kidney does; if this continues a renogram, give that too, "
            "or else outline the kidneys with --rois"
        )
    return kidneys, (series, quick)


def _around(
    scene: Scene,
    series: Series,
    filling: Filling,
    kidneys: Mapping[Side, Mask],
    rois: Mapping[str, Labels],
    *,
    may_grow: bool,
) -> Regions:
    """All regions that follow from the kidneys. If it `may_grow`, an outline takes in a pole that retains tracer."""
    body, grid, each = scene.body, series.grid, list(kidneys.values())
    bladder = rois["bladder"] > 0 if "bladder" in rois else find_bladder(series, body, each)
    nothing = np.zeros(grid.shape, bool)
    bile = gall_bladder(scene.whole, body, kidneys[Side.RIGHT]) if Side.RIGHT in kidneys else nothing
    near_bladder, found = grid.grown(bladder, RING_MM[1]), {}
    for side, kidney in kidneys.items():
        corrected, stale = label_maps.fitting(rois, side, kidney, grid)
        others = grid.grown(kidneys.get(side.other, nothing), RING_MM[0])
        if pole := retaining_pole(series, body, kidney, others | bile | near_bladder):
            kidney = grid.hull(kidney | pole.mask) & ~others if may_grow else kidney
            rows = grid.grown(pole.mask, SPILL_MM).any(axis=1, keepdims=True)
            corrected.setdefault(UPPER_MOIETY, kidney & (rows if pole.name == "upper" else ~rows))
        own = regions_around(body, filling, kidney, others | (bile & ~kidney) | near_bladder, corrected)
        found[side] = replace(own, retaining_pole=pole and pole.name, redrawn=tuple(stale))
    return Regions(kidneys=found, heart=scene.heart, bladder=bladder, bile=bile, glare=outshone(series, bladder, each))


def _anterior(study: Study, posterior: Series) -> Series | None:
    """The opposite head's frames, if they were acquired with the posterior's."""
    found = study.find(View.ANTERIOR)
    if found is None or found.counts.shape != posterior.counts.shape:
        return None
    anterior = Series.of(found)
    same = anterior.grid == posterior.grid and np.array_equal(anterior.clock.duration_s, posterior.clock.duration_s)
    return anterior if same else None
