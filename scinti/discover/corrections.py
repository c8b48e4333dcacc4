"""A work folder's manifest. Its rows follow their images, wherever the files are moved and whatever they are called."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from scinti.core.errors import InputError
from scinti.core.hints import NO_HINTS, Hints
from scinti.core.stack import Stack
from scinti.core.text import listed
from scinti.formats import tables

from .manifest import hints_of, overlaid, unknown_columns

IMAGE = "image"  # The heading of the column that holds a stack's digest.


class Row(NamedTuple):
    number: int
    label: str  # Its file or study, for messages.
    hints: Hints


@dataclass(frozen=True)
class Corrections:
    """A row that somebody typed has no digest yet, so it goes by its file or, without one, by its study's name."""

    path: Path = Path()
    rows: Mapping[str | Path, Sequence[Row]] = field(default_factory=dict)  # By digest, or by the file's real path.
    studies: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @classmethod
    def read(cls, path: Path) -> Self:
        """A row with a bad cell fails its own study, so that the rest of a department's work goes on."""
        if not path.is_file():
            return cls(path)
        table = tables.read_table(path)
        notes = unknown_columns(table.columns.drop(IMAGE, errors="ignore"))
        rows, studies = defaultdict[str | Path, list[Row]](list), defaultdict[str, list[Row]](list)
        for number, cells in table.to_dict("index").items():
            image, file, study = (cells.get(heading, "") for heading in (IMAGE, "file", "study"))
            try:
                hints = hints_of(cells if file else {**cells, "study": ""})
            except InputError as error:
                hints = Hints(error=f"{path.name} in the work folder, row {number}: {error}")
            if image or file:
                rows[image.lower() or located(path, file)].append(Row(number, file or study or image, hints))
            elif study:
                studies[study].append(Row(number, study, hints))
            else:
                notes.append(f"row {number} is not used: it names no image, no file and no study")
        return cls(path, dict(rows), dict(studies), notes)

    def of_file(self, stacks: Sequence[Stack], given: Sequence[Hints]) -> Sequence[Hints]:
        """A row for each stack of a file: the user's own manifest's row, overlaid with these corrections."""
        typed = self.rows.get(stacks[0].path.resolve(), ()) if self._has_typed_rows else ()
        if len(given) not in (0, 1, len(stacks)) or not (typed or any(stack.digest in self.rows for stack in stacks)):
            return given
        return [
            self._together(
                given[k % len(given)] if given else NO_HINTS,
                [*self.rows.get(stack.digest, ()), *(typed[k : k + 1] if len(typed) == len(stacks) else typed)],
            )
            for k, stack in enumerate(stacks)
        ]

    def of_study(self, name: str, given: Hints) -> Hints:
        return self._together(given, self.studies.get(name, ()))

    def unused(self, stacks: Collection[Stack], studies: Collection[str]) -> Iterator[str]:
        """Sentences about the columns and rows that apply to none of these images and studies."""
        known: set[str | Path] = {stack.digest for stack in stacks}
        known |= {stack.path.resolve() for stack in stacks if self._has_typed_rows}
        strays = [row for key, rows in self.rows.items() if key not in known for row in rows]
        strays += [row for name, rows in self.studies.items() if name not in studies for row in rows]
        yield from (f"{self.path}: {note}" for note in self.notes)
        if strays:
            named = (f"row {row.number} ({row.label})" for row in sorted(strays, key=lambda row: row.number))
            yield f"{self.path}: these rows match no study, and are not used: {listed(named)}"

    @cached_property
    def _has_typed_rows(self) -> bool:
        return any(isinstance(key, Path) for key in self.rows)

    def _together(self, given: Hints, rows: Sequence[Row]) -> Hints:
        """The order of rows means nothing, as a spreadsheet may have sorted them. So they must not disagree."""
        forwards = backwards = given
        for first, last in zip(rows, reversed(rows), strict=True):
            forwards, backwards = overlaid(forwards, first.hints), overlaid(backwards, last.hints)
        if forwards == backwards or forwards.error:
            return forwards
        numbers = listed(row.number for row in rows)
        return replace(given, error=f"{self.path.name} in the work folder, rows {numbers}: they disagree; keep one")


def located(table: Path, cell: str) -> Path:
    """The file that a cell names, from the table's own folder."""
    return (table.parent / cell.replace("\\", "/")).resolve()
