from dataclasses import replace

import nibabel
import numpy as np
import pandas as pd
import pytest

import scinti
from tests.formats.files import noise

COUNTS = np.random.default_rng(0).integers(0, 200, (128, 128))
WRITERS = {
    "npy": np.save,
    "nii.gz": lambda path, a: nibabel.save(nibabel.Nifti1Image(a.T[:, :, None].astype("i2"), np.eye(4)), path),
    "txt": lambda path, a: np.savetxt(path, a, header="exported counts"),
    "csv": lambda path, a: np.savetxt(path, a, "%d", ","),
    "semicolons.csv": lambda path, a: pd.DataFrame(a / 1).to_csv(path, sep=";", decimal=",", header=False, index=False),
    "numbered.csv": lambda path, a: pd.DataFrame(a).to_csv(path, encoding="utf-8-sig"),
    "raw": lambda path, a: a.astype(">u2").tofile(path),
}


def folder_of(study, folder, turn=lambda image: image):
    for acquisition in study.acquisitions:
        np.save(folder / f"{acquisition.tracer}_{acquisition.view}.npy", turn(acquisition.counts[0]))
    return folder


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_form_gives_the_same_image_and_no_pixel_size(tmp_path, suffix):
    WRITERS[suffix](tmp_path / f"perfusion_posterior.{suffix}", COUNTS)
    ((read,),) = (study.acquisitions for study in scinti.load(tmp_path, dtype=">u2"))
    np.testing.assert_array_equal(read.counts[0], COUNTS)
    assert (read.view, read.tracer, read.pixel_mm, read.layout_assumed) == ("posterior", "perfusion", None, True)


def test_nifti_gives_its_pixel_size_and_frame_time(tmp_path):
    image = nibabel.Nifti1Image(noise(frames=3).T[:, :, None].astype("f4"), np.diag([4.8, 3.3, 1, 1]))
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = 20
    nibabel.save(image, tmp_path / "mag3_posterior.nii")
    (read,) = scinti.load(tmp_path)[0].acquisitions
    np.testing.assert_array_equal(read.counts, noise(frames=3))
    assert (read.pixel_mm, read.start_s.tolist()) == ((3.3, 4.8), [0, 20, 40])


def test_matrices_give_the_features_of_the_study(tmp_path, vq):
    (result,) = scinti.extract(folder_of(vq, tmp_path), pixel_mm=vq.acquisitions[0].pixel_mm)
    assert (result.status, result.features) == ("ok", scinti.extract(vq)[0].features)


def test_without_a_pixel_size_only_sizes_are_missing(tmp_path, vq):
    ((result,), (sized,)) = scinti.extract(folder_of(vq, tmp_path)), scinti.extract(vq)
    assert result.features["right_share_pct"] == pytest.approx(sized.features["right_share_pct"], abs=0.5)
    assert "pixel" in result.missing["right_perfusion_posterior_area_cm2"]


@pytest.mark.parametrize(
    ("turn", "cure"), [(np.fliplr, "horizontal,"), (np.flipud, "vertical,"), (np.transpose, ",yes")]
)
def test_a_turned_matrix_is_not_ok_until_the_manifest_turns_it_back(tmp_path, vq, turn, cure):
    folder_of(vq, tmp_path, turn)
    assert scinti.extract(tmp_path, pixel_mm=4)[0].status != "ok"
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("file,flip,transpose\n" + "".join(f"{p.name},{cure}\n" for p in tmp_path.glob("*.npy")))
    (result,) = scinti.extract(tmp_path, pixel_mm=4, manifest=manifest)
    expected = replace(vq, acquisitions=[replace(a, pixel_mm=4) for a in vq.acquisitions])
    assert (result.status, result.features) == ("ok", scinti.extract(expected)[0].features)


def test_matrices_group_by_what_is_left_of_their_names(tmp_path):
    for name in ("p1_perf_ant", "p1_perf_post", "p2_ventilation_post", "p3/perfusion/post", "p3/ventilation/post"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, COUNTS)
    assert sorted(len(study.acquisitions) for study in scinti.load(tmp_path)) == [1, 2, 2]


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.where(COUNTS == 7, np.nan, COUNTS), "NaN"),
        (COUNTS - 1, "negative"),
        (COUNTS * 0, "zero"),
        (COUNTS[0], "shape"),
        (COUNTS.astype(complex), "not counts"),
        (COUNTS.astype(object), "damaged"),
    ],
)
def test_bad_arrays(tmp_path, array, words):
    np.save(tmp_path / "perfusion_posterior.npy", array)
    assert words in scinti.extract(tmp_path)[0].error


def test_a_headerless_matrix_needs_its_dtype(tmp_path):
    WRITERS["raw"](tmp_path / "perfusion_posterior.raw", COUNTS)
    assert "--dtype" in scinti.extract(tmp_path)[0].error
    assert "--dtype" in scinti.extract(tmp_path, dtype="float32")[0].error


def test_the_wrong_byte_order_is_refused_with_the_right_one(tmp_path):
    noise(side=128).astype(">u2").tofile(tmp_path / "perfusion_posterior.raw")
    assert "--dtype '>u2'" in scinti.extract(tmp_path, dtype="<u2")[0].error


def test_two_frames_are_two_heads(tmp_path):
    np.save(tmp_path / "perfusion.npy", noise(frames=2))
    (study,) = scinti.load(tmp_path, view="anterior,posterior")
    np.testing.assert_array_equal(study.find("posterior").counts[0], noise(frames=2)[1])


def test_a_text_matrix_reads_its_numbers_as_a_table_does(tmp_path):
    path, counts = tmp_path / "perfusion_posterior.csv", 10.0 * COUNTS
    path.write_text("\n".join(";".join(f"{value:,.1f}" for value in row) for row in counts))
    np.testing.assert_array_equal(scinti.load(path)[0].acquisitions[0].counts[0], counts)
    path.write_text("\n".join(";".join(f"{value:,.0f}" for value in row) for row in counts))
    assert "decimals or thousands" in scinti.extract(path)[0].error
    path.write_text(path.read_text().replace(",", "."))
    assert "decimals or thousands" in scinti.extract(path)[0].error


def test_a_row_with_a_spreadsheets_error_is_no_comment(tmp_path):
    WRITERS["csv"](path := tmp_path / "perfusion_posterior.csv", COUNTS)
    path.write_text("#DIV/0!," + path.read_text().partition(",")[2])
    assert "row 1 of the matrix is '#DIV/0!'" in scinti.extract(path)[0].error
