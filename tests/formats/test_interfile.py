import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import scinti
from scinti.formats import images as formats
from scinti.outputs.nm_images import write_study
from tests.formats.files import assert_same, image, noise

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
    assert {result.status for result in results} == {"failed"}
    assert organ == "lung" or all("head" in result.error for result in results)


STATIC = """\
!INTERFILE :=
!name of data file := {data}
!type of data := Static
exam type := Lung perfusion
!matrix size [1] := 16
!matrix size [2] := 16
!number of bytes per pixel := 2
GENERAL
!Static Study (each frame) :=
label := anterior
FIRST
!Static Study (each frame) :=
label := posterior
SECOND
!END OF INTERFILE :=
"""


def two_views(folder, general="", first="", second="", gaps=(0, 0)):
    header = STATIC.replace("GENERAL", general).replace("FIRST", first).replace("SECOND", second)
    (folder / "a.hdr").write_text(header.replace("{data}", "a.img"))
    frames = noise(frames=2).astype(">u2")
    (folder / "a.img").write_bytes(b"".join(bytes(gap) + f.tobytes() for gap, f in zip(gaps, frames, strict=True)))
    (study,) = scinti.load(folder)
    return np.concatenate([study.find(view).counts for view in ("anterior", "posterior")])


@pytest.mark.parametrize(
    "keys",
    [
        {"general": "data offset in bytes[1] := 80", "gaps": (80, 0)},
        {"general": "data offset in bytes [1] := 80\ndata offset in bytes [2] := 600", "gaps": (80, 8)},
        {"first": "data offset in bytes := 80", "second": "data offset in bytes := 600", "gaps": (80, 8)},
    ],
)
def test_an_offset_may_have_an_index_or_be_each_images_own(tmp_path, keys):
    np.testing.assert_array_equal(two_views(tmp_path, **keys), noise(frames=2))


@pytest.mark.parametrize(
    ("keys", "slopes"),
    [
        ({"first": "NUD/rescale slope := 2", "second": "NUD/rescale slope := 0,5"}, [2, 0.5]),
        ({"first": "NUD/rescale slope := 2"}, [2, 1]),
        ({"general": "NUD/rescale slope := 3"}, [3, 3]),
        ({"general": "NUD/rescale slope := 3", "second": "NUD/rescale slope := 2"}, [3, 2]),
        ({"second": "image scaling factor[1] := 2\nimage scaling factor[2] := 4"}, [2, 4]),
        ({"general": "NUD/rescale slope := {2, 4}"}, [2, 4]),
    ],
)
def test_each_image_has_its_own_slope(tmp_path, keys, slopes):
    np.testing.assert_array_equal(two_views(tmp_path, **keys), noise(frames=2) * np.reshape(slopes, (2, 1, 1)))


def test_a_frame_group_has_one_slope_or_one_for_each_image(tmp_path):
    header = HEADER.replace("(sec) := 2\n", "(sec) := 2\nNUD/rescale slope := 2\nNUD/rescale slope := 3\n")
    header = header.replace("(sec) := 10\n", "(sec) := 10\nNUD/rescale slope := 5\n")
    ((read,),) = (study.acquisitions for study in scinti.load(write(tmp_path, header=header)))
    np.testing.assert_array_equal(read.counts, noise(frames=5) * np.reshape([2, 3, 5, 5, 5], (5, 1, 1)))


def test_frame_groups_may_be_told_by_index_alone(tmp_path):
    general, first, second = HEADER.split("!Dynamic Study (each frame group) :=\n")
    first, second = (re.sub(r"(group|\(sec\)) :=", rf"\1[{k}] :=", keys) for k, keys in ((1, first), (2, second)))
    header = general.replace("data file :=", "data file[1] :=") + first + second
    expected = image(tracer="mag3", durations=[2, 2, 10, 10, 10], start_s=[0, 3, 9, 19, 29], pixel_mm=(3, 5))
    assert_same(*scinti.load(write(tmp_path, header=header)), [expected])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_stay_whole(tmp_path, encoding):
    header = HEADER.format(data="Åsa.img").replace("exam type", "patient name := Åsa Müller\nexam type")
    (write(tmp_path) / "a.img").rename(tmp_path / "Åsa.img")
    (tmp_path / "a.hdr").write_text(header, encoding)
    (scan,) = formats.stacks(tmp_path / "a.hdr")
    assert (scan.error, scan.patient.name, scan.data_path.name) == (None, "Åsa Müller", "Åsa.img")
