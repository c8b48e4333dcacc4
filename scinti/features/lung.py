"""Lung features."""

from .definition import Feature

SCOTT_INPUTS = ("area_ratio", "axis_ratio", "count_density", "count_cv", "centroid_fraction", "centroid_ratio")
REGIONAL_INPUTS: tuple[str, ...] = SCOTT_INPUTS
PERFUSION_INPUTS: tuple[str, ...] = ("count_density", "count_cv", "centroid_fraction")

ZONES = ("upper", "middle", "lower")
PIOPED_GRADES = tuple(
    f"{side}_{zone}_{modality}"
    for side in ("right", "left")
    for zone in ZONES
    for modality in ("ventilation", "perfusion", "radiograph")
)
PIOPED_INPUTS = (*PIOPED_GRADES, "mismatched_subsegments", "mismatch_symmetry", "effusion")

FEATURES: tuple[Feature, ...] = ()
