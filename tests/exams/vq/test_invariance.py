"""How the patient was imaged must not change what is measured."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from scinti.core.study import Side
from scinti.exams.vq.analysis import analyse
from scinti.exams.vq.simulate.chest import Defect
from scinti.phantoms.camera import Camera
from tests.exams.vq.chests import (
    PERFUSION,
    VENTILATION,
    binned,
    changed,
    codes,
    doubts,
    reason,
    simulate,
    split,
    thinned,
)

TOLERANCES = {
    "share_pct": 0.5,
    "upper_share_pct": 1,
    "lower_share_pct": 1,
    "area_ratio": 0.06,
    "axis_ratio": 0.06,
    "count_density": 8,
    "count_cv": 0.03,
    "centroid_fraction": 0.025,
    "centroid_ratio": 0.06,
    "mismatched_pct": 4,
    "mismatch_peak_pct": 4,
}


def assert_alike(analysis, original):
    assert not doubts(analysis)
    for side in Side:
        for name, tolerance in TOLERANCES.items():
            name = f"{side}_{name}"
            assert analysis.values[name] == pytest.approx(original.values[name], abs=tolerance), name


CHANGES = {
    "64": lambda study: binned(study, 2, 2),
    "256": lambda study: split(study, 2),
    "512": lambda study: split(study, 4),
    "perfusion on 1024": lambda study: split(study, 8, PERFUSION),
    "ventilation on 64": lambda study: binned(study, 2, 2, VENTILATION),
    "wide pixels": lambda study: binned(study, 1, 2),
    "tall pixels": lambda study: binned(study, 2, 1),
    "a quarter of the counts": lambda study: thinned(study, 0.25),
    "scaled counts": lambda study: changed(study, lambda counts: counts / counts.max()),
    "a wider field": lambda study: changed(study, lambda counts: np.pad(counts, ((10, 50), (40, 0)))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_matrix_and_counts(embolic, found, change):
    analysis = analyse(CHANGES[change](embolic.study))
    assert_alike(analysis, found)
    for name in ("left_perfusion_posterior_area_cm2", "left_ventilation_posterior_axis_mm"):
        assert analysis.values[name] == pytest.approx(found.values[name], rel=0.06)


@pytest.mark.parametrize("pixel_mm", [2.8, 3.0, 5.5])
def test_zoom(found, pixel_mm):
    assert_alike(analyse(simulate(emboli=(Defect("right-lower"),), camera=Camera(pixel_mm=pixel_mm)).study), found)


@given(position=st.tuples(*[st.integers(-15, 15)] * 2), movement=st.tuples(*[st.integers(-8, 8)] * 2))
def test_position_and_movement_between_the_scans(embolic, found, position, movement):
    study = changed(embolic.study, lambda counts: np.roll(counts, position, (0, 1)))
    assert_alike(analyse(changed(study, lambda counts: np.roll(counts, movement, (0, 1)), VENTILATION)), found)


def test_a_turn_between_the_scans_is_no_mismatch(healthy):
    analysis = analyse(changed(healthy.study, lambda c: ndimage.rotate(c, 6, order=0, reshape=False), VENTILATION))
    assert [analysis.values[f"{side}_mismatched_pct"] for side in Side] == [0, 0]


def test_a_mirrored_study_swaps_right_and_left(embolic, found):
    mirrored = analyse(changed(embolic.study, np.fliplr))
    for side in Side:
        for name, value in found.values.items():
            # The two lungs' lobes and segments are not alike.
            if name.startswith(str(side)) and "_lobe_" not in name and "segment" not in name:
                swapped = mirrored.values[name.replace(str(side), str(side.other), 1)]
                assert swapped == (pytest.approx(value, rel=0.02, abs=0.02) if isinstance(value, float) else value), (
                    name
                )


def test_without_a_pixel_size_only_lengths_are_missing(embolic, found):
    analysis = analyse(changed(embolic.study, pixel_mm=None))
    assert_alike(analysis, found)
    assert codes(analysis) == {"same_zoom_assumed"}
    assert "--pixel-mm" in reason(analysis, "left_perfusion_posterior_area_cm2")


def test_different_matrices_cannot_be_compared_without_a_pixel_size(embolic, found):
    analysis = analyse(changed(binned(embolic.study, 2, 2, VENTILATION), pixel_mm=None))
    assert analysis.values["right_share_pct"] == pytest.approx(found.values["right_share_pct"], abs=0.5)
    assert all("--pixel-mm" in reason(analysis, name) for name in ("right_area_ratio", "right_mismatched_pct"))


def test_a_smaller_outline_is_no_other_zoom_if_the_pixels_and_the_borders_agree(healthy, monkeypatch):
    monkeypatch.setattr("scinti.exams.vq.check.tracer_pair.differ_in_scale", lambda *_: True)
    assert doubts(analyse(healthy.study)) == set()
    assert doubts(analyse(changed(healthy.study, pixel_mm=None))) == {"outlines_disagree"}


def test_a_wrong_pixel_size_on_one_scan_is_doubted(healthy):
    assert "outlines_disagree" in doubts(analyse(changed(healthy.study, tracer=VENTILATION, pixel_mm=5.0)))
