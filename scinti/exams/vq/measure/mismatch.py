"""Where perfusion falls short of ventilation, and the reverse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.morphology import remove_small_objects

from scinti.core.result import Value
from scinti.core.study import GASES, Floats, Labels, Mask, Side
from scinti.exams.imaging.masks import bridge, smooth
from scinti.exams.vq.features import ZONES
from scinti.exams.vq.find.chest_grid import Plane
from scinti.exams.vq.find.outlined_lungs import Lungs, Outlined

from .perfusion_defects import HOLLOW, THIN, below_envelope, unbitten

# Perfusion below this share of ventilation is mismatched. A segment is about a third of the lung's depth.
MISMATCH = 0.75
NORMAL_SPREAD = 0.1  # In healthy lung, perfusion stays within this share of ventilation.
QUOTIENT_BLUR_CELLS = 1.2  # Both images are smoothed further with this sigma, because a quotient has the noise of both.
NOISE_PER_GRAIN = 1.9  # For white noise: the SD that smoothing leaves, over the median size of what it removes.
MISMATCH_SDS = 3.0  # A mismatch must also exceed this many SDs of the noise.
# So many SDs of noise are subtracted from depth, peak and loss, or they would grow as counts fall.
NOISE_ALLOWANCE_SDS = 2.0
HOT_SPOT_CELLS = 4  # The radius of a clump of aerosol, as the camera blurs it.
HOT_SPOT = 0.25  # A hot spot stands this many lung levels further above its surroundings than perfusion does there.
# Lung is left out where activity outside it, blurred with this sigma, exceeds this share of the lung level.
SPILL, SPILL_CELLS = 0.04, 4.0
SPECK_CELLS = 7  # Regions of up to this size are noise. In an adult it is about 1.5 cm², the size of the camera's blur.
NORMALISING_ROUNDS = 6
# Penalties on the fitted scale, blur, scatter, gradient and background. They keep a defect from being fitted as one.
RIDGE = (1e-9, 2e-3, 2e-3, 0.02, 0.3)
BEST_LUNG_QUANTILE = 0.95  # This quantile of a tracer's counts stands for its healthiest lung.
# The images may still be out of line by this much, which is under 2 mm in an adult. So a difference that such a shift
# could cause at a border is not counted.
SLIP_CELLS = 0.4


@dataclass(frozen=True, kw_only=True, eq=False)
class QuotientMap:
    """Ventilation over perfusion on a grid of square pixels, seen from behind: the patient's left is on the left."""

    quotient: Floats  # 1 where the tracers agree, higher in mismatch; NaN outside the lungs.
    noise: Floats  # The SD of its logarithm.
    ventilation: Floats  # Registered, damped and normalised; ordinary lung is near 1.
    perfusion: Floats
    labels: Labels  # Lung on either image.
    mismatched: Mask
    matched: Mask
    reverse: Mask
    hot_spots: Mask  # Where ventilation was damped.
    pixel_mm: float | None
    plane: Plane  # Where the grid lies on the perfusion image.


