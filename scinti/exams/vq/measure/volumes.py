"""What is measured on a SPECT in three dimensions, besides the estimate itself."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from scinti.core.result import Value
from scinti.core.study import Side
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.features import ZONES
from scinti.exams.vq.find.spect import Spect
from scinti.exams.vq.find.spect.ct_lobes import CtLobes
from scinti.exams.vq.tracers import LungTracer

from .defect_areas import ViewDefects, view_defects
from .quotient import Quotient, volume_quotient
from .segments import Defects

SPILL_MM = 12.0  # The camera blurs a lobe's counts this far beyond the lung, and they are given to the nearest lobe.
SUM_SD_PCT = 1.5  # In simulation, a lobe's share of the counts differs this much from its share of the blood flow.
# The CT's lobes lie on the lungs if they overlap them by this Dice, and their middles are no further apart than this.
# A CT in deep inspiration stays within both.
LEAST_DICE, FURTHEST_MM = 0.7, 20.0
# Each of these lobes lies above the other, or to its right. The last number is the axis.
ARRANGEMENT = (
    (Lobe.RIGHT_UPPER, Lobe.RIGHT_LOWER, 0),
    (Lobe.RIGHT_UPPER, Lobe.RIGHT_MIDDLE, 0),
    (Lobe.LEFT_UPPER, Lobe.LEFT_LOWER, 0),
    (Lobe.LEFT_UPPER, Lobe.RIGHT_UPPER, 2),
    (Lobe.LEFT_LOWER, Lobe.RIGHT_LOWER, 2),
)


@dataclass(frozen=True, eq=False)
class VolumeDefects:
    """On the chest's grid."""

    defects: ViewDefects
    quotient: Quotient | None  # With both tracers.


def volume_defects(spect: Spect, defects: Defects) -> VolumeDefects:
    (drawn,) = view_defects({"volume": spect.reading.maps}, defects, ["volume"], ["volume"]).values()
    if len(spect.chest.volumes) < len(LungTracer):
        return VolumeDefects(drawn, None)
    perfusion, ventilation = spect.chest.layers()
    return VolumeDefects(drawn, volume_quotient(perfusion, ventilation, spect.reading.lungs > 0.5))


def why_misplaced(lobes: CtLobes) -> str | None:
    if lobes.dice < LEAST_DICE or lobes.offset_mm > FURTHEST_MM:
        return "they do not lie on the lungs; check that the CT is this study's, and was not moved"
    if any(lobes.middle(first)[axis] > lobes.middle(second)[axis] for first, second, axis in ARRANGEMENT):
        return "their labels are not in TotalSegmentator's order, or right and left are exchanged"
    return None


def counted_shares(spect: Spect, measured: dict[str, Value]) -> dict[str, Value]:
    """With lobes from CT, the shares of lobes and lungs are plain sums of counts. The zones keep their proportions."""
    if not (lobes := spect.lobes) or why_misplaced(lobes):
        return {}
    distance_mm, nearest = ndimage.distance_transform_edt(lobes.labels == 0, lobes.grid.cell_mm, return_indices=True)
    labels, values = lobes.labels[*nearest] * (distance_mm <= SPILL_MM), dict[str, Value]()
    for tracer, counts in spect.chest.on(lobes.grid).items():
        prefix = "" if tracer is LungTracer.PERFUSION else f"{tracer}_"
        sums = np.bincount(labels.ravel(), counts.ravel(), len(Lobe) + 1)[1:]
        shares = dict(zip(Lobe, (100 * sums / sums.sum()).tolist(), strict=True))
        values |= {f"{lobe.prefix}_{prefix}share_pct": share for lobe, share in shares.items()}
        values |= {f"{lobe.prefix}_{prefix}share_sd_pct": SUM_SD_PCT for lobe in Lobe}
        for side in Side:
            share, before = (
                sum(shares[lobe] for lobe in Lobe if lobe.side is side),
                measured[f"{side}_{prefix}share_pct"],
            )
            for name in (f"{side}_{prefix}{zone}_share_pct" for zone in ZONES):
                if isinstance(part := measured[name], float) and isinstance(before, float) and before:
                    values[name] = part * share / before
            values[f"{side}_{prefix}share_pct"] = share
    return values
