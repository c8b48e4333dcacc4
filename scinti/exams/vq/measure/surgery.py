"""What lung function a resection would leave (Brunelli and others, Chest 2013; 143:e166S)."""

import math
from collections.abc import Iterator, Mapping

from scinti.core.result import Missing, Value
from scinti.core.study import Side
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.features import FEATURES
from scinti.exams.vq.settings import LungSettings

TESTS = {"fev1": "FEV1", "dlco": "DLCO"}
# In simulation, a lung's share of the counts differs this much from its share of the blood flow.
LUNG_SHARE_SD_PCT = 1.5


def predicted(settings: LungSettings, values: Mapping[str, Value]) -> dict[str, Value]:
    """Each test's value times the share of perfusion that remains, and also times the share of the 19 segments."""
    by_perfusion, by_count = _removed_pct(settings.removed, values), _counted_pct(settings.removed, values)
    found: dict[str, Value] = {}
    shares_pct = {
        "": by_perfusion if isinstance(by_perfusion, Missing) else max(100 - by_perfusion, 0),
        "_sd": by_perfusion if isinstance(by_perfusion, Missing) else _removed_sd_pct(settings.removed, values),
        "_by_segments": by_count if isinstance(by_count, Missing) else 100 - by_count,
    }
    for test in TESTS:
        before = getattr(settings, test)
        for ending, share in shares_pct.items():
            if before is None or not settings.resect:
                found[f"predicted_{test}{ending}"] = Missing(f"needs --{test} and --resect")
            else:
                found[f"predicted_{test}{ending}"] = share if isinstance(share, Missing) else before * share / 100
    return found


def findings(settings: LungSettings, values: Mapping[str, Value]) -> Iterator[str]:
    """A sentence for each test, with the part that is removed, the starting value and the method."""
    lungs = _whole_lungs(settings.removed)
    parts = [f"{side} lung" for side in lungs] + [lobe.words for lobe in settings.removed if lobe.side not in lungs]
    removed = _removed_pct(settings.removed, values)
    for test, title in TESTS.items():
        after, sd, counted = (_shown(f"predicted_{test}{ending}", values) for ending in ("", "_sd", "_by_segments"))
        if after and isinstance(removed, float):
            beside = f"; counting segments gives {counted}" if counted else ""
            yield (
                f"Without the {' and the '.join(parts)}, {title} would go from {getattr(settings, test):g} to "
                f"{after} ± {sd} (SD), by that part's {removed:.0f} % of the perfusion{beside}."
            )


def _shown(name: str, values: Mapping[str, Value]) -> str:
    value = values[name]
    return "" if isinstance(value, Missing) else next(f for f in FEATURES if f.name == name).shown(value)


def _whole_lungs(lobes: list[Lobe]) -> list[Side]:
    return [side for side in Side if all(lobe in lobes for lobe in Lobe if lobe.side is side)]


def _removed_pct(lobes: list[Lobe], values: Mapping[str, Value]) -> Value:
    """The perfusion that is removed. It needs both views, as one alone weighs the near side of the chest too much."""
    if isinstance(unmeasured := values["right_share_pct"], Missing):
        return unmeasured
    return float(sum(share for lobe in lobes if isinstance(share := values[f"{lobe.prefix}_share_pct"], float)))


def _removed_sd_pct(lobes: list[Lobe], values: Mapping[str, Value]) -> float:
    """Each fissure that the surgeon follows adds its error. A lobe's error is nearly all that of its fissures."""
    variance = LUNG_SHARE_SD_PCT**2
    for side in Side:
        own = [lobe for lobe in Lobe if lobe.side is side]
        fewer = min([lobe for lobe in own if lobe in lobes], [lobe for lobe in own if lobe not in lobes], key=len)
        variance += sum(sd**2 for lobe in fewer if isinstance(sd := values[f"{lobe.prefix}_share_sd_pct"], float))
    return math.sqrt(variance)


def _counted_pct(lobes: list[Lobe], values: Mapping[str, Value]) -> Value:
    if any(values[f"{side}_share_pct"] == 0 for side in Side):
        return Missing("counting segments assumes that both lungs work")
    return 100 * sum(lobe.surgical_segments for lobe in lobes) / sum(lobe.surgical_segments for lobe in Lobe)
