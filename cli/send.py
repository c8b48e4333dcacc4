import sys
import warnings
from collections import Counter
from pathlib import Path

import click
from pydicom import dcmread
from pydicom.errors import InvalidDicomError

from scinti.discover.walk import walk
from scinti.formats.dicom.stacks import PRODUCER
from scinti.pacs import sending
from scinti.pacs.peers import Link, Peer
from scinti.pacs.sending import Delivery

from .network_options import PEER, network_options
from .runner import say, with_progress
from .study_options import PATH


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@click.option("--to", "peer", required=True, **PEER)
@click.option("--images", is_flag=True, help="Also send DICOM files in folders that are not scinti's results.")
@network_options
def send(paths: tuple[Path, ...], peer: Peer, images: bool, link: Link) -> None:
    """Send the DICOM files that are named, and scinti's results in the folders that are named.

    \b
    Example:
      scinti extract scans/ --dicom-out results/
      scinti send results/ --to PACS@127.0.0.1:4242
    """
    makers = {path: _maker(path) for root in paths for path in (walk(root) if root.is_dir() else [root])}
    files = [
        path for path, maker in makers.items() if maker == PRODUCER or (maker is not None and (images or path in paths))
    ]
    if not files:
        raise click.ClickException("there is no result to send; write them with --dicom-out, or give --images")
    tally = Counter[Delivery]()
    for path, delivery, why in with_progress(sending.send(files, peer, link), len(files)):
        tally[delivery] += 1
        if why:
            say(f"{path}: {delivery} ({why})")
    say(
        ", ".join(f"{count} {delivery}" for delivery, count in tally.items())
        + f"; {len(makers) - len(files)} other files skipped"
    )
    sys.exit(1 if tally[Delivery.REFUSED] or tally[Delivery.LATER] else 0)


def _maker(path: Path) -> str | None:
    """None unless it is a DICOM file that can be sent."""
    try:
        with warnings.catch_warnings(action="ignore"):
            header = dcmread(
                path, stop_before_pixels=True, specific_tags=["Manufacturer", "SOPClassUID", "SOPInstanceUID"]
            )
    except (InvalidDicomError, OSError, EOFError):
        return None
    return str(header.get("Manufacturer", "")) if "SOPClassUID" in header and "SOPInstanceUID" in header else None
