import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from scinti.discover.inspection import COLUMNS, as_manifest
from scinti.formats.writer import Writer
from scinti.run.batch import NothingFoundError, tasks_in
from scinti.run.describe import described
from scinti.run.options import Options

from .options import chosen_format, output_options
from .runner import empty_if_nothing_found, say, write
from .study_options import PATH, reading_options


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@output_options
@reading_options
def inspect(paths: tuple[Path, ...], output: Path | None, form: str | None, force: bool, **options: Any) -> None:
    """Show what each file holds, which clue decided its view and tracer, and which study it joined.

    As CSV it is a manifest: fill in or correct it, and pass it to --manifest.

    \b
    Examples:
      scinti inspect sample_images/
      scinti inspect export/ -o manifest.csv
    """
    form = chosen_format(form, output)
    found, _, _ = tasks_in(paths, Options.of(jobs=None, **options), say)
    with empty_if_nothing_found(form, output):
        if not found.plans:
            raise NothingFoundError(paths, found)
    errors = []

    def rows() -> Iterator[dict[str, Any]]:
        for row in described(found.plans):
            errors.append("error" in row)
            yield row if form == "json" else as_manifest(row if form == "csv" else row | {"unsettled": ()})

    with Writer(force=force) as writer:
        writer.spare([options["manifest"], *found.inputs])
        writer.claim(output)
        with writer.opened(output) as file:
            write(rows(), form, file, COLUMNS, "image")
    for path in (path for path in found.skipped if path not in paths):
        say(f"skipped {path}: {found.skipped[path]}")
    sys.exit(1 if any(errors) else 0)
