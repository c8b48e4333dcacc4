"""Real cameras' files, against the answers published with them."""

import shutil

import pytest

import scinti

IMAGES = {
    "lung-perfusion-siemens.dcm": [("anterior", 877_521), ("posterior", 718_967)],
    "kidney-static-adac.dcm": [("posterior", 756_593)],
    "bars-mediso.dcm": [("posterior", 533_338)],
    "dynamic-mediso.dcm": [("right-lateral", 9_188_551)],
    "background-siemens.dcm": [(None, 5855), (None, 4693)],
    "Tc99m_20percent_energy.hdr": [(None, pytest.approx(20_744.2, abs=0.05))],
    **{f"bone-ge-{form}.dcm": [("anterior", 3_596_452)] for form in ("jpeg-lossless", "jpeg2000", "jpeg-ls", "rle")},
}


@pytest.fixture(scope="module")
def cameras(shared_data):
    return shared_data / "cameras"


@pytest.fixture(scope="module")
def inspected(cameras):
    rows = scinti.inspect(cameras)
    return lambda name: [row for row in rows if row["file"].endswith(name)]


@pytest.mark.parametrize("name", IMAGES)
def test_views_and_counts(inspected, name):
    assert [(row["view"], row["counts"]) for row in inspected(name)] == IMAGES[name]


def test_times_and_refusals(inspected):
    assert inspected("adac.dcm")[0]["duration_s"] == [600]
    assert inspected("dynamic-mediso.dcm")[0]["start_s"] == list(range(30))
    assert "SPECT" in inspected("spect.dcm")[0]["note"]
    assert "JPEG Extended" in inspected("lossy.dcm")[0]["error"]


def test_the_lung_scan_needs_no_option_and_no_telling_name(cameras, tmp_path):
    (result,) = scinti.extract(shutil.copy(cameras / "lung-perfusion-siemens.dcm", tmp_path / "a"))
    assert result.status == "ok"
    assert result.features["right_share_pct"] == pytest.approx(50.3, abs=1.5)
    assert "no ventilation" in result.missing["right_area_ratio"]


@pytest.mark.parametrize("told", ["", "lung,posterior,perfusion", "kidney,posterior,mag3"])
def test_no_other_file_yields_features_whatever_it_is_called(cameras, tmp_path, told):
    others = [name for name in IMAGES if not name.startswith("lung") and "ge-jpeg" not in name]
    others = [name for name in others if told or "kidney-static" not in name]  # Left to itself, it is a DMSA scan.
    (tmp_path / "m.csv").write_text("file,organ,view,tracer\n" + "".join(f"{cameras / n},{told}\n" for n in others))
    results = scinti.extract([cameras / name for name in others], manifest=tmp_path / "m.csv")
    assert [(result.status, result.features) for result in results] == [("failed", {})] * len(others)
    assert not any("broke down" in result.error for result in results)
