"""What is not lungs fails."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from scinti.core.errors import AnalysisError
from scinti.core.study import Acquisition, Study
from scinti.exams.vq.analysis import analyse
from tests.exams.vq import others
from tests.exams.vq.chests import changed, doubts

ROWS, COLUMNS = np.indices((128, 128)) - 63.5
NOT_LUNGS = {
    "flood": np.full((128, 128), 50),
    "room background": np.full((128, 128), 0.3),
    "point source": 1e4 * (np.hypot(ROWS, COLUMNS) < 2),
    "disc": 100 * (np.hypot(ROWS, COLUMNS) < 40),
    "bars": 100 * (np.sin(COLUMNS) > 0),
    "kidneys": 100 * (np.hypot(ROWS / 14, (np.abs(COLUMNS) - 17) / 7) < 1) + 1,
}


def alone(counts, pixel_mm=4.0):
    return Study(acquisitions=[Acquisition(counts=counts, view="posterior", tracer="perfusion", pixel_mm=pixel_mm)])


@pytest.mark.parametrize("pixel_mm", [4.0, None])
@pytest.mark.parametrize("name", NOT_LUNGS)
def test_other_images_fail(name, pixel_mm):
    with pytest.raises(AnalysisError, match="not a lung scan"):
        analyse(alone(np.random.default_rng(0).poisson(NOT_LUNGS[name]), pixel_mm))


def test_one_such_image_fails_the_study(healthy):
    front, *rest = healthy.study.acquisitions
    with pytest.raises(AnalysisError, match="not a lung scan"):
        analyse(replace(healthy.study, acquisitions=[replace(front, counts=NOT_LUNGS["flood"]), *rest]))


@pytest.mark.parametrize("pixel_mm", [0.4, 12])
def test_a_pixel_size_that_no_chest_fits_fails(healthy, pixel_mm):
    with pytest.raises(AnalysisError, match="which no lung is"):
        analyse(changed(healthy.study, pixel_mm=pixel_mm))


def test_a_thumbnail_fails():
    with pytest.raises(AnalysisError, match="too coarse"):
        analyse(alone(np.ones((16, 16))))


@pytest.mark.filterwarnings("error")
@given(blocks=arrays(int, (8, 8), elements=st.integers(0, 1000)).filter(np.any))
def test_a_chequerboard_is_never_ok(blocks):
    try:
        analysis = analyse(alone(np.kron(blocks, np.ones((8, 8))), 8.0))
    except AnalysisError:
        return
    assert doubts(analysis)


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("draw", others.OTHERS)
def test_another_organ_is_never_ok(draw, sized):
    for seed in range(8):
        counts, pixel_mm = draw(np.random.default_rng(seed))
        with suppress(AnalysisError):
            assert doubts(analyse(alone(counts, pixel_mm if sized else None)))


@pytest.mark.parametrize("draw", [others.thyroid, others.brain, others.liver_and_spleen])
def test_an_organ_of_another_size_or_shape_fails(draw):
    with pytest.raises(AnalysisError, match="not a lung scan"):
        analyse(alone(*draw(np.random.default_rng(0))))
