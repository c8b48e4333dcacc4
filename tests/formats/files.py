"""Small files to read, in the forms that cameras write."""

import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid

from scinti import Acquisition, Study
from scinti.outputs.nm_images import to_dataset


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def noise(seed=0, frames=1, side=16):
    return np.random.default_rng(seed).integers(1, 200, (frames, side, side))


def image(seed=0, *, view="posterior", tracer="perfusion", durations=(60,), **more):
    more = {"pixel_mm": 4, "nuclide": "Tc-99m"} | more
    return Acquisition(counts=noise(seed, len(durations)), view=view, tracer=tracer, duration_s=durations, **more)


def dicom(*heads, **attributes):
    """One file of patient P1 and study 1.2.1, unless `attributes` say otherwise. None removes one."""
    dataset = to_dataset(heads, Study(acquisitions=heads[:1]))
    given = {"PatientID": "P1", "StudyInstanceUID": "1.2.1", "SOPInstanceUID": generate_uid()} | attributes
    for keyword, value in given.items():
        delattr(dataset, keyword) if value is None else setattr(dataset, keyword, value)
    return dataset


def bare(*heads, **attributes):
    """The same, with no clue to view or tracer."""
    blank = {"DetectorInformationSequence": [Dataset() for _ in heads], "SeriesDescription": "Lungs"}
    dataset = dicom(*heads, **blank | attributes)
    dataset.RadiopharmaceuticalInformationSequence[0].pop("RadiopharmaceuticalCodeSequence", None)
    return dataset


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def window(lower, upper):
    return item(EnergyWindowRangeSequence=[item(EnergyWindowLowerLimit=lower, EnergyWindowUpperLimit=upper)])


def halves(study):
    """A V/Q study's perfusion images, and its ventilation images."""
    return [[a for a in study.acquisitions if a.tracer == tracer] for tracer in ("perfusion", "ventilation")]


def codes(study):
    return [flag.code for flag in study.flags]


def assert_same(read, written):
    """`read` is a study, and `written` the acquisitions that it should have."""
    assert len(read.acquisitions) == len(written)
    for expected in written:
        got = read.find(expected.view, expected.tracer)
        np.testing.assert_array_equal(got.counts, expected.counts)
        np.testing.assert_allclose(got.start_s, expected.start_s, atol=1e-9)
        np.testing.assert_allclose(got.duration_s, expected.duration_s)
        assert got.pixel_mm == expected.pixel_mm
