from dataclasses import replace

import numpy as np
import pydicom
import pytest

import scinti
from scinti.core.study import View
from scinti.exams.dmsa.simulate import DmsaSpec, simulate
from scinti.exams.renogram.simulate.spec import KidneySpec, RenogramSpec

KIDNEYS = {
    "healthy": KidneySpec(),
    "scarred": KidneySpec(clearance_ml_min=60, length_mm=85, width_mm=44, scars=3),
    "dilated": KidneySpec(clearance_ml_min=90, dilation=2, length_mm=125, width_mm=68),
    "deep": KidneySpec(depth_mm=90),
    "absent": None,
}


def scanned(left=KIDNEYS["healthy"], **changes):
    return simulate(DmsaSpec(patient=RenogramSpec(left=left, offset_mm=(40, 0)), **changes), np.random.default_rng(0))


@pytest.mark.parametrize("kind", KIDNEYS)
def test_relative_function_is_true(kind):
    case = scanned(KIDNEYS[kind])
    (result,) = scinti.extract(case.study)
    assert (result.exam, result.status) == ("dmsa", "ok")
    assert result.features["left_function_pct"] == pytest.approx(case.truth["true_left_function_pct"], abs=3)


def test_sizes_are_true_and_one_view_is_said_to_be_one():
    (result,) = scinti.extract(scanned(views=(View.POSTERIOR,)).study)
    assert "posterior_only" in [flag.code for flag in result.flags]
    assert result.features["left_length_mm"] == pytest.approx(KidneySpec.length_mm, rel=0.1)
    assert sum(result.features[f"left_{third}_third_pct"] for third in ("upper", "middle", "lower")) == pytest.approx(
        100
    )


def test_exchanged_views_are_not_ok():
    study = scanned(KIDNEYS["scarred"]).study
    one, other = study.acquisitions
    exchanged = replace(study, acquisitions=(replace(one, view=other.view), replace(other, view=one.view)))
    assert scinti.extract(exchanged)[0].status == "review"


@pytest.mark.parametrize("words", ["DMSA", "Nierenszintigraphie DMSA", "Renal cortical scan", "Tc-99m succimer"])
def test_it_is_recognised_and_gets_no_likelihood_without_failing(samples, tmp_path, words):
    image = pydicom.dcmread(next((samples / "dmsa").glob("*.dcm")))
    image.SeriesDescription = words
    image.save_as(tmp_path / "a.dcm")
    (prediction,) = scinti.predict(tmp_path)
    assert (prediction.status, prediction.likelihood_pct) == ("ok", None)
    assert "no bundled model applies to a DMSA scan" in prediction.flags[-1].message


def test_the_real_scan(shared_data):
    (result,) = scinti.extract(shared_data / "cameras" / "kidney-static-adac.dcm")
    assert result.features["left_function_pct"] == pytest.approx(39.7, abs=1.5)
