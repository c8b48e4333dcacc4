"""Reads a cohort: a table of features, joined to its labels."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..features import FEATURES
from ..models import recipes
from ..models.cohort import Cohort, Truth, assemble
from ..models.inputs import columns
from ..models.recipes import Recipe
from ..result import Result, Status
from ..study import Side
from .joining import Table, as_text, headings, joined
from .labels import Outcomes, binary, embolism_outcomes, listed, plain_outcomes, readers
from .results import FIELDS, results_in
from .tables import NO_VALUE, column, column_name

if TYPE_CHECKING:
    import pandas as pd


def read_cohort(
    source: Table,
    labels: "Table | None",
    recipe_name: str,
    *,
    label: str | None = None,
    inputs: Sequence[str] = (),
    positive: str | None = None,
    negative: str | None = None,
    hidden: int | None = None,
    group: str | None = None,
    simulated: bool = False,
) -> Cohort:
    """`label` is the outcome's column, if not the recipe's usual one."""
    table, label = as_text(source), label and column_name(label)
    inputs = headings(table, inputs, but=[label or "", "patient", *FIELDS])
    if label in inputs:
        raise InputError(f"{label} is the label, so it cannot also be an input")
    recipe = recipes.recipe(recipe_name, label=label, inputs=inputs, hidden=hidden)
    readable = columns(recipe.name, recipe.inputs)
    if not any(name in table for name in readable):
        raise InputError(
            f"{table.attrs['name']} has none of the {recipe.name} recipe's inputs: {listed(recipe.inputs)}"
        )
    matched, rows, notes = joined(table, labels)
    everything = source if isinstance(source, list | tuple) else results_in(table, readable)
    results = [everything[k] for k in matched]
    if twice := [study for study, n in Counter(result.study for result in results).items() if n > 1]:
        raise InputError(f"more than one study is called {listed(twice)}; rename them, and join them under `patient`")
    outcomes = _outcomes(rows, recipe, label, positive, negative)
    sides = {f"{side}_{recipe.target}": side for side in Side}
    truth = Truth(
        outcomes=outcomes,
        patients=_patients(rows),
        readers={target: readers(rows, sides.get(target)) for target in outcomes},
        groups=np.array(_groups(results, rows, group)) if group else None,
    )
    return assemble(results, truth, recipe, simulated=simulated or _simulated(results, rows), notes=notes)


def _outcomes(
    rows: "pd.DataFrame", recipe: Recipe, label: str | None, positive: str | None, negative: str | None
) -> dict[str, Outcomes]:
    by_lung = recipe.of_embolism and all(f"{side}_{recipe.target}" in rows for side in Side)
    if not label and recipe.target not in rows:
        if by_lung:
            return embolism_outcomes(rows, None)
        raise InputError(f"{rows.attrs['name']} has no column {recipe.target!r}; give --labels FILE or --label COLUMN")
    given = binary(rows, label or recipe.target, positive, negative)
    return embolism_outcomes(rows, given) if recipe.of_embolism else {recipe.target: plain_outcomes(given)}


def _patients(labels: "pd.DataFrame") -> np.ndarray:
    """A number for each patient. A study that names none is a patient of its own."""
    names = [name.casefold() for name in labels["patient"]] if "patient" in labels else [""] * len(labels)
    first: dict[str, int] = {}
    return np.array([k if name in NO_VALUE else first.setdefault(name, k) for k, name in enumerate(names)], np.intp)


def _groups(results: Sequence[Result], labels: "pd.DataFrame", heading: str) -> list[str]:
    if column_name(heading) == "camera" and "camera" not in labels:
        groups = [str(result.provenance.get("camera") or "") for result in results]
    else:
        groups = list(column(labels, heading))
    pairs = zip(results, groups, strict=True)
    if blank := [result.study for result, group in pairs if not group and result.status is not Status.FAILED]:
        raise InputError(f"{heading} is blank for {listed(blank)}; give every study one, in a column of the labels")
    return groups


def _simulated(results: Sequence[Result], labels: "pd.DataFrame") -> bool:
    """The simulator signs its files as their camera, and writes true values beside its labels."""
    signed = any("simulat" in str(result.provenance.get("camera")).lower() for result in results)
    return signed or any(f"true_{name}" in labels for name in FEATURES)
