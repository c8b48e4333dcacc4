"""Every feature and finding that follows from the curves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..errors import AnalysisError
from ..features.renal import FEATURES
from ..result import Flag, Missing, Value
from ..study import Floats, Settings, Side
from . import blood, transit, uptake
from .clock import Clock, Window
from .curves import Curves, KidneyCurves
from .drainage import MINUTE_S, Renogram, last_minute

LONGEST_FRAME_S = 61.0  # In the first two minutes. Longer frames blur time zero and the uptake window together.
LOW_RATIO = 2.0  # Kidney over background, at or below which relative function reproduces poorly.
FAINT_RATIO = 1.3  # At this, an error of 5 % in the background is one of 17 % in the kidney.
DISAGREEMENT_PCT = (5.0, 12.0)  # Between the two relative functions: for a flag, and for review.
LATE_START_SHARE = 0.7  # Of their counts at 1–2 min, which kidneys do not reach in the first pass.

_NO_HEART = Missing("there is no heart curve")


@dataclass(frozen=True, eq=False)
class Parameters:
    values: dict[str, Value]
    flags: tuple[Flag, ...]
    time_zero_s: float
    uptake_window_s: Window


def measure(curves: Curves, settings: Settings) -> Parameters:
    zero_s = _time_zero_s(curves)
    clock = curves.clock.since(zero_s)
    require_uptake_phase(clock)
    furosemide_s = None if settings.furosemide_min is None else settings.furosemide_min * MINUTE_S
    whole = {
        side: Renogram(clock, curves.of(side).kidney, furosemide_s)
        for side in Side
        if clock.mean(curves.of(side).kidney, uptake.UPTAKE_S) > 0
    }
    window = uptake.uptake_window(renogram.peak_s for renogram in whole.values()) if whole else uptake.UPTAKE_S
    counts = {side: mean for side in whole if (mean := clock.mean(whole[side].rate, window)) > 0}
    if not counts:
        raise AnalysisError("neither kidney rises above its background at 1–2 min; check the outlines or the curves")

    factors, depth_flags = _depth_correction(curves, clock, window, counts, settings)
    function = uptake.shares_pct({side: counts[side] * factors[side] for side in counts})
    heart = curves.heart
    fits = {s: None if heart is None else uptake.patlak(clock, whole[s].rate, heart, window[1]) for s in counts}
    patlak = _patlak_shares(fits, factors, heart)
    deconvolution = None if heart is None else transit.Deconvolution(clock, heart)

    values: dict[str, Value] = {f.name: Missing("no functioning kidney was found on this side") for f in FEATURES}
    values["time_zero_s"] = zero_s
    values["motion_mm"] = (
        Missing("it needs images and their pixel size") if curves.motion_mm is None else float(curves.motion_mm.max())
    )
    flags = [*depth_flags, *_study_flags(curves, clock, window)]
    for side in Side:
        own: dict[str, Value] = {"function_pct": function[side]}
        if side in counts:
            kidney, fit, read_pat_min = curves.of(side), fits[side], getattr(settings, f"{side}_pat_min")
            own |= _shape_values(whole[side], kidney) | _transit_values(clock, kidney, deconvolution)
            own["patlak_function_pct"] = patlak[side]
            own["output_efficiency_pct"] = (
                patlak[side]
                if heart is None or fit is None
                else transit.output_efficiency_pct(clock, kidney.kidney, heart, fit)
            )
            own["background_ratio"] = _background_ratio(clock, kidney, window)
            if read_pat_min is not None:
                own["pat_min"] = min(float(read_pat_min), transit.NOT_WITHIN_STUDY_MIN)
                flags.append(Flag("pat_given", f"The {side} PAT is the one given, not measured here."))
            flags += _kidney_flags(side, own, whole[side].rising)
        else:
            flags.append(Flag("single_kidney", f"The {side} kidney is absent or does not function."))
        values |= {f"{side}_{name}": value for name, value in own.items()}
    if (
        isinstance(share := patlak[Side.LEFT], float)
        and (gap := abs(share - function[Side.LEFT])) > DISAGREEMENT_PCT[0]
    ):
        message = f"Relative function by the integral and by Rutland-Patlak differs by {gap:.0f} points."
        flags.append(Flag("methods_disagree", message, review=gap > DISAGREEMENT_PCT[1]))
    return Parameters(values, tuple(flags), zero_s, window)


def require_uptake_phase(clock: Clock) -> None:
    phase = (clock.middle_s > 0) & (clock.start_s < uptake.UPTAKE_S[1])
    if not clock.covers(uptake.UPTAKE_S) or clock.end_s < uptake.UPTAKE_S[1]:
        raise AnalysisError(
            "the frames do not cover 1–2 min after the tracer arrives, so this is no whole renogram; "
            "give the full dynamic series, or check the frame times"
        )
    if clock.duration_s[phase].max() > LONGEST_FRAME_S:
        raise AnalysisError("frames of over a minute cannot show the uptake; give the original dynamic series")


def _time_zero_s(curves: Curves) -> float:
    if curves.heart is None:
        return blood.steepest_rise_s(curves.clock, curves.right.kidney + curves.left.kidney)
    if curves.heart.max() <= 0:
        raise AnalysisError("the heart curve holds no counts; correct the heart region, or leave that curve out")
    return blood.peak_s(curves.clock, curves.heart)


def _depth_correction(
    curves: Curves, clock: Clock, window: Window, counts: Mapping[Side, float], settings: Settings
) -> tuple[dict[Side, float], list[Flag]]:
    uncorrected = dict.fromkeys(counts, 1.0)
    if not settings.depth_correction:
        return uncorrected, []
    anterior = {side: clock.mean(rate, window) for side in counts if (rate := curves.of(side).anterior) is not None}
    if correction := uptake.depth_factors(counts, anterior, settings):
        return correction[0], [Flag("depth_corrected", f"Relative function is corrected for depth by {correction[1]}.")]
    message = "Relative function is not corrected for depth: that needs an anterior view, or height and weight."
    return uncorrected, [Flag("depth_not_corrected", message, review=True)]


def _patlak_shares(
    fits: Mapping[Side, uptake.PatlakFit | None], factors: Mapping[Side, float], heart: Floats | None
) -> Mapping[Side, Value]:
    slopes = {side: fit.slope_per_s * factors[side] for side, fit in fits.items() if fit}
    if not slopes:
        return dict.fromkeys(Side, _NO_HEART if heart is None else Missing("under three frames cover the uptake"))
    if min(slopes.values()) <= 0:
        return dict.fromkeys(Side, Missing("a Rutland-Patlak slope is not positive"))
    return uptake.shares_pct(slopes)


def _shape_values(whole: Renogram, curves: KidneyCurves) -> dict[str, Value]:
    cortex = None if curves.cortex is None else Renogram(whole.clock, curves.cortex, whole.furosemide_s)
    no_cortex = Missing("there is no cortical curve")
    return {
        "tmax_min": whole.tmax_min,
        "half_time_min": whole.half_time_min,
        "min20_max": whole.min20_max,
        "nora": whole.nora,
        "furosemide_half_time_min": whole.furosemide_half_time_min,
        "furosemide_washout_pct": whole.furosemide_washout_pct,
        "cortex_tmax_min": cortex.tmax_min if cortex else no_cortex,
        "cortex_half_time_min": cortex.half_time_min if cortex else no_cortex,
        "cortex_min20_max": cortex.min20_max if cortex else no_cortex,
        "grade": cortex.grade if cortex else no_cortex,
    }


def _transit_values(
    clock: Clock, curves: KidneyCurves, deconvolution: transit.Deconvolution | None
) -> dict[str, Value]:
    values: dict[str, Value] = dict.fromkeys(("ptt_min", "mtt_min"), _NO_HEART)
    if deconvolution:
        values["mtt_min"] = deconvolution.mean_transit_min(curves.kidney)
        values["ptt_min"] = (
            Missing("there is no cortical curve")
            if curves.cortex is None
            else deconvolution.mean_transit_min(curves.cortex)
        )
    if curves.pelvis_peak is None or curves.parenchyma_peak is None:
        return values | {"pat_min": Missing("there is no pelvic curve")}
    return values | {"pat_min": transit.pelvic_appearance_min(clock, curves.pelvis_peak, curves.parenchyma_peak)}


def _background_ratio(clock: Clock, curves: KidneyCurves, window: Window) -> Value:
    background = 0.0 if curves.background is None else clock.mean(curves.background, window)
    return 1 + clock.mean(curves.kidney, window) / background if background > 0 else Missing("there is no background")


def _study_flags(curves: Curves, clock: Clock, window: Window) -> Iterator[Flag]:
    if curves.heart is None:
        yield Flag("no_heart_curve", "Time zero is the kidney curves' first steep rise, as there is no heart curve.")
    both = curves.right.kidney + curves.left.kidney
    if both[0] > LATE_START_SHARE * clock.mean(both, uptake.UPTAKE_S) and clock.start_s[1] > -5:
        message = "The kidneys already hold tracer in the first frame, so time zero may lie before it."
        yield Flag("late_start", message, review=True)
    if window != uptake.UPTAKE_S:
        message = f"Tracer leaves early, so relative function is taken from {window[0]:.0f} to {window[1]:.0f} s."
        yield Flag("early_outflow", message)
    if last_minute(clock) is None:
        yield Flag("short_study", "The frames do not cover minute 20, so the values that need it are missing.")


def _kidney_flags(side: Side, values: Mapping[str, Value], rising: bool) -> Iterator[Flag]:
    if rising:
        yield Flag("rising_curve", f"The {side} curve is still rising at 20 min, so its Tmax is given as 20.")
    if values["pat_min"] == transit.NOT_WITHIN_STUDY_MIN:
        yield Flag("pelvis_not_seen", f"No tracer shows in the {side} pelvis by 20 min, so its PAT is given as 21.")
    if isinstance(ratio := values["background_ratio"], float) and ratio <= LOW_RATIO:
        message = f"The {side} kidney is only {ratio:.1f} times its background, so its values are less certain."
        yield Flag("low_contrast", message, review=ratio <= FAINT_RATIO)
