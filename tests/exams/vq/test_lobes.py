from dataclasses import replace
from functools import cache

import pytest

import scinti
from scinti.core.study import FACING, Nuclide, View
from scinti.exams.vq.analysis import analyse
from scinti.exams.vq.anatomy import Lobe
from scinti.exams.vq.simulate.spec import Defect, images_of
from scinti.outputs.nm_images import write_study
from tests.exams.vq.chests import PERFUSION, codes, doubts, only, simulate


@cache
def eight(*regions, **spec):
    images = images_of(list(View), Nuclide.TC99M)
    return simulate(emboli=tuple(map(Defect, regions)), ventilation_nuclide=Nuclide.TC99M, images=images, **spec)


@pytest.mark.parametrize("ill", list(Lobe))
def test_an_embolus_is_found_in_its_lobe_and_shares_are_true(ill):
    case = eight(str(ill))
    found = analyse(case.study)
    for lobe in Lobe:
        share, mismatch = (f"{lobe.prefix}_{name}_pct" for name in ("share", "mismatch"))
        assert found.values[share] == pytest.approx(case.truth[f"true_{share}"], abs=5)
        assert found.values[mismatch] > 50 if lobe is ill else found.values[mismatch] < 10
    assert sum(found.values[f"{lobe.prefix}_share_pct"] for lobe in Lobe) == pytest.approx(100)
    assert found.values["vascular_obstruction_pct"] == pytest.approx(case.truth["true_vascular_obstruction_pct"], abs=5)
    assert f"{ill.replace('-', ' ')} lobe" in " ".join(found.findings)


@pytest.mark.parametrize("segment", ["right-middle-medial", "left-upper-inferior-lingular"])
def test_an_anterior_segment_shows_as_mismatch(segment):
    assert analyse(eight(segment).study).values[f"{segment.partition('-')[0]}_mismatched_pct"] > 0


def test_a_matched_defect_is_no_obstruction():
    assert analyse(eight(sick_lobes=(Defect("right-upper", 0.1),)).study).values["vascular_obstruction_pct"] < 2


def test_files_give_all_sixteen_images_and_the_same_numbers(tmp_path):
    study = eight("right-middle").study
    write_study(study, tmp_path)
    assert {(a.tracer, a.view) for a in scinti.load(tmp_path)[0].acquisitions} == {
        (a.tracer, a.view) for a in study.acquisitions
    }
    assert scinti.extract(tmp_path)[0].features == scinti.extract(study)[0].features


def test_exchanged_obliques_are_not_trusted():
    study, other = eight("right-lower").study, {View.LPO: View.RPO, View.RPO: View.LPO}
    exchanged = replace(study, acquisitions=[replace(a, view=other.get(a.view, a.view)) for a in study.acquisitions])
    assert "turned_views_doubtful" in doubts(analyse(exchanged))


def test_aerosol_under_the_perfusion_is_subtracted():
    clean, found = (
        analyse(eight("right-lower").study),
        analyse(eight("right-lower", leftover_aerosol=0.3, timed=True).study),
    )
    assert "leftover_subtracted" in codes(found)
    assert found.values["right_share_pct"] == pytest.approx(clean.values["right_share_pct"], abs=0.7)


def test_a_lobe_never_costs_more_than_its_lung():
    study = only(
        simulate(sick_lobes=tuple(Defect(f"right-{n}", 0.12) for n in ("upper", "middle", "lower"))).study, PERFUSION
    )

    def after(parts):
        return analyse(replace(study, settings=scinti.Settings(fev1=2.0, dlco=80, resect=parts))).values

    lung, two, one = after("right"), after("RLL,RML"), after("right-lower")
    assert lung["predicted_fev1"] < two["predicted_fev1"] < one["predicted_fev1"] < 2
    assert one["predicted_dlco"] == pytest.approx(80 * (1 - one["right_lower_lobe_share_pct"] / 100))
    assert two["predicted_fev1_by_segments"] == pytest.approx(2 * (1 - 7 / 19))


def test_perfusion_alone_knows_where_a_lost_apex_was():
    case = simulate(emboli=(Defect("right-upper", 0.02),))
    both, alone = analyse(case.study).values, analyse(only(case.study, PERFUSION)).values
    for zone in ("upper", "lower"):
        assert alone[f"right_{zone}_share_pct"] == pytest.approx(both[f"right_{zone}_share_pct"], abs=3)


def test_a_stomach_is_no_part_of_the_left_lung():
    case = simulate(free_tracer=0.15, stomach_lower=-0.15, images=tuple((PERFUSION, view) for view in FACING))
    assert analyse(case.study).values["right_share_pct"] == pytest.approx(case.truth["true_right_share_pct"], abs=1.5)


def test_the_real_scans_lobes_are_plausible(shared_data):
    (result,) = scinti.extract(sorted((shared_data / "cameras").glob("lung-*")))
    shares = [result.features[f"{lobe.prefix}_share_pct"] for lobe in Lobe]
    assert all(5 < share < 35 for share in shares)
    assert min(shares) == result.features["right_middle_lobe_share_pct"]
