"""The organs of a renogram as volumes, laid out as in `camera`. Positions are an adult's, in mm."""

from collections.abc import Iterator

import numpy as np

from scinti.core.study import Floats, Mask, Side

from .spec import KidneySpec, RenogramSpec

VOXEL_MM = 5.0
VOLUME_SHAPE = (112, 42, 96)
# Down from the kidneys' usual level, forward from the skin of the back, and to the patient's right of the midline.
DOWN, FORWARD, RIGHT = (
    ((axis + 0.5) * VOXEL_MM - origin).astype(np.float32)
    for axis, origin in zip(np.indices(VOLUME_SHAPE, sparse=True), (240, 0, 240), strict=True)
)
TISSUE_MU_PER_CM = 0.12  # Less than water's 0.154, as scattered photons are counted too.
LUNG_DENSITY = 0.35
_Triple = tuple[float, float, float]


def attenuation(spec: RenogramSpec) -> Floats:
    return (TISSUE_MU_PER_CM * _tissue(spec)).astype(np.float32)


def body_parts(spec: RenogramSpec) -> Iterator[tuple[str, Floats | Mask]]:
    """How each compartment of `Kinetics.body` is spread in space."""
    liver_mm = spec.liver_lower_mm
    yield "tissue", _tissue(spec)
    yield "heart", _ellipsoid((-165, 125, -25), (48, 48, 56))
    yield "lungs", _lungs()
    yield "aorta", (np.hypot(FORWARD - 95, RIGHT + 8) < 11) & (np.abs(DOWN + 20) < 150)
    yield "spleen", _ellipsoid((-68 + spec.spleen_lower_mm, 60, -98), (48, 32, 28))
    right_lobe = _ellipsoid((-68 + liver_mm, 105, 72), (72, 72, 64))
    yield "liver", right_lobe | _ellipsoid((-88 + liver_mm, 145, 10), (32, 35, 70))
    yield "gall_bladder", _ellipsoid((-12 + liver_mm, 155, spec.gall_bladder_right_mm), (24, 16, 16))
    yield "bowel", _ellipsoid((45, 130, 10), (14, 14, 50)) | _ellipsoid((75, 140, -45), (32, 16, 16))
    yield "bladder", _ellipsoid((225, 135, 0), (34, 36, 42))
    yield "injection_site", _ellipsoid((30, 60, -spec.body_width_mm / 2 - 25), (14, 9, 9))


def kidney_parts(spec: RenogramSpec, side: Side) -> Iterator[tuple[str, Mask]]:
    """A bean-shaped, lobed shell around the collecting system."""
    kidney, rng = spec.kidneys[side], np.random.default_rng([spec.anatomy_seed, side])
    lateral = RIGHT if side is Side.RIGHT else -RIGHT
    down, out, tilt = DOWN - kidney.lower_mm, lateral - kidney.lateral_mm, np.radians(kidney.tilt_deg)
    # The kidney's own axes, each 1 at its surface.
    along = (down * float(np.cos(tilt)) + out * float(np.sin(tilt))) / float(kidney.length_mm / 2)
    across = (out * float(np.cos(tilt)) - down * float(np.sin(tilt))) / float(kidney.width_mm / 2) + 0.25 * along**2
    deep = (FORWARD - kidney.depth_mm - 0.2 * down) / float(0.42 * kidney.width_mm)

    def ball(at_along: float, at_across: float, radius: float) -> Mask:
        flat = (2 * (along - at_along)) ** 2 + (across - at_across) ** 2
        inside: Mask = deep**2 < radius**2 - flat
        return inside

    angle = np.arctan2(along, across)
    edge = (1 + kidney.lobing * np.cos(int(rng.integers(4, 8)) * angle + rng.uniform(0, 2 * np.pi))) ** 2
    radius_squared = (along**2 + across**2) / edge + deep**2
    pelvis = ball(0.08, -0.65, 0.42 * kidney.dilation)
    calyces = [ball(at, -0.1, 0.25 * kidney.dilation) for at in rng.permutation([-0.45, 0, 0.45]).tolist()]
    parenchyma = (radius_squared < 1) & ~pelvis & ~np.any(calyces, axis=0)
    for direction in rng.uniform(-1.7, 1.7, kidney.scars).tolist():
        parenchyma &= ~ball(float(np.sin(direction)), float(np.cos(direction)), 0.7)
    isthmus = _ellipsoid((42, 90, 0), (18, 12, 62)) & (lateral > 0) & spec.horseshoe
    yield "cortex", (parenchyma & (radius_squared > 0.35)) | isthmus
    yield "medulla", parenchyma & (radius_squared < 0.8)
    yield from ((f"calyx_{number}", calyx) for number, calyx in enumerate(calyces))
    yield "pelvis", pelvis
    if kidney.blocked_pole:
        yield "pole", ball(-0.95, -0.1, 0.6)
    yield "ureter", _ureter(kidney, lateral)


def _ureter(kidney: KidneySpec, lateral: Floats) -> Mask:
    top, bottom = kidney.lower_mm + 15, 210
    course = np.interp(DOWN, [top, top + 45, bottom], [kidney.lateral_mm - kidney.width_mm / 2, 32, 24])
    tube: Mask = (np.hypot(lateral - course, FORWARD - 90) < 6) & (top < DOWN) & (bottom > DOWN)
    return tube


def _tissue(spec: RenogramSpec) -> Floats:
    # Flatter than an ellipse, as the back lies on the couch.
    trunk = np.abs(RIGHT / (spec.body_width_mm / 2)) ** 3 + np.abs((FORWARD - 105) / 105) ** 3 < 1
    density: Floats = trunk * np.where(_lungs(), np.float32(LUNG_DENSITY), np.float32(1))
    return density


def _lungs() -> Mask:
    return _ellipsoid((-225, 95, 78), (95, 70, 52)) | _ellipsoid((-220, 75, -85), (95, 52, 46))


def _ellipsoid(centre: _Triple, radii: _Triple) -> Mask:
    down, forward, right = (
        ((axis - at) / radius) ** 2 for axis, at, radius in zip((DOWN, FORWARD, RIGHT), centre, radii, strict=True)
    )
    inside: Mask = down + forward < 1 - right
    return inside
