"""The geometry of a SPECT: the angle of each projection, or the place of each slice (PS3.3 C.8.4.12 and C.8.4.15)."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset

from scinti.core.errors import InputError
from scinti.core.stack import PROJECTIONS, SLICES, Tomography

from .header import AGAIN, number, text, values

SENSES = {"CC": 1, "CW": -1}  # Counter-clockwise, as seen from the feet, is towards rising angles.


def kind_of(dataset: Dataset) -> str | None:
    """None for a planar image."""
    image_type = text(dataset, "ImageType").upper()
    if ("RECON" in image_type and "TOMO" in image_type) or values(dataset, "SliceVector"):
        return SLICES
    return PROJECTIONS if "TOMO" in image_type or values(dataset, "AngularViewVector") else None


def geometry(dataset: Dataset, kind: str, frames: Sequence[int]) -> tuple[list[int], Tomography]:
    """The frames of one energy window in their order, and where they lie."""
    try:
        return _slices(dataset, frames) if kind == SLICES else (list(frames), _projections(dataset, frames))
    except InputError as error:
        return list(frames), Tomography(kind=kind, fault=str(error))


def _numbers(dataset: Dataset, keyword: str, frames: Sequence[int]) -> list[int]:
    """These frames' entries in a vector. With no vector, each is 1."""
    vector = values(dataset, keyword)
    if vector and (len(vector) != number(dataset, "NumberOfFrames") or min(vector) < 1):
        raise InputError(f"its {keyword} does not fit its frames; {AGAIN}")
    return [int(vector[frame]) if vector else 1 for frame in frames]


def _projections(dataset: Dataset, frames: Sequence[int]) -> Tomography:
    rotations, detectors = (values(dataset, f"{kind}InformationSequence") for kind in ("Rotation", "Detector"))
    heads, turns, views = (_numbers(dataset, f"{k}Vector", frames) for k in ("Detector", "Rotation", "AngularView"))
    if len(rotations) < max(turns) or not values(dataset, "AngularViewVector"):
        raise InputError(f"the SPECT's header does not give the angles of its projections; {AGAIN}")
    if any(text(each, "CollimatorType") not in ("", "PARA", "UNKN", "NONE") for each in detectors):
        raise InputError("scinti reconstructs projections through parallel holes only; give the workstation's slices")
    first_deg, angles, durations_s = number(rotations[0], "StartAngle"), [], []
    for head, turn, view in zip(heads, turns, views, strict=True):
        rotation = rotations[turn - 1]
        step, sense = number(rotation, "AngularStep"), SENSES.get(text(rotation, "RotationDirection"))
        start = number(detectors[head - 1], "StartAngle") if head <= len(detectors) else None
        start = first_deg if start is None and max(heads) == 1 else start
        if start is None or not step or not sense:
            lacking = f"start angle of head {head}" if start is None else "direction" if step else "angular step"
            raise InputError(f"the SPECT's header does not give the {lacking}, so its geometry is unknown; {AGAIN}")
        later_deg = (number(rotation, "StartAngle") or 0) - (first_deg or 0)  # A further rotation may start elsewhere.
        angles.append((start + later_deg + sense * abs(step) * (view - 1)) % 360)
        durations_s.append((number(rotation, "ActualFrameDuration") or 0) / 1000)
    duration_s = float(np.mean(durations_s)) if all(durations_s) else None
    return Tomography(kind=PROJECTIONS, angles_deg=tuple(angles), duration_s=duration_s)


def _slices(dataset: Dataset, frames: Sequence[int]) -> tuple[list[int], Tomography]:
    """A negative spacing stacks the slices against their normal."""
    holder = next(
        (d for d in values(dataset, "DetectorInformationSequence") if values(d, "ImageOrientationPatient")), dataset
    )
    cosines, position = (np.array(values(holder, f"Image{what}Patient"), float) for what in ("Orientation", "Position"))
    pixel_mm, spacing_mm = np.array(values(dataset, "PixelSpacing"), float), number(dataset, "SpacingBetweenSlices")
    known = {"orientation": np.isfinite(cosines).sum() == 6, "pixel size": np.isfinite(pixel_mm).sum() == 2}
    for what in (what for what, has in (known | {"spacing": bool(spacing_mm)}).items() if not has):
        raise InputError(
            f"the header does not give the slices' {what}, so their geometry is unknown; export them again"
        )
    numbers = _numbers(dataset, "SliceVector", frames)
    if values(dataset, "SliceVector") and sorted(numbers) != list(range(min(numbers), min(numbers) + len(numbers))):
        raise InputError("some of its slices are missing or repeated; export them again")
    along_row, down_column = cosines.reshape(2, 3)
    affine = np.eye(4)
    affine[:3, :3] = np.array([np.cross(along_row, down_column), down_column, along_row]).T * [spacing_mm, *pixel_mm]
    affine[:3, 3] = position if np.isfinite(position).sum() == 3 else 0
    in_order = [frame for _, frame in sorted(zip(numbers, frames, strict=True))]
    return in_order, Tomography(kind=SLICES, affine=tuple(map(tuple, affine.tolist())))
