import subprocess
from dataclasses import replace

import numpy as np
import pytest

import scinti
from scinti.io.dicom_writer import write_study
from tests.io.files import assert_same, image, noise

HEADER = """\
!INTERFILE :=
; a comment := 1
!name of data file := {data}
!type of data := Dynamic
!total number of images := 5
exam type := MAG3 renogram posterior
!Dynamic Study (each frame group) :=
!matrix size [1] := 16
!MATRIX_SIZE[2] := 16
!number format := unsigned integer
!number of bytes per pixel := 2
scaling factor (mm/pixel) [1] := 5
scaling factor (mm/pixel) [2] := 3
!number of images this frame group := 2
!image duration (sec) := 2
pause between images (sec) := 1
!Dynamic Study (each frame group) :=
!number of images in this frame group := 3
!image duration (sec) := 10
pause between frame groups (sec) := 4
!END OF INTERFILE :=
"""


def write(folder, data="a.img", header=HEADER):
    folder.mkdir(exist_ok=True)
    (folder / "a.hdr").write_text(header.format(data=data))
    (folder / "a.img").write_bytes(noise(frames=5).astype(">u2").tobytes())
    return folder


@pytest.mark.parametrize("data", ["a.img", "C:\\export\\a.img", "renamed-since.img"])
def test_phases_keep_their_own_keys_and_data_is_big_endian_by_default(tmp_path, data):
    expected = image(tracer="mag3", durations=[2, 2, 10, 10, 10], start_s=[0, 3, 9, 19, 29], pixel_mm=(3, 5))
    assert_same(*scinti.load(write(tmp_path, data)), [expected])


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_a_header_cannot_lead_outside_its_folder(tmp_path, way):
    outside = tmp_path / "secret.img"
    folder = write(tmp_path / "study", {"relative": "../secret.img", "absolute": outside, "link": "a.img"}[way])
    (folder / "a.img").rename(outside)
    if way == "link":
        (folder / "a.img").symlink_to(outside)
    assert "own folder" in scinti.extract(folder / "a.hdr")[0].error


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[1] := 16", "[1] := 99999", "limit"),
        ("[1] := 16", "[1] := 32", "truncated"),
        ("[1] := 16", "[1] := 2", "contradicts"),
        ("images := 5", "images := 6", "describes 5"),
        ("Dynamic\n", "Tomographic\n", "SPECT"),
        ("(sec) := 10", "(sec) := ten", "not a number"),
        ("(sec) := 10", "(sec) :=", "--frames"),
    ],
)
def test_bad_headers(tmp_path, old, new, words):
    (result,) = scinti.extract(write(tmp_path, header=HEADER.replace(old, new)))
    assert words in result.error


def converted(program, study, tmp_path, form):
    (tmp_path / "out").mkdir()
    for k, path in enumerate(write_study(study, tmp_path / "in")):
        command = [program("medcon"), "-c", form, "-o", f"f{k}", "-f", path]
        subprocess.run(command, cwd=tmp_path / "out", check=True, capture_output=True)
    return tmp_path / "out"


@pytest.mark.parametrize("form", ["intf", "dicom"])
def test_one_head_converted_by_medcon_gives_the_same_features(tmp_path, program, renogram, form):
    study = replace(renogram, acquisitions=(renogram.find("posterior"),))
    (result,) = scinti.extract(converted(program, study, tmp_path, form))
    assert (result.status, result.features) == ("ok", scinti.extract(study)[0].features)


@pytest.mark.parametrize("form", ["intf", "dicom"])
@pytest.mark.parametrize("organ", ["lung", "two phases", "one phase"])
def test_two_heads_converted_by_medcon_fail(tmp_path, program, vq, renogram, form, organ):
    # With one phase the halved frame times still add up to a plausible study.
    even = [replace(a, duration_s=np.full(len(a.counts), 20), start_s=None) for a in renogram.acquisitions]
    study = {"lung": vq, "two phases": renogram, "one phase": replace(renogram, acquisitions=even)}[organ]
    results = scinti.extract(converted(program, study, tmp_path, form))
    assert all(result.features.get("right_share_pct") is None for result in results)
    assert "failed" in [result.status for result in results]
