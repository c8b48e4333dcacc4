"""ROI files: `<name>.nii.gz` label maps, each beside the `<name>-image.nii.gz` that it belongs on."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..result import Roi
from ..study import Labels, Side, Study
from .atomic import replacing
from .scan import MAX_SIDE_PX, stem

SUFFIX, IMAGE_SUFFIX = ".nii.gz", "-image.nii.gz"
SPECK_SHARE = 0.02  # Of the largest piece with the same label.
MARK, IMAGE_MARK = b"scinti", b"scinti image of"


def is_ours(path: Path, header: Any) -> bool:
    """An editor may drop the mark from a label map, but leaves its image alone."""
    return bool(header["descrip"].item().startswith(MARK)) or _image_of(path).exists()


def is_edited(path: Path) -> bool:
    """Whether a label map differs from what scinti wrote there."""
    try:
        return _description(path) != _mark(read(path))
    except InputError:
        return True


def write(folder: Path, rois: Mapping[str, Roi], study: Study) -> list[Path]:
    """Write each label map with its image, and give the paths of the maps. One that the user has edited stays."""
    import nibabel

    signature = b" ".join([IMAGE_MARK, *_checksums(study)])
    for name, roi in rois.items():
        if (path := folder / f"{name}{SUFFIX}").exists() and is_edited(path):
            continue
        height_mm, width_mm = roi.pixel_mm or (1.0, 1.0)
        affine = np.diag([-width_mm, -height_mm, 1.0, 1.0])  # Editors then show it as the detector saw it.
        for target, array, mark in (
            (_image_of(path), roi.image.astype(np.float32), signature),
            (path, roi.labels.astype(np.uint8), _mark(roi.labels)),
        ):
            image = nibabel.Nifti1Image(array.T, affine)
            image.header["descrip"] = mark
            image.header.set_xyzt_units("mm")
            with replacing(target) as draft:
                image.to_filename(draft)
    return [folder / f"{name}{SUFFIX}" for name in rois]


def read_for(study: Study, paths: Mapping[str, Path]) -> dict[str, Labels]:
    """Label maps by name. Study names recur between exports, so the image beside each map must be this study's."""
    own = _checksums(study) if paths else []
    for path in paths.values():
        signature = _description(_image_of(path))
        if signature.startswith(IMAGE_MARK) and not any(checksum in signature for checksum in own):
            raise InputError(f"{path}: these outlines were drawn on other images; give this study's own --rois folder")
    maps = {name: read(path) for name, path in paths.items()}
    return {name: m if _description(paths[name]) == _mark(m) else _without_specks(m) for name, m in maps.items()}


def _without_specks(labels: Labels) -> Labels:
    """A stray click in an editor would become the far end of an organ."""
    from scipy import ndimage

    kept = labels.copy()
    for side in Side:
        pieces, _ = ndimage.label(labels == side, np.ones((3, 3)))
        areas = np.bincount(pieces.ravel())
        kept[(pieces > 0) & (areas[pieces] < SPECK_SHARE * areas[1:].max(initial=0))] = 0
    return kept


def _image_of(path: Path) -> Path:
    return path.with_name(stem(path) + IMAGE_SUFFIX)


def _description(path: Path) -> bytes:
    import nibabel

    try:
        header: Any = nibabel.load(path).header
    except Exception:  # Absent or damaged, it says nothing.
        return b""
    return bytes(header["descrip"].item())


def _checksums(study: Study) -> list[bytes]:
    return [b"%08x" % zlib.crc32(acquisition.counts.data) for acquisition in study.acquisitions]


def _mark(labels: Labels) -> bytes:
    return b"%s %08x" % (MARK, zlib.crc32(labels.astype(np.uint8).tobytes()))


def files(root: Path | None, study: str) -> dict[str, Path]:
    """One study's label maps, by name. An uncompressed one can only be the user's, so it wins."""
    found = (
        [path for suffix in (SUFFIX, ".nii") for path in sorted((root / study).glob(f"[!.]*{suffix}"))] if root else []
    )
    return {stem(path): path for path in found if not stem(path).endswith("-image")}


def read(path: Path) -> Labels:
    """A label map as `[row, column]`."""
    import nibabel

    try:
        image: Any = nibabel.load(path)
        planar = sum(size > 1 for size in image.shape) == 2 and max(image.shape) <= MAX_SIDE_PX
        labels = np.squeeze(np.asarray(image.dataobj)).T if planar else None
    except Exception as error:  # nibabel, gzip and zlib each have their own.
        raise InputError(f"{path.name}: not a readable NIfTI file; save it again from the editor") from error
    if labels is None or not np.isin(labels, [0, *Side]).all():
        raise InputError(f"{path.name}: not one plane of labels; use 1 for the patient's right, 2 for the left")
    # A tool that stores an axis backwards moves the origin to its far end.
    steps, origin = np.diag(image.affine)[1::-1], image.affine[1::-1, 3]
    backwards = (steps > 0) & np.isclose(origin, -steps * (np.array(labels.shape) - 1), atol=0.01)
    return np.flip(labels, tuple(np.flatnonzero(backwards))).astype(np.uint8)
