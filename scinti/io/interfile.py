"""Interfile 3.3, static and dynamic. Keys repeat for each image or frame group, so their order matters."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .clues import Clue, Rank, nuclide_in, nuclide_of_window
from .dicom_clues import GASES
from .scan import Patient, Phase, Scan, check_size, is_byte_swapped, name_clues

MAX_HEADER_BYTES = 1 << 22
BLOCK_BYTES = 2048
DATA_SUFFIXES = (".i33", ".img", ".dat", ".raw", ".bin", ".v", ".a00", ".IMG", ".I33")
_SECTIONS = ("staticstudy(eachframe)", "dynamicstudy(eachframegroup)")
_KINDS = {"unsignedinteger": "u", "signedinteger": "i", "shortfloat": "f", "longfloat": "f", "float": "f"}

Keys = Mapping[str, str]


def recognises(head: bytes) -> bool:
    return bool(re.match(rb"(?i)(?:\xef\xbb\xbf)?(?:\s*;.*\n)*\s*!?\s*interfile\s*:=", head))


def scans(path: Path) -> list[Scan]:
    general, sections = _parse(path)
    scan = Scan(
        path=path,
        format="interfile",
        patient=Patient(
            id=general.get("patientid", ""),
            name=general.get("patientname", ""),
            birth_date=general.get("patientdob", ""),
        ),
        studied=_moment(general.get("studydate"), general.get("studytime", "0:0:0")),
        camera=general.get("originatingsystem", ""),
        decay_corrected=general.get("decaycorrected", "").lower().startswith("y"),
    )
    try:
        scan = replace(scan, data_path=_data_path(path, general))
        kind = general.get("typeofdata", "").lower()
        if kind not in ("static", "dynamic"):
            name = {"tomographic": "SPECT", "gspect": "gated SPECT", "gated": "gated"}.get(kind, "non-planar")
            return [replace(scan, refusal=f"a {name} study; scinti needs the planar static or dynamic images")]
        return _stacks(scan, general, sections, dynamic=kind == "dynamic")
    except InputError as error:
        return [replace(scan, error=str(error))]


def pixels(path: Path, data: bytes) -> NDArray[Any]:
    general, sections = _parse(path)
    shape, dtype = _layout(general, sections)
    offset = int(_number(general, "dataoffsetinbytes") or BLOCK_BYTES * _number(general, "datastartingblock"))
    expected, held = int(np.prod(shape)) * dtype.itemsize, len(data) - offset
    if offset < 0 or not expected <= held < expected + BLOCK_BYTES:
        cause = "it is truncated" if held < expected else "the header contradicts the data"
        raise InputError(f"the header needs {expected} bytes but the data file has {held}: {cause}; export it again")
    stored = np.frombuffer(data, dtype, int(np.prod(shape)), offset).reshape(shape)
    if is_byte_swapped(stored):
        raise InputError("its values make sense only in the other byte order; correct `imagedata byte order` in it")
    slope = _number(sections[0], "nud/rescaleslope") or 1.0
    return stored if slope == 1 else stored * slope + _number(sections[0], "nud/rescaleintercept")


def _parse(path: Path) -> tuple[Keys, list[Keys]]:
    """The general keys, and each image's or frame group's. Keys lose case, spaces, underscores and `!`."""
    with path.open("rb") as file:
        lines = file.read(MAX_HEADER_BYTES).decode("latin-1").splitlines()
    general: dict[str, str] = {}
    sections: list[dict[str, str]] = []
    for line in lines:
        key, is_pair, value = line.partition(";")[0].partition(":=")
        key = re.sub(r"[\s_!]", "", key.lower()).replace("imagesinthis", "imagesthis")
        if key == "endofinterfile":
            break
        if key in _SECTIONS or (key in ("imagenumber", "framegroupnumber") and (not sections or key in sections[-1])):
            sections.append({})
        if is_pair and value.strip():
            general.setdefault(key, value.strip())
            if sections:
                sections[-1][key] = value.strip()
    # Layout may be stated once for all; a label or a time belongs to its own section.
    layout = {k: v for k, v in general.items() if k.startswith(("matrixsize", "number", "scalingfactor"))}
    return general, [ChainMap(section, layout) for section in sections if section] or [general]


def _number(keys: Keys, key: str) -> float:
    try:
        value = float(keys.get(key, 0))
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"its key {key!r} is not a number; export it again")
    return value


def _moment(date: str | None, time: str | None) -> datetime | None:
    try:
        return datetime.strptime(f"{date} {time}", "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None


def _data_path(header: Path, general: Keys) -> Path:
    """Only ever in the header's own folder: under the name it gives or, if renamed, under the header's."""
    named = PureWindowsPath(general.get("nameofdatafile", "")).name
    twins = [header.with_suffix(suffix) for suffix in DATA_SUFFIXES]
    # The twin goes first: after a copy or a renaming, the name in the header may be another study's.
    for path in sorted([*twins, header.parent / named], key=lambda path: path.name != named or path not in twins):
        if path.is_file() and path.resolve().parent == header.resolve().parent:
            return path
    raise InputError(f"its data file is not in the header's own folder; put it there, named {twins[0].name}")


def _layout(general: Keys, sections: list[Keys]) -> tuple[tuple[int, int, int], np.dtype[Any]]:
    keys = ("matrixsize[2]", "matrixsize[1]", "numberofbytesperpixel")
    if len({tuple(section.get(key) for key in (*keys, "numberformat")) for section in sections}) > 1:
        raise InputError("its images differ in matrix or number format; export each to a file of its own")
    rows, columns, size = (int(_number(sections[0], key)) for key in keys)
    number_format = sections[0].get("numberformat", "unsigned integer")
    described = sum(int(_number(section, "numberofimagesthisframegroup")) or 1 for section in sections)
    frames = int(_number(general, "totalnumberofimages")) or described
    check_size(max(frames, described), rows, columns)
    if frames != described:
        raise InputError(f"the header counts {frames} images but describes {described}; export it again")
    kind = _KINDS.get(re.sub(r"[\s_]", "", number_format.lower()))
    if kind is None or size not in ((4, 8) if kind == "f" else (1, 2, 4, 8)):
        raise InputError(f"its number format, {number_format} of {size} bytes, cannot be read; export it as integers")
    order = "<" if "little" in general.get("imagedatabyteorder", "").lower() else ">"
    return (frames, rows, columns), np.dtype(f"{order}{kind}{size}")


def _phase(section: Keys) -> Phase:
    return (
        int(_number(section, "numberofimagesthisframegroup")) or 1,
        _number(section, "imageduration(sec)"),
        _number(section, "pausebetweenimages(sec)"),
        _number(section, "pausebetweenframegroups(sec)"),
    )


def _stacks(scan: Scan, general: Keys, sections: list[Keys], *, dynamic: bool) -> list[Scan]:
    _layout(general, sections)
    if _number(general, "numberofenergywindows") > 1:
        raise InputError("it holds several energy windows; export the photopeak alone, or export as DICOM")
    window = _number(general, "energywindowlowerlevel[1]"), _number(general, "energywindowupperlevel[1]")
    isotope = general.get("isotope") or general.get("isotopename", "")
    declared = nuclide_in(isotope)
    nuclide = nuclide_of_window([window], filter(None, [declared])) if all(window) else declared
    if declared and not nuclide:
        return [replace(scan, refusal="a scatter window, off the tracer's photopeak; export the photopeak image")]
    tracers = (
        Clue(str(nuclide) if nuclide in GASES else "", "isotope", Rank.WINDOW),
        Clue(f"{isotope} {general.get('radiopharmaceutical', '')}", "isotope", Rank.VENDOR),
        Clue(general.get("examtype", ""), "exam type", Rank.SERIES),
        Clue(f"{general.get('datadescription', '')} {general.get('organ', '')}", "data description", Rank.STUDY),
        *name_clues(scan.path),
    )
    groups = [sections] if dynamic else [[section] for section in sections]
    shared_views = (Clue(general.get("examtype", ""), "exam type", Rank.SERIES), *name_clues(scan.path))
    found = []
    for index, group in enumerate(groups):
        phases = tuple(map(_phase, group))
        label = Clue(group[0].get("label", ""), "image label", Rank.VENDOR)
        height, width = (_number(group[0], f"scalingfactor(mm/pixel)[{axis}]") for axis in (2, 1))
        invented = height == width == 1 and "MedCon" in general.get("conversionprogram", "")
        stack = replace(
            scan,
            frames=range(index, index + sum(phase[0] for phase in phases)),
            dynamic=dynamic,
            phases=phases if all(phase[1] > 0 for phase in phases) else (),
            pixel_mm=(height, width) if min(height, width) > 0 and not invented else None,
            nuclide=nuclide,
            view_clues=(label, *(shared_views if len(groups) == 1 else ())),
            tracer_clues=(label, *tracers),
            began=_moment(general.get("studydate"), group[0].get("imagestarttime")),
        )
        found.append(stack)
    return found
