"""How well probabilities match what happened (Van Calster and others, BMC Med 2019; 17:230)."""

from dataclasses import dataclass

import numpy as np

from scinti.core.study import Floats, Mask

from . import regression
from .odds import log_odds, probability
from .patients import Interval, Patients

CASES_PER_BIN = 20  # With fewer, the observed share is mostly noise.
MOST_BINS = 10
COARSEST_ROUNDING = 0.01
KNOTS = 3  # Of the smooth curve: enough for an S, few enough for a hundred cases.


@dataclass(frozen=True)
class Bin:
    cases: int
    predicted: float
    observed: float


@dataclass(frozen=True, kw_only=True)
class Calibration:
    brier: float
    predicted: float  # The mean probability, to set against the prevalence.
    observed: float
    bins: list[Bin]  # Of about equal size, by rising probability.
    slope: float | None  # 1 is right, and less is too sure. None where the classes do not overlap.
    slope_ci95: Interval | None
    intercept: float  # With the slope held at 1. 0 is right, and less means that the probabilities are too high.
    intercept_ci95: Interval


def unrounded(probabilities: Floats) -> Floats:
    """A probability of exactly 0 or 1 has infinite log odds, and was rounded to that.

    It is put half as far from 0 or 1 as the surest of the others, and at most half a per cent away.
    """
    doubts = np.minimum(probabilities, 1 - probabilities)
    least = doubts[doubts > 0].min(initial=COARSEST_ROUNDING) / 2
    within: Floats = np.clip(probabilities, least, 1 - least)
    return within


def rounding_note(name: str, probabilities: Floats) -> list[str]:
    count, within = np.isin(probabilities, (0, 1)).sum(), unrounded(probabilities)
    least_pct = 100 * min(within.min(), 1 - within.max())
    note = f"{name} is exactly 0 or 100 % in {count} cases. Calibration takes them as {least_pct:.2g} % from that."
    return [note] if count else []


def calibration(labels: Mask, probabilities: Floats, patients: Patients | None = None) -> Calibration:
    count = int(np.clip(len(labels) // CASES_PER_BIN, 2, MOST_BINS))
    # Equal probabilities share a bin, or the order of the rows would decide what each bin observes.
    place = np.searchsorted(np.quantile(probabilities, np.arange(1, count) / count), probabilities)
    members = (place == k for k in np.unique(place))
    line = regression.fit(log_odds(unrounded(probabilities))[:, None], labels, patients)
    shift = regression.fit_intercept(log_odds(unrounded(probabilities)), labels, patients)
    return Calibration(
        brier=float(np.mean((probabilities - labels) ** 2)),
        predicted=float(probabilities.mean()),
        observed=float(labels.mean()),
        bins=[Bin(int(own.sum()), float(probabilities[own].mean()), float(labels[own].mean())) for own in members],
        slope=float(line.coefficients[1]) if line else None,
        slope_ci95=line.ci95(1) if line else None,
        intercept=float(shift.coefficients[0]),
        intercept_ci95=shift.ci95(0),
    )


def smooth_curve(labels: Mask, probabilities: Floats) -> tuple[Floats, Floats]:
    """Predicted and observed probability, by logistic regression on a cubic spline of the log odds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    given = log_odds(unrounded(probabilities))[:, None]
    along = np.linspace(given.min(), given.max(), 200)
    # The slight ridge keeps the curve finite where the classes do not overlap.
    curve = make_pipeline(SplineTransformer(n_knots=KNOTS), LogisticRegression(C=100, solver="newton-cholesky"))
    return probability(along), curve.fit(given, labels).predict_proba(along[:, None])[:, 1]
