import subprocess
import tracemalloc
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

import scinti
from scinti.outputs.nm_images import write_study
from tests.formats.files import assert_same, bare, dicom, image, item, noise, save, window

VECTORS = ("EnergyWindowVector", "DetectorVector", "PhaseVector", "TimeSliceVector")


def error_of(path):
    (result,) = scinti.extract(path)
    assert result.status == "failed"
    assert path.name in result.error
    assert "\n" not in result.error
    return result.error


@given(
    phases=st.lists(st.tuples(st.integers(2, 4), st.integers(1, 30), st.integers(0, 20)), min_size=1, max_size=3),
    views=st.sampled_from([("posterior",), ("anterior", "posterior"), ("posterior", "anterior")]),
    seed=st.integers(0, 1000),
)
def test_written_frames_are_read_back_from_any_order(tmp_path_factory, phases, views, seed):
    durations = np.array([seconds for frames, seconds, _ in phases for _ in range(frames)])
    gaps = np.array([gap * (k == 0) for frames, _, gap in phases for k in range(frames)])
    starts = np.cumsum(durations + gaps) - durations - gaps[0]
    heads = [
        image(seed + k, view=view, tracer="mag3", durations=durations, start_s=starts, pixel_mm=(3, 5))
        for k, view in enumerate(views)
    ]
    dataset = dicom(*heads)
    order = np.random.default_rng(seed).permutation(dataset.NumberOfFrames)
    dataset.PixelData = dataset.pixel_array[order].tobytes()
    for keyword in VECTORS:
        setattr(dataset, keyword, np.array(getattr(dataset, keyword))[order].tolist())
    assert_same(*scinti.load(save(dataset, tmp_path_factory.mktemp("s") / "a.dcm")), heads)


def test_pauses_and_delays_follow_the_standard(tmp_path):
    dataset = dicom(image(tracer="mag3", durations=[2, 2, 2, 10, 10]))
    first, second = dataset.PhaseInformationSequence
    first.PhaseDelay, first.PauseBetweenFrames, second.PhaseDelay = 99_000, 500, 4000
    (study,) = scinti.load(save(dataset, tmp_path / "a.dcm"))
    assert study.acquisitions[0].start_s.tolist() == [0, 2.5, 5, 11, 21]


def two_windows(first, second):
    dataset = bare(image(1), image(2, view="anterior"), ImageID="POST")
    dataset.update({"EnergyWindowVector": [1, 2], "DetectorVector": [1, 1], "NumberOfDetectors": 1})
    dataset.update({"NumberOfEnergyWindows": 2, "EnergyWindowInformationSequence": [window(*first), window(*second)]})
    del dataset.DetectorInformationSequence[1]
    return dataset


@pytest.mark.parametrize("scatter", [(105, 126), (72, 90), (154, 165), (90, 124)])
def test_the_photopeak_is_used_and_never_a_scatter_window(tmp_path, scatter):
    assert_same(*scinti.load(save(two_windows(scatter, (126, 154)), tmp_path / "a.dcm")), [image(2)])


def test_a_scatter_window_in_a_file_of_its_own_is_left_aside(tmp_path):
    save(dicom(image(1), EnergyWindowInformationSequence=[window(105, 126)]), tmp_path / "a.dcm")
    save(dicom(image(2)), tmp_path / "b.dcm")
    assert_same(*scinti.load(tmp_path), [image(2)])


def test_technetium_and_krypton_in_one_file_are_perfusion_and_ventilation(tmp_path):
    (study,) = scinti.load(save(two_windows((171, 209), (126, 154)), tmp_path / "a.dcm"))
    assert_same(study, [image(1, tracer="ventilation"), image(2)])
    assert study.find("posterior", "ventilation").nuclide == "Kr-81m"


@pytest.mark.parametrize(
    "scale",
    [
        {"RescaleSlope": 0.5, "RescaleIntercept": 100},
        {"RealWorldValueMappingSequence": [item(RealWorldValueSlope=0.5, RealWorldValueIntercept=100.0)]},
    ],
)
def test_signed_and_scaled_pixels_become_counts(tmp_path, scale):
    stored = (2 * (noise() - 100)).astype("<i2").tobytes()
    dataset = dicom(image(), PixelRepresentation=1, PixelData=stored, **scale)
    assert_same(*scinti.load(save(dataset, tmp_path / "a.dcm")), [image()])


@pytest.mark.parametrize("cut", [0, 128, 132, None])
def test_no_suffix_no_preamble_no_meta_information_and_any_character_set(tmp_path, cut):
    dataset = dicom(image(), SpecificCharacterSet="ISO_IR 144", PatientName="Фантом")
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    path = save(dataset, tmp_path / "1.2.840.1")
    data = path.read_bytes()
    path.write_bytes(data[data.index(b"\x08\x00\x05\x00") if cut is None else cut :])
    (study,) = scinti.load(path)
    assert_same(study, [image()])
    assert study.name == "1.2.840.1"


