"""Writing a picture back into the study that it came from."""

import hashlib
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom.uid import generate_uid

from .. import __version__
from ..study import Organ
from .atomic import replacing, require_ours
from .dicom import BODY_PARTS, PRODUCER
from .dicom_header import open_dataset, text

DESCRIPTION = "scinti results, for research"
SERIES_NUMBER = 9001  # After the camera's own series.
# What files a picture under its patient and study. The first are required, though they may be empty.
_REQUIRED = (
    "PatientName PatientID PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime "
    "ReferringPhysicianName"
)
_OPTIONAL = "IssuerOfPatientID StudyDescription"


def write_capture(path: Path, rgb: NDArray[np.uint8], source: Path, organ: Organ) -> None:
    """The same picture gets the same UIDs, so that sending it twice leaves one copy in the archive."""
    import highdicom

    require_ours(path, DESCRIPTION)
    with warnings.catch_warnings(action="ignore"):  # They quote the patient's name.
        original = open_dataset(source)
        identity = [text(original, "SOPInstanceUID"), hashlib.sha256(rgb.tobytes()).hexdigest()]
        capture = highdicom.sc.SCImage(
            pixel_array=rgb,
            photometric_interpretation="RGB",
            bits_allocated=8,
            coordinate_system="PATIENT",
            study_instance_uid=text(original, "StudyInstanceUID") or generate_uid(entropy_srcs=identity[:1]),
            series_instance_uid=generate_uid(entropy_srcs=[*identity, "series"]),
            sop_instance_uid=generate_uid(entropy_srcs=identity),
            series_number=SERIES_NUMBER,
            instance_number=1,
            manufacturer=PRODUCER,
            software_versions=__version__,
            series_description=DESCRIPTION,
            patient_orientation=("L", "F"),
            specific_character_set="ISO_IR 192",
        )
        for keyword in (*_REQUIRED.split(), *(k for k in _OPTIONAL.split() if k in original)):
            setattr(capture, keyword, text(original, keyword))
        capture.Modality = "NM"
        capture.PatientOrientation = []  # A screen of several views has none.
        capture.BodyPartExamined = BODY_PARTS[organ]
        capture.BurnedInAnnotation = "NO"
        with replacing(path) as draft:
            capture.save_as(draft, enforce_file_format=True)
