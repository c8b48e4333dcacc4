import pickle

import pydicom
import pytest

import scinti
from tests.models.tables import CUSTOM, binormal


def test_results_turn_into_frames_draw_and_print_briefly(samples):
    results = scinti.extract([samples / "dmsa", samples / "vq-normal"])
    frame = scinti.to_frame(results).set_index("study")
    assert frame.right_function_pct["dmsa"] == results[0].features["right_function_pct"]
    assert scinti.to_frame(scinti.predict(results)).likelihood_pct.isna().tolist() == [True, False]
    assert all(figure.axes for figure in scinti.figures(results, "dmsa").values())
    assert len(repr(results)) < 200
    assert b"Phantom" not in pickle.dumps(results)
    with pytest.raises(scinti.InputError, match="name one study"):
        scinti.figures(results)


def test_so_do_evaluations():
    evaluation = scinti.evaluate(binormal(), repeats=1, **CUSTOM)
    assert scinti.to_frame(evaluation).score.tolist() == ["network", "logistic", "threshold"]
    assert scinti.figures(evaluation).keys() >= {"roc", "calibration", "decision-curve"}
    assert len(repr(evaluation)) < 200


@pytest.mark.parametrize(("age", "expected"), [("047Y", 47), ("006M", 0.5), ("097Y", 90)])
def test_age_and_sex_come_from_headers_only_on_request(samples, tmp_path, age, expected):
    image = pydicom.dcmread(next((samples / "dmsa").glob("*.dcm")))
    image.PatientAge, image.PatientSex = age, "F"
    image.save_as(tmp_path / "dmsa.dcm")
    assert "age_years" not in scinti.extract(tmp_path)[0].features
    features = scinti.extract(tmp_path, demographics=True)[0].features
    assert (features["age_years"], features["male"]) == (expected, 0)
    table = binormal().assign(age_years=lambda t: 50 + 15 * t.a, sex=list("FM") * 60)
    model = scinti.train(table, recipe="custom", label="ill", inputs=["age_years", "sex"], method="logistic")
    (typed,) = scinti.predict(table[:1].assign(age_years=expected), model=model)
    assert scinti.predict(tmp_path, model=model)[0].likelihood_pct == typed.likelihood_pct is not None


def test_analyse_keeps_images_outlines_and_curves(samples):
    found, (result,) = scinti.analyse(samples / "renogram-baseline"), scinti.extract(samples / "renogram-baseline")
    assert found.to_dict() == result.to_dict()
    image, kidneys = found.images["kidneys"], found.outlines["kidneys"]
    assert image[kidneys > 0].mean() > 3 * image.mean()
    peak_s = found.curves.set_index("start_s")["left_kidney_cps"].idxmax() - found.features["time_zero_s"]
    assert peak_s / 60 == pytest.approx(found.features["left_tmax_min"], abs=1)
    assert found.figures().keys() == scinti.figures(result).keys() == scinti.figures(found).keys()
    with pytest.raises(scinti.InputError, match="name one study"):
        scinti.analyse(samples)


def test_analyse_of_a_static_study_has_no_curves(samples):
    found = scinti.analyse(samples / "vq-spect")
    assert (found.curves.empty, found.images["perfusion-spect"].ndim) == (True, 3)
    assert found.outlines["perfusion-posterior"].shape == found.images["perfusion-posterior"].shape
