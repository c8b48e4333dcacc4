"""A folder of simulated studies, with a table of their truth."""

from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from scinti.core.errors import InputError, ScintiError
from scinti.core.workers import mapped, worthwhile
from scinti.exams import EXAMS
from scinti.formats import rows as output
from scinti.formats.writer import replacing
from scinti.outputs.nm_images import write_study
from scinti.phantoms.site import ANYWHERE, Site

STUDIES_PER_WORKER = 4


def write_cohort(
    exam: str,
    folder: Path,
    count: int,
    *,
    site: Site = ANYWHERE,
    seed: int = 0,
    jobs: int | None = 1,
    spect: bool = False,
) -> None:
    """Each study depends on the seed and its own number alone, so a larger cohort extends a smaller."""
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and its studies or labels could be lost; name a new folder")
    if site.prevalence is not None and not EXAMS[exam].recipes:
        raise InputError(f"a {EXAMS[exam].title} predicts no disease; leave out --prevalence")
    if spect and not EXAMS[exam].simulate_spect:
        raise InputError(f"scinti takes no SPECT as a {EXAMS[exam].title}; leave out --spect")
    workers = worthwhile(jobs, count, STUDIES_PER_WORKER)
    rows = list(
        mapped(partial(_write_case, exam, folder, site, seed, spect), range(count), crashed=_crashed, jobs=workers)
    )
    # Past the ledger: the truth of a cohort is the user's to keep, and no later output may replace it.
    with replacing(folder / "labels.csv") as draft, draft.open("w", encoding="utf-8", newline="") as file:
        output.write_csv(rows, list({name: None for row in rows for name in row}), file)


def _write_case(exam: str, folder: Path, site: Site, seed: int, spect: bool, number: int) -> output.Row:
    simulate = (spect and EXAMS[exam].simulate_spect) or EXAMS[exam].simulate
    case = simulate(np.random.default_rng([seed, number]), f"{exam}-{number:03}", site)
    write_study(case.study, folder / case.study.name)
    return {"study": case.study.name, **case.truth, "simulated": 1}


def _crashed(number: int) -> NoReturn:
    raise ScintiError(f"the simulation of study {number} was killed; free some memory, or use fewer jobs")