def quotient_map(perfusion_scan: Outlined, ventilation_scan: Outlined) -> QuotientMap:
    labels = np.where(ventilation_scan.cells > 0, ventilation_scan.cells, perfusion_scan.cells)
    # Swallowed aerosol shines into the base next to it, where it would pass for mismatch.
    if (foreign := ventilation_scan.automatic.foreign & (labels == 0)).any():
        spill = smooth(ventilation_scan.relative * foreign, SPILL_CELLS) > SPILL
        labels = labels if spill[labels > 0].all() else labels * ~spill
    lung = labels > 0
    damped, hot_spots = ventilation_scan.relative, np.zeros_like(lung)
    if ventilation_scan.image.source.nuclide not in GASES:
        damped, hot_spots = _damped(damped, perfusion_scan.relative, lung)
    # A shallower breath packs the same tracer into shorter bases, where it would pass for more ventilation.
    damped = damped * np.minimum(np.gradient(ventilation_scan.plane.breath.sagged(np.arange(len(lung)))), 1)[:, None]
    perfusion = smooth(perfusion_scan.relative, QUOTIENT_BLUR_CELLS)
    ventilation = _normalised(smooth(damped, QUOTIENT_BLUR_CELLS), perfusion, lung & ~hot_spots)
    # At a border of both images, what is left of misregistration would pass for a thin rim of mismatch.
    slack = SLIP_CELLS * np.minimum(*(np.hypot(*np.gradient(image)) for image in (ventilation, perfusion)))
    ventilation = ventilation - (ventilation - perfusion).clip(-slack, slack)
    quotient = (ventilation + THIN) / (perfusion + THIN)
    noise = _noise(damped - perfusion_scan.relative, ventilation, lung)
    beyond = np.abs(np.log(quotient)) > np.maximum(-math.log(MISMATCH), MISMATCH_SDS * noise)
    mismatched, reverse = (
        remove_small_objects(lung & beyond & way, max_size=SPECK_CELLS) for way in (quotient > 1, quotient < 1)
    )
    labels = unbitten(labels)
    hollow = below_envelope(np.maximum(ventilation, perfusion), labels) < HOLLOW
    return QuotientMap(
        quotient=np.where(labels > 0, quotient, np.nan),
        noise=noise,
        ventilation=ventilation,
        perfusion=perfusion,
        labels=labels,
        mismatched=mismatched,
        matched=remove_small_objects(hollow & ~mismatched & ~reverse, max_size=SPECK_CELLS),
        reverse=reverse,
        hot_spots=hot_spots,
        pixel_mm=perfusion_scan.plane.cell_mm if perfusion_scan.image.source.pixel_mm else None,
        plane=perfusion_scan.plane,
    )


def _damped(ventilation: Floats, perfusion: Floats, lung: Mask) -> tuple[Floats, Mask]:
    """Aerosol that lands in the airways would pass for ventilation with no perfusion."""
    # A spot stands above every chord across it; a ridge of lung does not, and a peak of lung shows on perfusion too.
    excess = ventilation - bridge(ventilation, HOT_SPOT_CELLS)
    peaks = excess - np.maximum(perfusion - bridge(perfusion, HOT_SPOT_CELLS), 0) > HOT_SPOT
    if not (peaks & lung).any():
        return ventilation, np.zeros_like(lung)
    spots = smooth(peaks, HOT_SPOT_CELLS / 2) > 0.02
    beneath = smooth(ventilation * ~spots, HOT_SPOT_CELLS / 2) / (smooth(~spots, HOT_SPOT_CELLS / 2) + 1e-12)
    return np.where(spots, np.minimum(ventilation, np.maximum(beneath, perfusion)), ventilation), spots


def _noise(difference: Floats, ventilation: Floats, lung: Mask) -> Floats:
    """The quotient's noise. It is estimated from the images' fine grain, so it also holds for scaled counts."""
    root = np.sqrt(ventilation + THIN)
    grain = (difference - smooth(difference, QUOTIENT_BLUR_CELLS)) / root
    noise: Floats = NOISE_PER_GRAIN * np.quantile(np.abs(grain[lung]), 0.5) / root
    return noise


