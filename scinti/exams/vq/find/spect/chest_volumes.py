"""Both tracers around one chest: ventilation laid on perfusion, and the first tracer taken out of the second."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from scinti.core.errors import AnalysisError
from scinti.core.study import Floats, Nuclide, Tomogram
from scinti.exams.imaging.registration import Moves, fitted_moves
from scinti.exams.vq.find.align_views import best_shift
from scinti.exams.vq.find.body_pose import MOST, USUAL, USUAL_MISFIT, USUAL_SHIFT_CELLS, Pose, body_motion
from scinti.exams.vq.find.fit_ventilation import FIRST_SAGS, LUNG_LEVEL, borders
from scinti.exams.vq.find.leftover_aerosol import MOST_LEFT, NEGLIGIBLE, carried_over
from scinti.exams.vq.tracers import LungTracer

from .volumes import Grid, Volume, relative, volume_of

CELLS = (32, 24, 32)  # Of about 10 mm in an adult: a subsegment is three or four across.
SURVEY_CELLS, SURVEY_MM = (44, 36, 44), 11.0  # The first look, around the middle of the counts.
ROOM = (1.45, 1.3, 1.25)  # The grid is at least so many times as large as the bright lungs, along each axis.
# The lungs reach as far as the slices in which this share of the largest area is above this share of the lung level.
LEAST_AREA, BRIGHT_LUNG = 0.08, 0.4
APART_MM = 120.0  # No defect moves the middle of the counts so far, so such volumes do not share their coordinates.
CELL_SIZE = 2.0  # Over that of the planar chest grid, for which `borders` is set.
EVERY = 3  # One in so many cells near the lungs is enough for the fit.
# Slices are scaled by the workstation, so their times do not tell the leftover. The EANM's activities leave this share.
USUAL_LEFTOVER = 0.2
FAINTEST_QUANTILE = 0.01  # No more is subtracted than empties this share of the lung.
HOT_SPOT_MM = 22.0  # The radius within which an excluded hot spot is lowered to its surroundings.

Pair = dict[LungTracer, Floats]


@dataclass(frozen=True, kw_only=True, eq=False)
class ChestVolumes:
    tomograms: Mapping[LungTracer, Tomogram]  # Perfusion comes first, if there is any.
    volumes: Mapping[LungTracer, Volume]
    grid: Grid  # Around the lungs, in the coordinates of the first volume.
    shift_mm: Floats = field(default_factory=lambda: np.zeros(3))  # From there to the same place in ventilation,
    flow_mm: Floats = field(default_factory=lambda: np.zeros((3, *CELLS)))  # and how much further for each cell.
    pose: Pose = field(default_factory=Pose)
    later: LungTracer | None = None  # The tracer from which the other's leftover is subtracted,
    leftover: float = 0.0  # as this factor times the other's counts.
    hot_spots_mm: Sequence[Floats] = ()  # The places that a reviewer has excluded.

    @classmethod
    def of(cls, tomograms: Mapping[LungTracer, Tomogram]) -> "ChestVolumes":
        volumes = {tracer: volume_of(tomograms[tracer]) for tracer in LungTracer if tracer in tomograms}
        first, *other = volumes.values()
        survey = Grid(SURVEY_CELLS, SURVEY_MM, _middle_mm(first))
        seen = relative(survey.counts_of(first))
        shift_mm = _shift_mm(survey, seen, other[0]) if other else np.zeros(3)
        if other:
            seen = np.maximum(seen, relative(survey.moved(shift_mm).counts_of(other[0])))
        chest = cls(tomograms=tomograms, volumes=volumes, grid=_around(seen, survey), shift_mm=shift_mm)
        return _with_leftover(_registered(chest)) if other else chest

    def on(self, grid: Grid, blur_mm: float = 0.0) -> Pair:
        """Each tracer's own counts, as the patient lay for the first volume."""
        (tracer, first), *other = self.volumes.items()
        counts = {tracer: grid.counts_of(first, blur_mm)}
        for inhaled, volume in other:
            places = np.indices(grid.shape) + grid.interpolated(self.flow_mm, self.grid) / grid.cell_mm
            shifted = grid.moved(self.shift_mm).counts_of(volume, blur_mm)
            counts[inhaled] = ndimage.map_coordinates(shifted, places, order=1, mode="nearest")
        if self.later:
            (earlier,) = counts.keys() - {self.later}
            counts[self.later] = np.maximum(counts[self.later] - np.float32(self.leftover) * counts[earlier], 0)
        for place_mm in self.hot_spots_mm:
            counts = {tracer: _lowered(own, grid, place_mm) for tracer, own in counts.items()}
        return counts

    def layers(self) -> Floats:
        """`[tracer, row, depth, column]` on the grid, where ordinary lung is near 1. An absent tracer is all zero."""
        counts = self.on(self.grid)
        return np.array([relative(counts[t]) if t in counts else np.zeros(CELLS, np.float32) for t in LungTracer])

    @property
    def leftover_share(self) -> float:
        """Of the later scan's counts."""
        totals = {tracer: float(volume.counts.sum()) for tracer, volume in self.volumes.items()}
        return self.leftover * (sum(totals.values()) / totals[self.later] - 1) if self.later else 0.0

    @property
    def from_slices(self) -> bool:
        return any(each.affine is not None for each in self.tomograms.values())


