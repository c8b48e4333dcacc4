import numpy as np
import pytest

from scinti import Acquisition, InputError, Study
from scinti.core.study import SIDES_FROM_BEHIND, Side, View, from_behind

GOOD = {"counts": np.ones((2, 4, 4)), "view": "posterior", "tracer": "MAG3", "duration_s": [10, 20]}


def test_an_acquisition_owns_a_frozen_copy_and_fills_in_its_clock():
    counts = np.ones((2, 4, 4), np.float32)
    acquisition = Acquisition(**GOOD | {"counts": counts, "pixel_mm": 4})
    counts[:] = 9
    assert (acquisition.counts.max(), acquisition.counts.flags.writeable) == (1, False)
    assert (acquisition.start_s.tolist(), acquisition.pixel_mm) == ([0, 10], (4, 4))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"duration_s": None}, "not recorded"),
        ({"duration_s": [10]}, "2 frames but times for 1"),
        ({"duration_s": [10, 0]}, "positive"),
        ({"start_s": [0, 5]}, "overlap"),
        ({"view": "left"}, "one of posterior"),
        ({"counts": np.ones(4)}, "shape"),
    ],
)
def test_an_invalid_acquisition_cannot_be_built(change, words):
    with pytest.raises(InputError, match=words):
        Acquisition(**GOOD | change)


@pytest.mark.parametrize(("tracer", "words"), [(GOOD["tracer"], "more than one"), ("perfusion", "same examination")])
def test_a_study_has_one_organ_and_no_role_twice(tracer, words):
    with pytest.raises(InputError, match=words):
        Study(acquisitions=[Acquisition(**GOOD), Acquisition(**GOOD | {"tracer": tracer})])


def test_timed_images_of_one_view_are_found_in_order():
    late, early = (Acquisition(**GOOD, began_s=began_s) for began_s in (1800, 0))
    assert Study(acquisitions=[late, early]).find_all(early.view) == [early, late]


def test_a_view_is_dicoms_angle_from_the_back_round_by_the_left():
    assert [View.at(angle) for angle in (-360, 30, 90, 540, -40)] == [
        "posterior",
        "lpo",
        "left-lateral",
        "anterior",
        "rpo",
    ]
    assert all(View.at(view.angle_deg) is view for view in View)


def test_the_patients_left_is_on_the_left_from_behind_and_on_the_right_from_in_front():
    sides = np.array(SIDES_FROM_BEHIND)
    assert from_behind(sides, View.POSTERIOR)[0] == from_behind(sides, View.ANTERIOR)[-1] == Side.LEFT
