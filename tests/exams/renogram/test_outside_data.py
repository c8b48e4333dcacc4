"""Studies from a simulator that shares no code with ours, and real files that are no renograms."""

import csv

import numpy as np
import pydicom
import pytest

import scinti
from scinti.core.study import Acquisition, Side, Study
from scinti.exams.renogram.analysis import analyse
from tests.exams.renogram.renograms import dice, doubts


def test_the_check_cohort(shared_data):
    cohort = shared_data / "check" / "renal"
    outlines, reviewed = np.load(cohort / "outlines.npz"), []
    for truth in csv.DictReader((cohort / "truth.csv").read_text().splitlines()):
        name = truth["study"]
        analysis = analyse(*scinti.load(cohort / "studies" / name))
        values, true, drawn = analysis.values, outlines[f"{name}/kidneys"], analysis.rois["kidneys"].labels
        reviewed.append(bool(doubts(analysis)))
        stated = 2 * sd if isinstance(sd := values["left_function_sd_pct"], float) else 0
        error = abs(values["left_function_pct"] - float(truth["left_function_pct"]))
        assert error <= (5 if reviewed[-1] else max(3, stated)), name
        assert abs(values["time_zero_s"] - float(truth["time_zero_s"])) <= 20, name
        for side in Side:
            if not truth[f"{side}_tmax_min"]:
                assert not np.any(drawn == side), name
                continue
            assert dice(drawn == side, true == side) >= 0.85, name
            first_min, last_min = (float(truth[f"{side}_peak_{end}_min"]) for end in ("from", "to"))
            assert first_min - 0.5 <= values[f"{side}_tmax_min"] <= last_min + 0.5, name
            for feature, limit in {"min20_max": 0.05, "pat_min": 1, "ptt_min": 0.75}.items():
                assert abs(values[f"{side}_{feature}"] - float(truth[f"{side}_{feature}"])) <= limit, (name, feature)
    assert np.mean(reviewed) <= 0.2


def test_only_the_dmsa_scan_gives_kidney_features(shared_data):
    results = scinti.extract(sorted((shared_data / "cameras").iterdir()), organ="kidney", view="posterior", pixel_mm=4)
    assert results
    assert [result.study for result in results if result.organ == "kidney" and result.features] == [
        "kidney-static-adac"
    ]


def test_a_count_rate_test_is_no_renogram_whatever_its_times(shared_data):
    counts = pydicom.dcmread(shared_data / "cameras" / "dynamic-mediso.dcm").pixel_array
    image = Acquisition(counts=counts, view="posterior", tracer="mag3", pixel_mm=4, duration_s=np.full(30, 45))
    with pytest.raises(scinti.AnalysisError):
        analyse(Study(acquisitions=(image,)))
