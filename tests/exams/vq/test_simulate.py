import numpy as np
import pytest

from scinti.core.study import Side, View
from scinti.exams.vq.anatomy import SUBSEGMENTS, Segment
from scinti.exams.vq.simulate.anatomy import grow, segments_of
from scinti.exams.vq.simulate.chest import Build, ChestSpec, Defect, random_case
from scinti.exams.vq.simulate.population import random_spec
from tests.exams.vq.chests import PERFUSION, VENTILATION, simulate


@pytest.fixture(scope="module")
def anatomy():
    return grow(Build(), np.random.default_rng(0))


def halves(case, view, tracer):
    """Counts on the image's left and right."""
    return case.study.find(view, tracer).counts.reshape(128, 2, 64).sum(axis=(0, 2))


def test_a_seed_fixes_the_study():
    one, again, other = (random_case(np.random.default_rng(seed), "chest") for seed in (3, 3, 4))
    assert one.truth == again.truth != other.truth
    assert np.array_equal(one.study.acquisitions[0].counts, again.study.acquisitions[0].counts)


def test_subsegments_fill_two_separate_lungs(anatomy):
    right, left = anatomy.lungs.values()
    assert not (right & left).any()
    assert np.unique(anatomy.subsegment[right | left]).tolist() == list(range(len(Segment) * SUBSEGMENTS))
    assert [len(segments_of(str(side))) for side in Side] == [10, 8]


def test_lobes_have_about_their_volumes_on_ct(anatomy):
    """Supine means from PMC7490509, whose SDs are about 2.5 points."""
    published = {"right-upper": 17.9, "right-middle": 9.3, "right-lower": 26.5, "left-upper": 23.1, "left-lower": 23.2}
    shares = {lobe: 100 * anatomy.region(lobe).sum() / np.sum(anatomy.subsegment >= 0) for lobe in published}
    assert shares == pytest.approx(published, abs=5)


def test_the_right_lung_is_on_the_right_from_behind_and_on_the_left_from_the_front():
    case = simulate(emboli=(Defect("left", 0),))
    back, front = (halves(case, view, PERFUSION) for view in (View.POSTERIOR, View.ANTERIOR))
    assert min(back[1] / back.sum(), front[0] / front.sum()) > 0.9
    assert np.divide(*halves(case, View.POSTERIOR, VENTILATION)) == pytest.approx(1, abs=0.2)
    assert case.truth["true_right_share_pct"] == 100
    assert set(np.unique(case.outlines["perfusion-anterior"][:, :55])) == {0, Side.RIGHT}


def test_the_true_share_follows_from_what_remains():
    whole, halved = (simulate(emboli=emboli).truth["true_right_share_pct"] for emboli in ((), (Defect("right", 0.5),)))
    assert whole == pytest.approx(52.5, abs=2 * 2.1)  # Cheng and others, 2006.
    assert halved == pytest.approx(100 * whole / 2 / (100 - whole / 2), abs=0.01)


def test_counts_are_poisson_around_the_total_asked_for():
    case = simulate(perfusion_counts=500_000, ventilation_counts=100_000)
    for image, total in zip(case.study.acquisitions, (500_000, 500_000, 100_000), strict=True):
        assert image.counts.sum() == pytest.approx(total, abs=4 * total**0.5)


def test_movement_shifts_ventilation_alone():
    still, moved = (simulate(movement_mm=mm).outlines for mm in ((0, 0), (8, -12)))
    assert np.array_equal(moved["perfusion-posterior"], still["perfusion-posterior"])
    assert np.array_equal(moved["ventilation-posterior"], np.roll(still["ventilation-posterior"], (2, -3), (0, 1)))


def test_labels_give_each_side_its_size():
    truth = simulate(emboli=(Defect("left-lower-lateral", part=1),), images=ChestSpec().images[:1]).truth
    expected = {"embolism": 1, "right_embolism": 0, "left_embolism": 1, "left_embolus_size": "subsegmental"}
    assert {name: truth[name] for name in expected} == expected


def test_the_population_holds_the_hard_cases():
    rng = np.random.default_rng(0)
    specs = [random_spec(rng) for _ in range(1000)]
    assert np.mean([bool(spec.emboli) for spec in specs]) == pytest.approx(0.4, abs=0.06)
    traits = {trait for spec in specs for trait in spec.traits}
    assert traits >= {"child", "single-lung", "airway-disease", "hot-spots", "free-tracer", "shunt", "Xe-133", "Kr-81m"}
    places = [(spec, str(getattr(each, "region", None) or each.side)) for spec in specs for each in spec.emboli]
    assert not any(place.startswith(str(spec.absent)) for spec, place in places if spec.absent)


def test_an_unknown_region_is_refused():
    with pytest.raises(ValueError, match="no lung, lobe or segment"):
        segments_of("left-middle")
