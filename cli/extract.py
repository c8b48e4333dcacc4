from pathlib import Path
from typing import Any

import click

from .options import output_options
from .study_options import PATH, batch_options, clinical_options, reading_options, single_threaded


@click.command(short_help="Outline and measure each study.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@output_options
@batch_options
@reading_options
@clinical_options
def extract(paths: tuple[Path, ...], **options: Any) -> None:
    """Outline and measure each lung scan or renogram in these files or folders.

    \b
    Examples:
      scinti extract sample_images/vq-embolism
      scinti extract archive/ -o features.csv --report report/ --resume
    """
    single_threaded()
    from .runner import run

    run(paths, options)
