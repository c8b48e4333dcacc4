"""The listening node: it stores what arrives, measures what has settled, and keeps the PACS up to date."""

import threading
import time
from dataclasses import replace
from pathlib import Path

from scinti.core.errors import ScintiError
from scinti.core.hints import NO_HINTS
from scinti.core.plan import Plan
from scinti.core.version import method_digest
from scinti.core.workers import mapped
from scinti.exams import EXAMS
from scinti.formats.writer import stamp, write_durably
from scinti.outputs import provenance
from scinti.run.archive import Archive
from scinti.run.options import Options
from scinti.work.entries import REFILED, Image, Settled, checksum
from scinti.work.record import Record
from scinti.work.records import images_of

from . import earlier
from .listener import Listener
from .outbox import Outbox
from .peers import Peer, log
from .releasing import Order, after_crash, release
from .store import Store

TICK_S = 0.3  # Between looks at what has settled or been signed off.
RETRY_S = 10.0  # After a failure of the disk.


class Node:
    """Its folder is also the work folder of `scinti review`."""

    def __init__(self, options: Options, settle_s: float, *, sending: bool) -> None:
        assert options.work
        self._options, self._work, self._settle_s, self._sending = options, options.work, settle_s, sending
        self._lock = threading.Lock()
        self._busy_until: dict[Path, float] = {}  # The folders in which more images may still arrive.
        self.store = Store(self._work.folder / "studies", self._arrived)
        self.outbox = Outbox(self._work.folder)
        self._archive: Archive | None = None
        self._generation, self._trouble = -1, ""
        self._due: dict[str, float] = {}  # The studies to measure, each with the earliest time for that.
        for home in filter(
            Path.is_dir, self.store.folder.glob("[!.]*")
        ):  # A camera may have been cut off in mid-study.
            self._arrived(home)

    def run(self, listener: Listener, peer: Peer | None, stop: threading.Event) -> None:
        """Until told to stop. What an earlier run left unfinished is taken up first."""
        if peer:
            threading.Thread(target=self.outbox.deliver, args=(peer, listener.link, stop), daemon=True).start()
        with listener.serving(self.store) as port:
            log.info("Listening as %s@%s:%d.", listener.link.title, listener.host, port)
            while not stop.is_set():
                if not self.step():
                    stop.wait(TICK_S)

    def step(self) -> bool:
        """Notice what has changed, and deal with one study. Returns whether there was one to deal with."""
        try:
            archive = self._noticed()
        except (OSError, ScintiError) as error:
            self.outbox.is_current.clear()
            if self._trouble != (trouble := _cause(error)):
                log.error("Nothing is measured or sent until this is mended: %s.", trouble)
            self._trouble, self._generation = trouble, -1
            return False
        self._trouble = ""
        self.outbox.is_current.set()
        now = time.monotonic()
        ready = (archive.plans[name] for name, earliest in self._due.items() if earliest <= now)
        if not (plan := next((plan for plan in ready if not self._is_arriving(plan)), None)):
            return False
        try:
            self._settle(archive, plan)
            del self._due[plan.name]
        except (OSError, ScintiError) as error:
            log.error("%s could not be measured, and is tried again: %s.", plan.name, _cause(error))
            self._due[plan.name] = now + RETRY_S
        return True

    def _arrived(self, home: Path) -> None:
        with self._lock:
            self._busy_until[home] = time.monotonic() + self._settle_s

    def _is_arriving(self, plan: Plan) -> bool:
        return any(item.stack.path.parent in self._busy_until for item in plan.items)

    def _noticed(self) -> Archive:
        """The archive as it now is, with every outdated result taken out of the queue."""
        with self._lock:
            quiet = {home: until for home, until in self._busy_until.items() if until <= time.monotonic()}
        if self._archive:
            self._archive.refresh(files=bool(quiet))
        else:
            archive = Archive([self._work.folder], self._options, log.warning, writable=True)
            self._take_over(archive)
            self._archive = archive
        with self._lock:  # A folder that has got another image meanwhile stays busy.
            self._busy_until = {home: until for home, until in self._busy_until.items() if quiet.get(home) != until}
        if self._generation != self._archive.generation:
            self._generation = self._archive.generation
            self._find_due(self._archive)
        return self._archive

    def _find_due(self, archive: Archive) -> None:
        """An upgrade may group or measure a study otherwise, but that alone makes nothing due."""
        self._due, upgraded = {}, []
        for plan in archive.plans.values():
            record = archive.records.of(plan)
            now = self._state(archive, plan, record)
            before = {archive.records.settled(image) for image in now.images}
            known = [each for each in before if each and each.inputs == now.inputs]
            if len(known) < len(before) or any(k.method == now.method and k.layout != now.layout for k in known):
                self._due[plan.name] = 0.0
                self._hold_back(archive, record, now)
            elif any(each.method != now.method for each in known):
                upgraded.append(replace(now, objects=tuple(name for each in known for name in each.objects)))
        archive.records.add(upgraded)

    def _hold_back(self, archive: Archive, record: Record, now: Settled) -> None:
        """Take a changed study's results out of the queue. It then stays due, even if the change is undone at once."""
        names = [name for each in record.filed for name in each.objects]
        if self.outbox.holds(names):
            kept = tuple(name for each in record.settled for name in each.objects)
            archive.records.add([replace(now, inputs="", objects=kept)])
            self.outbox.take_back(names)

    def _state(self, archive: Archive, plan: Plan, record: Record) -> Settled:
        own = EXAMS[plan.exam].settings.declared() if plan.exam else {}
        rows = {item.stack.digest: replace(item.row, settings={}) for item in plan.items}
        inputs = checksum(
            {digest: (provenance.told(r), r.leave_out, r.error) for digest, r in rows.items() if r != NO_HINTS},
            {name: value for name, value in plan.settings.given().items() if name in own},
            archive.edits(plan),
            [(each.fingerprint, each.time) for each in (*record.decisions, *record.for_another_patient)],
            [archive.predictor.model_digest, self._options.dicom_likelihood, self._sending],
        )
        roles = sorted((item.stack.digest, str(item.view.value), str(item.tracer.value)) for item in plan.used)
        layout = checksum(roles, sorted(flag.code for flag in plan.flags if flag.review), bool(plan.error))
        return Settled(images=images_of(plan), inputs=inputs, layout=layout, method=method_digest())

    def _settle(self, archive: Archive, plan: Plan) -> None:
        """Each step can be repeated, and the entry that ends the work comes last. So a kill loses nothing."""
        self._notice_refiling(archive, plan)
        task = replace(archive.task(plan), dicom_likelihood=self._options.dicom_likelihood)
        record = archive.records.of(plan)
        now = self._state(archive, plan, record)
        self._hold_back(archive, record, now)
        arrived = [each for each in record.filed if any(map(self.outbox.may_have_arrived, each.objects))]
        replaced = {report for each in arrived for report in each.edition.replaces}
        last = record.filed[-1] if record.filed else None
        order = Order(task=task, last=last, at_pacs=tuple(e.report for e in arrived if e.report not in replaced))
        native_decoder = any(item.stack.compressed for item in plan.used)
        (made,) = mapped(release, [order], crashed=after_crash, isolate=native_decoder)

        result, filed, objects = made.result, made.filed, made.objects
        causes = result.error or ", ".join(dict.fromkeys(flag.code for flag in result.flags if flag.review))
        log.info("%s: %s%s.", result.study, result.status, f" ({causes})" * bool(causes))
        for name, data in objects.items():
            write_durably(self._result_path(name), data)
        if filed and self._sending:
            same = last and last.content == filed.content
            if not (same and last and all(map(self.outbox.has_sent, last.objects))):
                archive.records.add([] if last and last.objects == filed.objects else [filed])
                self.outbox.add(objects)
        for name in {name for each in record.settled for name in each.objects} - objects.keys():
            self._result_path(name).unlink(missing_ok=True)
        archive.records.add([replace(now, objects=tuple(objects))])

    def _notice_refiling(self, archive: Archive, plan: Plan) -> None:
        """When images come again under another patient, the earlier study is probably under the wrong one."""
        new = {i.counts: i for i in images_of(plan) if not archive.records.settled(i)}
        arrived = max(stamp(path) or () for path in plan.paths)
        for other in archive.plans.values() if new else ():
            twins = [item.stack for item in other.items if item.stack.digest in new]
            moved = any(_is_twin(Image.of(s), new[s.digest]) and (stamp(s.path) or ()) < arrived for s in twins)
            if moved and not any(each.decision == REFILED for each in archive.records.of(other).decisions[-1:]):
                archive.records.decide(other, REFILED)

    def _take_over(self, archive: Archive) -> None:
        """Enter in the records what the node of release 0.2.0 had done."""
        if not (notes := list(self.store.folder.glob(f"*/{earlier.NOTE}"))):
            return
        plans, records = archive.found.plans, archive.records
        known = {name for plan in plans for each in records.of(plan).filed for name in each.objects}
        queued = [path for folder in (self.outbox.sent, self.outbox.waiting) for path in folder.glob("[!.]*")]
        records.add(earlier.results_in([path for path in queued if path.name not in known], plans))
        current = earlier.results_in(list(self._work.folder.glob("results/*/*.dcm")), plans)
        objects = {image: each.objects for each in current for image in each.images}
        finished = earlier.finished_folders(self._work, notes, sending=self._sending)

        def taken_over(plan: Plan) -> Settled:
            record = records.of(plan)
            now = self._state(archive, plan, record)
            own = tuple(dict.fromkeys(name for image in now.images for name in objects.get(image, ())))
            return replace(now, objects=own, inputs=now.inputs if earlier.is_finished(plan, record, finished) else "")

        records.add([taken_over(plan) for plan in plans if not records.of(plan).settled])
        for note in notes:
            note.unlink()

    def _result_path(self, name: str) -> Path:
        return self._work.folder / "results" / name.partition("-")[0] / name


def _is_twin(one: Image, other: Image) -> bool:
    return one.instance == other.instance and one.patient != other.patient


def _cause(error: OSError | ScintiError) -> str:
    return str(error.strerror if isinstance(error, OSError) and error.strerror else error)
