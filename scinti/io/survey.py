"""From paths to planned studies, reading headers only."""

import hashlib
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..study import Organ
from ..workers import mapped, worthwhile
from . import formats
from .grouping import group
from .hints import NO_HINTS, Hints, Manifest
from .item import Item, identify
from .naming import named
from .plan import Plan, grouped
from .scan import NotAnImage, Scan
from .walk import natural, walk

FILES_PER_WORKER = 200  # Fewer headers are read before a worker has started.


@dataclass(frozen=True)
class Survey:
    plans: list[Plan]
    skipped: dict[Path, str]  # Files that belong to no study, and what they are.
    inputs: list[Path]  # Every image file, skipped or not: no output may take its place.
    unmatched: list[str]  # Studies that the manifest gives values for, and that are not there.


def survey(
    paths: Sequence[Path],
    options: Hints = NO_HINTS,
    manifest: Path | None = None,
    *,
    leave: Collection[Path] = (),
    jobs: int | None = 1,
) -> Survey:
    """Find the studies in these files and folders, but for the results in the folders `leave`."""
    if absent := next((path for path in paths if not path.exists()), None):
        raise InputError(f"{absent}: there is no such file or folder; check the path")
    if len(paths) == 1 and paths[0].name.upper() == "DICOMDIR" and paths[0].is_file():
        paths = [paths[0].parent]
    rows = Manifest.read(manifest, paths) if manifest else Manifest()
    roots = _roots(paths, leave)
    tasks = [(path, next((row.dtype for row in rows.rows(path) if row.dtype), options.dtype)) for path in roots]
    headers = mapped(_headers, tasks, jobs=worthwhile(jobs, len(tasks), FILES_PER_WORKER), crashed=_crashed)
    items, skipped = [], {}
    for (path, root), scans in zip(roots.items(), headers, strict=True):
        if isinstance(scans, NotAnImage):
            skipped[path] = str(scans)
        else:
            items += identify(scans, root, rows.rows(path), options)
    data_files = {item.scan.data_path for item in items if item.scan.data_path != item.scan.path}
    inputs = [path for path in roots if path not in skipped or path in data_files]
    skipped |= _redundant(items)
    items = [item for item in items if item.scan.path not in skipped and item.scan.path not in data_files]
    skipped = {path: what for path, what in skipped.items() if path not in data_files}
    if not items:  # What the user named must be answered for, unless it only came along with images.
        for path in [path for path in skipped if roots[path] == path]:
            error = f"it is {skipped.pop(path)}; give a planar lung scan or renogram"
            items.append(Item(scan=Scan(path=path, format="unknown", error=error), root=path))
    plans = named(group(items, options))
    unmatched = sorted(rows.studies.keys() - {plan.name for plan in plans})
    return Survey([_with_options(plan, options, rows) for plan in plans], skipped, inputs, unmatched)


def _roots(paths: Sequence[Path], leave: Collection[Path]) -> dict[Path, Path]:
    """Each file, with the PATH that led to it first."""
    found: dict[Path, tuple[Path, Path]] = {}
    for root in paths:
        for path in walk(root, leave) if root.is_dir() else [root]:
            found.setdefault(path.absolute(), (path, root))
    return dict(sorted(found.values(), key=lambda pair: natural(pair[0])))


def _headers(task: tuple[Path, str | None]) -> list[Scan] | NotAnImage:
    return formats.scans(*task)


def _crashed(task: tuple[Path, str | None]) -> list[Scan]:
    return [Scan(path=task[0], format="unknown", error="reading it crashed the reader; export it again")]


def _with_options(plan: Plan, options: Hints, rows: Manifest) -> Plan:
    settings = {**options.settings, **rows.studies.get(plan.name, NO_HINTS).settings}
    return replace(plan, options=replace(options, settings=settings) if settings else options)


def _redundant(items: Sequence[Item]) -> dict[Path, str]:
    """Second copies of an instance, and curve tables that lie among images."""
    redundant = {}
    imaged = {item.root for item in items if item.scan.format != "curves"}
    for item in items:
        if item.scan.format == "curves" and item.root in imaged and not item.row.study:
            redundant[item.scan.path] = "a curve table among images; name it directly to analyse it"

    files = {item.scan.path: item for item in items if item.scan.instance_uid}
    company = Counter(path.parent for path in files)
    for key in (_instance, _exposure):
        suspects = [
            same for same in grouped((i for i in files.values() if i.scan.path not in redundant), key) if same[1:]
        ]
        twins = [item.scan for same in suspects for item in same]
        # A UID can be reused, so the pixels decide.
        found = mapped(_digest, twins, isolate=any(scan.compressed for scan in twins), crashed=lambda _: None)
        digests = dict(zip((scan.path for scan in twins), found, strict=True))
        for same in suspects:
            paths = sorted((i.scan.path for i in same), key=lambda p: (-company[p.parent], len(p.parts), len(p.name)))
            kept = {digests[path]: path for path in reversed(paths) if digests[path]} or {None: paths[0]}
            copies = (path for path in paths if path not in kept.values() and (digests[path] or key is _instance))
            redundant |= dict.fromkeys(copies, "a second copy of another file")
    return redundant


def _instance(item: Item) -> Hashable:
    return item.scan.instance_uid, item.scan.patient.key, item.row.study


def _exposure(item: Item) -> Hashable:
    """What a lung image keeps when it is exported again under a new UID."""
    scan = item.scan
    if item.organ != Organ.LUNG:
        return scan.path
    return scan.path.parent, scan.study_uid, scan.patient.key, scan.began, item.view, item.tracer, item.row.study


def _digest(scan: Scan) -> str | None:
    try:
        return hashlib.sha256(formats.pixels(scan, None).astype(np.float32).tobytes()).hexdigest()
    except InputError:
        return None
