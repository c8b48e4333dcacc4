"""readers.json: who reads blind, and whose findings each reader has been shown."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from scinti.core.errors import InputError
from scinti.core.plan import Plan
from scinti.formats.writer import locked, write_durably

from .folder import Work
from .readings import heading


@dataclass(kw_only=True)
class Readers:
    """Each reader is known by the heading of their column in readings.csv."""

    all_blind: bool = False
    blind: list[str] = field(default_factory=list)
    shown: dict[str, list[str]] = field(default_factory=dict)  # The digest of one image of each study.

    def is_blind(self, reader: str) -> bool:
        """Someone who has given no name may be any of the blind readers."""
        return self.all_blind or (heading(reader) in self.blind if reader.strip() else bool(self.blind))

    def was_shown(self, reader: str, plan: Plan) -> bool:
        return not {item.stack.digest for item in plan.items}.isdisjoint(self.shown.get(heading(reader), ()))


def readers_of(work: Work) -> Readers:
    try:
        return Readers(**json.loads(work.readers.read_bytes())) if work.readers.is_file() else Readers()
    except (ValueError, TypeError):
        raise InputError(
            f"{work.readers} is damaged; restore it, or remove it and make the readers blind again"
        ) from None


@contextmanager
def edited_readers(work: Work) -> Iterator[Readers]:
    with locked(work.readers):
        readers = readers_of(work)
        before = asdict(readers)
        yield readers
        if asdict(readers) != before:
            write_durably(work.readers, json.dumps(asdict(readers)).encode())
