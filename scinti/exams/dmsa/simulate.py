"""Simulated DMSA scans, of the renogram simulator's abdomens."""

from dataclasses import dataclass, field, replace

import numpy as np

from scinti.core.study import FACING, Acquisition, Nuclide, Side, Study, View
from scinti.exams.renogram.simulate import abdomen
from scinti.exams.renogram.simulate.kidneys import true_outlines
from scinti.exams.renogram.simulate.spec import RenogramSpec, random_spec
from scinti.phantoms.camera import project, sample, transmission
from scinti.phantoms.case import Case
from scinti.phantoms.site import ANYWHERE, Site

from .tracers import DmsaTracer

DURATION_S = 300.0


@dataclass(frozen=True, kw_only=True)
class DmsaSpec:
    """Each kidney binds the tracer in proportion to its clearance."""

    patient: RenogramSpec = field(default_factory=RenogramSpec)
    # Relative to the activity in both kidneys.
    elsewhere: dict[str, float] = field(
        default_factory=lambda: {"tissue": 0.8, "liver": 0.2, "spleen": 0.03, "bladder": 0.04}
    )
    counts: float = 400_000  # In the posterior view.
    views: tuple[View, ...] = FACING


def random_case(rng: np.random.Generator, name: str, site: Site = ANYWHERE) -> Case:
    patient, spec = random_spec(rng), DmsaSpec()
    poor = 300 / sum(kidney.clearance_ml_min for kidney in patient.kidneys.values())
    elsewhere = {organ: share * poor**0.7 * rng.lognormal(0, 0.4) for organ, share in spec.elsewhere.items()}
    camera = replace(patient.camera, matrix=128, pixel_mm=round(rng.uniform(2.4, 4.0) * patient.body_scale, 2))
    patient = replace(patient, camera=site.own(camera), offset_mm=(40 * patient.body_scale, patient.offset_mm[1]))
    views = (*FACING, *(View.LPO, View.RPO) * (rng.random() < 0.4))
    return simulate(
        DmsaSpec(patient=patient, elsewhere=elsewhere, counts=rng.uniform(2e5, 7e5), views=views), rng, name
    )


def simulate(spec: DmsaSpec, rng: np.random.Generator, name: str = "dmsa") -> Case:
    patient = spec.patient
    voxel_mm, volumes = (
        abdomen.VOXEL_MM * patient.body_scale,
        {s: dict(abdomen.kidney_parts(patient, s)) for s in patient.kidneys},
    )
    total = sum(kidney.clearance_ml_min for kidney in patient.kidneys.values())
    shares = {side: kidney.clearance_ml_min / total for side, kidney in patient.kidneys.items()}
    free = ~np.any([part for parts in volumes.values() for part in parts.values()], axis=0)
    organs = [(volumes[side]["cortex"], share) for side, share in shares.items()]
    organs += [
        (volume * free, spec.elsewhere[organ])
        for organ, volume in abdomen.body_parts(patient)
        if organ in spec.elsewhere
    ]
    activity = np.sum([volume * np.float32(share / volume.sum()) for volume, share in organs], axis=0)
    mu_per_cm, expected = abdomen.attenuation(patient), {}
    for view in {View.POSTERIOR, *spec.views}:
        image = project(activity * transmission(mu_per_cm, voxel_mm, view), voxel_mm, view, patient.camera)
        expected[view] = sample(image, voxel_mm, view, patient.camera, patient.offset_mm)
    acquisitions = [
        Acquisition(
            counts=rng.poisson(expected[view] * spec.counts / expected[View.POSTERIOR].sum()).astype(np.float32),
            view=view,
            tracer=DmsaTracer.DMSA,
            pixel_mm=(patient.camera.pixel_mm, patient.camera.pixel_mm),
            duration_s=np.array([DURATION_S]),
            nuclide=Nuclide.TC99M,
        )
        for view in spec.views
    ]
    truth = {f"true_{side}_function_pct": round(100 * shares.get(side, 0.0), 3) for side in Side}
    outlines = {"kidneys": true_outlines(volumes, replace(patient, moves=()))}
    return Case(study=Study(acquisitions=tuple(acquisitions), name=name), truth=truth, outlines=outlines)
