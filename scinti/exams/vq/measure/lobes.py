"""Each lobe's share and mismatch, as the network reads them from all views."""

from collections.abc import Iterator, Mapping

from scinti.core.result import Missing, Value
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.find.lobe_estimates import Lobes

LEAST_SEGMENTS = 0.2  # A subsegment is a third of one. Less is not worth a sentence.
NUMBERS = ("one", "two", "three", "four", "five")


def findings(values: Mapping[str, Value]) -> Iterator[str]:
    """As a physician would put it: "Mismatch in the right lower lobe, about two segments"."""
    losses = {lobe: pct for lobe in Lobe if isinstance(pct := values[f"{lobe.prefix}_mismatch_pct"], float)}
    parts = []
    for lobe in sorted(losses, key=lambda lobe: -losses[lobe] * lobe.segments):
        if (segments := losses[lobe] / 100 * lobe.segments) >= LEAST_SEGMENTS:
            whole = round(segments)
            size = f"about {NUMBERS[whole - 1]} segment{'s' * (whole > 1)}" if whole else "less than one segment"
            parts.append(f"in the {lobe.words}, {'nearly all of it' if whole == lobe.segments else size}")
    if losses:
        yield f"Mismatch {'; '.join(parts)}." if parts else "No lobe shows a mismatch."


def lobe_values(lobes: Lobes, measured: Mapping[str, Value]) -> dict[str, Value]:
    """`measured` holds the lungs' shares, to which their lobes are made to add up."""
    values: dict[str, Value] = {}
    for prefix, reading in (("", lobes.perfusion), ("ventilation_", lobes.ventilation)):
        if not reading:
            continue
        for lobe, share, sd in zip(Lobe, reading.shares.tolist(), reading.share_sds.tolist(), strict=True):
            lung = sum(s for other, s in zip(Lobe, reading.shares, strict=True) if other.side is lobe.side)
            whole_pct = measured.get(f"{lobe.side}_{prefix}share_pct", 100 * lung)
            whole_pct = 100 * lung if isinstance(whole_pct, Missing) else whole_pct
            values[f"{lobe.prefix}_{prefix}share_pct"] = float(whole_pct * share / lung)
            values[f"{lobe.prefix}_{prefix}share_sd_pct"] = 100 * sd
    for name, reading in (("mismatch", lobes.both), ("defect", lobes.perfusion)):
        for lobe, loss in zip(Lobe, reading.losses.tolist() if reading else (), strict=False):
            values[f"{lobe.prefix}_{name}_pct"] = 100 * loss
    return values | ({"vascular_obstruction_pct": 100 * lobes.both.obstruction} if lobes.both else {})
