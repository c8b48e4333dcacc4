"""What `extract` and `predict` share: a run over studies, with its progress, output and exit code."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from scinti import batch
from scinti.errors import InputError
from scinti.features import BY_ORGAN
from scinti.io import formats, key_file, output, results
from scinti.io.hints import given
from scinti.io.labels import listed
from scinti.io.survey import Survey
from scinti.journal import journal_of
from scinti.result import Status
from scinti.task import Folders

from .options import chosen_format, guard_inputs, printable
from .study_options import surveyed

if TYPE_CHECKING:
    from scinti.predictor import Predictor

Row = Mapping[str, Any]


def run(paths: Sequence[Path], options: dict[str, Any], predictor: "Predictor | None" = None) -> None:
    target, keys, jobs, resume = (options.pop(name) for name in ("output", "key_file", "jobs", "resume"))
    form = chosen_format(options.pop("form"), target)
    folders = Folders(**{field.name: options.pop(field.name) for field in fields(Folders)})
    if resume and not target:
        raise click.UsageError("--resume needs the -o FILE of the run to resume")
    if keys and target and keys.resolve() == target.resolve():
        raise click.UsageError("the key file must be apart from the output")
    tables = [path for path in paths if predictor and formats.is_result_table(path)]
    images = [path for path in paths if path not in tables]
    if tables and (unfit := given({**vars(folders), "key_file": keys, **({} if images else options)})):
        raise click.UsageError(f"{tables[0]} is a table; --{next(iter(unfit)).replace('_', '-')} needs the images")
    found = surveyed(images, options, [folder for folder in vars(folders).values() if folder], jobs)
    guard_inputs([target, keys], [options["manifest"], *tables, *found.inputs])
    known = [
        result for table in tables for result in results.read_results(table, predictor.columns if predictor else ())
    ]
    if predictor:
        try:
            predictor.check_readers([*(result.study for result in known), *(plan.name for plan in found.plans)])
        except InputError as error:
            raise click.UsageError(str(error)) from error
    if not known and not found.plans:
        nothing_found(paths, found, form, target)
    if found.unmatched:
        click.echo(printable(f"{options['manifest']}: no study is called {listed(found.unmatched)}"), err=True)
    if keys:
        key_file.write(keys, found.plans)

    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        journal = stack.enter_context(journal_of(target)) if target and images and not _is_device(target) else None
        measured = batch.run(found.plans, folders, predictor=predictor, jobs=jobs, journal=journal, resume=resume)
        rows = ((predictor(result) if predictor else result).to_dict() for result in chain(known, measured))
        on_screen = target is None and sys.stdout.isatty()
        counted = _counted(rows if on_screen else with_progress(rows, len(known) + len(found.plans)), tally)
        shown = counted if on_screen and form == "table" else announced(counted)
        write(shown, form, target, _columns(found, predictor), "prediction" if predictor else "result")
    counts = ", ".join(f"{tally[status]} {status}" for status in Status)
    kept = f" ({journal.recalled} kept from before)" if journal and resume else ""
    click.echo(f"{counts}{kept}; {_files(len(found.skipped))} skipped", err=True)
    sys.exit(1 if tally[Status.FAILED] else 0)


def write(rows: Iterable[Row], form: str, target: Path | None, columns: Sequence[str], kind: str) -> None:
    with output.opened(target) as file:
        if form == "csv":
            output.write_csv(rows, columns, file)
        elif form == "json":
            output.write_json(rows, file)
        else:
            from . import summary

            show: Callable[[Iterable[Row], TextIO], None] = getattr(summary, f"{kind}s")
            show(rows, file)


def nothing_found(paths: Sequence[Path], found: Survey, form: str, target: Path | None) -> None:
    if form == "json" and not target:
        click.echo("[]")
    reason = next(iter(found.skipped.values()), None)
    why = f"{_files(len(found.skipped))} skipped, the first as {reason}" if reason else "there are no files"
    raise click.ClickException(f"no study was found in {', '.join(map(str, paths))}: {why}")


def with_progress(rows: Iterable[Row], total: int) -> Iterable[Row]:
    if total < 2 or not sys.stderr.isatty():
        return rows
    from rich import console, progress

    def tracked() -> Iterator[Row]:
        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), "left"
        with progress.Progress(
            *columns, console=console.Console(stderr=True), redirect_stdout=False, transient=True
        ) as bar:
            yield from bar.track(rows, total)

    return tracked()


def _files(count: int) -> str:
    return f"{count} file{'s' * (count != 1)}"


def _is_device(path: Path) -> bool:
    return path.exists() and (not path.is_file() or path.is_relative_to("/dev"))


def _counted(rows: Iterable[Row], tally: Counter[str]) -> Iterator[Row]:
    for row in rows:
        tally[row["status"]] += 1
        yield row


def announced(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if row["error"]:
            print(printable(f"{row['study']}: {row['error']}"), file=sys.stderr)
        yield row


def _columns(found: Survey, predictor: "Predictor | None") -> Sequence[str]:
    if predictor:
        from scinti.models import PREDICTION_KEYS

        return PREDICTION_KEYS
    organs = {plan.organ for plan in found.plans if not plan.error}
    return [*results.FIELDS, *(f.name for organ, features in BY_ORGAN.items() if organ in organs for f in features)]
