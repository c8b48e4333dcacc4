"""Makes the bundled models from the simulators: `python -m scinti.research.bundle [NAME...]`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from scinti.core.result import Result
from scinti.exams import EXAMS
from scinti.exams.model_catalogue import BUNDLED, RECIPES
from scinti.models.training import train_cohort
from scinti.phantoms.site import ANYWHERE
from scinti.run.examine import examine

from .cohorts import read_cohort

SEED = 2000  # Not that of `scinti simulate`, whose studies should be new to the models.

Simulated = tuple[Result, Mapping[str, Any]]  # With its truth.


def simulated(exam: str, number: int) -> Simulated:
    """One case, the same whatever the number of cases and workers."""
    case = EXAMS[exam].simulate(np.random.default_rng([SEED, number]), f"{exam}-{number}", ANYWHERE)
    return examine(case.study).result, case.truth


def train(name: str, cases: Sequence[Simulated], path: Path) -> None:
    traits, expected = RECIPES[name].rules.traits, {RECIPES[name].usual_trait}
    usual = [(result, truth) for result, truth in cases if set(traits(result)) <= expected]
    labels = pd.DataFrame([{**truth, "study": result.study} for result, truth in usual])
    cohort = read_cohort([result for result, _ in usual], labels, name, simulated=True)
    model = train_cohort(cohort, repeats=1, seed=SEED)
    model.save(path)
    click.echo("\n".join([str(model.card), *cohort.remarks, ""]))


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BUNDLED)))
@click.option("--cases", type=click.IntRange(1), help="Studies to simulate for each examination.")
@click.option("--jobs", type=int, default=-1, help="Workers. Default: one a core.")
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path), help="Default: in the package.")
def main(names: tuple[str, ...], cases: int | None, jobs: int, folder: Path | None) -> None:
    """Simulate, analyse and train. Without NAMES, make every bundled model."""
    for exam in EXAMS.values():
        if exam.bundle and (own := [name for name in names or BUNDLED if name in exam.bundle.names]):
            made = Parallel(jobs)(delayed(simulated)(exam.name, k) for k in range(cases or exam.bundle.cases))
            for name in own:
                train(name, made, folder / BUNDLED[name].name if folder else BUNDLED[name])


if __name__ == "__main__":
    main()
