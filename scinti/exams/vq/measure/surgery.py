"""What lung function a resection would leave (Brunelli and others, Chest 2013; 143:e166S)."""

from collections.abc import Iterator, Mapping

from scinti.core.result import Missing, Value
from scinti.core.study import Side
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.settings import LungSettings

TESTS = {"fev1": "FEV1", "dlco": "DLCO"}


def predicted(settings: LungSettings, values: Mapping[str, Value]) -> dict[str, Value]:
    """Each test's value times the share of perfusion that remains, and also times the share of the 19 segments."""
    by_perfusion, by_count = _removed_pct(settings.lobes, values), _counted_pct(settings.lobes, values)
    found: dict[str, Value] = {}
    for test in TESTS:
        before = getattr(settings, test)
        for name, removed in ((f"predicted_{test}", by_perfusion), (f"predicted_{test}_by_segments", by_count)):
            if before is None or not settings.resect:
                found[name] = Missing(f"needs --{test} and --resect")
            else:
                found[name] = removed if isinstance(removed, Missing) else before * max(1 - removed / 100, 0)
    return found


def findings(settings: LungSettings, values: Mapping[str, Value]) -> Iterator[str]:
    """A sentence for each test, with the part that is removed, the starting value and the method."""
    lungs = _whole_lungs(settings.lobes)
    parts = [f"{side} lung" for side in lungs] + [lobe.words for lobe in settings.lobes if lobe.side not in lungs]
    removed = _removed_pct(settings.lobes, values)
    for test, title in TESTS.items():
        after, counted = values[f"predicted_{test}"], values[f"predicted_{test}_by_segments"]
        if isinstance(after, float) and isinstance(removed, float):
            beside = f"; counting segments gives {counted:.3g}" if isinstance(counted, float) else ""
            yield (
                f"Without the {' and the '.join(parts)}, {title} would go from {getattr(settings, test):g} to "
                f"{after:.3g}, by that part's {removed:.0f} % of the perfusion{beside}."
            )


def _whole_lungs(lobes: list[Lobe]) -> list[Side]:
    return [side for side in Side if all(lobe in lobes for lobe in Lobe if lobe.side is side)]


def _removed_pct(lobes: list[Lobe], values: Mapping[str, Value]) -> Value:
    """The perfusion that is removed. It needs both views, as one alone weighs the near side of the chest too much."""
    if isinstance(unmeasured := values["right_share_pct"], Missing):
        return unmeasured
    return float(sum(share for lobe in lobes if isinstance(share := values[f"{lobe.prefix}_share_pct"], float)))


def _counted_pct(lobes: list[Lobe], values: Mapping[str, Value]) -> Value:
    if any(values[f"{side}_share_pct"] == 0 for side in Side):
        return Missing("counting segments assumes that both lungs work")
    return 100 * sum(lobe.segments for lobe in lobes) / sum(lobe.segments for lobe in Lobe)
