"""Simulated SPECT studies as the network sees them, each with the answers that it should give."""

from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scinti.core.study import Floats, Side
from scinti.exams.vq.anatomy import SUBSEGMENTS, Segment
from scinti.exams.vq.find.spect.chest_volumes import CELLS, ChestVolumes
from scinti.exams.vq.find.spect.volumes import Grid, Volume
from scinti.exams.vq.simulate.population import random_spec
from scinti.exams.vq.simulate.spect import Orbit, for_spect, place_mm, simulate
from scinti.exams.vq.simulate.truth import expected, segment_truth
from scinti.exams.vq.tracers import LungTracer
from scinti.exams.vq.train.examples import FAINT, as_bytes

SEED = 3100  # Not that of the planar network, of `scinti simulate` or of the bundled models.
MATRIX, ANGLES = 48, 40  # A small matrix saves time, and a sharper collimator makes up for the blur that it adds.
CORRECTED = 0.25  # This share of the examples stands for slices that were corrected for attenuation.


class VolumeExample(NamedTuple):
    """Shares on the grid are stored as bytes, with 255 for 1."""

    volumes: NDArray[np.float16]  # `ChestVolumes.layers`.
    maps: NDArray[np.uint8]  # In the order of `MAPS`.
    places: NDArray[np.uint8]  # The share of each cell that each segment fills, on a grid half as fine.
    truth: Floats  # [segment, field of `SegmentTruth`].


def example(number: int) -> VolumeExample:
    rng = np.random.default_rng([SEED, number])
    spec = for_spect(random_spec(rng))
    pixel_mm = max(spec.build.width_mm * 1.55, spec.build.height_mm * 1.7) / MATRIX
    camera = replace(spec.camera, matrix=MATRIX, pixel_mm=pixel_mm, hole_mm=rng.uniform(0.3, 1.5))
    orbit = Orbit(angles=ANGLES, start_deg=rng.uniform(0, 360), attenuated=rng.random() > CORRECTED)
    case = simulate(replace(spec, camera=camera), rng, orbit=orbit)
    chest = ChestVolumes.of({LungTracer(each.tracer): each for each in case.study.tomograms})
    patient, uptake, voxel_mm = case.patient, case.patient.uptake, case.patient.anatomy.voxel_mm

    def means(volumes: Floats, grid: Grid = chest.grid) -> Floats:
        placed = Volume(volumes, np.full(3, voxel_mm), place_mm(spec, LungTracer.PERFUSION))
        return grid.counts_of(placed) * (voxel_mm / grid.cell_mm) ** 3

    def lost(actual: Floats, whole: Floats) -> Floats:
        actual, whole = means(np.array([actual, whole]))
        share: Floats = (whole - actual) / (whole + FAINT * np.average(whole + 1e-12, weights=whole + 1e-12))
        return share

    maps = [
        lost(uptake.perfusion, uptake.unobstructed),
        lost(uptake.perfusion, expected(uptake.unobstructed, uptake.healthy_perfusion)),
        lost(uptake.ventilation, expected(uptake.ventilation, uptake.healthy_ventilation)),
        *means(np.array([patient.anatomy.lungs[side] for side in Side], np.float32)),
        *(lost(scan.activity - scan.in_organs, scan.activity) for scan in patient.scans.values()),
    ]
    segments = patient.anatomy.subsegment // SUBSEGMENTS == np.arange(len(Segment))[:, None, None, None]
    places = means(segments.astype(np.float32)).reshape(-1, *(n for size in CELLS for n in (size // 2, 2)))
    return VolumeExample(
        volumes=chest.layers().astype(np.float16),
        maps=as_bytes(np.array(maps)),
        places=as_bytes(places.mean(axis=(2, 4, 6))),
        truth=np.array(astuple(segment_truth(patient)), np.float32).T,
    )