def _middle_mm(volume: Volume) -> Floats:
    middle = np.array(ndimage.center_of_mass(volume.counts)) - (np.array(volume.counts.shape) - 1) / 2
    place: Floats = volume.centre_mm + middle * volume.voxel_mm
    return place


def _shift_mm(survey: Grid, perfusion: Floats, ventilation: Volume) -> Floats:
    """From the outlines of the two volumes, as seen from behind and from the side."""
    apart_mm = _middle_mm(ventilation) - survey.centre_mm
    start_mm = apart_mm * (np.linalg.norm(apart_mm) > APART_MM)
    pair = perfusion, relative(survey.moved(start_mm).counts_of(ventilation))
    size = float(np.sqrt(np.count_nonzero(perfusion.max(axis=1) > BRIGHT_LUNG) + 1))
    (down, right), (_, forward) = (
        best_shift(borders(pair[0].max(axis), CELL_SIZE), borders(pair[1].max(axis), CELL_SIZE), size, size / 3)
        for axis in (1, 2)
    )
    shift: Floats = start_mm + survey.cell_mm * np.array([down, forward, right])
    return shift


def _ends(seen: Floats) -> Floats:
    """`[first or last, axis]`: the cells at which the lungs begin and end."""
    areas = [(seen > BRIGHT_LUNG).sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    if not areas[0].any():
        raise AnalysisError("not a lung scan: the SPECT's counts lie far apart, and form no chest; check the file")
    return np.array([np.flatnonzero(area >= LEAST_AREA * area.max())[[0, -1]] for area in areas], float).T


def _around(seen: Floats, survey: Grid) -> Grid:
    ends = _ends(seen)
    cell = np.max((np.ptp(ends, axis=0) + 1) * ROOM / CELLS)
    middle = ends.mean(axis=0) - (np.array(survey.shape) - 1) / 2
    return Grid(CELLS, float(cell * survey.cell_mm), survey.centre_mm + middle * survey.cell_mm)


def _registered(chest: ChestVolumes) -> ChestVolumes:
    """The body may move in the same ways as between planar scans, and also shift."""
    perfusion, ventilation = chest.layers()
    either = np.maximum(perfusion, ventilation)
    ends = _ends(either)
    (height, _, width), cells = np.ptp(ends, axis=0) + 1, np.indices(CELLS)
    half_width = max(width / 2, CELLS[2] / 4)
    down, forward, right = (cells - ends.mean(axis=0)[:, None, None, None]) / half_width
    shifts = np.broadcast_to(np.eye(3, dtype=np.float32)[:, None, None, None], (3, *CELLS, 3))
    motion = np.concatenate([half_width * body_motion(down, forward, right, height / half_width), shifts], axis=-1)
    near = ndimage.maximum_filter(either > LUNG_LEVEL, 3) & (cells.sum(axis=0) % EVERY == 0)
    usual = np.array([*USUAL, *[USUAL_SHIFT_CELLS] * 3])
    moves = Moves(
        cells=cells[:, near],
        motion=motion[:, near].astype(np.float32),
        stiffness=USUAL_MISFIT / usual**2,
        limits=np.array([*MOST, *2 * usual[len(MOST) :]]),
    )
    starts = [np.array([*Pose(sag=sag), -sag * 0.2 * height, 0, 0]) for sag in FIRST_SAGS]
    sizes = fitted_moves(borders(perfusion, CELL_SIZE), borders(ventilation, CELL_SIZE), moves, starts)
    return replace(chest, pose=Pose(*sizes[: len(USUAL)].tolist()), flow_mm=chest.grid.cell_mm * (motion @ sizes))


def _with_leftover(chest: ChestVolumes) -> ChestVolumes:
    if chest.tomograms[LungTracer.VENTILATION].nuclide is not Nuclide.TC99M:
        return chest
    # With no times, ventilation is taken to have come first, as it usually does.
    earlier, later = sorted(LungTracer, key=lambda t: (chest.tomograms[t].began_s or 0, t is LungTracer.PERFUSION))
    counts = chest.on(chest.grid)
    usual = float(counts[later].sum() / counts[earlier].sum())  # This factor would leave nothing.
    if chest.from_slices:
        lung = relative(counts[earlier]) > BRIGHT_LUNG
        emptying = np.quantile(counts[later][lung] / counts[earlier][lung], FAINTEST_QUANTILE)
        factor = min(USUAL_LEFTOVER * usual, float(emptying))
    else:
        first, second = (chest.tomograms[tracer] for tracer in (earlier, later))
        factor = carried_over(*((t.began_s, t.duration_s and t.duration_s * len(t.counts)) for t in (first, second)))
    return replace(chest, later=later, leftover=factor) if NEGLIGIBLE < factor / usual < MOST_LEFT else chest


def _lowered(counts: Floats, grid: Grid, place_mm: Floats) -> Floats:
    """A hole would be a defect, so a hot spot is only lowered to the level of the lung around it."""
    offsets_mm = np.ix_(*(axis - centre for axis, centre in zip(grid.axes_mm, place_mm, strict=True)))
    distance = np.sqrt(sum(each**2 for each in offsets_mm)) / HOT_SPOT_MM
    around = counts[(distance > 1) & (distance < 1.6)]
    return np.where(distance < 1, np.minimum(counts, np.quantile(around, 0.75)), counts) if around.size else counts
