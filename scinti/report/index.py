"""A folder's index: a line for each study, with what needs a look first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..features import FEATURES
from ..result import Result, Status
from .html import INDEX, render

if TYPE_CHECKING:
    from ..models import Prediction

URGENCY = {Status.REVIEW: 0, Status.FAILED: 1, Status.OK: 2}
KEY_VALUES = {
    "share_pct": "Perfusion",
    "mismatched_pct": "Mismatch",
    "function_pct": "Function",
    "tmax_min": "Tmax",
    "pat_min": "PAT",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    study: str
    status: Status
    remarks: str
    thumbnail: str
    values: dict[str, float]
    likelihood_pct: float | None
    trained_on: str | None


def entry(result: Result, thumbnail: str, prediction: "Prediction | None") -> Entry:
    verdict = prediction or result
    names = (f"{side}_{name}" for name in KEY_VALUES for side in ("right", "left"))
    return Entry(
        study=result.study,
        status=verdict.status,
        remarks=verdict.error or " ".join(flag.message for flag in verdict.flags if flag.review),
        thumbnail=thumbnail,
        values={name: value for name in names if (value := result.features.get(name)) is not None},
        likelihood_pct=prediction.likelihood_pct if prediction else None,
        trained_on=f"{prediction.model}: {prediction.trained_on}" if prediction and prediction.model else None,
    )


def write_index(folder: Path, entries: Sequence[Entry]) -> Path:
    present = {name for each in entries for name in each.values}
    return render(
        folder / INDEX,
        "index.html",
        entries=sorted(entries, key=lambda each: URGENCY[each.status]),
        urgency=URGENCY,
        counts=Counter(each.status for each in entries),
        columns={
            f"{side}_{name}": (side, title, FEATURES[f"{side}_{name}"].unit)
            for name, title in KEY_VALUES.items()
            for side in ("right", "left")
            if f"right_{name}" in present or f"left_{name}" in present
        },
        models=sorted({each.trained_on for each in entries if each.trained_on}),
    )
