import numpy as np

from scinti.exams.imaging.masks import bridge, water


def test_water_fills_valleys_but_not_slopes():
    assert water(np.array([0.0, 3, 1, 2, 5, 4, 1])).tolist() == [0, 0, 2, 1, 0, 0, 0]


def test_a_bridge_spans_a_pit_in_a_slope():
    slope = np.add.outer(np.arange(9.0), 2 * np.arange(9))
    pitted = slope.copy()
    pitted[3:6, 3:6] = 0
    assert bridge(pitted, 3)[4, 4] == slope[4, 4]
