from pathlib import Path
from typing import Any

import click

from scinti.exams import EXAMS
from scinti.phantoms.site import CAMERAS, Site
from scinti.run.simulation import write_cohort

from .options import NEW_FOLDER

# An organ stands for the first of its examinations.
NAMES = {exam.organ: name for name, exam in reversed(EXAMS.items())} | {name: name for name in EXAMS}


@click.command()
@click.argument("name", metavar=f"{{{'|'.join(NAMES)}}}", type=click.Choice(list(NAMES)))
@click.argument("folder", metavar="DIR", type=NEW_FOLDER)
@click.option("-n", "--count", type=click.IntRange(min=1), default=20, show_default=True, help="Number of studies.")
@click.option("--camera", type=click.Choice(list(CAMERAS)), help="One camera for all. Default: many.")
@click.option("--prevalence", type=click.FloatRange(0, 1), help="The chance of embolism or stenosis, such as 0.2.")
@click.option("--spect", is_flag=True, help="Write a lung SPECT's projections in place of planar views.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("-j", "--jobs", type=click.IntRange(min=1), help="Worker processes. Default: all cores.")
def simulate(name: str, folder: Path, count: int, camera: str | None, prevalence: float | None, **how: Any) -> None:
    """Write synthetic studies of one examination as DICOM, one folder each, with their truth in DIR/labels.csv.

    \b
    Example:
      scinti simulate lung cohort/ --count 100 --seed 1
    """
    write_cohort(NAMES[name], folder, count, site=Site(camera=camera, prevalence=prevalence), **how)
    click.echo(f"{count} simulated studies in {folder}, with their truth in labels.csv", err=True)
