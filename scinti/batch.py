"""Many studies: in parallel, in order, and resumable."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .io.plan import Plan
from .journal import Journal
from .result import Result
from .study import Study
from .task import Folders, Task, crashed, process
from .workers import mapped, worthwhile

if TYPE_CHECKING:
    from .predictor import Predictor

STUDIES_PER_WORKER = 12  # A worker takes about as long to start as this many studies take, or as one report takes.


def run(
    sources: Sequence[Plan | Study],
    folders: Folders,
    *,
    predictor: "Predictor | None" = None,
    jobs: int | None = None,
    journal: Journal | None = None,
    resume: bool = False,
) -> Iterator[Result]:
    """One result for each source, as soon as it and those before it are done."""
    drawing = bool(folders.report or folders.dicom_out)
    tasks = [
        Task(
            source=source,
            folders=folders,
            predictor=predictor.only(source.name) if predictor and drawing else None,
            done_as=journal.fingerprint(source.name) if journal and resume else None,
        )
        for source in sources
    ]
    workers = worthwhile(jobs, len(tasks), 1 if jobs else 2 if drawing else STUDIES_PER_WORKER)
    native_decoder = any(item.scan.compressed for plan in sources if isinstance(plan, Plan) for item in plan.used)
    entries = []
    for task, outcome in zip(
        tasks, mapped(process, tasks, crashed=crashed, jobs=workers, isolate=native_decoder), strict=True
    ):
        if outcome is None:
            assert journal  # Nothing else gives a task a fingerprint to match.
            outcome = journal.recall(task.source.name)
        elif journal:
            journal.record(outcome)
        if folders.report:
            from . import report

            entries.append(
                report.entry(outcome.result, outcome.thumbnail, predictor(outcome.result) if predictor else None)
            )
        yield outcome.result
    if folders.report and entries:
        report.write_index(folders.report, entries)
