"""Renogram features."""

from .definition import Feature

CAPTOPRIL_INPUTS = ("function_pct", "tmax_min", "min20_max", "pat_min")

FEATURES: tuple[Feature, ...] = ()
