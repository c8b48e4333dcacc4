import pytest

import scinti
from tests.io.files import assert_same, bare, dicom, image, save


def test_what_inspect_writes_changes_nothing(tmp_path, run, samples):
    gapped = image(tracer="mag3", durations=[2, 2, 10], start_s=[0, 2, 9], pixel_mm=(3, 4.7951998710632))
    save(dicom(gapped), tmp_path / "in" / "a.dcm")
    manifest = tmp_path / "manifest.csv"
    assert run("inspect", tmp_path / "in", samples, "-o", manifest).exit_code == 0
    assert_same(*scinti.load(tmp_path / "in", manifest=manifest), [gapped])
    plain, told = (scinti.extract(samples, manifest=each) for each in (None, manifest))
    assert [(r.study, r.status, r.features) for r in told] == [(r.study, r.status, r.features) for r in plain]


def test_a_manifest_overrides_grouping_and_headers_and_gives_settings(tmp_path):
    save(bare(image(1, view="anterior"), image(2), PatientID=""), tmp_path / "a.dcm")
    save(dicom(image(3, view="anterior"), PatientID="", StudyInstanceUID="1.2.2"), tmp_path / "x" / "b.dcm")
    (tmp_path / "m.csv").write_text(
        "\ufeffOur studies\n\nFile;Study;View;Tracer;Pixel mm;FEV1;Resect\n"
        "a.dcm;007;ant;MAA;;2,5;Right upper\na.dcm;007;post;MAA;;;\nx\\b.dcm;007;posterior;Technegas;4,8;;\n",
        encoding="utf-8",
    )
    (study,) = scinti.load(tmp_path, manifest=tmp_path / "m.csv")
    assert_same(study, [image(1, view="anterior"), image(2), image(3, tracer="ventilation", pixel_mm=4.8)])
    assert (study.name, study.settings.fev1, study.settings.resect) == ("007", 2.5, "right-upper")


def test_joining_two_patients_asks_for_review(tmp_path):
    save(dicom(image(1)), tmp_path / "a.dcm")
    save(dicom(image(2, tracer="ventilation"), PatientID="P2"), tmp_path / "b.dcm")
    (tmp_path / "m.csv").write_text("file,study\na.dcm,s\nb.dcm,s\n")
    assert [flag.code for flag in scinti.load(tmp_path, manifest=tmp_path / "m.csv")[0].flags] == ["patients_differ"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("file,view\nb.dcm,posterior", "row 2: there is no file b.dcm"),
        ("file,view\na.dcm,sideways", "must be anterior"),
        ("file,study\na.dcm,../up", "plain name"),
        ("file,frames\na.dcm,30 by 2", "30x2"),
        ("file,height_cm\na.dcm,1.8", "between 30 and 250"),
        ("name,view\na.dcm,posterior", "needs a column"),
    ],
)
def test_a_bad_manifest_names_its_row_and_the_remedy(tmp_path, table, words):
    save(dicom(image()), tmp_path / "a.dcm")
    (tmp_path / "m.csv").write_text(table)
    with pytest.raises(scinti.InputError, match=words):
        scinti.load(tmp_path, manifest=tmp_path / "m.csv")


def test_na_is_a_blank_but_for_a_studys_name(tmp_path):
    save(dicom(image()), tmp_path / "a.dcm")
    (tmp_path / "m.csv").write_text("file,study,view,pixel_mm\na.dcm,NA,NA,NA\n")
    (study,) = scinti.load(tmp_path, manifest=tmp_path / "m.csv")
    assert (study.name, study.acquisitions[0].view) == ("NA", "posterior")
