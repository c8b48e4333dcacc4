"""From images and outlines to numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

from scinti.core.result import Missing, Value
from scinti.core.study import Side, View
from scinti.exams.dmsa.features import FEATURES
from scinti.exams.dmsa.find import Found
from scinti.exams.dmsa.settings import DmsaSettings

from .defects import Cortex, cortices
from .relative_function import Function, measure_function
from .size import expected_length_mm, shape_values


@dataclass(frozen=True, kw_only=True, eq=False)
class Measured:
    values: Mapping[str, Value]
    function: Function
    cortices: Mapping[Side, Cortex]
    findings: tuple[str, ...]


def measure_kidneys(found: Found, settings: DmsaSettings) -> Measured:
    function, cortex = measure_function(found), cortices(found)
    values: dict[str, Value] = {f.name: Missing("no functioning kidney was found on this side") for f in FEATURES}
    values |= function.values
    for side, background in function.backgrounds.items():
        own = shape_values(found.back, background, sized=found.images[View.POSTERIOR].pixel_mm is not None)
        own["cortical_defect_pct"] = cortex[side].defect_pct
        values |= {f"{side}_{name}": value for name, value in own.items()}
    values["expected_length_mm"] = expected_length_mm(settings)
    findings = function.sentence, *_defect_sentences(cortex), *_length_sentences(values)
    return Measured(values=values, function=function, cortices=cortex, findings=findings)


def _defect_sentences(cortex: Mapping[Side, Cortex]) -> list[str]:
    sentences = []
    for side, own in cortex.items():
        if places := list(dict.fromkeys(defect.place for defect in own.defects)):
            what = "Cortical defects" if len(own.defects) > 1 else "A cortical defect"
            sentences.append(
                f"{what} in the {' and '.join(places)} of the {side} kidney, {own.defect_pct:.0f} % of it."
            )
    if not sentences and all(isinstance(own.defect_pct, float) for own in cortex.values()):
        return ["No cortical defect is seen."]
    return sentences


def _length_sentences(values: Mapping[str, Value]) -> list[str]:
    lengths = [f"{mm:.0f} mm {side}" for side in Side if isinstance(mm := values[f"{side}_length_mm"], float)]
    if lengths and isinstance(expected := values["expected_length_mm"], float):
        return [f"Length is {' and '.join(lengths)}, where {expected:.0f} mm is expected."]
    return []
