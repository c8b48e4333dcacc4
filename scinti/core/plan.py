"""A study as its headers promise it: which files, in which roles. No pixel has been read yet."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import NamedTuple, TypeVar

from . import words
from .flags import Flag
from .hints import NO_HINTS, Hints
from .item import Item
from .settings import ExamSettings
from .study import Event
from .text import natural

_Thing = TypeVar("_Thing")

CLOCK_STEP_S = 1.0  # Acquisition times are often whole seconds.


class Aside(NamedTuple):
    """An image that belongs to a study, but is not analysed."""

    item: Item
    reason: str  # What it is, as in "oblique view". Empty if only the study's error keeps it from being used.
    remedy: str = ""  # For when nothing else is there to measure.


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    organ: str | None = None
    exam: str | None = None
    chains: tuple[tuple[Item, ...], ...] = ()  # One per acquisition: its parts, in order of time.
    aside: tuple[Aside, ...] = ()
    repeats: tuple[tuple[Item, ...], ...] = ()  # Images of one role, in order of time, among which the pixels choose.
    seen: tuple[str, ...] = ()  # What a look at the pixels has settled about its grouping.
    events: tuple[Event, ...] = ()  # Timed from the start of the first image that is used.
    error: str | None = None
    flags: tuple[Flag, ...] = ()
    name: str = ""
    options: Hints = NO_HINTS
    settings: ExamSettings = field(default_factory=ExamSettings)  # As the user gave them.

    @property
    def used(self) -> list[Item]:
        return [item for chain in self.chains for item in chain]

    @property
    def items(self) -> list[Item]:
        return [*self.used, *(each.item for each in self.aside)]

    @property
    def paths(self) -> list[Path]:
        return sorted({item.stack.path for item in self.items}, key=natural)

    def plus(self, *, aside: Iterable[Aside] = (), flags: Iterable[Flag] = ()) -> "Plan":
        return replace(self, aside=(*self.aside, *aside), flags=(*self.flags, *flags))

    def having_seen(self, what: str) -> "Plan":
        return replace(self, seen=(*self.seen, what))


def failed(items: Iterable[Item], culprit: Item, cause: str) -> Plan:
    return Plan(aside=tuple(Aside(item, "") for item in items), error=f"{culprit.label}: {cause}")


def no_view(item: Item) -> str:
    cause = f"its {item.view.source} about the view" if item.view.split else "its view is not recorded"
    return f"{cause}; give --view (anterior,posterior for two heads), or a view for each file in a manifest"


def other_view(item: Item) -> Aside:
    view = item.view.value
    return Aside(item, f"{words.kind_of(view)} view" if view else "view not recorded")


def gap_s(before: Item, after: Item) -> float | None:
    """From the end of one part to the start of the next; None where no clock tells."""
    if before.stack.began and after.stack.began and before.stack.began != after.stack.began:
        step_s = (after.stack.began - before.stack.began).total_seconds()
    elif after.stack.offset_s > before.stack.offset_s:
        step_s = after.stack.offset_s - before.stack.offset_s
    elif before.stack.began and after.stack.began and before.seconds < CLOCK_STEP_S:
        step_s = 0.0
    else:
        return None
    return step_s - before.seconds


def visits(things: Sequence[_Thing], day: Callable[[_Thing], date | None], within_days: int) -> list[list[_Thing]]:
    """Groups that each span no more than so many days. What has no date goes with the first."""
    first_of: dict[date | None, date | None] = {}
    first = None
    for each in sorted(set(filter(None, map(day, things)))):
        first_of[each] = first = first if first and (each - first).days <= within_days else each
        first_of.setdefault(None, first)
    return grouped(things, lambda thing: first_of.get(day(thing)))


def grouped(things: Iterable[_Thing], key: Callable[[_Thing], Hashable]) -> list[list[_Thing]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())
