import numpy as np
import pytest

from scinti.lung import analyse
from scinti.simulate.chest import Defect
from scinti.study import Nuclide, Side, View
from tests.lung.chests import PERFUSION, VENTILATION, only, simulate, thinned

KINDS = ("mismatched", "matched", "reverse_mismatched")


@pytest.mark.parametrize("nuclide", [Nuclide.XE133, Nuclide.TC99M, Nuclide.KR81M])
@pytest.mark.parametrize("upright", [False, True])
def test_gravity_scatter_and_noise_are_no_defect(nuclide, upright):
    analysis = analyse(thinned(simulate(ventilation_nuclide=nuclide, upright=upright).study, 0.3))
    assert max(analysis.values[f"{side}_{kind}_pct"] for side in Side for kind in KINDS) < 2
    assert np.nanmedian(analysis.quotient.quotient) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("segment", "zone", "spared"),
    [("right-upper-apical", "upper", "lower"), ("left-lower-posterior", "lower", "upper")],
)
def test_a_segment_is_found_on_its_side_and_in_its_zone(segment, zone, spared):
    side = Side[segment.split("-")[0].upper()]
    values = analyse(simulate(emboli=(Defect(segment),)).study).values
    assert values[f"{side}_{zone}_mismatched_pct"] > 25
    assert values[f"{side}_{spared}_mismatched_pct"] == values[f"{side.other}_mismatched_pct"] == 0
    assert values[f"{side}_mismatch_size_pct"] == values[f"{side}_mismatched_pct"]
    assert values[f"{side.other}_opposite_mismatch_peak_pct"] == values[f"{side}_mismatch_peak_pct"]


def test_a_partial_blockage_has_its_depth():
    """A whole lung with half its perfusion, so that nothing healthy lies in front of the defect or behind it."""
    spec = {"unevenness": 0, "ventilation_nuclide": Nuclide.TC99M, "perfusion_counts": 3e7, "ventilation_counts": 1e7}
    analysis = analyse(simulate(emboli=(Defect("left", 0.5),), **spec).study)
    vq = analysis.quotient
    thick = (vq.labels == Side.LEFT) & (vq.ventilation > 0.5)
    assert np.median(vq.perfusion[thick] / vq.ventilation[thick]) == pytest.approx(0.5, abs=0.03)
    assert analysis.values["left_mismatch_depth_pct"] == pytest.approx(50, abs=7)
    assert analysis.values["left_mismatch_loss_pct"] == pytest.approx(90 - 50, abs=4)


@pytest.mark.parametrize(("vasoconstriction", "kind"), [(1, "matched"), (0, "reverse_mismatched")])
def test_airway_disease_is_no_mismatch(vasoconstriction, kind):
    defects = (Defect("right-lower-superior"), Defect("right-middle"))
    case = simulate(airway_defects=defects, vasoconstriction=vasoconstriction, ventilation_nuclide=Nuclide.KR81M)
    values = analyse(case.study).values
    assert {k for k in KINDS if values[f"right_{k}_pct"] > 5} == {kind}
    assert values["right_mismatched_pct"] == 0


def test_anterior_views_serve_where_there_are_no_posterior_ones():
    images = ((PERFUSION, View.ANTERIOR), (VENTILATION, View.ANTERIOR))
    values = analyse(simulate(images=images, emboli=(Defect("right-middle"),)).study).values
    assert values["right_mismatched_pct"] > 20
    assert values["left_mismatched_pct"] == 0


def test_perfusion_alone_shows_a_defect(healthy):
    ill = simulate(emboli=(Defect("right-lower-superior"), Defect("right-middle")))
    before, after = (analyse(only(case.study, PERFUSION)).values for case in (healthy, ill))
    assert before["right_perfusion_defect_pct"] == after["left_perfusion_defect_pct"] == 0
    assert after["right_perfusion_defect_pct"] > 10
    assert after["right_perfusion_defect_depth_pct"] > 25 > before["right_perfusion_defect_depth_pct"]
