"""The files of a work folder. A node's folder is one too."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from scinti.core.errors import InputError
from scinti.formats.rois import RoiFolder
from scinti.formats.rows import write_csv
from scinti.formats.tables import read_table
from scinti.formats.writer import locked, write_durably

Rows = list[dict[str, str]]

MODEL_FILE = "model.safetensors"  # The folder's own copy of a model that the user chose.


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options that `review` or `listen` was started with. Other commands use them, so that all numbers agree."""

    settings: Mapping[str, float | bool | str] = field(default_factory=dict)
    model: str | None = None  # A bundled model's name, or `MODEL_FILE`.
    by_node: bool = False  # A node's choices also hold for `review`.


@dataclass(frozen=True)
class Work:
    folder: Path

    @property
    def records(self) -> Path:
        return self.folder / "records.jsonl"

    @property
    def options(self) -> Path:
        return self.folder / "options.json"

    @property
    def rois_folder(self) -> Path:
        return self.folder / "rois"

    @property
    def manifest(self) -> Path:
        return self.folder / "manifest.csv"

    @property
    def readings(self) -> Path:
        return self.folder / "readings.csv"

    @property
    def readers(self) -> Path:
        return self.folder / "readers.json"

    @property
    def protocol(self) -> Path:
        return self.folder / "protocol.toml"

    @property
    def sign_offs(self) -> Path:
        return self.folder / "sign-offs.csv"

    @property
    def worklist(self) -> Path:
        """The name under which `review` keeps a journal of the studies that it has measured."""
        return self.folder / "worklist"

    @property
    def own_files(self) -> tuple[Path, ...]:
        tables = self.manifest, self.readings, self.sign_offs
        return self.records, self.options, self.readers, self.protocol, *tables, self.folder / MODEL_FILE

    @property
    def is_node(self) -> bool:
        return (self.folder / "studies" / ".salt").is_file()

    @property
    def own_folders(self) -> list[Path]:
        """Those in which no study lies."""
        of_node = ("results", "outbox", "sent", "refused") if self.is_node else ()
        return [self.rois_folder, *(self.folder / name for name in of_node)]

    def rois(self) -> RoiFolder:
        found = RoiFolder.read(self.rois_folder) if self.rois_folder.is_dir() else RoiFolder(self.rois_folder, {})
        return replace(found, sparse=True)

    def choices(self) -> Choices:
        try:
            return Choices(**json.loads(self.options.read_bytes())) if self.options.is_file() else Choices()
        except (ValueError, TypeError):
            raise InputError(f"{self.options} is damaged; remove it, and start `review` or `listen` again") from None

    def choose(self, choices: Choices) -> None:
        if choices != self.choices():
            write_durably(self.options, json.dumps(asdict(choices), indent=2).encode())


def rows_of(path: Path) -> Rows:
    return list(read_table(path).to_dict("records")) if path.is_file() else []


@contextmanager
def edited(path: Path, first: Sequence[str] = ("study",)) -> Iterator[Rows]:
    """A table's rows as they are now, to change in place. A kill leaves either the old table or the new one."""
    with locked(path):
        before = rows_of(path)
        rows = list(map(dict, before))
        yield rows
        if rows != before:
            columns = dict.fromkeys([*first, *(name for row in rows for name in row)])
            write_csv(rows, list(columns), text := io.StringIO())
            write_durably(path, text.getvalue().encode(errors="replace"))
