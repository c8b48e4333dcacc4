import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from .options import chosen_format, guard_inputs, output_options, printable
from .study_options import PATH, reading_options, single_threaded, surveyed


@click.command(short_help="Show what each file holds, and how it was understood.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@output_options
@reading_options
def inspect(paths: tuple[Path, ...], output: Path | None, form: str | None, **options: Any) -> None:
    """Show what each file holds, which clue decided its view and tracer, and which study it joined.

    As CSV it is a manifest: fill in or correct it, and pass it to --manifest.

    \b
    Examples:
      scinti inspect sample_images/
      scinti inspect export/ -o manifest.csv
    """
    single_threaded()
    from scinti.api import described
    from scinti.io.inspection import COLUMNS, as_manifest

    from .runner import nothing_found, write

    form = chosen_format(form, output)
    found = surveyed(paths, options)
    guard_inputs([output], [options["manifest"], *found.inputs])
    if not found.plans:
        nothing_found(paths, found, form, output)
    errors = []

    def rows() -> Iterator[dict[str, Any]]:
        for row in described(found.plans):
            errors.append("error" in row)
            yield row if form == "json" else as_manifest(row if form == "csv" else row | {"unsettled": ()})

    write(rows(), form, output, COLUMNS, "image")
    for path, what in found.skipped.items():
        click.echo(printable(f"skipped {path}: {what}"), err=True)
    sys.exit(1 if any(errors) else 0)
