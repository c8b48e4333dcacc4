"""Opening a DICOM file, and its attributes as plain values."""

import io
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.multival import ConstrainedList
from pydicom.tag import Tag

LONG_VALUE_BYTES = 4096
AGAIN = "export it again from the camera"

_tag = cache(Tag)


def open_dataset(source: bytes | Path) -> Dataset:
    """From a path, long values such as the pixels stay on disk."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            if file.read(4) != b"DICM":
                return pydicom.dcmread(source, force=True, defer_size=LONG_VALUE_BYTES)
        source = source.read_bytes()
    return pydicom.dcmread(io.BytesIO(bytes(128) + source if source[:4] == b"DICM" else source), force=True)


def values(dataset: Dataset, keyword: str) -> tuple[Any, ...]:
    """An attribute as a tuple, whether it has none, one or several values or items."""
    element = dataset.get_item(_tag(keyword))
    if isinstance(element, RawDataElement):
        return _decoded(element._replace(value_tell=0), listed(dataset.original_character_set))
    return listed(element and element.value)


def text(dataset: Dataset, keyword: str) -> str:
    return " ".join(map(str, values(dataset, keyword))).strip()


def number(dataset: Dataset, keyword: str) -> float | None:
    return next(map(float, values(dataset, keyword)), None)


def listed(value: Any) -> tuple[Any, ...]:
    if isinstance(value, ConstrainedList | list):
        return tuple(value)
    return () if value is None or value == "" else (value,)


@lru_cache(maxsize=512)
def _decoded(element: RawDataElement, encodings: tuple[str, ...]) -> tuple[Any, ...]:
    """Decoding takes longer than reading the file, and one camera writes most elements the same every time."""
    return listed(convert_raw_data_element(element, encoding=list(encodings)).value)
