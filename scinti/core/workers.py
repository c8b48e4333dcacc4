"""An ordered map over worker processes that survives a worker's crash."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from .memory import tune_for_many_small_arrays

_Task = TypeVar("_Task")
_Outcome = TypeVar("_Outcome")

BATCH = 8  # Tasks sent to a worker at once: enough to hide the cost of sending them.
AHEAD = 16  # Tasks queued for each worker, so that none waits while this process is busy.
PARENT_POLL_S = 0.5


def worthwhile(jobs: int | None, tasks: int, per_worker: int) -> int:
    """As many workers as have `per_worker` tasks to repay their start, up to `jobs` or, by default, the cores."""
    if tasks < 2 * per_worker or jobs == 1:
        return 1
    from joblib import cpu_count

    return min(jobs or int(cpu_count()), tasks // per_worker)


def mapped(
    function: Callable[[_Task], _Outcome],
    tasks: Sequence[_Task],
    *,
    crashed: Callable[[_Task], _Outcome],
    jobs: int = 1,
    isolate: bool = False,
) -> Iterator[_Outcome]:
    """`function` of each task, in order; `crashed` of one that kills its worker.

    One job runs in this process, unless `isolate` says that a task may crash it.
    """
    if not tasks or (jobs <= 1 and not isolate):
        yield from map(function, tasks)
        return
    from joblib.externals.loky import BrokenProcessPool

    done, suspects = 0, 0
    while done < len(tasks):
        # After a crash, the tasks that were under way go one at a time until the culprit shows.
        alone = suspects > 0 or jobs <= 1
        try:
            for outcome in _in_workers(function, tasks[done : done + 1] if alone else tasks[done:], jobs):
                done, suspects = done + 1, suspects - 1
                yield outcome
        except BrokenProcessPool:
            suspects = 0 if alone else 2 * (AHEAD + BATCH) * jobs
            if alone:
                done += 1
                yield crashed(tasks[done - 1])


def _in_workers(function: Callable[[_Task], _Outcome], tasks: Sequence[_Task], jobs: int) -> Iterator[_Outcome]:
    from joblib import Parallel, delayed, parallel_config

    workers = max(jobs, 2)  # joblib runs a single job in this process.
    parent = (os.getpid(), Path.cwd())  # Idle workers are reused only while this stays the same.
    with parallel_config("loky", inner_max_num_threads=1, initializer=_follow_parent, initargs=parent):
        batch = min(BATCH, 1 + len(tasks) // (16 * workers))
        parallel = Parallel(
            workers, return_as="generator", batch_size=batch, pre_dispatch=AHEAD * workers, max_nbytes=None
        )
    outcomes: Iterator[_Outcome] = parallel(delayed(function)(task) for task in tasks)
    return outcomes


def _follow_parent(parent: int, folder: Path) -> None:
    """Read relative paths as the parent does, leave Ctrl-C to it, and end when it is killed."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(PARENT_POLL_S)
        os._exit(1)

    os.chdir(folder)
    tune_for_many_small_arrays()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
