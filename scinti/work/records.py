"""All records of a work folder, found by the images of a study."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from scinti.core.plan import Plan
from scinti.core.result import Status
from scinti.core.text import listed

from . import sign_offs
from .earlier import EarlierRelease
from .entries import Decision, Entry, Filed, Image, Log, Settled
from .folder import Work, edited
from .record import Record, in_order


class Records:
    def __init__(self, work: Work, *, writable: bool) -> None:
        """Unless they are `writable`, what is added stays in memory, and the folder is left as it is."""
        self._work, self._writable, self._log = work, writable, Log(work.records)
        self._decisions: dict[str, list[Decision]] = defaultdict(list)  # By the digest of an image's counts.
        self._signed: dict[tuple[str, str], list[Decision]] = defaultdict(list)  # By fingerprint and decision.
        self._filed: dict[Image, list[Filed]] = defaultdict(list)
        self._settled: dict[Image, Settled] = {}
        self._earlier, self._at_node = EarlierRelease(work), work.is_node
        self.decision_count = 0
        self.update()

    def update(self) -> None:
        """Take in what any process has added."""
        self._index(self._log.unread())

    def add(self, entries: Iterable[Entry]) -> None:
        if self._writable:
            self._log.add(entries)
            self.update()
        else:
            self._index(entries)

    def of(self, plan: Plan) -> Record:
        images = dict.fromkeys(Image.of(item.stack) for item in plan.items)
        own, others = [], []
        for image, decision in ((one, each) for one in images for each in self._decisions.get(one.counts, ())):
            same = [other for other in decision.images if other.counts == image.counts]
            if any(other.patient == image.patient for other in same):
                own.append(decision)
            elif decision.name and (
                decision.decision != Status.ACCEPTED or any(other.instance == image.instance for other in same)
            ):
                others.append(decision)
        filed = {each for image in images for each in self._filed.get(image, ())}
        return Record(
            decisions=in_order(own),
            for_another_patient=in_order(others),
            filed=tuple(sorted(filed, key=lambda each: (each.edition.number, each.time))),
            settled=tuple(dict.fromkeys(self._settled[image] for image in images if image in self._settled)),
            at_node=self._at_node,
        )

    def settled(self, image: Image) -> Settled | None:
        return self._settled.get(image)

    def decide(
        self,
        plan: Plan,
        decision: str,
        *,
        name: str = "",
        comment: str = "",
        values: Mapping[str, float] | None = None,
        doubts: Sequence[str] = (),
    ) -> None:
        """It covers the images in use, and any other of the study's that an earlier decision covers."""
        self.update()
        earlier = self.of(plan).decisions
        covered = {image.counts for each in earlier for image in each.images}
        aside = (Image.of(each.item.stack) for each in plan.aside if each.item.stack.digest in covered)
        # Two computers' clocks can differ, but a decision is always later than those that its reviewer saw.
        time = max([datetime.now().astimezone(), *(each.time + timedelta(microseconds=1) for each in earlier)])
        made = Decision(
            images=tuple(dict.fromkeys([*images_of(plan), *aside])),
            study=plan.name,
            decision=decision,
            name=name,
            comment=comment,
            time=time,
            fingerprint=f"id{secrets.token_hex(8)}",
            values=values or {},
            doubts=tuple(doubts),
        )
        self.add([made])

    def write_table(self) -> None:
        """Add to sign-offs.csv every person's decision that it lacks, also one that an outdated copy has lost."""
        with edited(self._work.sign_offs, sign_offs.COLUMNS) as rows:
            there = set(map(sign_offs.key_of, rows))
            absent = (each for key, alike in self._signed.items() if key not in there for each in alike if each.name)
            rows += map(sign_offs.row_of, sorted(absent, key=lambda each: each.time))

    def take_in_table(self, plans: Sequence[Plan]) -> list[str]:
        """Enter the rows of sign-offs.csv that were typed, or written by release 0.2.0. Returns notes on the rest."""
        rows, notes = sign_offs.read(self._work.sign_offs)
        rows = [row for row in rows if not row.is_among(self._signed.get(row.key, ()))]
        owned: dict[str, list[sign_offs.Row]] = defaultdict(list)
        strays = []
        for row, owners in zip(rows, self._owners(rows, plans), strict=True):
            strays += [] if owners else [f"row {row.number} ({row.study})"]
            for plan in owners:
                owned[plan.name].append(row)
        self.add(
            [
                replace(decision, images=images_of(plan), **self._earlier.shown(decision))
                for plan in plans
                for decision in sign_offs.decisions_in(owned.get(plan.name, ()))
            ]
        )
        notes += [f"these rows match no study, and are not used: {listed(strays)}"] if strays else []
        return [f"{self._work.sign_offs}: {note}" for note in notes]

    def unmatched(self, plans: Sequence[Plan]) -> list[str]:
        """A note on the decisions that are about none of these studies."""
        absent = self._decisions.keys() - {item.stack.digest for plan in plans for item in plan.items}
        strays = {d.study for k in absent for d in self._decisions[k] if absent >= {i.counts for i in d.images}}
        return [f"{self._work.sign_offs}: no study has the images signed as {listed(sorted(strays))}"] * bool(strays)

    def _owners(self, rows: Sequence[sign_offs.Row], plans: Sequence[Plan]) -> list[list[Plan]]:
        """The studies of each row: by its fingerprint where that tells, and otherwise by its study's name."""
        found = []
        for row in rows:
            copied = [each for key, alike in self._signed.items() if key[0] == row.key[0] for each in alike]
            if images := {image for each in copied for image in each.images}:
                found.append([plan for plan in plans if any(Image.of(item.stack) in images for item in plan.items)])
            else:
                by_content = self._earlier.studies_signed(row.fingerprint, plans)
                found.append([p for p in plans if sign_offs.names(row.study, p)] if by_content is None else by_content)
        return found

    def _index(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Decision):
                self._signed[entry.fingerprint, entry.decision].append(entry)
                self.decision_count += 1
            for image in entry.images:
                if isinstance(entry, Decision):
                    self._decisions[image.counts].append(entry)
                elif isinstance(entry, Filed):
                    self._filed[image].append(entry)
                else:
                    self._settled[image] = entry


def images_of(plan: Plan) -> tuple[Image, ...]:
    """The images that a study's numbers rest on. For a study that uses none, all that it has."""
    return tuple(dict.fromkeys(Image.of(item.stack) for item in plan.used or plan.items))
