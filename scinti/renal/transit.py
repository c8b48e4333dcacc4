"""How long tracer takes to pass through a kidney. Clocks count from time zero."""

from functools import cache

import numpy as np

from ..result import Missing, Value
from ..study import Floats
from .clock import Clock
from .drainage import MINUTE_S, SHORT, STUDY_S, last_minute
from .uptake import PatlakFit

PELVIS_SHOWS = 0.25  # Of the parenchyma's brightest spot.
NOT_WITHIN_STUDY_MIN = 21.0

STEP_S = 10.0
FIT_FROM_S = 25.0  # Before this the heart curve is not yet the kidney's input.
MEAN_TRANSITS_S = np.geomspace(40, 1500, 110)
# Transit times are a fixed delay, as a share of their mean, plus a Weibull variate of this shape and mean.
TRANSIT_SHAPES = (
    (0.8, 2.0, 0.8862),
    (0.6, 2.0, 0.8862),
    (0.35, 2.0, 0.8862),
    (0.6, 1.0, 1.0),
    (0.4, 1.0, 1.0),
    (0.2, 1.0, 1.0),
    (0.0, 1.0, 1.0),
)
MAX_RETAINED = 0.15  # Of the plateau at the end of the study. With more, the area under the rest is a guess.


def pelvic_appearance_min(clock: Clock, pelvis_peak: Floats, parenchyma_peak: Floats) -> Value:
    starts_s = np.arange(0, STUDY_S, MINUTE_S)
    starts_s = starts_s[starts_s + MINUTE_S / 2 <= clock.end_s]
    weights = clock.weights(starts_s, starts_s + MINUTE_S)
    excess = weights @ (pelvis_peak - PELVIS_SHOWS * parenchyma_peak)
    # Urine keeps coming, so a minute that the next two do not bear out is noise.
    lasting = np.convolve(excess, np.ones(3))[2:] > 0
    shows = (excess > 0) & lasting & (starts_s > 0)
    if not shows.any():
        return SHORT if last_minute(clock) is None else NOT_WITHIN_STUDY_MIN
    minute = int(np.argmax(shows))
    return minute + 1.0 if weights[minute - 1].any() else Missing("the pelvis filled during a pause between frames")


class Deconvolution:
    """Retention functions convolved with one heart curve, ready to be fitted to any kidney's.

    The constraint is their family: a plateau, then a fall to zero that never turns back.
    """

    def __init__(self, clock: Clock, heart: Floats) -> None:
        self._clock, self._end_s = clock, min(clock.end_s, STUDY_S)
        self._edges_s = np.arange(-MINUTE_S, self._end_s + 1e-6, STEP_S)
        self._middle_s = self._edges_s[1:] - STEP_S / 2
        self._heart = self._resampled(heart)
        lag = np.subtract.outer(*(np.arange(len(self._heart)),) * 2)
        self._retention = _retention_functions()[: len(lag)]
        self._responses = np.where(lag >= 0, self._heart[lag], 0) @ self._retention

    def mean_transit_min(self, rate: Floats, *spill: Floats) -> Value:
        """`spill` is curves of which an unknown share may be counted in `rate`, as the blood's always is."""
        if not self._clock.covers((0, self._end_s)):
            return Missing("the study has a long pause between frames")
        used = self._middle_s >= FIT_FROM_S
        weights = WEIGHT(self._middle_s[used])[:, None]
        basis, _ = np.linalg.qr(np.column_stack([self._heart, *map(self._resampled, spill)])[used] * weights)
        columns = np.column_stack([self._resampled(rate), self._responses])[used] * weights
        columns -= basis @ (basis.T @ columns)
        fit = columns[:, 0] @ columns[:, 1:] / (np.linalg.norm(columns[:, 1:], axis=0) + 1e-12)
        best = int(np.argmax(fit))
        if fit[best] <= 0:
            return Missing("the curve shows no uptake to deconvolve")
        if self._retention[used.sum(), best] > MAX_RETAINED:
            return Missing("too much of the tracer is still in transit at the end of the first 20 minutes or the study")
        return float(MEAN_TRANSITS_S[best % len(MEAN_TRANSITS_S)]) / MINUTE_S

    def _resampled(self, rate: Floats) -> Floats:
        return np.diff(self._clock.integral(rate, self._edges_s)) / STEP_S


WEIGHT = lambda t: np.ones_like(t)


def output_efficiency_pct(clock: Clock, kidney: Floats, heart: Floats, fit: PatlakFit) -> Value:
    window = last_minute(clock)
    if window is None:
        return SHORT
    taken_up = fit.slope_per_s * clock.mean(clock.integral(heart, clock.middle_s), window)
    if taken_up <= 0:
        return Missing("the Rutland-Patlak slope is not positive")
    return 100 * (1 - clock.mean(kidney - fit.blood * heart, window) / taken_up)


@cache
def _retention_functions() -> Floats:
    """`[lag, function]`, with the mean transit time varying fastest."""
    relative = np.arange(0, STUDY_S + MINUTE_S + STEP_S, STEP_S)[:, None] / MEAN_TRANSITS_S
    retention = np.hstack(
        [
            np.exp(-np.minimum((np.maximum(relative - delay, 0) * mean / (1 - delay)) ** shape, 50))
            for delay, shape, mean in TRANSIT_SHAPES
        ]
    )
    retention[0] /= 2  # On average, half of a step's input has arrived during that step.
    return retention
