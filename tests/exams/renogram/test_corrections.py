"""Regions that a user hands back."""

import numpy as np
import pytest

import scinti
from scinti.core.errors import InputError
from scinti.core.result import Result
from scinti.core.study import Side
from scinti.exams.renogram.analysis import analyse
from scinti.formats.rois import encoded
from tests.exams.renogram.renograms import assert_true, codes, doubts, simulated, usual


def saved():
    return {name: roi.labels.copy() for name, roi in usual().rois.items()}


def test_untouched_regions_give_the_same_features():
    analysis = analyse(simulated().study, saved())
    assert (analysis.values, analysis.flags) == (usual().values, usual().flags)


def test_given_outlines_are_used_and_the_untouched_regions_follow(tmp_path):
    study, true = simulated().study, simulated().outlines["kidneys"]
    analysis = analyse(study, {"kidneys": true})
    assert np.array_equal(analysis.rois["kidneys"].labels, true)
    scinti.extract(study, save_rois=tmp_path)
    (path,) = tmp_path.glob("*/kidneys.nii.gz")
    path.write_bytes(encoded(analysis.rois["kidneys"], study.acquisitions[0], true)[1])
    expected = Result(study="", organ=None).with_analysis(analysis).features
    assert scinti.extract(study, rois=tmp_path)[0].features == expected
    assert_true(analysis, simulated())


def test_an_erased_kidney_is_absent():
    maps = saved()
    maps["kidneys"][maps["kidneys"] == Side.LEFT] = 0
    assert analyse(simulated().study, maps).values["left_function_pct"] == 0


def test_swapped_labels_are_reviewed():
    swapped = np.array([0, 2, 1], np.uint8)[saved()["kidneys"]]
    assert "sides_doubtful" in doubts(analyse(simulated().study, saved() | {"kidneys": swapped}))


def test_a_region_that_does_not_fit_its_kidney_is_drawn_anew():
    analysis = analyse(simulated().study, {"cortex": np.roll(saved()["cortex"], 12, axis=0)})
    assert "regions_redrawn" in codes(analysis)
    assert analysis.values == usual().values


def test_a_given_cortex_changes_the_cortical_curve_alone():
    analysis = analyse(simulated().study, {"cortex": saved()["kidneys"]})
    assert analysis.values["left_function_pct"] == usual().values["left_function_pct"]
    assert analysis.curves.left.cortex.sum() > 1.5 * usual().curves.left.cortex.sum()


@pytest.mark.parametrize(
    ("maps", "message"),
    [
        ({"liver": np.ones((64, 64))}, "no region called liver"),
        ({"kidneys": np.ones((128, 128))}, "edit the saved map"),
        ({"kidneys": np.full((64, 64), 3)}, "unknown label"),
        ({"heart": np.zeros((64, 64))}, "is empty"),
    ],
)
def test_a_faulty_map_names_its_fault(maps, message):
    with pytest.raises(InputError, match=message):
        analyse(simulated().study, maps)
