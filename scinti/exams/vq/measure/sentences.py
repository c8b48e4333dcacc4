"""The findings, in sentences that could be dictated."""

from collections.abc import Iterator, Mapping, Sequence

from scinti.core.result import Value
from scinti.core.study import Side
from scinti.exams.vq.anatomy import LARGE, MODERATE, USUAL_LOBES_PCT, Lobe, Segment

from .segments import Defects, Kind

POOR_LOBE = 0.35  # A lobe with less than this share of its usual perfusion is mentioned.
MOST_NAMED = 4  # With more matched or reverse defects than this, their lobes are named and not each segment.
_CRITERIA = (
    "Neither the EANM's criterion for embolism nor modified PIOPED II's is met.",
    "The EANM's criterion for embolism is met, and modified PIOPED II's is not.",
    "Both the EANM's criterion for embolism and modified PIOPED II's are met.",
)


def findings(defects: Defects, values: Mapping[str, Value]) -> Iterator[str]:
    if Kind.MISMATCHED in defects:
        yield _by_size("mismatched", defects[Kind.MISMATCHED]) or "No mismatched defect is seen."
        if count := values["mismatched_segments"]:
            yield f"That counts as {count:g} mismatched segment{'s' * (count != 1)}."
        yield _CRITERIA[(values["eanm_criterion"], values["pioped_criterion"]).count(1.0)]
        for kind, title in ((Kind.MATCHED, "Matched defects"), (Kind.REVERSE, "Reverse mismatch")):
            if segments := list(defects[kind]):
                yield f"{title.removesuffix('s') if len(segments) == 1 else title} in {_briefly(segments)}."
    elif Kind.PERFUSION in defects:
        yield _by_size("perfusion", defects[Kind.PERFUSION]) or "Perfusion is normal."
        if defects[Kind.PERFUSION]:
            yield "Without ventilation, an embolus cannot be told from other lung disease."
    yield from _poor_parts(values)


def _poor_parts(values: Mapping[str, Value]) -> Iterator[str]:
    """The lobes that have lost most of their perfusion, or the lung if all of its lobes have."""
    usual = dict(zip(Lobe, USUAL_LOBES_PCT, strict=True))
    shares = {lobe: pct for lobe in Lobe if isinstance(pct := values[f"{lobe.prefix}_share_pct"], float)}
    for side in Side:
        own = [lobe for lobe in shares if lobe.side is side]
        poor = [lobe for lobe in own if shares[lobe] < POOR_LOBE * usual[lobe]]
        parts = {f"{side} lung": own} if poor and poor == own else {lobe.words: [lobe] for lobe in poor}
        for name, lobes in parts.items():
            has, should = (sum(each[lobe] for lobe in lobes) for each in (shares, usual))
            yield f"The {name} has {has:.0f} % of the perfusion, where about {should:.0f} % is usual."


def _by_size(kind: str, sizes: Mapping[Segment, float]) -> str:
    """Such as "Large mismatched defect in the right lower lobe; moderate in the left superior lingular segment."."""
    grades: dict[str, list[Segment]] = {"large": [], "moderate": [], "small": []}
    for segment, size in sizes.items():
        grades["large" if size > LARGE else "moderate" if size >= MODERATE else "small"].append(segment)
    parts: list[str] = []
    for grade, segments in grades.items():
        if segments:
            what = "" if parts else f" {kind} defect{'s' * (len(segments) > 1)}"
            parts.append(f"{grade}{what} in {_joined(_places(segments))}")
    sentence = "; ".join(parts)
    return sentence and f"{sentence[0].upper()}{sentence[1:]}."


def _places(segments: Sequence[Segment]) -> list[str]:
    """The segments' names, with a whole lung or lobe named in place of its parts, and a lobe's segments together."""
    places = []
    for lobe in dict.fromkeys(segment.lobe for segment in segments):
        own = [segment for segment in lobe.segments if segment in segments]
        if all(other in segments for other in Segment if other.side is lobe.side):
            places.append(f"the whole {lobe.side} lung")
        elif own == lobe.segments:
            places.append(f"the whole {lobe.words}")
        elif len(own) == 1:
            places.append(f"the {own[0].words}")
        else:
            places.append(f"the {_joined([segment.own_name for segment in own])} segments of the {lobe.words}")
    return list(dict.fromkeys(places))


def _briefly(segments: Sequence[Segment]) -> str:
    if len(places := _places(segments)) <= 2 or len(segments) <= MOST_NAMED:
        return _joined(places)
    lobes = dict.fromkeys(segment.lobe for segment in segments)
    counts = " and ".join(f"{n} on the {s}" for s in Side if (n := sum(each.side is s for each in segments)))
    names = _joined([lobe.words.removesuffix(" lobe") for lobe in lobes])
    return f"{len(segments)} segments ({counts}), in the {names} lobes"


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
