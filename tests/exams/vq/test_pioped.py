import pytest

from scinti.core.errors import InputError
from scinti.exams.vq.features import PIOPED_INPUTS
from scinti.exams.vq.predict.pioped import FINDINGS, code

NORMAL = dict.fromkeys(FINDINGS, 0)


def test_findings_become_21_variables():
    coded = code(NORMAL | {"left_lower_perfusion": 3, "effusion": 2, "patient": 7})
    assert (len(coded), tuple(coded)) == (21, PIOPED_INPUTS)
    assert {name: value for name, value in coded.items() if value} == {"left_lower_perfusion": 3, "effusion": 2}


@pytest.mark.parametrize(("right", "left", "symmetry"), [(0, 0, 0), (3, 1, 1), (2, 2, 2), (0, 4, 3)])
def test_symmetry_is_coded_as_eng_did(right, left, symmetry):
    coded = code(NORMAL | {"right_mismatched_subsegments": right, "left_mismatched_subsegments": left})
    assert (coded["mismatched_subsegments"], coded["mismatch_symmetry"]) == (right + left, symmetry)


@pytest.mark.parametrize(
    ("name", "value"),
    [("right_upper_ventilation", 5), ("left_middle_radiograph", 1.5), ("effusion", 4), ("effusion", float("nan"))],
)
def test_a_grade_off_the_scale_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        code(NORMAL | {name: value})


def test_an_absent_finding_is_not_taken_as_normal():
    with pytest.raises(InputError, match="lack effusion"):
        code({name: 0 for name in FINDINGS if name != "effusion"})
