"""Embolism in a table of labels: by lung, size and age."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from scinti.core.errors import InputError
from scinti.core.study import Floats, Side
from scinti.core.text import listed
from scinti.formats.cells import NO_VALUE
from scinti.formats.labels import BLANK_OR_NO, NO, YES, Outcome, Outcomes, binary, name_of, plain_outcomes, token
from scinti.formats.tables import column

if TYPE_CHECKING:
    import pandas as pd

LARGE_SIZES = {"segmental", "lobar", "central"}
SMALL_SIZES = {"subsegmental", "sub-segmental"}


def embolism_outcomes(
    table: "pd.DataFrame",
    either: Floats | None,
    positive: str | None = None,
    negative: str | None = None,
    label: str = "embolism",
) -> dict[str, Outcomes]:
    """The outcome under `embolism` and, if the table names the lung, under `right_embolism` and `left_embolism`."""
    sided = either is None or all(f"{side}_embolism" in table for side in Side)
    sides = {side: _of_lung(table, f"{side}_embolism", positive, negative) for side in Side} if sided else {}
    if sides and either is not None:  # Many fill in the side only where there is an embolus.
        clear = (either == 0) & np.isnan(list(sides.values())).all(axis=0)
        sides = {side: np.where(clear, 0.0, labels) for side, labels in sides.items()}
    whole = _outcomes(table, "", _either(table, label, either, *sides.values()))
    lungs = {side: _outcomes(table, f"{side}_", labels) for side, labels in sides.items()}
    if lungs:
        worse = np.maximum(*lungs.values())
        # What is said of the study holds for each of its lungs that has an embolus and no word of its own.
        for side, lung in lungs.items():
            says_size, says_chronic = (_filled(table, f"{side}_{name}") for name in ("embolus_size", "chronic"))
            lung[(lung == Outcome.POSITIVE) & (whole == Outcome.SEGMENTAL) & ~says_size] = Outcome.SEGMENTAL
            lung[(lung > Outcome.CHRONIC) & (whole == Outcome.CHRONIC) & ~says_chronic] = Outcome.CHRONIC
            lung[(whole == Outcome.CHRONIC) & (worse == Outcome.NEGATIVE)] = Outcome.UNKNOWN  # In which lung?
        worse = np.maximum(*lungs.values())
        lungs_tell = (worse == Outcome.CHRONIC) | ((worse > Outcome.CHRONIC) & (whole != Outcome.SEGMENTAL))
        whole = np.where(lungs_tell, worse, whole)
    return {"embolism": whole} | {f"{side}_embolism": lung for side, lung in lungs.items()}


def _of_lung(table: "pd.DataFrame", heading: str, positive: str | None, negative: str | None) -> Floats:
    """In 0 and 1, or else in the words of the study's own label."""
    usual = set(map(token, column(table, heading))) <= YES | NO | NO_VALUE | BLANK_OR_NO
    return binary(table, heading) if usual else binary(table, heading, positive, negative)


def _either(table: "pd.DataFrame", label: str, given: Floats | None, *sides: Floats) -> Floats:
    implied = np.full(len(table), np.nan)
    if sides:
        implied = np.where((sides[0] == 1) | (sides[1] == 1), 1.0, np.maximum(*sides))
    if given is None:
        return implied
    if (clash := np.abs(given - implied) == 1).any():
        rows = listed(table.index[clash])
        remedy = "correct one" if label == "embolism" else "for another outcome than embolism, use --recipe custom"
        raise InputError(f"{name_of(table)}, row {rows}: {label} contradicts right_ and left_embolism; {remedy}")
    return np.where(np.isnan(given), implied, given)


def _outcomes(table: "pd.DataFrame", prefix: str, labels: Floats) -> Outcomes:
    outcomes = plain_outcomes(labels)
    if f"{prefix}embolus_size" in table:
        sizes = table[f"{prefix}embolus_size"].map(token)
        if odd := set(sizes) - LARGE_SIZES - SMALL_SIZES - NO_VALUE - NO:
            raise InputError(
                f"{name_of(table)}: {prefix}embolus_size holds {listed(map(repr, sorted(odd)))}; "
                "write none, subsegmental or segmental"
            )
        outcomes[(labels == 1) & sizes.isin(LARGE_SIZES).to_numpy()] = Outcome.SEGMENTAL
    if f"{prefix}chronic" in table:  # Some tables count a chronic embolus as embolism and some do not.
        outcomes[binary(table, f"{prefix}chronic") == 1] = Outcome.CHRONIC
    return outcomes


def _filled(table: "pd.DataFrame", heading: str) -> NDArray[np.bool_]:
    cells = table[heading] if heading in table else [""] * len(table)
    return np.array([token(cell) not in NO_VALUE for cell in cells])
