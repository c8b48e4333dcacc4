"""Cortical defects: what a kidney lacks, against the whole kidney that its contour implies."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scinti.core.result import Missing, Value
from scinti.core.study import Mask, Side
from scinti.exams.dmsa.find import Found

from .size import thirds_of

PLACES = ("upper pole", "middle", "lower pole")
DEFECT_EDGE = 0.2  # A defect is outlined where this share of the counts is missing.
SMALLEST_DEFECT_PCT = 2.5  # A smaller loss, as a share of the whole kidney, is within the contour's normal variation.
LEAST_OVERLAP = (
    0.6  # The network must have seen a kidney in this share of an outline, or it knows nothing of its cortex.
)


@dataclass(frozen=True, eq=False)
class Defect:
    mask: Mask
    place: str


@dataclass(frozen=True, kw_only=True, eq=False)
class Cortex:
    whole: Mask  # The kidney that the contour implies.
    defects: tuple[Defect, ...]
    defect_pct: Value


def cortices(found: Found) -> dict[Side, Cortex]:
    return {side: _cortex(found, kidney, found.kidneys.get(side.other)) for side, kidney in found.kidneys.items()}


def _cortex(found: Found, kidney: Mask, other: Mask | None) -> Cortex:
    maps = found.reading.maps
    # The network's side is found by its place, since the user may have named the kidneys otherwise.
    implied = max((maps[f"{side}_whole"] > 0.5 for side in Side), key=lambda whole: whole[kidney].mean())
    if implied[kidney].mean() < LEAST_OVERLAP:
        unseen = Missing("the network sees no kidney's contour in this outline")
        return Cortex(whole=kidney, defects=(), defect_pct=unseen)
    whole = kidney | (implied if other is None else implied & ~other)
    lost_pct = 100 * maps["lost"] * whole / np.count_nonzero(whole)
    pieces, count = ndimage.label(whole & (maps["lost"] > DEFECT_EDGE))
    thirds = thirds_of(found.grid, whole)
    defects = [
        Defect(mask, PLACES[np.bincount(thirds[mask], lost_pct[mask]).argmax()])
        for mask in (pieces == number for number in range(1, count + 1))
        if lost_pct[mask].sum() >= SMALLEST_DEFECT_PCT
    ]
    return Cortex(whole=whole, defects=tuple(defects), defect_pct=float(lost_pct.sum()))
