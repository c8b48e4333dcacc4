"""What a work folder remembers of its studies, and the file that keeps it: one line of JSON for each entry.

Entries are only ever added. Each names the images that it is about, so it follows them when a study is renamed,
joined with another or parted.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from scinti.core.errors import InputError
from scinti.core.stack import Stack
from scinti.formats.writer import locked
from scinti.outputs.filing import Edition, Predecessor

FORMAT = 1
LIFTED = ""  # The decision that takes an earlier one back. A person's other decisions are statuses.
REFILED = "refiled"  # The node's own decision: it received the same images again under another patient.


class Image(NamedTuple):
    """Three checksums. None of them leads to the patient without the image itself."""

    counts: str
    patient: str
    instance: str  # Of its SOP Instance UID.

    @classmethod
    def of(cls, stack: Stack) -> Self:
        return cls(
            stack.digest, checksum(stack.digest, stack.patient.person), checksum(stack.digest, stack.instance_uid)
        )


@dataclass(frozen=True, kw_only=True)
class Decision:
    images: tuple[Image, ...]
    study: str  # Its name at the time.
    decision: str
    name: str = ""
    comment: str = ""
    time: datetime
    fingerprint: str = ""  # Links it to its row in sign-offs.csv.
    values: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)  # What an acceptance covers.
    doubts: tuple[str, ...] = ()  # The codes of the flags that asked for review when it was accepted.


@dataclass(frozen=True, kw_only=True)
class Filed:
    """A result that the node has queued for the PACS."""

    images: tuple[Image, ...]
    time: datetime
    status: str
    content: str  # A checksum of all that it says.
    edition: Edition
    report: Predecessor  # How a later result refers to it.
    objects: tuple[str, ...]  # The names of its files.
    values: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)  # Its headline numbers.


@dataclass(frozen=True, kw_only=True)
class Settled:
    """The node has done all that this state of a study asks for."""

    images: tuple[Image, ...]
    inputs: str  # A checksum of its corrections, settings and decisions.
    layout: str  # A checksum of which images it uses, and in which roles.
    method: str  # The digest of the scinti that chose that layout.
    objects: tuple[str, ...] = ()  # Its files under results/.


Entry = Decision | Filed | Settled
_KINDS: Mapping[str, type[Entry]] = {"decision": Decision, "filed": Filed, "settled": Settled}


class Log:
    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0

    def unread(self) -> Iterator[Entry]:
        """The entries that any process has added since the last call."""
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):  # Another process is still writing it.
                    return
                entry = self._parsed(line)
                self._offset += len(line)
                yield from filter(None, [entry])

    def add(self, entries: Iterable[Entry]) -> None:
        """When this returns, they would survive a power cut."""
        lines = [
            json.dumps({"format": FORMAT, "kind": type(entry).__name__.lower(), **asdict(entry)}, default=str)
            for entry in entries
        ]
        if lines:
            with locked(self._path), self._path.open("ab") as file:
                # The first line break ends whatever a killed process left unfinished.
                file.write("\n".join(["", *lines, ""]).encode())
                file.flush()
                os.fsync(file.fileno())

    def _parsed(self, line: bytes) -> Entry | None:
        try:
            fields: dict[str, Any] = json.loads(line)
        except ValueError:  # A blank line, or one that a kill cut short and that was therefore never confirmed.
            return None
        if fields.pop("format") > FORMAT:
            raise InputError(f"{self._path}: a newer scinti wrote it; upgrade")
        return _KINDS[fields.pop("kind")](**{name: _READERS.get(name, str)(value) for name, value in fields.items()})


_READERS: Mapping[str, Any] = {
    "images": lambda images: tuple(Image(*image) for image in images),
    "time": datetime.fromisoformat,
    "values": lambda values: {sys.intern(name): value for name, value in values.items()},
    "doubts": tuple,
    "objects": tuple,
    "report": lambda report: Predecessor(*report),
    "edition": lambda edition: Edition(edition[0], tuple(Predecessor(*each) for each in edition[1])),
}


def checksum(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]
