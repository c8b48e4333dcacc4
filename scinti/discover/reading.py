"""The headers of all files under some paths. Asked again, it reads only the files that are new or have changed."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scinti.core.errors import InputError
from scinti.core.stack import NotAnImage, Stack
from scinti.core.text import natural
from scinti.core.workers import mapped, worthwhile
from scinti.exams import EXAMS
from scinti.formats import images
from scinti.formats.writer import Stamp, stamp

from .digests import with_digests, with_file_digests
from .vocabulary import has_role_name
from .walk import walk

FILES_PER_WORKER = 200  # Fewer headers are read before a worker has started.
CLOCK_STEP_NS = 2 * 10**9  # The coarsest file systems keep times to 2 s, so a second change within that does not show.

_Task = tuple[Path, str | None, bool]  # A file, its number type if it has no header, and whether to compute digests.


@dataclass(frozen=True, slots=True, eq=False)
class File:
    path: Path
    root: Path  # The PATH that led to it first.
    stamp: Stamp
    content: Sequence[Stack] | NotAnImage


class Listing:
    def __init__(
        self,
        paths: Sequence[Path],
        dtype_of: Callable[[Path], str | None],
        *,
        jobs: int | None = 1,
        digests: bool = False,
        outside: Sequence[Path] = (),
        unwatched: Sequence[Path] = (),
    ) -> None:
        """With `digests` the pixels are read too.

        Folders in `outside` are passed over. Those in `unwatched` are read, but no image is expected to arrive in them.
        """
        if absent := next((path for path in paths if not path.exists()), None):
            raise InputError(f"{absent}: there is no such file or folder; check the path")
        self._paths, self._dtype_of, self._jobs, self._digests, self._outside = paths, dtype_of, jobs, digests, outside
        self._unwatched = set(map(os.path.abspath, unwatched))
        self._folders: dict[Path, Stamp] = {}
        self._listed_ns = 0
        self.files: dict[Path, File] = {}
        self.passed_over: dict[Path, str] = {}  # Whatever else lies in the folders, and what it is.

    def may_have_changed(self) -> bool:
        """A quick look at the folders alone, which sees a file come, go or be replaced."""
        recent_ns = self._listed_ns - CLOCK_STEP_NS
        return any(stamp(folder) != old or (old and old[0] > recent_ns) for folder, old in self._folders.items())

    def update(self) -> bool:
        """Returns whether any image file has come, gone or changed."""
        self._folders, self.passed_over, self._listed_ns = {}, {}, time.time_ns()
        found: dict[Path, tuple[Path, Path]] = {}
        for root in self._paths:
            self._enter(root)
            for path in (
                walk(root, self._outside, self._enter, self.passed_over.__setitem__) if root.is_dir() else [root]
            ):
                found.setdefault(path.absolute(), (path, root))
        roots, earlier = dict(found.values()), self.files
        stamps = {path: stamp(path) for path in roots}
        new = [path for path in roots if path not in earlier or earlier[path].stamp != stamps[path]]
        if not new and len(roots) == len(earlier):
            return False
        read = {
            path: File(path, roots[path], stamps[path], content)
            for path, content in zip(new, self._contents(new), strict=True)
        }
        self.files = {path: read.get(path) or earlier[path] for path in sorted(roots, key=natural)}
        changed = set(earlier.values()) ^ set(self.files.values())
        return any(not isinstance(file.content, NotAnImage) for file in changed)

    def _enter(self, folder: Path) -> None:
        if os.path.abspath(folder) not in self._unwatched:  # noqa: PTH100 - it is far quicker than `resolve`
            self._folders[folder] = stamp(folder)

    def _contents(self, paths: Sequence[Path]) -> list[Sequence[Stack] | NotAnImage]:
        jobs = worthwhile(self._jobs, len(paths), FILES_PER_WORKER)
        tasks = [(path, self._dtype_of(path), self._digests) for path in paths]
        contents = list(mapped(_content, tasks, jobs=jobs, crashed=_crashed))
        # A decoder can crash its process, so compressed files get their digests in another one.
        waiting = {
            k: stacks
            for k, stacks in enumerate(contents)
            if self._digests and not isinstance(stacks, NotAnImage) and stacks[0].compressed
        }
        decoded = mapped(_decoded, list(waiting.values()), jobs=jobs, isolate=True, crashed=with_file_digests)
        for k, stacks in zip(waiting, decoded, strict=True):
            contents[k] = stacks
        return contents


def is_result_table(path: Path) -> bool:
    """Whether a PATH is a table of features, rather than images or curves."""
    if str(path) == "-":
        return True
    is_table = path.is_file() and path.suffix.lower() in (*images.TEXT_SUFFIXES, ".json", ".xlsx")
    return is_table and isinstance(_content((path, None, False)), NotAnImage)


def _content(task: _Task) -> Sequence[Stack] | NotAnImage:
    path, dtype, digests = task
    found = images.stacks(path, dtype, named_as_image=has_role_name(path))
    if isinstance(found, NotAnImage):
        exam = next((exam for exam in EXAMS.values() if exam.curve_table and exam.curve_table.recognises(path)), None)
        if not exam:
            return found
        found = [Stack(path=path, format="table", curves_of=exam.name)]
    return with_digests(found, dtype) if digests and not found[0].compressed else found


def _decoded(stacks: Sequence[Stack]) -> list[Stack]:
    return with_digests(stacks, None)


def _crashed(task: _Task) -> list[Stack]:
    error = "reading it crashed the reader; export it again"
    return with_file_digests([Stack(path=task[0], format="unknown", error=error)])
