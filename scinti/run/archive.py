"""The studies under some paths, each with its record in a work folder.

`extract`, `predict`, `compare`, `review` and the node all see a work folder through this one class, so they agree.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from scinti.core.errors import InputError
from scinti.core.item import Item
from scinti.core.plan import Plan
from scinti.discover.corrections import Corrections
from scinti.discover.survey import Survey, Surveyor
from scinti.formats.rois import RoiFolder
from scinti.formats.writer import Stamp, stamp
from scinti.work import corrections, outlines, readings
from scinti.work.entries import checksum
from scinti.work.folder import MODEL_FILE, Choices
from scinti.work.records import Records

from .choices import model_of, protocol_of
from .options import Options
from .predictor import Predictor
from .task import Say, Task


class Archive:
    """Hold `lock` while using it from several threads. `generation` rises whenever anything in it has changed."""

    found: Survey
    rois: RoiFolder
    predictor: Predictor

    def __init__(
        self,
        paths: Sequence[Path],
        options: Options,
        say: Say,
        predictor: Predictor | None = None,
        *,
        writable: bool = False,
    ) -> None:
        """The work folder's own choices fill in what the options and the predictor leave open.

        If it is `writable`, rows that go by name or path are tied to their images, in the folder itself.
        """
        assert options.work
        self.work, self.lock, self.generation = options.work, threading.RLock(), 0
        self.plans: dict[str, Plan] = {}
        self.readings: dict[str, dict[str, str]] = {}
        self.records = Records(self.work, writable=writable)
        self._paths, self._options, self._say, self._writable = paths, options, say, writable
        self._given_predictor = predictor or Predictor()
        self._seen: dict[str, object] = {}
        self._said: set[str] = set()
        self._checksums: dict[tuple[Item, ...], frozenset[bytes]] = {}
        self._start()
        self._take_in()

    def refresh(self, *, files: bool | None = None) -> None:
        """Take in what has changed on disk. `files` says whether to list the images again; by default, folders tell."""
        listing = self._surveyor.listing
        if (choices := self._stored_choices())[0].by_node and choices != self._choices:
            self._start()
        elif (listing.may_have_changed() if files is None else files) and listing.update():
            self._seen.pop("manifest", None)
        self._take_in()

    def task(self, plan: Plan) -> Task:
        return Task(
            source=plan,
            rois=self.rois,
            record=self.records.of(plan),
            predictor=self.predictor.only(plan.name),
            demographics=self.predictor.needs_demographics,
        )

    def predictor_for(self, study: str, reader: str) -> Predictor:
        """With this reader's own reading, and no other's."""
        own = readings.of_reader(self.readings.get(study, {}), reader)
        with suppress(InputError):  # `_take_in_readings` has said what is wrong with the table.
            return self._chosen_predictor.with_readings({study: own} if own else {}, str(self.work.readings))
        return self._chosen_predictor

    def edits(self, plan: Plan) -> dict[str, str | None]:
        """The checksums of the study's corrected outlines."""
        if not self.rois.homes:
            return {}
        if (images := tuple(plan.used)) not in self._checksums:
            self._checksums[images] = outlines.checksums_of(replace(plan, error=None))
        return outlines.edits_in(self.rois, self._checksums[images])

    def inputs(self, plan: Plan) -> str:
        """A checksum of all that the study's automatic analysis depends on."""
        images = [(item.stack.digest, item.stack.path, item.row) for item in plan.items]
        stamps = [self._surveyor.listing.files[item.stack.path].stamp for item in plan.items]
        return checksum(images, stamps, plan.error, plan.flags, plan.settings.given())

    def revision(self, plan: Plan) -> str:
        """It differs whenever the study's result may differ."""
        record = self.records.of(plan)
        decisions = [(each.fingerprint, each.time) for each in (*record.decisions, *record.for_another_patient)]
        return checksum(self.inputs(plan), self.edits(plan), decisions, self.predictor.model_digest)

    def has_changed_in_place(self, plan: Plan) -> bool:
        return any(self._surveyor.listing.files[path].stamp != stamp(path) for path in plan.paths)

    def tell(self, notes: Sequence[str]) -> None:
        """Say each of these, unless it has been said before."""
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                self._say(note)

    def _stored_choices(self) -> tuple[Choices, Stamp, Stamp]:
        return self.work.choices(), stamp(self.work.folder / MODEL_FILE), stamp(self.work.protocol)

    def _start(self) -> None:
        work, options, predictor = self.work, self._options, self._given_predictor
        choices, *_ = self._choices = self._stored_choices()
        if not predictor.model:
            predictor = predictor.with_model(model_of(work, choices))
        self._chosen_predictor = replace(predictor, lenient=True)
        protocol = options.hints.protocol or protocol_of(work)
        self._surveyor = Surveyor(
            self._paths,
            replace(options.hints, settings={**choices.settings, **options.hints.settings}, protocol=protocol),
            options.manifest,
            jobs=options.jobs,
            digests=True,
            outside=work.own_folders,
            unwatched=[work.folder] if work.is_node else [],
        )
        self._seen.clear()

    def _take_in(self) -> None:
        work = self.work
        self.records.update()
        for part, now, take_in in (
            ("manifest", stamp(work.manifest), self._plan),
            ("sign-offs", stamp(work.sign_offs), self._take_in_sign_offs),
            ("readings", stamp(work.readings), self._take_in_readings),
            ("rois", list(_stamps_under(work.rois_folder)), self._take_in_outlines),
        ):
            if part not in self._seen or self._seen[part] != now:
                self.generation += 1
                take_in()
                self._seen[part] = now
        if self._seen.get("decisions") != self.records.decision_count:
            self.generation += 1
            self._seen["decisions"] = self.records.decision_count

    def _plan(self) -> None:
        self.found = self._surveyor.survey(Corrections.read(self.work.manifest))
        self.plans = {plan.name: plan for plan in self.found.plans}
        if self._writable:
            with suppress(PermissionError):  # A spreadsheet on Windows holds it.
                corrections.tie_to_images(self.work, self.found.plans)
        self._seen.pop("sign-offs", None)
        self._seen.pop("readings", None)
        self.tell([*self.found.notes, *self.records.unmatched(self.found.plans)])

    def _take_in_sign_offs(self) -> None:
        self.tell(self.records.take_in_table(self.found.plans))

    def _take_in_readings(self) -> None:
        if self._writable:
            with suppress(PermissionError):
                readings.tie_to_images(self.work, self.found.plans)
        self.readings, notes = readings.by_study(self.work, self.found.plans)
        try:
            self.predictor = self._chosen_predictor.with_readings(self.readings, str(self.work.readings))
        except InputError as error:
            self.predictor, notes = self._chosen_predictor, [*notes, f"No reading is used: {error}"]
        self.tell(notes)

    def _take_in_outlines(self) -> None:
        self.rois = self.work.rois()


def _stamps_under(root: Path) -> Iterator[tuple[str, Stamp]]:
    for folder, _, names in os.walk(root):
        yield from ((name, stamp(Path(folder, name))) for name in names)
