"""A liver-shunt study: most of the particles lie in the liver, just below the right lung."""

import numpy as np
import pytest

from scinti.core.study import FACING, Side
from scinti.exams.vq.analysis import analyse
from scinti.exams.vq.simulate.chest import Defect
from tests.exams.vq.chests import PERFUSION, bounds, changed, codes, doubts, only, simulate

BOTH_VIEWS = tuple((PERFUSION, view) for view in FACING)


def with_liver(case, share_in_lungs):
    """An ellipsoid of 13 × 18 cm, whose top touches the right lung's base."""
    _, bottom, first, last = bounds(case, Side.RIGHT)
    pixel_mm = case.study.acquisitions[0].pixel_mm[0]

    def added(counts):
        rows, columns = np.indices(counts.shape)
        down_mm, across_mm = (rows - bottom) * pixel_mm - 65, (columns - (first + last) / 2) * pixel_mm + 20
        liver = np.sqrt(np.maximum(1 - (down_mm / 65) ** 2 - (across_mm / 90) ** 2, 0))
        return counts + np.rint(liver * counts.sum() / liver.sum() * (1 / share_in_lungs - 1))

    return changed(only(case.study, PERFUSION), added)


@pytest.mark.parametrize("share_in_lungs", [0.7, 0.4, 0.1])
def test_a_liver_below_the_lung_is_left_out(healthy, share_in_lungs):
    analysis = analyse(with_liver(healthy, share_in_lungs))
    assert analysis.values["right_share_pct"] == pytest.approx(healthy.truth["true_right_share_pct"], abs=1.5)
    assert "liver_left_out" in codes(analysis)
    assert not doubts(analysis)


@pytest.mark.parametrize("liver", [0.3, 1.5, 4])
def test_a_liver_that_overlaps_the_lung_is_doubted(liver):
    assert "may_include_liver" in doubts(analyse(simulate(liver=liver, images=BOTH_VIEWS).study))


def test_a_left_lung_with_no_base_leaves_the_right_one_whole():
    emboli = (Defect("left-lower", 0), Defect("left-upper-inferior-lingular", 0))
    case = simulate(emboli=emboli, images=BOTH_VIEWS)
    assert analyse(case.study).values["right_share_pct"] == pytest.approx(case.truth["true_right_share_pct"], abs=2)


def test_the_users_outline_overrules_the_liver(healthy):
    study = with_liver(healthy, 0.4)
    found = analyse(study)
    rois = {name: roi.labels.copy() for name, roi in found.rois.items()}
    assert analyse(study, rois).values == found.values
    image, labels = found.rois["perfusion-posterior"].image, rois["perfusion-posterior"]
    labels[image > image.max() / 2] = Side.RIGHT
    total = analyse(study, rois).values["right_perfusion_posterior_total_counts"]
    assert total == pytest.approx(image[labels == Side.RIGHT].sum())
