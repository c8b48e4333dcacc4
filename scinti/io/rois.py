"""ROI files: `<name>.nii.gz` label maps, each beside the `<name>-image.nii.gz` that it belongs on."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..result import Roi
from ..study import Labels, Side
from .atomic import replacing
from .scan import MAX_SIDE_PX, stem

SUFFIX, IMAGE_SUFFIX = ".nii.gz", "-image.nii.gz"
MARK = b"scinti"


def is_ours(path: Path, header: Any) -> bool:
    """An editor may drop the mark from a label map, but leaves its image alone."""
    image = path.with_name(stem(path) + IMAGE_SUFFIX)
    return bool(header["descrip"].item().startswith(MARK)) or image.exists()


def is_edited(path: Path) -> bool:
    """Whether a label map differs from what scinti wrote there."""
    import nibabel

    try:
        labels = read(path)
    except InputError:
        return True
    header: Any = nibabel.load(path).header
    return bool(header["descrip"].item() != _mark(labels))


def write(folder: Path, rois: Mapping[str, Roi]) -> list[Path]:
    """Write each label map with its image, and give the paths of the maps. One that the user has edited stays."""
    import nibabel

    for name, roi in rois.items():
        height_mm, width_mm = roi.pixel_mm or (1.0, 1.0)
        affine = np.diag([-width_mm, -height_mm, 1.0, 1.0])  # Editors then show it as the detector saw it.
        for suffix, array in ((IMAGE_SUFFIX, roi.image.astype(np.float32)), (SUFFIX, roi.labels.astype(np.uint8))):
            path = folder / f"{name}{suffix}"
            if suffix == SUFFIX and path.exists() and is_edited(path):
                continue
            image = nibabel.Nifti1Image(array.T, affine)
            image.header["descrip"] = _mark(roi.labels)
            image.header.set_xyzt_units("mm")
            with replacing(path) as draft:
                image.to_filename(draft)
    return [folder / f"{name}{SUFFIX}" for name in rois]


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
    return labels.astype(np.uint8)
