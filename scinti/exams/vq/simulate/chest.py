"""Ventilation–perfusion studies of a simulated chest, with their truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import ndimage

from scinti.core.study import FACING, HALF_LIFE_S, Acquisition, Floats, Labels, Nuclide, Side, Study, View
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.tracers import LungTracer
from scinti.phantoms.camera import Camera, project, sample, transmission
from scinti.phantoms.case import Case
from scinti.phantoms.site import ANYWHERE, Site

from .anatomy import Anatomy, Build, grow
from .disease import aerated, density_of, uptake
from .spec import Breath, ChestSpec, Defect, random_spec

__all__ = ["Breath", "Build", "ChestSpec", "Defect", "random_case", "simulate"]

# Effective coefficients of soft tissue: water's, less the scatter that the energy window accepts.
MU_PER_CM = {Nuclide.TC99M: 0.135, Nuclide.XE133: 0.165, Nuclide.KR81M: 0.125}
THINNEST_LUNG_MM = 20.0  # The true outline is where an adult's lung is at least this thick.
PERFUSION_S, VENTILATION_S = 120.0, 240.0
PERFUSION_AFTER_S = 1800.0

# Where free pertechnetate and shunted particles go: place, size in mm, and share of the activity outside the lungs.
_ORGANS = {
    "thyroid": ((-0.2, 0.6, 0.0), (11.0, 8.0, 13.0), 0.3),
    "stomach": ((1.22, 0.4, -0.45), (16.0, 16.0, 20.0), 0.7),
    "right kidney": ((1.45, -0.6, 0.5), (24.0, 12.0, 13.0), 0.5),
    "left kidney": ((1.4, -0.6, -0.5), (24.0, 12.0, 13.0), 0.5),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class ChestCase(Case):
    lost: Callable[[View], Floats]  # The counts that emboli took from a perfusion image.


def random_case(rng: np.random.Generator, name: str, site: Site = ANYWHERE) -> Case:
    """One patient from a wide population, of whom about two in five have an embolism."""
    spec = site.patient(rng, random_spec, lambda spec: bool(spec.emboli))
    return simulate(replace(spec, camera=site.own(spec.camera)), rng, name)


def simulate(spec: ChestSpec, rng: np.random.Generator, name: str = "chest") -> ChestCase:
    """The study of one patient. The same seed gives the same chest, whatever is wrong with it."""
    anatomy_rng, uptake_rng, counting_rng = map(np.random.default_rng, rng.integers(2**63, size=3))
    anatomy = grow(spec.build, anatomy_rng)
    lungs = aerated(spec, anatomy)
    density = density_of(spec, anatomy, lungs)
    ventilation, perfusion, unobstructed = uptake(spec, anatomy, lungs, uptake_rng)
    in_lungs = {LungTracer.PERFUSION: perfusion, LungTracer.VENTILATION: ventilation}
    activity = {t: own + _elsewhere(spec, anatomy, density, t) * own.sum() for t, own in in_lungs.items()}
    scale = spec.leftover_aerosol * perfusion.sum() / ventilation.sum()
    if scale:
        activity[LungTracer.PERFUSION] += scale * activity[LungTracer.VENTILATION]
    wander_mm = uptake_rng.normal(0, spec.restlessness_mm, (2, 4, 2))  # By tracer and pair of opposite views.
    reaching = cache(lambda nuclide, view: transmission(density * MU_PER_CM[nuclide], anatomy.voxel_mm, view))

    def on_detector(image: Floats, tracer: LungTracer, view: View) -> Floats:
        inhaled = tracer is LungTracer.VENTILATION
        shift_mm = spec.position_mm + wander_mm[int(inhaled), list(View).index(view) % 4]
        image = _breathed(image, anatomy, spec.breath if inhaled else None, view)
        return sample(image, anatomy.voxel_mm, view, spec.camera, shift_mm + np.multiply(spec.movement_mm, inhaled))

    def seen(volume: Floats, tracer: LungTracer, view: View) -> Floats:
        inhaled = tracer is LungTracer.VENTILATION
        emitted = volume * reaching(spec.ventilation_nuclide if inhaled else Nuclide.TC99M, view)
        camera = _ventilation_camera(spec) if inhaled else spec.camera
        image = project(emitted, anatomy.voxel_mm, view, camera)
        if spec.tidal_mm:  # It blurs the bases, and not the apices.
            smeared = ndimage.gaussian_filter1d(image, spec.tidal_mm / anatomy.voxel_mm, axis=0)
            image = image + anatomy.axes[0][:, 0].clip(0, 1) * (smeared - image)
        return on_detector(image, tracer, view)

    acquisitions, outlines, exposures = [], {}, {}
    for tracer, view in spec.images:
        expected, inhaled = seen(activity[tracer], tracer, view), tracer is LungTracer.VENTILATION
        exposures[tracer, view] = (spec.ventilation_counts if inhaled else spec.perfusion_counts) / expected.sum()
        duration_s = VENTILATION_S if inhaled else PERFUSION_S
        began_s = 0.0 if inhaled else PERFUSION_AFTER_S
        if scale:  # The times must then tell how much of the aerosol each perfusion image holds.
            decayed = 0.5 ** (PERFUSION_AFTER_S / HALF_LIFE_S[Nuclide.TC99M])
            duration_s = exposures[tracer, view] * (decayed / scale if inhaled else 1)
        acquisitions.append(
            Acquisition(
                counts=counting_rng.poisson(expected * exposures[tracer, view]).astype(np.float32),
                view=view,
                tracer=tracer,
                pixel_mm=(spec.camera.pixel_mm, spec.camera.pixel_mm),
                duration_s=np.array([duration_s * (PERFUSION_S / next(iter(exposures.values())) if scale else 1)]),
                began_s=began_s if spec.timed else None,
                nuclide=spec.ventilation_nuclide if inhaled else Nuclide.TC99M,
            )
        )
        if view in FACING:
            thickness = [on_detector(lungs[side].sum(axis=1) * anatomy.voxel_mm, tracer, view) for side in Side]
            outlines[f"{tracer}-{view}"] = _outline(thickness, spec, anatomy.voxel_mm)

    facing = [reaching(Nuclide.TC99M, v) for v in FACING if (LungTracer.PERFUSION, v) in spec.images]
    counts = [[np.sum(perfusion * each, where=lungs[side]) for each in facing] for side in Side]
    right, left = np.prod(counts, axis=1, dtype=float) ** (1 / max(len(facing), 1))
    truth = {**_labels(spec), "true_right_share_pct": float(100 * right / (right + left)) if facing else None}
    truth |= _lobar_truth(anatomy, perfusion, unobstructed)
    return ChestCase(
        study=Study(name=name, acquisitions=tuple(acquisitions)),
        truth={"study": name, **truth, "traits": " ".join(spec.traits)},
        outlines=outlines,
        lost=lambda v: seen(unobstructed - perfusion, LungTracer.PERFUSION, v) * exposures[LungTracer.PERFUSION, v],
    )


def _lobar_truth(anatomy: Anatomy, perfusion: Floats, unobstructed: Floats) -> dict[str, float]:
    """What the network learns: true values from the blood flow in 3D, before attenuation."""
    lobes = [anatomy.region(lobe) for lobe in Lobe]
    flow, without_emboli = (
        np.array([volume[lobe].sum(dtype=float) for lobe in lobes]) for volume in (perfusion, unobstructed)
    )
    truth = {"true_vascular_obstruction_pct": 100 * (1 - flow.sum() / without_emboli.sum())}
    for lobe, own, whole in zip(Lobe, flow, without_emboli, strict=True):
        truth[f"true_{lobe.prefix}_share_pct"] = 100 * own / flow.sum()
        truth[f"true_{lobe.prefix}_mismatch_pct"] = 100 * (1 - own / whole) if whole else 0.0
    return {name: round(float(value), 3) for name, value in truth.items()}


def _elsewhere(spec: ChestSpec, anatomy: Anatomy, density: Floats, tracer: LungTracer) -> Floats:
    """Activity outside the lungs, for a unit of activity in them."""
    xenon = tracer is LungTracer.VENTILATION and spec.ventilation_nuclide is Nuclide.XE133
    activity: Floats = density * np.float32((spec.xenon_in_tissue if xenon else spec.in_tissue) / density.sum())
    scale = spec.build.width_mm / Build.width_mm
    for organ, (place, (tall, deep, wide), share) in _ORGANS.items():
        injected = spec.shunt if "kidney" in organ else spec.free_tracer
        if amount := injected if tracer is LungTracer.PERFUSION else spec.swallowed / share * (organ == "stomach"):
            place = (place[0] + spec.stomach_lower * (organ == "stomach"), *place[1:])
            blob = anatomy.blob(place, (tall * scale, deep * scale, wide * scale))
            activity += blob * (amount * share / blob.sum())
    if tracer is LungTracer.PERFUSION and spec.liver:
        liver = anatomy.liver()
        activity += liver * np.float32(spec.liver / liver.sum())
    return activity


def _breathed(image: Floats, anatomy: Anatomy, breath: Breath | None, view: View) -> Floats:
    """A projection with the bases lowered and the apices in place. Its counts spread, and their sum stays."""
    if breath is None:
        return image
    down, _, right = (axis.ravel() for axis in anatomy.axes)
    moving = np.interp(down, (breath.still, 1), (0, 1)) ** breath.basal
    descent = (
        np.interp(right * (view.angle_deg % 180 != 90), (-0.3, 0.3), (breath.left, breath.right)) * moving[:, None]
    )
    rows = np.arange(len(down))[:, None] - descent / (down[1] - down[0])
    columns = (len(right) - 1) / 2 + right / (right[1] - right[0]) / (1 + breath.widening)
    moved = ndimage.map_coordinates(image, np.broadcast_arrays(rows, columns), order=1)
    spread: Floats = moved * np.gradient(rows, axis=0) / (1 + breath.widening)
    return spread


def _ventilation_camera(spec: ChestSpec) -> Camera:
    if spec.ventilation_nuclide is not Nuclide.XE133:
        return spec.camera
    # At 81 keV the crystal locates a photon less well.
    return replace(
        spec.camera, intrinsic_fwhm_mm=6.0, scatter_fraction=spec.camera.scatter_fraction * spec.xenon_scatter
    )


def _outline(sampled_thickness: list[Floats], spec: ChestSpec, voxel_mm: float) -> Labels:
    thickness_mm = np.stack(sampled_thickness) * (voxel_mm / spec.camera.pixel_mm) ** 2
    thick = thickness_mm.max(axis=0) >= THINNEST_LUNG_MM * spec.build.width_mm / Build.width_mm
    labels: Labels = (np.array(list(Side))[thickness_mm.argmax(axis=0)] * thick).astype(np.uint8)
    return labels


def _labels(spec: ChestSpec) -> dict[str, int | str]:
    labels: dict[str, int | str] = {}
    for prefix in ("", "right_", "left_"):
        emboli = [e for e in spec.emboli if e.region.startswith(prefix[:-1])]
        whole = any(e.part is None for e in emboli)
        labels[f"{prefix}embolism"] = int(bool(emboli))
        labels[f"{prefix}embolus_size"] = "segmental" if whole else "subsegmental" if emboli else "none"
        labels[f"{prefix}chronic"] = int(bool(emboli) and spec.chronic)
    return labels
