"""The corrected outlines in a work folder. Each is stored beside the image that it was drawn on, and found by it."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from scinti.core.errors import ScintiError
from scinti.core.plan import Plan
from scinti.core.result import Roi
from scinti.core.study import Acquisition
from scinti.core.workers import mapped
from scinti.formats import images, rois
from scinti.formats.assemble import assemble
from scinti.formats.rois import RoiFolder
from scinti.formats.writer import file_name, write_durably


def checksums_of(plan: Plan) -> frozenset[bytes]:
    """What a ROI folder knows the study's acquisitions by. This reads the pixels."""
    native_decoder = any(item.stack.compressed for item in plan.used)
    (found,) = mapped(_checksums, [plan], isolate=native_decoder, crashed=lambda _: frozenset())
    return found


def edits_in(folder: RoiFolder, checksums: Collection[bytes]) -> dict[str, str | None]:
    """The checksum of each region's edited map, among those that were drawn on these acquisitions."""
    maps = (path for home in folder.homes_of(checksums) for path in rois.maps_in(home, strict=False))
    return {rois.region_of(path): images.sha256(path) for path in maps if rois.is_edited(path)}


def edits_of(plan: Plan, folder: RoiFolder) -> dict[str, str | None]:
    return edits_in(folder, checksums_of(plan)) if folder.homes else {}


def home_for(plan: Plan, folder: RoiFolder) -> Path:
    """Where the study's outlines already are. Else under its name, unless another study once had that name."""
    if own := folder.homes_of(checksums_of(plan)):
        return own[0]
    named = folder.root / file_name(plan.name)
    taken = any(str(named) in homes for homes in folder.homes.values())
    return named.with_name(f"{named.name}-{plan.items[0].stack.digest}") if taken else named


def save(home: Path, region: str, edit: Roi, source: Acquisition) -> Path:
    """Returns the path of the map."""
    paths = [home / f"{region}{suffix}" for suffix in (rois.IMAGE_SUFFIX, rois.SUFFIX)]
    for path, data in zip(paths, rois.encoded(edit, source, edit.labels), strict=True):
        write_durably(path, data)
    return paths[1]


def retire(path: Path) -> None:
    """A map that gives way is hidden and not deleted, as it may be an hour's work."""
    if path.exists():
        path.replace(path.with_name(f".{path.name}"))


def _checksums(plan: Plan) -> frozenset[bytes]:
    with suppress(ScintiError):  # A study that cannot be read has no outlines.
        if plan.used and not plan.used[0].stack.curves_of:
            return frozenset(rois.checksum(each.counts) for each in assemble(plan).acquisitions)
    return frozenset()
