"""Turns a study's features into a model's inputs, by the same rules in training and in prediction."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from ..features import FEATURES
from ..features.lung import PIOPED_GRADES, PIOPED_INPUTS
from ..result import Result
from ..study import Floats, Mask, Organ, Side, Tracer

MOST_MISSING = 1 / 3  # With more of its inputs estimated, a network's answer would describe the cohort, not the study.
NO_FUNCTION_PCT = 10  # Below this a kidney's curve is mostly background, so a blank means "too bad to measure".
WORST_KIDNEY = {"tmax_min": 20.0, "min20_max": 1.0, "pat_min": 21.0}  # Still rising, and nothing in the pelvis.
SPLIT_TOLERANCE_PCT = 2  # Rounding in a typed table.
SINGLE_KIDNEY = "single_kidney"

# Outside these a value is in another unit or mistyped, however ill the patient.
_SIDED_LIMITS = {"function_pct": 100, "tmax_min": 60, "min20_max": 5, "pat_min": 120, "centroid_fraction": 1}
HIGHEST = {f"{side}_{name}": limit for name, limit in _SIDED_LIMITS.items() for side in Side}
HIGHEST |= dict.fromkeys(PIOPED_GRADES, 4) | {"mismatched_subsegments": 60, "mismatch_symmetry": 3, "effusion": 3}


def columns(recipe: str, inputs: Sequence[str]) -> tuple[str, ...]:
    """The columns of a table that these inputs may be read or derived from."""
    if recipe == "pioped":
        from ..lung.pioped import FINDINGS

        return tuple(dict.fromkeys((*inputs, *FINDINGS)))
    return tuple(inputs)


def row(result: Result, recipe: str, inputs: Sequence[str]) -> Floats:
    """The inputs in order, NaN where missing. Raises `InputError` for a value that no patient can have."""
    values = {name: value for name, value in result.features.items() if value is not None and not math.isnan(value)}
    if recipe == "pioped" and "mismatched_subsegments" not in values and "right_mismatched_subsegments" in values:
        from ..lung.pioped import code

        values = code(values)
    values |= worst_case(result)
    for name in inputs:
        # A custom table may use one of Eng's plain names, such as `effusion`, for something else.
        ours = name in HIGHEST and (recipe == "pioped" or name not in PIOPED_INPUTS)
        if ours and not 0 <= values.get(name, 0) <= HIGHEST[name]:
            raise InputError(f"{name} is {values[name]:g}, but must lie between 0 and {HIGHEST[name]}; check its unit")
    split = [values[name] for side in Side if (name := f"{side}_function_pct") in values and name in inputs]
    if len(split) == 2 and abs(sum(split) - 100) > SPLIT_TOLERANCE_PCT:
        raise InputError(f"right_ and left_function_pct add up to {sum(split):g}, not 100; give each kidney's share")
    return np.array([values.get(name, np.nan) for name in inputs], dtype=float)


def worst_case(result: Result) -> dict[str, float]:
    """Stand-ins for what could not be measured because a kidney does not work. A typical value would hide that."""
    return {
        f"{side}_{name}": worst
        for side in Side
        if (share := result.features.get(f"{side}_function_pct")) is not None and share < NO_FUNCTION_PCT
        for name, worst in WORST_KIDNEY.items()
        if result.features.get(f"{side}_{name}") is None
    }


def too_many_missing(values: Floats) -> Mask:
    return np.asarray(np.isnan(values).mean(axis=-1) > MOST_MISSING)


def traits(result: Result) -> set[str]:
    """What is known of a renogram that decides whether a model's population includes it."""
    found = set(result.provenance.get("tracers") or ()) & {Tracer.MAG3, Tracer.DTPA, Tracer.HIPPURAN}
    no_share = any(result.features.get(f"{side}_function_pct") == 0 for side in Side)
    if no_share or any(flag.code == SINGLE_KIDNEY for flag in result.flags):
        found.add(SINGLE_KIDNEY)
    return set(map(str, found))


def other_organ(result: Result, organ: Organ | None) -> bool:
    return bool(organ and result.organ and result.organ != organ)


def measured(inputs: Sequence[str]) -> bool:
    """Whether any input is one of scinti's features, and so depends on the version of their definitions."""
    return any(name in FEATURES for name in inputs)
