"""Files that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

HEAD_BYTES = 8192


def require_ours(path: Path, mark: str) -> None:
    """For a name that scinti chose: a file already there must begin like those that scinti writes."""
    if path.is_file():
        with path.open("rb") as file:
            if mark.encode() not in file.read(HEAD_BYTES):
                raise InputError(f"{path}: scinti did not write this file, and will not replace it; use another folder")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which becomes `path` on success. A kill or a full disk leaves `path` as it was."""
    if path.exists() and not path.is_file():  # A device or pipe, such as /dev/stdout, cannot be replaced.
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft.{path.name}")  # The suffix stays, for writers that go by it.
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
