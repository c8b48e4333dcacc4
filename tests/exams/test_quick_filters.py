"""Our quick forms of library functions give what the libraries give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from scinti.exams.imaging.masks import gaussian, quantile
from scinti.exams.imaging.resampling import interpolated

IMAGE = np.random.default_rng(0).random((9, 12), np.float32)


@given(st.floats(0, 1), st.integers(1, IMAGE.size))
def test_quantile(share, size):
    values = IMAGE.ravel()[:size]
    assert quantile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-5)


@given(st.floats(-3, 15), st.floats(-3, 15))
def test_interpolation(row, column):
    place = np.array([[row], [column]])
    expected = ndimage.map_coordinates(IMAGE, place, order=1, mode="nearest")
    assert interpolated(IMAGE[None], place)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("orders", [(0, 0), (2, 0), (0, 2)])
def test_gaussian(orders):
    assert gaussian(IMAGE, 1.3, orders) == pytest.approx(ndimage.gaussian_filter(IMAGE, 1.3, orders), abs=1e-5)
