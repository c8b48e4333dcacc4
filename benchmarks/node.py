"""Pushes studies through `scinti listen`, kills it at random, and accounts for each study at a PACS of our own.

    python benchmarks/node.py [STUDIES]

Everything runs on the loopback address. Exits 1 unless every study has exactly one screen and one report.
"""

import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import pydicom
from pydicom.uid import generate_uid
from pynetdicom import AE, StoragePresentationContexts, evt
from pynetdicom.events import Event

from scinti.pacs.peers import Link, Peer
from scinti.pacs.sending import Delivery, send

SCINTI = Path(sys.executable).with_name("scinti")
SAMPLE = Path(__file__).parents[1] / "sample_images" / "dmsa" / "dmsa.dcm"
LOOPBACK = "127.0.0.1"
LIFE_S = (2.0, 30.0)  # Of the node, between kills.
STALLED_S = 120.0


def copies(folder: Path, count: int) -> list[Path]:
    image = pydicom.dcmread(SAMPLE)
    for number in range(count):
        image.PatientID, image.StudyInstanceUID, image.SeriesInstanceUID = f"P{number}", generate_uid(), generate_uid()
        image.SOPInstanceUID = image.file_meta.MediaStorageSOPInstanceUID = generate_uid()
        image.save_as(folder / f"{number}.dcm")
    return sorted(folder.glob("*.dcm"))


def camera(paths: list[Path], port: int) -> None:
    """Like a real one, it sends again what was not confirmed."""
    while paths:
        outcomes = send(paths, Peer("SCINTI", LOOPBACK, port), Link("CAMERA"))
        paths = [path for path, delivery, _ in outcomes if delivery is not Delivery.SENT]
        time.sleep(0.2)


def main(folder: Path, count: int) -> bool:
    filed: dict[str, Counter[str]] = defaultdict(Counter)
    times = [time.monotonic()]

    def store(event: Event) -> int:
        filed[event.dataset.PatientID][event.dataset.SOPInstanceUID] += 1
        times.append(time.monotonic())
        return 0

    pacs = AE("PACS")
    pacs.supported_contexts = StoragePresentationContexts
    server = pacs.start_server((LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    assert server
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    threading.Thread(target=camera, args=(copies(folder, count), port), daemon=True).start()
    options = f"--port {port} --settle 1 --send-to PACS@{LOOPBACK}:{server.server_address[1]}".split()
    kills, rng = 0, random.Random(0)
    while sum(map(len, filed.values())) < 2 * count and time.monotonic() - times[-1] < STALLED_S:
        with subprocess.Popen([SCINTI, "listen", folder / "node", *options], stderr=subprocess.DEVNULL) as node:
            time.sleep(rng.uniform(*LIFE_S))
            node.kill()
        kills += 1
    server.shutdown()
    whole = sum(len(objects) == 2 for objects in filed.values())
    again = sum(objects.total() - len(objects) for objects in filed.values())
    print(f"{kills} kills; {whole} of {count} studies have exactly two objects; {again} came again under the same UID")
    return whole == count


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 500))
