"""A folder of simulated studies, with a table of their truth."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ..errors import InputError, ScintiError
from ..io import output
from ..io.dicom_writer import write_study
from ..study import Organ
from ..workers import mapped, worthwhile
from . import chest, kidneys

STUDIES_PER_WORKER = 4


def write_cohort(organ: Organ, folder: Path, count: int, *, seed: int = 0, jobs: int | None = 1) -> None:
    """Each study depends on the seed and its own number alone, so a larger cohort extends a smaller."""
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and its studies or labels could be lost; name a new folder")
    workers = worthwhile(jobs, count, STUDIES_PER_WORKER)
    truths = mapped(partial(_write_case, organ, folder, seed), range(count), crashed=_crashed, jobs=workers)
    write_labels(folder, list(truths))


def write_labels(folder: Path, truths: Sequence[Mapping[str, Any]]) -> None:
    with output.opened(folder / "labels.csv") as file:
        output.write_csv(truths, list({name: None for truth in truths for name in truth}), file)


def _write_case(organ: Organ, folder: Path, seed: int, number: int) -> dict[str, Any]:
    prefix, draw = ("vq", chest.random_case) if organ is Organ.LUNG else ("renogram", kidneys.random_case)
    case = draw(np.random.default_rng([seed, number]), f"{prefix}-{number:03}")
    write_study(case.study, folder / case.study.name)
    return {"study": case.study.name, **case.truth, "simulated": 1}


def _crashed(number: int) -> NoReturn:
    raise ScintiError(f"the simulation of study {number} was killed; free some memory, or use fewer jobs")
