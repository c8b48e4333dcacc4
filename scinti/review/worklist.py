"""The list of studies, kept current in the background."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from scinti.core.errors import ScintiError
from scinti.core.input_flags import InputFlag
from scinti.core.plan import Plan
from scinti.core.result import Result
from scinti.exams import EXAMS
from scinti.formats.writer import Writer
from scinti.run.archive import Archive
from scinti.run.batch import Batch
from scinti.run.journal import Journal
from scinti.run.options import Options
from scinti.run.task import Say

from .wording import in_screen_words

WAITING, UNREAD = "waiting", "unread"
PAUSE_S = 1.0  # Between looks at the folders.


class Worklist:
    def __init__(self, archive: Archive, options: Options, say: Say) -> None:
        self._archive, self._options, self._say = archive, options, say
        # Every change to a row is appended, so that a page can ask for those that it has not seen.
        self.log: list[dict[str, Any]] = []
        self._revisions: dict[str, str] = {}  # Of each study as it is listed.
        self._waiting: set[str] = set()
        self._generation = -1
        self.notice()

    @property
    def total(self) -> int:
        return len(self._revisions)

    @property
    def measured(self) -> int:
        return self.total - len(self._waiting)

    def notice(self) -> None:
        """Mark each study that is new or has changed as waiting, and drop those that are gone."""
        archive = self._archive
        with archive.lock:
            archive.refresh()
            if self._generation == archive.generation:
                return
            self._generation, plans = archive.generation, archive.plans
            for name in self._revisions.keys() - plans.keys():
                del self._revisions[name]
                self._waiting.discard(name)
                self.log.append({"study": name, "gone": True})
        for name, plan in plans.items():
            with archive.lock:  # For one study at a time, so that a reviewer does not wait for thousands.
                if archive.plans is plans and self._revisions.get(name) != (revision := archive.revision(plan)):
                    self._revisions[name] = revision
                    self._waiting.add(name)
                    self.log.append(_row(plan, None))

    def show(self, plan: Plan, result: Result, revision: str) -> None:
        """The caller holds the archive's lock."""
        if plan.name in self._waiting or self._revisions.get(plan.name) != revision:
            self._revisions[plan.name] = revision
            self._waiting.discard(plan.name)
            self.log.append(_row(plan, result))

    def measure(self, journal: Journal | None = None) -> None:
        """The waiting studies. What an earlier run measured, and has not changed, is taken from the journal."""
        archive = self._archive
        with archive.lock:
            plans = [plan for name, plan in archive.plans.items() if name in self._waiting]
            revisions, tasks = [self._revisions[plan.name] for plan in plans], list(map(archive.task, plans))
        batch = Batch(tasks=tasks, found=archive.found, options=self._options)
        results: Iterator[Result] = batch.results(Writer(), self._say, journal)
        for plan, revision, result in zip(plans, revisions, results, strict=True):
            with archive.lock:
                if self._revisions.get(plan.name) == revision:
                    self.show(plan, result, revision)

    def keep_noticing(self) -> None:
        """For ever. With a large archive it rests for longer, so that it never takes much of the computer."""
        trouble = ""
        while True:
            began = time.monotonic()
            try:
                self.notice()
            except (ScintiError, OSError) as error:
                if trouble != (trouble := str(error)):
                    self._say(trouble)
            time.sleep(max(PAUSE_S, 4 * (time.monotonic() - began)))

    def keep_measuring(self) -> None:
        """For ever."""
        while True:
            if self._waiting:
                self.measure()
            time.sleep(PAUSE_S / 4)


def disease_of(plan: Plan) -> str | None:
    """What a reader gives the likelihood of."""
    return EXAMS[plan.exam].disease if plan.exam else None


def as_listed(row: Mapping[str, Any], *, hidden: bool, with_patient: bool) -> dict[str, Any]:
    """A row of the log as one reader may see it. The patient's name is sent only when it is asked for."""
    shown = {key: value for key, value in row.items() if key != "patient" or with_patient}
    return shown | {"status": UNREAD, "causes": [], "corrected": False} if hidden and row.get("readable") else shown


def _row(plan: Plan, result: Result | None) -> dict[str, Any]:
    flags, stack = result.flags if result else (), (plan.used or plan.items)[0].stack
    rejections = [flag.message for flag in flags if flag.code == InputFlag.REJECTED.code]
    doubts = [result.error] if result and result.error else [flag.message for flag in flags if flag.review]
    return {
        "study": plan.name,
        "exam": EXAMS[plan.exam].title if plan.exam else "",
        "date": str(stack.day or ""),
        "patient": " ".join([*stack.patient.name.split("^"), stack.patient.id]).strip(),
        "readable": disease_of(plan) is not None,
        "status": result.status if result else WAITING,
        "causes": [*rejections, *map(in_screen_words, doubts)],
        "corrected": bool(result and any(roi["edited"] for roi in result.provenance.get("rois", {}).values())),
    }
