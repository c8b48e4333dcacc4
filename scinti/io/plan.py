"""A study as its headers promise it: which files, in which roles. No pixel has been read yet."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..result import Flag
from .hints import NO_HINTS, Hints
from .item import Item
from .walk import natural

_Thing = TypeVar("_Thing")


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    organ: str | None
    chains: tuple[tuple[Item, ...], ...] = ()  # One per acquisition: its parts, in order of time.
    aside: tuple[Item, ...] = ()  # Belongs to the study, but is not analysed.
    error: str | None = None
    flags: tuple[Flag, ...] = ()
    name: str = ""
    options: Hints = NO_HINTS

    @property
    def used(self) -> list[Item]:
        return [item for chain in self.chains for item in chain]

    @property
    def items(self) -> list[Item]:
        return [*self.used, *self.aside]

    @property
    def paths(self) -> list[Path]:
        return sorted({item.scan.path for item in self.items}, key=natural)


def failed(items: Iterable[Item], culprit: Item, cause: str, organ: str | None) -> Plan:
    return Plan(organ=organ, aside=tuple(items), error=f"{culprit.label}: {cause}")


def no_view(item: Item) -> str:
    cause = f"its {item.view.source} about the view" if item.view.split else "its view is not recorded"
    return f"{cause}; give --view (anterior,posterior for two heads), or a view for each file in a manifest"


def grouped(things: Iterable[_Thing], key: Callable[[_Thing], Hashable]) -> list[list[_Thing]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())
