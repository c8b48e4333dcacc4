"""What each file holds, which clue decided its view and tracer, and which study it joined."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scinti.core.clock import format_frames, frame_times
from scinti.core.clues import BY_ANATOMY
from scinti.core.errors import InputError
from scinti.core.item import Item
from scinti.core.plan import Plan
from scinti.exams import ORGANS
from scinti.formats.assemble import frames_of

from .manifest import REMARKS

MANIFEST_COLUMNS = ("file", "study", "organ", "view", "tracer", "pixel_mm", "frames", "dtype", "flip", "transpose")
COLUMNS = (*MANIFEST_COLUMNS, *REMARKS)


def describe(plan: Plan, *, anatomy_agrees: bool) -> Iterator[dict[str, Any]]:
    """One object per image, in the order of the files and of the frames in them."""
    files: dict[Path, NDArray[Any]] = {}
    order, used, broken = {path: index for index, path in enumerate(plan.paths)}, set(map(id, plan.used)), set()
    reasons = {id(each.item): each.reason for each in plan.aside}
    for item in sorted(plan.items, key=lambda item: (order[item.stack.path], item.stack.place)):
        try:
            if cause := item.stack.error or item.stack.refusal:
                raise InputError(f"{item.label}: {cause}")
            row = {
                "file": str(item.stack.path),
                "study": plan.name,
                "organ": item.organ if item.organ in ORGANS else None,
            }
            if not item.stack.curves_of:
                row |= _image(item, frames_of(item, plan.options, files), anatomy_agrees)
            note = plan.error or (None if id(item) in used else f"left aside: {reasons[id(item)]}")
            if not note and item.stack.scatter_windows:
                note = "left aside: its file's scatter window"
            seen = f"the headers, and a look at the images: {'; '.join(plan.seen)}" if plan.seen else "the headers"
            yield row | {"used": id(item) in used, "grouped_by": seen, "note": note}
        except InputError as error:
            if item.stack.path not in broken:
                broken.add(item.stack.path)
                yield {"file": str(item.stack.path), "error": str(error)}


def as_manifest(row: dict[str, Any]) -> dict[str, Any]:
    """A described image in the words that `--manifest` reads. What is in doubt stays blank, for the user to settle."""
    sizes = dict.fromkeys(f"{size:.15g}" for size in row.get("pixel_mm") or ())
    return (
        row
        | dict.fromkeys(row.get("unsettled", ()))
        | {
            "pixel_mm": "x".join(sizes),
            "frames": format_frames(row.get("duration_s") or ()),
            "shape": "x".join(map(str, row.get("shape", ()))),
        }
    )


def _image(item: Item, frames: NDArray[Any], anatomy_agrees: bool) -> dict[str, Any]:
    start_s, duration_s = frame_times(item.stack.phases)
    unconfirmed = item.view.source == BY_ANATOMY and not anatomy_agrees
    verdicts = {"organ": item.organ_clue, "view": item.view, "tracer": item.tracer}
    unsettled = {what for what, verdict in verdicts.items() if verdict.doubt or verdict.weak}
    counts = float(frames.sum(dtype=float))
    if not np.isfinite(counts):
        raise InputError(f"{item.label}: the image holds NaN or infinite values; export the original counts")
    return {
        "view": None if unconfirmed or item.stack.tomography else item.view.value,
        "view_from": "not recorded" if unconfirmed else item.view.source,
        "tracer": item.tracer.value,
        "tracer_from": item.tracer.source,
        "unsettled": sorted(unsettled),
        "nuclide": item.stack.nuclide,
        "shape": list(frames.shape),
        "pixel_mm": item.stack.pixel_mm and list(item.stack.pixel_mm),
        "start_s": start_s.tolist() or None,
        "duration_s": duration_s.tolist() or None,
        "counts": int(counts) if counts.is_integer() else counts,
        "dtype": item.row.dtype,
        "flip": item.row.flip,
        "transpose": item.row.transpose or None,
    }
