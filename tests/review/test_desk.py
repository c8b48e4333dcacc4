import numpy as np
import pydicom
import pytest

import scinti
from scinti.core.study import Side
from tests.department import Screen


def test_a_failed_study_can_be_drawn_from_nothing(samples, tmp_path):
    image, labels = pydicom.dcmread(samples / "dmsa" / "dmsa.dcm"), np.zeros((128, 128), np.uint8)
    labels[45:80, 36:54], labels[45:80, 74:92] = Side.LEFT, Side.RIGHT
    faint = np.broadcast_to(np.choose(labels, [1000, 1060, 1030]), image.pixel_array.shape)
    image.PixelData = np.random.default_rng(0).poisson(faint).astype("<u2").tobytes()
    (tmp_path / "s").mkdir()
    image.save_as(tmp_path / "s" / "a.dcm")
    screen = Screen(tmp_path / "s", tmp_path / "work")
    assert screen.show("s")["status"] == "failed"

    screen.draw("s", "kidneys", labels)
    result = screen.result("s")
    assert result.status == "review"
    assert result.features["left_area_cm2"] == pytest.approx(35 * 18 * 0.32**2)
    assert scinti.extract(tmp_path / "s", work=tmp_path / "work")[0].features == result.features
