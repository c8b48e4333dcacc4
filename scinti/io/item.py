"""A scan together with what its clues and the user's hints make of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..study import Nuclide, Organ, Tracer
from . import clues, words
from .clock import frame_times
from .clues import UNDECIDED, Clue, Rank, Verdict
from .hints import NO_HINTS, Hints
from .scan import Scan


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    scan: Scan  # With the pixel size and frame times that the user gave.
    root: Path  # The PATH under which it was found.
    row: Hints = NO_HINTS  # Its row of the manifest.
    view: Verdict = UNDECIDED
    organ: str | None = None
    tracer: Verdict = UNDECIDED
    unused: tuple[str, ...] = ()  # Options that the file's own header overruled.

    @property
    def label(self) -> str:
        """The file as messages and provenance name it."""
        path = self.scan.path
        return path.name if path == self.root else path.relative_to(self.root).as_posix()

    @property
    def seconds(self) -> float:
        """From the start of the first frame to the end of the last; 0 if unknown."""
        starts, durations = frame_times(self.scan.phases)
        return float(starts[-1] + durations[-1]) if len(starts) else 0.0


def identify(scans: Sequence[Scan], root: Path, rows: Sequence[Hints], options: Hints) -> list[Item]:
    """The scans of one file. The manifest overrides a header; options only fill what it leaves open."""
    if len(rows) not in (0, 1, len(scans)):
        error = f"it holds {len(scans)} images but has {len(rows)} rows in the manifest; give one, or one for each"
        return [Item(scan=replace(scans[0], error=error), root=root, row=rows[0])]
    items = []
    for index, scan in enumerate(scans):
        row = rows[index % len(rows)] if rows else NO_HINTS
        item = Item(
            scan=replace(scan, place=index), root=root, row=row, view=_view(scan, row, options, index, len(scans))
        )
        items.append(with_organ(_with_geometry(item, options), _organ(scan, row, options), options))
    return items


def with_organ(item: Item, organ: str | None, options: Hints) -> Item:
    """Which tracer a word names depends on the organ."""
    told = [Clue(item.row.tracer or "", "manifest", Rank.MANIFEST), *item.scan.tracer_clues]
    tracer = clues.tracer_of(told, organ)
    if tracer.value is None:
        optional = clues.tracer_of([Clue(options.tracer or "", "option", Rank.OPTION)], organ)
        tracer = optional if optional.value else tracer
    if organ == Organ.KIDNEY and tracer.value is None:
        tracer = Verdict(Tracer.RENAL, tracer.source)
    typed = (*told, Clue(options.tracer or "", "option", Rank.OPTION))
    nuclide = item.scan.nuclide or next(filter(None, (clues.nuclide_in(clue.text) for clue in typed)), None)
    if nuclide is None and tracer.value in (Tracer.MAG3, Tracer.DTPA):
        nuclide = Nuclide.TC99M
    return replace(item, organ=organ, tracer=tracer, scan=replace(item.scan, nuclide=nuclide))


def has_role(item: Item, role: str) -> bool:
    return any(role in words.meanings(c.text, words.ROLES) for c in item.scan.tracer_clues if c.rank is not Rank.STUDY)


def _organ(scan: Scan, row: Hints, options: Hints) -> str | None:
    if scan.format == "curves":
        return Organ.KIDNEY
    told = [
        Clue(row.organ or row.tracer or "", "manifest", Rank.MANIFEST),
        Clue(options.organ or options.tracer or "", "option", Rank.OPTION),
    ]
    return clues.organ_of([*told, *scan.tracer_clues], dynamic=scan.dynamic)


def _view(scan: Scan, row: Hints, options: Hints, index: int, count: int) -> Verdict:
    def told(views: tuple[str, ...], source: str) -> Verdict:
        fitting = views[index] if len(views) == count else views[0] if len(views) == 1 else ""
        return clues.view_of([Clue(fitting, source, Rank.MANIFEST)])

    recorded = clues.view_of(scan.view_clues)
    ranked = told(row.view, "manifest"), UNDECIDED if recorded.weak else recorded, told(options.view, "option")
    return next((verdict for verdict in ranked if verdict.value), recorded)


def _with_geometry(item: Item, options: Hints) -> Item:
    scan, row = item.scan, item.row
    durations = frame_times(scan.phases)[1]
    # A manifest that repeats the header's durations must not erase its pauses.
    retimed = row.frames and not np.array_equal(frame_times(row.frames)[1].round(6), durations.round(6))
    phases = row.frames if retimed else scan.phases
    frames_fit = sum(phase[0] for phase in options.frames) == len(scan.frames)
    if not phases and frames_fit:
        phases = options.frames
    pixel_mm = row.pixel_mm or scan.pixel_mm or options.pixel_mm
    overruled = {
        "--pixel-mm": options.pixel_mm and not np.allclose(options.pixel_mm, pixel_mm or 0),
        "--frames": frames_fit and phases != options.frames,
        "--view": len(options.view) == 1 and item.view.value not in words.meanings(options.view[0], words.VIEWS),
    }
    unused = tuple(option for option, lost in overruled.items() if lost)
    return replace(item, scan=replace(scan, phases=phases, pixel_mm=pixel_mm), unused=unused)