def _normalised(ventilation: Floats, perfusion: Floats, lung: Mask) -> Floats:
    """Ventilation on the scale of perfusion. Its level, blur, scatter, gradient and background are fitted on healthy
    lung.
    """
    if not lung.any():
        return ventilation
    down = np.arange(len(lung), dtype=np.float32)[:, None] - float(np.nonzero(lung)[0].mean())
    blur, scatter = (smooth(ventilation, sigma) - ventilation for sigma in (2.0, 6.0))
    layers = ventilation, blur, scatter, ventilation * down / 40, np.ones_like(ventilation)
    terms, target = np.array([layer[lung] for layer in layers], dtype=float), perfusion[lung]
    # Disease only ever lowers a tracer, so the fit starts with each tracer's best lung equal to the other's. To start
    # from the commonest quotient would take a poorly ventilated lung for the norm, and its fellow for mismatched.
    solution = np.array(
        [np.quantile(target, BEST_LUNG_QUANTILE) / (np.quantile(terms[0], BEST_LUNG_QUANTILE) + 1e-6), 0, 0, 0, 0]
    )
    for _ in range(NORMALISING_ROUNDS):
        expected = solution @ terms
        error = (target - expected) / (np.abs(expected) + THIN) / NORMAL_SPREAD
        weighted = terms / (1 + error**2) ** 2
        normal = weighted @ terms.T
        solution = np.linalg.solve(normal + np.diag(RIDGE) * (normal[0, 0] + 1), weighted @ target)
    fitted: Floats = np.maximum(sum(k * layer for k, layer in zip(solution.tolist(), layers, strict=True)), 0)
    return fitted


def regional(lungs: Lungs, maps: Sequence[QuotientMap]) -> dict[str, Value]:
    """Each lung as the view with more mismatch shows it: a defect at the front hardly shows from behind."""
    values: dict[str, Value] = {}
    for side in Side:
        own = max((_of_lung(vq, side, lungs) for vq in maps), key=lambda measures: measures["mismatched"])
        values |= {f"{side}_{name}_pct": 100 * float(value) for name, value in own.items()}
    return values | {f"{side}_opposite_mismatch_peak_pct": values[f"{side.other}_mismatch_peak_pct"] for side in Side}


def _of_lung(vq: QuotientMap, side: Side, lungs: Lungs) -> dict[str, float]:
    lung = vq.labels == side.value
    zone_of = np.digitize(np.nonzero(lung)[0], lungs.zone_rows[side][1:-1]) if lung.any() else np.zeros(0, int)
    areas, own = np.bincount(zone_of, minlength=len(ZONES)), _severity(vq, lung)
    for kind, mask in {"mismatched": vq.mismatched, "matched": vq.matched, "reverse_mismatched": vq.reverse}.items():
        # Where neither tracer arrives there is no outline, and the defect is matched.
        hit, lost = np.bincount(zone_of, mask[lung], len(ZONES)), float(kind == "matched")
        own[kind] = hit.sum() / areas.sum() if lung.any() else lost
        own |= {f"{z}_{kind}": h / area if area else lost for z, h, area in zip(ZONES, hit, areas, strict=True)}
    return own


def _severity(vq: QuotientMap, lung: Mask) -> dict[str, float]:
    ventilation, perfusion, noise = vq.ventilation[lung], vq.perfusion[lung], vq.noise[lung]
    if not ventilation.any():
        return dict.fromkeys(("mismatch_size", "mismatch_depth", "mismatch_peak", "mismatch_loss"), 0.0)
    largest, size = lung, 0.0
    if (mismatched := vq.mismatched & lung).any():
        regions, _ = ndimage.label(mismatched)
        largest = regions == np.bincount(regions[mismatched]).argmax()
        size = np.count_nonzero(largest) / np.count_nonzero(lung)
    # Roots have the same counting noise in thick lung and thin, so a small deep defect outranks a wobble at the edge.
    peaks = (
        np.sqrt((ventilation + THIN) / (1 + NOISE_ALLOWANCE_SDS * noise)) - np.sqrt(perfusion + THIN)
    ) * ~vq.hot_spots[lung]
    expected = (1 - np.hypot(NORMAL_SPREAD, NOISE_ALLOWANCE_SDS * noise)) * ventilation
    return {
        "mismatch_size": size,
        "mismatch_depth": max(1 - ((1 + NOISE_ALLOWANCE_SDS * vq.noise) / vq.quotient)[largest].min(), 0),
        "mismatch_peak": min(max(peaks.max(), 0), 1),
        "mismatch_loss": np.maximum(expected - perfusion, 0).sum() / ventilation.sum(),
    }
