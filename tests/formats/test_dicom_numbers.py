"""Numbers that cameras write against the standard."""

import numpy as np
import pytest
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

import scinti
from tests.formats.files import assert_same, dicom, image, save

RENOGRAM = image(tracer="mag3", durations=[15, 15, 15], pixel_mm=(4.795, 3.9))


def written(folder, keyword, vr, value, syntax=uid.ExplicitVRLittleEndian):
    """The renogram, with these very bytes as one attribute. They replace a stand-in, as pydicom refuses them."""
    dataset, value = dicom(RENOGRAM), value + b" " * (len(value) % 2)
    dataset.file_meta.TransferSyntaxUID = syntax
    holder = dataset.PhaseInformationSequence[0] if keyword == "ActualFrameDuration" else dataset
    stand_in = b"\\".join([b"7"] * (len(value) // 2)) + b"7"
    holder[keyword] = RawDataElement(Tag(keyword), vr, len(value), stand_in, 0, False, True)
    path = save(dataset, folder / "a.dcm")
    before, found, after = path.read_bytes().partition(stand_in)
    assert found
    path.write_bytes(before + value + after)
    return path


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    ("keyword", "vr", "value"),
    [
        ("PixelSpacing", "DS", b"4,795\\3,9"),
        ("PixelSpacing", "DS", b" 4,795E0 \\ +3.9\0\0"),
        ("PixelSpacing", "DS", b"4.795\0\\3.9\\"),
        ("PixelSpacing", "DS", b"4.795,3.9"),
        ("PixelSpacing", "DS", b"4.79500000000000000000\\3.9"),
        ("NumberOfFrames", "IS", b"3.000"),
        ("NumberOfFrames", "IS", b"3,0\0\0\0"),
        ("ActualFrameDuration", "IS", b"15000,00"),
        ("ActualFrameDuration", "IS", b"1.5e+004"),
        ("InstanceNumber", "IS", b"\0\0\0\0\0\0"),
        ("RescaleSlope", "DS", b"1,000"),
        ("PatientWeight", "DS", b"unknown"),
    ],
)
def test_a_number_with_one_meaning_is_read(tmp_path, syntax, keyword, vr, value):
    assert_same(*scinti.load(written(tmp_path, keyword, vr, value, syntax)), [RENOGRAM])


def test_a_slope_with_a_decimal_comma_scales_the_counts(tmp_path):
    (study,) = scinti.load(written(tmp_path, "RescaleSlope", "DS", b"2,500"))
    np.testing.assert_array_equal(study.acquisitions[0].counts, 2.5 * RENOGRAM.counts)


@pytest.mark.parametrize(
    ("keyword", "vr", "value", "words"),
    [
        ("ActualFrameDuration", "IS", b"15,000", "decimals or thousands"),
        ("PixelSpacing", "DS", b"4,7,3,9", "PixelSpacing is not a number"),
    ],
)
def test_any_other_is_refused_by_name(tmp_path, keyword, vr, value, words):
    assert words in scinti.extract(written(tmp_path, keyword, vr, value))[0].error
