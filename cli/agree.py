import json
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import click
from rich import box
from rich.console import Console
from rich.table import Table

from scinti.discover.protocol_file import read_protocol
from scinti.formats.rows import write_csv
from scinti.formats.writer import Writer
from scinti.research import agreeing
from scinti.stats.accuracy import SIMULATED_STUDIES
from scinti.stats.measure_pair import HEADINGS, Pair

from .options import FILE, NEW_FOLDER, chosen_format, output_options, printable
from .runner import say
from .study_options import FOLDER, protocol_option

FILE_WIDTH = 150


@click.command()
@click.argument("table", type=FILE)
@click.option("--reference", type=FILE, help="The other method's table, such as a workstation's sheet.")
@click.option("--pair", "pairs", metavar="OURS=THEIRS", multiple=True, help="Default: columns that name one measure.")
@click.option("--key-file", type=FILE, help="From extract, to join a reference by accession number or patient ID.")
@click.option("--report", type=NEW_FOLDER, help="Write agreement.html here.")
@click.option("--pages", type=FOLDER, help="Where the studies' pages are, to link to. Default: the --report folder.")
@protocol_option
@output_options
def agree(
    table: Path,
    reference: Path | None,
    pairs: tuple[str, ...],
    key_file: Path | None,
    report: Path | None,
    pages: Path | None,
    protocol: Path | None,
    output: Path | None,
    form: str | None,
    force: bool,
) -> None:
    """Compare scinti's measurements with a reference's, or two columns of one table.

    For each measure it gives the bias, the limits of agreement, any trend with size, the ICC, and kappa for grades.

    \b
    Examples:
      scinti agree features.csv --reference workstation.xlsx --key-file keys.csv --report report/
      scinti agree both.csv --pair ec_left_pct=dmsa_left_pct
    """
    form, institution = chosen_format(form, output), read_protocol(protocol).institution if protocol else ""
    if unpaired := next((pair for pair in pairs if not all(pair.partition("="))), None):
        raise click.UsageError(f"--pair is {unpaired!r}, but must be two columns, as in left_function_pct=Left")
    if not report and (pages or protocol):
        raise click.UsageError(f"{'--pages' if pages else '--protocol'} needs --report")
    with Writer(force=force) as writer:
        writer.spare([table, reference, key_file, protocol])
        writer.claim(output, report and report / "agreement.html")
        found = agreeing.agree(table, reference, pairs=[pair.partition("=")[::2] for pair in pairs], key_file=key_file)
        notice = SIMULATED_STUDIES * found.simulated
        if report:
            from scinti.outputs.report.agreement import AGREEMENT, page

            writer.write(report / AGREEMENT, page(found, found.notes, notice, institution, report, pages or report))
            say(f"The report is {report / AGREEMENT}")
        for note in filter(
            None, dict.fromkeys([notice, *found.notes, *(note for each in found for note in each.notes)])
        ):
            say(note)
        with writer.opened(output) as file:
            if form == "json":
                file.write(json.dumps(found.to_dicts(), indent=2, allow_nan=False) + "\n")
            elif form == "csv":
                rows = found.to_dicts()
                write_csv(rows, list({name: None for row in rows for name in row if name != "worst"}), file)
            else:
                _print(found, file)


def _print(pairs: Sequence[Pair], file: TextIO) -> None:
    console = Console(file=file, width=None if file.isatty() else FILE_WIDTH, markup=False, highlight=False)
    for pair in pairs:
        table = Table(*HEADINGS, box=box.SIMPLE_HEAD)
        for row in pair.rows:
            table.add_row(*row)
        console.print(printable(pair.answer))
        console.print(table)