@pytest.mark.parametrize("command", ["dcmcjpeg", "dcmcrle", "dcmcjpls", "dcmconv +ti", "dcmconv +tb", "dcmconv +td"])
def test_lossless_forms_give_the_same_study(tmp_path, program, renogram, command):
    (original,) = write_study(renogram, tmp_path)
    name, *options = command.split()
    subprocess.run([program(name), *options, original, tmp_path / "converted"], check=True)
    assert_same(*scinti.load(tmp_path / "converted"), renogram.acquisitions)


def test_lossy_compression_asks_for_review(tmp_path):
    (study,) = scinti.load(save(dicom(image(), LossyImageCompression="01"), tmp_path / "a.dcm"))
    assert [(flag.code, flag.review) for flag in study.flags] == [("lossy_compression", True)]


def test_a_pixel_size_or_frame_time_is_never_invented(tmp_path):
    dataset = dicom(image(tracer="mag3", durations=[10, 10]), PixelSpacing=None)
    dataset.PhaseInformationSequence[0].ActualFrameDuration = 0
    path = save(dataset, tmp_path / "a.dcm")
    assert "--frames" in error_of(path)
    (acquisition,) = scinti.load(path, frames="2x20")[0].acquisitions
    assert (acquisition.pixel_mm, acquisition.start_s.tolist()) == (None, [0, 20])


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "TOMO", "EMISSION"]}, "SPECT"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "GATED", "EMISSION"]}, "gated"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "SamplesPerPixel": 3}, "colour screenshot"),
        ({"SOPClassUID": uid.CTImageStorage, "Modality": "CT"}, "CT Image"),
        ({"Rows": 8}, "contradicts"),
        ({"Rows": 32}, "truncated"),
        ({"DetectorVector": [1, 2]}, "DetectorVector"),
        ({"PixelData": bytes(512)}, "zero"),
        ({"RescaleSlope": 1, "RescaleIntercept": -50}, "negative"),
        ({"PixelSpacing": [480, 480]}, "--pixel-mm"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(tmp_path, attributes, words):
    assert words in error_of(save(dicom(image(), **attributes), tmp_path / "a.dcm"))


def test_a_phase_table_that_contradicts_the_frames_is_refused(tmp_path):
    dataset = dicom(image(tracer="mag3", durations=[2, 2, 10, 10]))
    dataset.PhaseInformationSequence[0].NumberOfFramesInPhase = 3
    assert "phase table" in error_of(save(dataset, tmp_path / "a.dcm"))


@given(st.integers(0, 1500))
def test_a_file_cut_anywhere_fails_in_one_line(tmp_path_factory, length):
    path = save(dicom(image()), tmp_path_factory.mktemp("s") / "a.dcm")
    path.write_bytes(path.read_bytes()[:length])
    assert "again" in error_of(path)


@pytest.mark.parametrize("claim", [{"Rows": 65535, "Columns": 65535}, {"NumberOfFrames": 2_000_000_000}])
def test_a_huge_claim_is_refused_without_allocating_it(tmp_path, claim):
    path = save(dicom(image(), **claim), tmp_path / "a.dcm")
    tracemalloc.start()
    error, peak = error_of(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "limit" in error
    assert peak < 20e6


def test_simulated_studies_are_valid_dicom(tmp_path, program, vq, renogram):
    gapped = replace(renogram, acquisitions=(image(tracer="dtpa", durations=[1, 1, 5], start_s=[0, 1, 9]),))
    for path in [*write_study(vq, tmp_path), *write_study(renogram, tmp_path), *write_study(gapped, tmp_path / "g")]:
        assert "Error" not in subprocess.run([program("dciodvfy"), path], capture_output=True, text=True).stderr
        assert pydicom.dcmread(path).Modality == "NM"


def test_values_past_the_stored_bits_are_refused_and_saturation_asks_for_review(tmp_path):
    assert "contradicts" in error_of(save(dicom(image(), BitsStored=7, HighBit=6), tmp_path / "a.dcm"))
    clipped = replace(image(), counts=np.minimum(2 * noise(), 255))
    assert [(f.code, f.review) for f in scinti.load(save(dicom(clipped), tmp_path / "a.dcm"))[0].flags] == [
        ("saturated", True)
    ]


def test_a_blank_anterior_head_does_not_cost_the_renogram(tmp_path):
    heads = [image(view=view, tracer="mag3", durations=[60] * 4) for view in ("anterior", "posterior")]
    dataset = dicom(*heads)
    half = len(dataset.PixelData) // 2
    dataset.PixelData = bytes(half) + dataset.PixelData[half:]
    assert_same(*scinti.load(save(dataset, tmp_path / "a.dcm")), heads[1:])


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("time", ["9:01:05", "09.01.05", "090105,0", "09:01:05.000"])
def test_times_written_against_the_standard(tmp_path, time):
    for k, (seconds, began) in enumerate([(2, "090000"), (60, time)]):
        dataset = dicom(image(k, tracer="mag3", durations=[seconds] * 30))
        for keyword, vr, value in [("AcquisitionTime", "TM", began), ("AcquisitionDate", "DA", "2000-01-01")]:
            dataset.add(pydicom.DataElement(keyword, vr, value, validation_mode=pydicom.config.IGNORE))
        save(dataset, tmp_path / f"{k}.dcm")
    (study,) = scinti.load(tmp_path)
    assert study.acquisitions[0].start_s[30] == 65
