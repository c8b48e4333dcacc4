import sys
from collections import Counter
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

import click

from scinti.pacs.cohort_store import CohortStore
from scinti.pacs.fetching import Fetcher, Outcome
from scinti.pacs.listener import Listener
from scinti.pacs.peers import Link, Peer

from .network_options import PEER, listening_options, network_options
from .options import NEW_FOLDER
from .runner import say, with_progress

DAY = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


@click.command()
@click.argument("peer", **PEER)
@click.argument("folder", metavar="DIR", type=NEW_FOLDER)
@click.option("--from", "first", type=DAY, metavar="DATE", help="The earliest study date, as in 2024-01-31.")
@click.option("--to", "last", type=DAY, metavar="DATE", help="The latest.")
@click.option("--description", metavar="TEXT", default="", help="Words in the description of the study or of a series.")
@click.option("--port", type=click.IntRange(1, 65535), help="Use C-MOVE, and receive here. Default: C-GET.")
@listening_options
@network_options
def fetch(
    peer: Peer,
    folder: Path,
    first: datetime | None,
    last: datetime | None,
    description: str,
    port: int | None,
    host: str,
    allow: tuple[str, ...],
    link: Link,
) -> None:
    """Retrieve the nuclear medicine studies of a PACS into DIR. Run again, it takes only what is missing.

    \b
    Example:
      scinti fetch PACS@127.0.0.1:4242 cohort/ --from 2023-01-01 --to 2023-12-31 --description lung
    """
    store, tally = CohortStore(folder), Counter[Outcome]()
    with closing(Fetcher(peer, link, store, move=bool(port))) as fetcher, ExitStack() as stack:
        if port:
            stack.enter_context(Listener(link=link, host=host, port=port, callers=allow).serving(store))
        wanted = list(fetcher.finder.series(first, last, description))
        say(f"Found {len({series.study_uid for series in wanted})} studies, with {len(wanted)} series.")
        for number, fetched in enumerate(with_progress(map(fetcher.retrieve, wanted), len(wanted)), 1):
            tally[fetched.outcome] += 1
            if fetched.cause:
                say(f"Series {number} of {len(wanted)} failed: {fetched.cause}.")
    others = (outcome for outcome in list(Outcome)[1:] if tally[outcome] or outcome is not Outcome.SKIPPED)
    say(", ".join([f"{tally[Outcome.RETRIEVED]} series retrieved", *(f"{tally[each]} {each}" for each in others)]))
    sys.exit(1 if tally[Outcome.FAILED] or not wanted else 0)
