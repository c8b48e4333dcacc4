"""Flags that no other test names, each from the situation that it is for."""

import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest

import scinti
from tests.department import SAMPLES, image
from tests.formats import files
from tests.formats.files import codes, save
from tests.models import tables

DMSA, RENOGRAM = "dmsa/dmsa.dcm", "renogram-baseline/renogram.dcm"


@pytest.fixture(scope="module")
def measured(samples):
    return scinti.extract(samples / "renogram-captopril")[0]


def changed(result, **features):
    return replace(result, features={**result.features, **features})


def test_a_broken_file_beside_half_a_study(samples, tmp_path):
    folder = shutil.copytree(samples / "vq-normal", tmp_path / "study")
    (ventilation,) = folder.glob("vent*")
    ventilation.write_bytes(ventilation.read_bytes()[:200])
    assert ["unreadable_neighbour" in codes(each) for each in scinti.extract(folder) if not each.error] == [True]


def test_a_description_that_contradicts_the_agent(tmp_path):
    dataset = files.dicom(files.image(), SeriesDescription="Lung ventilation")
    (study,) = scinti.load(save(dataset, tmp_path / "a.dcm"))
    assert (study.acquisitions[0].tracer, codes(study)) == ("perfusion", ["tracer_disputed"])


def test_outlines_that_are_edited_or_absent(samples, tmp_path):
    scinti.extract(samples / "dmsa", save_rois=tmp_path)
    saved = nibabel.load(path := tmp_path / "dmsa" / "kidneys.nii.gz")
    labels = np.asarray(saved.dataobj).copy()
    labels[tuple(np.argwhere(labels)[:3].T)] = 0
    nibabel.save(nibabel.Nifti1Image(labels, saved.affine, saved.header), path)
    edited, other = scinti.extract([samples / "dmsa", samples / "vq-normal"], rois=tmp_path)
    assert ("rois_edited" in codes(edited), "rois_not_found" in codes(other)) == (True, True)


def test_a_review_that_was_typed_into_a_table(measured):
    (prediction,) = scinti.predict(scinti.to_frame(measured).assign(status="review"))
    assert (prediction.status, "marked_for_review" in codes(prediction)) == ("review", True)


@pytest.mark.parametrize(
    ("features", "code"),
    [
        ({"right_pat_min": None}, "inputs_estimated"),
        ({"left_function_pct": 12.0, "right_function_pct": 88.0}, "small_poor_kidney"),
    ],
)
def test_what_a_model_doubts(measured, features, code):
    (sound,), (doubted,) = scinti.predict(measured), scinti.predict(changed(measured, **features))
    assert (sound.status, code in codes(sound), code in codes(doubted)) == ("ok", False, True)


def test_an_input_beyond_the_healthy_end_of_the_training_range(measured):
    table = tables.kidneys()
    model, shortest = scinti.train(table.assign(right_tmax_min=table["right_tmax_min"] + 12), recipe="captopril"), 8.0
    assert "unusual_inputs" in codes(*scinti.predict(changed(measured, right_tmax_min=shortest), model=model))


def test_a_study_that_the_model_was_trained_on():
    table = tables.kidneys()
    seen, *_ = scinti.predict(table, model=scinti.train(table, recipe="captopril"))
    assert "seen_in_training" in codes(seen)


def test_a_baseline_renogram_gets_no_likelihood(tmp_path):
    (prediction,) = scinti.predict(save(image(RENOGRAM, SeriesDescription="Renogram pre captopril"), tmp_path / "a"))
    assert (prediction.likelihood_pct, {"baseline_study", "no_likelihood"} <= set(codes(prediction))) == (None, True)


def test_two_renograms_with_no_word_of_captopril_and_no_dates(samples, measured):
    (first,) = scinti.extract(samples / "renogram-baseline")
    comparison = scinti.compare(replace(first, study="a"), replace(measured, study="b"))
    assert (comparison.probability, {"no_captopril_named", "order_as_given"} <= set(codes(comparison))) == (None, True)


def test_a_folder_of_studies_that_name_no_patient(tmp_path):
    for k in range(2):
        dataset = image(DMSA, patient=str(k), days_later=400 * k, PatientID="", PatientName="")
        save(dataset, tmp_path / "patient" / f"{k}.dcm")
    assert "patient_unconfirmed" in codes(scinti.compare(tmp_path / "patient"))


def test_the_node_waits_for_perfusion(department):
    (ventilation,) = (path.name for path in (SAMPLES / "vq-normal").glob("vent*"))
    department.receive(image(f"vq-normal/{ventilation}")).work()
    assert "waiting_for_images" in codes(*scinti.extract(department.folder, work=department.folder))


def test_images_that_turn_up_under_another_patient(department):
    department.receive(image(DMSA)).work()
    department.receive(image(DMSA, PatientID="OTHER")).work()
    results = scinti.extract(department.folder, work=department.folder)
    assert sorted("refiled" in codes(each) for each in results) == [False, True]


def test_a_rejection_is_named_when_the_images_come_under_another_patient(department):
    department.receive(image(DMSA)).work()
    screen = department.screen()
    screen.sign(*screen.worklist(), "rejected")
    department.receive(image(DMSA, PatientID="OTHER")).work()
    results = scinti.extract(department.folder, work=department.folder)
    assert "review" in [each.status for each in results if "decided_for_another_patient" in codes(each)]
