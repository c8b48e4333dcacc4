import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import waitress

from scinti.core.errors import InputError
from scinti.formats.writer import locked
from scinti.review import server
from scinti.review.desk import Desk
from scinti.review.worklist import Worklist
from scinti.run.archive import Archive
from scinti.run.batch import NothingFoundError
from scinti.run.choices import remembered
from scinti.run.journal import journal_of
from scinti.run.options import Options
from scinti.work.folder import Work
from scinti.work.readers import edited_readers

from .options import NEW_FOLDER
from .runner import say
from .study_options import PATH, clinical_options, jobs_option, model_option, reading_options


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@click.option("--work", type=NEW_FOLDER, required=True, help="Keep corrections, readings and sign-offs here.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@click.option("--blind/--no-blind", default=None, help="Whether every reader is blind. The work folder remembers it.")
@model_option
@jobs_option
@reading_options
@clinical_options
def review(
    paths: tuple[Path, ...],
    work: Path,
    port: int,
    no_browser: bool,
    blind: bool | None,
    model: str | None,
    **options: Any,
) -> None:
    """Check, correct and sign off studies in the browser. Every change is saved at once; Ctrl-C ends it.

    \b
    Example:
      scinti review archive/ --work review/
      scinti extract archive/ --work review/ -o features.csv
    """
    if sys.stderr.isatty():  # An archive of thousands takes half a minute.
        say("Finding the studies. The link follows once every header is read.")
    work.mkdir(parents=True, exist_ok=True)
    chosen = remembered(Options.of(work=work, **options), model, say)
    archive = Archive(paths, chosen, say, writable=True)
    if not (archive.plans or archive.work.is_node):
        raise NothingFoundError(paths, archive.found)
    if blind is not None:
        with edited_readers(archive.work) as readers:
            readers.all_blind, readers.blind = blind, []
    worklist = Worklist(archive, chosen, say)
    token = secrets.token_urlsafe(24)
    listening = waitress.create_server(
        server.create(Desk(archive, worklist), token), host=server.LOOPBACK, port=port, threads=8
    )
    threading.Thread(target=_measure, args=[worklist, archive.work], daemon=True).start()
    threading.Thread(target=worklist.keep_noticing, daemon=True).start()
    click.echo(link := f"http://{server.LOOPBACK}:{listening.effective_port}/{token}/")
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    with suppress(KeyboardInterrupt):
        listening.run()


def _measure(worklist: Worklist, work: Work) -> None:
    # If another review of this folder is keeping the journal, this one does without.
    with suppress(InputError), locked(work.worklist, wait_s=0), journal_of(work.worklist, resume=True) as journal:
        worklist.measure(journal)
    worklist.keep_measuring()
