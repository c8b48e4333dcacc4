import csv
import io

import nibabel

import scinti
from scinti.io.dicom_writer import write_study

NAMES = ("renogram-baseline", "renogram-captopril")


def test_two_studies(run, rows, samples):
    paths = [samples / name for name in NAMES]
    (row,) = rows("compare", *paths)
    assert row["probability"] == scinti.compare(*paths).probability == "high"
    assert {change["side"] for change in row["changes"] if change["suggests"] == "high"} == {"left"}
    assert "Tmax rises" in run("compare", *paths, "--format", "table").stdout


def test_pairs_by_name_or_path_with_a_row_for_a_miss(run, samples, tmp_path):
    run("extract", samples, "-o", tmp_path / "features.csv")
    (tmp_path / "names.csv").write_text(f"baseline,captopril\n{','.join(NAMES)}\nabsent,{NAMES[1]}\n")
    (tmp_path / "paths.csv").write_text(f"baseline,captopril\n{samples / NAMES[0]},{samples / NAMES[1]}\n")
    by_name = run("compare", tmp_path / "names.csv", "--studies", tmp_path / "features.csv")
    good, missed = csv.DictReader(io.StringIO(by_name.stdout))
    assert (by_name.exit_code, missed["status"]) == (1, "failed")
    assert float(good["left_tmax_min_change"]) > 2
    assert list(csv.DictReader(io.StringIO(run("compare", tmp_path / "paths.csv").stdout))) == [good]


def test_two_patients_ask_for_review(samples, renogram, tmp_path):
    write_study(renogram, tmp_path)
    assert scinti.compare(*(samples / name for name in NAMES)).status == "ok"
    mixed = scinti.compare(samples / NAMES[0], tmp_path)
    assert (mixed.status, mixed.flags[0].code) == ("review", "patients_differ")


def test_corrected_outlines_are_compared(run, rows, samples, tmp_path):
    paths = [samples / name for name in NAMES]
    run("extract", *paths, "--save-rois", tmp_path)
    image = nibabel.load(path := tmp_path / NAMES[1] / "kidneys.nii.gz")
    nibabel.save(nibabel.Nifti1Image((image.get_fdata() == 1).astype("uint8"), image.affine), path)
    (row,) = rows("compare", *paths, "--rois", tmp_path)
    assert {c["side"]: c["captopril"] for c in row["changes"] if c["feature"] == "function_pct"} == {
        "right": 100,
        "left": 0,
    }
