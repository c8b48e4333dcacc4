"""Lung features."""

from .definition import Feature

SCOTT_INPUTS = ("area_ratio", "axis_ratio", "count_density", "count_cv", "centroid_fraction", "centroid_ratio")
REGIONAL_INPUTS: tuple[str, ...] = SCOTT_INPUTS
PERFUSION_INPUTS: tuple[str, ...] = ("count_density", "count_cv", "centroid_fraction")

FEATURES: tuple[Feature, ...] = ()
