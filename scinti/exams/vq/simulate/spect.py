"""Ventilation–perfusion SPECT of a simulated patient, with its truth."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from scinti.core.study import Floats, Nuclide, Study, Tomogram, View
from scinti.exams.imaging.resampling import gaussian_weights
from scinti.exams.vq.tracers import LungTracer
from scinti.phantoms.camera import FWHM_PER_SIGMA, transmission
from scinti.phantoms.case import Case
from scinti.phantoms.projector import projected
from scinti.phantoms.site import ANYWHERE, Site

from .chest import PERFUSION_AFTER_S, breathing, durations_s
from .patient import Patient, patient_of
from .population import random_spec
from .spec import ChestSpec
from .truth import labels

COUNTS_OVER_PLANAR = 5.0  # All projections together hold this many times the counts of a planar view.
PROJECTION_OVER_PLANAR = 1 / 12  # One projection takes this share of a planar view's time.
VIEW_STEP_DEG = 360 / len(View)


@dataclass(frozen=True, kw_only=True)
class Orbit:
    angles: int = 60
    start_deg: float = 0.0
    clockwise: bool = False
    attenuated: bool = True  # Without attenuation, the projections stand for slices that were corrected for it.

    @property
    def angles_deg(self) -> Floats:
        return (self.start_deg + np.arange(self.angles) * (-360 if self.clockwise else 360) / self.angles) % 360


@dataclass(frozen=True, kw_only=True, eq=False)
class SpectCase(Case):
    patient: Patient


def random_spect(rng: np.random.Generator, name: str, site: Site = ANYWHERE) -> Case:
    """One patient from the population of the planar studies."""
    spec = for_spect(site.patient(rng, random_spec, lambda spec: bool(spec.emboli)))
    field_mm, matrix = spec.camera.matrix * spec.camera.pixel_mm, min(spec.camera.matrix, int(rng.choice([64, 128])))
    camera = site.own(replace(spec.camera, matrix=matrix, pixel_mm=round(field_mm / matrix, 2)))
    orbit = Orbit(angles=int(rng.choice([60, 64, 120])), start_deg=90.0 * rng.integers(4), clockwise=rng.random() < 0.5)
    return simulate(replace(spec, camera=camera), rng, name, orbit)


def for_spect(spec: ChestSpec) -> ChestSpec:
    """Xenon is gone before the camera has turned, so its patients get an aerosol."""
    if spec.ventilation_nuclide is not Nuclide.XE133:
        return spec
    return replace(spec, ventilation_nuclide=Nuclide.TC99M, leftover_aerosol=0.25)


def simulate(spec: ChestSpec, rng: np.random.Generator, name: str = "chest", orbit: Orbit | None = None) -> SpectCase:
    """The projections of the tracers that `spec.images` has. A seed gives the same patient as for planar views."""
    anatomy_rng, uptake_rng, counting_rng = map(np.random.default_rng, rng.integers(2**63, size=3))
    patient, orbit = patient_of(spec, anatomy_rng, uptake_rng), orbit or Orbit()
    totals = {LungTracer.PERFUSION: spec.perfusion_counts, LungTracer.VENTILATION: spec.ventilation_counts}
    expected = {(tracer, View.POSTERIOR): _expected(patient, tracer, orbit) for tracer in dict(spec.images)}
    exposures = {role: COUNTS_OVER_PLANAR * totals[role[0]] / each.sum() for role, each in expected.items()}
    tomograms = [
        Tomogram(
            counts=counting_rng.poisson(expected[role] * exposures[role]).astype(np.float32),
            tracer=role[0],
            angles_deg=orbit.angles_deg,
            pixel_mm=(spec.camera.pixel_mm, spec.camera.pixel_mm),
            duration_s=round(PROJECTION_OVER_PLANAR * duration_s, 3),
            began_s=PERFUSION_AFTER_S * (role[0] is LungTracer.PERFUSION) if spec.timed else None,
            nuclide=Nuclide.TC99M if role[0] is LungTracer.PERFUSION else spec.ventilation_nuclide,
        )
        for role, duration_s in durations_s(exposures, patient.leftover_scale).items()
    ]
    truth = {"study": name, **labels(patient), "traits": " ".join(spec.traits)}
    return SpectCase(study=Study(name=name, tomograms=tuple(tomograms)), truth=truth, outlines={}, patient=patient)


def place_mm(spec: ChestSpec, tracer: LungTracer) -> Floats:
    """How far the patient's centre lies down, forward and to the right of the field's."""
    down, right = np.add(spec.position_mm, np.multiply(spec.movement_mm, tracer is LungTracer.VENTILATION))
    return np.array([down, 0.0, right])


def _expected(patient: Patient, tracer: LungTracer, orbit: Orbit) -> Floats:
    """Attenuation is known for the eight planar views, and is interpolated between them."""
    spec, scan, voxel_mm = patient.spec, patient.scans[tracer], patient.anatomy.voxel_mm
    camera, angles_deg, place = spec.camera, orbit.angles_deg, place_mm(spec, tracer) / voxel_mm
    bins = round(camera.matrix * camera.pixel_mm / voxel_mm)
    sharp = np.zeros((len(angles_deg), len(scan.activity), bins), np.float32)
    for view in View:
        weights = 1 - np.abs((angles_deg - view.angle_deg + 180) % 360 - 180) / VIEW_STEP_DEG
        emitted = scan.activity * (transmission(scan.mu_per_cm, voxel_mm, view) if orbit.attenuated else 1)
        near = weights > 0
        sharp[near] += weights[near, None, None] * projected(emitted, angles_deg[near], bins, place[1:])
    sharp = breathing(sharp, patient)
    pixels = (np.arange(camera.matrix) - (camera.matrix - 1) / 2) * camera.pixel_mm / voxel_mm
    # The collimator's blur is that at the axis of rotation, since opposite views even out its change with depth.
    fwhm_mm = np.hypot(camera.fwhm_mm(spec.build.width_mm / 2 + spec.build.wall_mm), 0.7 * camera.pixel_mm)
    down, across = (
        gaussian_weights(pixels + (size - 1) / 2 - shift, size, fwhm_mm / FWHM_PER_SIGMA / voxel_mm)
        for size, shift in zip(sharp.shape[1:], (place[0], 0), strict=True)
    )
    direct = down @ sharp @ across.T
    sigma = camera.scatter_fwhm_mm / FWHM_PER_SIGMA / camera.pixel_mm
    scattered = ndimage.gaussian_filter(direct, sigma, mode="constant", axes=(1, 2), truncate=3)
    seen: Floats = (1 - camera.scatter_fraction) * direct + camera.scatter_fraction * scattered
    return seen
