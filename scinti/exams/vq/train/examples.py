"""Simulated studies as the network sees them, each with the answers that it should give."""

from dataclasses import astuple, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scinti.core.study import Floats, Side, View, from_behind
from scinti.exams.vq.anatomy import SUBSEGMENTS, Segment
from scinti.exams.vq.find.leftover_aerosol import without_leftover
from scinti.exams.vq.find.still_images import still_images
from scinti.exams.vq.find.view_stack import ViewStack, level_of
from scinti.exams.vq.simulate.anatomy import Build
from scinti.exams.vq.simulate.chest import THINNEST_LUNG_MM, Session, simulate
from scinti.exams.vq.simulate.population import SIX_VIEWS, random_spec
from scinti.exams.vq.simulate.spec import images_of
from scinti.exams.vq.simulate.truth import expected, segment_truth
from scinti.exams.vq.tracers import LungTracer
from scinti.phantoms.camera import ray_sums

SEED = 3000  # Not that of `scinti simulate` or of the bundled models, whose studies should be new to the network.
MATRIX = 80  # A small matrix saves time, and a sharper collimator makes up for the blur that it adds.
FAINT = 0.04  # Added to the denominator of every map, in lung levels, so that a map is 0 outside the lungs.


class Example(NamedTuple):
    """All but `truth` have a first axis of views. Shares on the grid are stored as bytes, with 255 for 1."""

    views: NDArray[np.intp]  # Each one's index in `View`.
    images: NDArray[np.float16]  # `ViewStack.images`.
    maps: NDArray[np.uint8]  # In the order of `MAPS`.
    places: NDArray[np.uint8]  # Each segment's share of a healthy chest's counts, on a grid half as fine.
    truth: Floats  # [segment, field of `SegmentTruth`].


def example(number: int) -> Example:
    rng = np.random.default_rng([SEED, number])
    spec = random_spec(rng)
    pixel_mm = max(spec.build.width_mm * 1.55, spec.build.height_mm * 1.7) / MATRIX
    camera = replace(spec.camera, matrix=MATRIX, pixel_mm=pixel_mm, hole_mm=rng.uniform(0.4, 1.7))
    # Training leaves views out, so most examples start with more than their share.
    more = images_of(list(View) if rng.random() < 0.5 else SIX_VIEWS, spec.ventilation_nuclide)
    images = more if len(more) > len(spec.images) and rng.random() < 0.6 else spec.images
    case = simulate(replace(spec, images=images, camera=camera), rng)
    stack = ViewStack.of(still_images(case.study))
    stack = stack.showing(without_leftover(stack))
    in_lungs = _in_lungs(case.session)
    maps, places = zip(*(_maps(case.session, in_lungs, stack, view) for view in stack.views), strict=True)
    return Example(
        views=np.array([list(View).index(view) for view in stack.views]),
        images=stack.images.astype(np.float16),
        maps=as_bytes(np.array(maps)),
        places=as_bytes(np.array(places)),
        truth=np.array(astuple(segment_truth(case.session.patient)), np.float32).T,
    )


def as_bytes(shares: Floats) -> NDArray[np.uint8]:
    return np.asarray(np.rint(255 * shares.clip(0, 1)), np.uint8)


def _in_lungs(session: Session) -> Floats:
    """`[volume, voxel of lung]`: each tracer as it is and as it would be, and then each segment's healthy perfusion."""
    uptake, subsegment = session.patient.uptake, session.patient.anatomy.subsegment
    volumes = [
        uptake.perfusion,
        uptake.unobstructed,
        expected(uptake.unobstructed, uptake.healthy_perfusion),
        uptake.ventilation,
        expected(uptake.ventilation, uptake.healthy_ventilation),
    ]
    lung = subsegment >= 0
    segments = subsegment[lung] // SUBSEGMENTS == np.arange(len(Segment))[:, None]
    return np.concatenate([[volume[lung] for volume in volumes], segments * uptake.healthy_perfusion[lung]])


def _maps(session: Session, in_lungs: Floats, stack: ViewStack, view: View) -> tuple[Floats, Floats]:
    patient, role = session.patient, (LungTracer.PERFUSION, view)
    lung, voxel_mm = patient.anatomy.subsegment >= 0, patient.anatomy.voxel_mm

    def on_grid(volumes: Floats) -> Floats:
        blurred = ndimage.gaussian_filter(ray_sums(volumes, lung, view), 0.9, axes=(1, 2))
        pixels = np.array([from_behind(session.on_detector(image, role), view) for image in blurred])
        cells: Floats = stack.planes[role].smoothed(pixels * (voxel_mm / patient.spec.camera.pixel_mm) ** 2)
        return cells

    def lost(actual: Floats, whole: Floats) -> Floats:
        share: Floats = (whole - actual) / (whole + FAINT * level_of(whole))
        return share

    def elsewhere(tracer: LungTracer) -> Floats:
        scan, plane = patient.scans[tracer], stack.planes.get((tracer, view))
        if plane is None or not scan.in_organs.any():
            return np.zeros(blood.shape, np.float32)
        organs, everything = (
            plane.smoothed(from_behind(session.image(activity, (tracer, view)), view))
            for activity in (scan.in_organs, scan.activity)
        )
        return lost(everything - organs, everything)

    blood, unobstructed, healthy_blood, air, healthy_air, *segments = on_grid(in_lungs * session.reaching(role)[lung])
    thickness_mm = voxel_mm * on_grid(np.array([patient.anatomy.lungs[side][lung] for side in Side], np.float32))
    lungs = thickness_mm / (THINNEST_LUNG_MM * patient.spec.build.width_mm / Build.width_mm) - 0.5
    maps = [lost(blood, unobstructed), lost(blood, healthy_blood), lost(air, healthy_air), *lungs]
    coarse = np.reshape(segments, (len(Segment), len(blood) // 2, 2, -1, 2)).mean(axis=(2, 4))
    places = coarse / (coarse.sum(axis=0) + FAINT * level_of(coarse.sum(axis=0)))
    return np.array([*maps, *map(elsewhere, LungTracer)]), places
