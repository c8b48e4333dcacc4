"""Relative function, from the minute in which tracer enters the kidneys and none has left."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..study import Floats, Settings, Side
from .clock import Clock, Window

UPTAKE_S = (60.0, 120.0)
LEAVING_BEFORE_PEAK_S = 15.0  # At the peak as much leaves as enters, so leaving began earlier.
EARLIEST_END_S = 75.0
SHORTEST_S = 30.0
PATLAK_FROM_S = 20.0  # Before this the bolus has not mixed, and the heart does not stand for the kidney's blood.
MU_PER_CM = 0.153  # Soft tissue at 140 keV.


@dataclass(frozen=True)
class PatlakFit:
    """R = slope · ∫P + blood · P, for a kidney curve R and a heart curve P."""

    slope_per_s: float
    blood: float


def uptake_window(peaks_s: Iterable[float]) -> Window:
    end_s = float(np.clip(min(peaks_s) - LEAVING_BEFORE_PEAK_S, EARLIEST_END_S, UPTAKE_S[1]))
    return min(UPTAKE_S[0], end_s - SHORTEST_S), end_s


def patlak(clock: Clock, kidney: Floats, heart: Floats, end_s: float) -> PatlakFit | None:
    """None with under three frames. Fitted without dividing by P, which would put its noise on both axes."""
    used = (clock.middle_s >= PATLAK_FROM_S) & (clock.middle_s <= end_s)
    if used.sum() < 3:
        return None
    weights = np.sqrt(clock.duration_s[used])
    design = np.column_stack([clock.integral(heart, clock.middle_s), heart])[used] * weights[:, None]
    return PatlakFit(*np.linalg.lstsq(design, kidney[used] * weights)[0].tolist())


def shares_pct(amounts: Mapping[Side, float]) -> dict[Side, float]:
    """An absent kidney's share is 0."""
    return {side: 100 * amounts.get(side, 0.0) / sum(amounts.values()) for side in Side}


def depths_cm(settings: Settings) -> dict[Side, float] | None:
    """By Taylor's formula for an adult whose age is known, else by Tønnesen's."""
    if settings.height_cm is None or settings.weight_kg is None:
        return None
    build, age = settings.weight_kg / settings.height_cm, settings.age_years
    if age is None or age < 18:
        return {Side.RIGHT: 13.3 * build + 0.7, Side.LEFT: 13.2 * build + 0.7}
    return {Side.RIGHT: 15.31 * build + 0.022 * age + 0.077, Side.LEFT: 16.17 * build + 0.027 * age - 0.94}


def depth_factors(
    posterior: Mapping[Side, float], anterior: Mapping[Side, float], settings: Settings
) -> tuple[dict[Side, float], str] | None:
    """What each kidney's posterior counts are to be multiplied by, and the method's name."""
    if all(anterior.get(side, 0) > 0 for side in posterior):
        return {side: float(np.sqrt(anterior[side] / posterior[side])) for side in posterior}, "the geometric mean"
    if depths := depths_cm(settings):
        return {side: float(np.exp(MU_PER_CM * depths[side])) for side in posterior}, "height and weight"
    return None
