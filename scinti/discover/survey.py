"""From paths to planned studies."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict, Unpack

from scinti.core.errors import CallError, InputError
from scinti.core.hints import NO_HINTS, Hints, given
from scinti.core.input_flags import InputFlag
from scinti.core.item import Item
from scinti.core.plan import Aside, Plan, grouped
from scinti.core.stack import NotAnImage, Stack
from scinti.core.text import listed, natural, option
from scinti.exams import ANY_EXAM, EXAMS, Settings, unused_settings

from .copies import originals_of
from .corrections import Corrections
from .grouping import Grouper
from .identify import identify
from .manifest import Manifest
from .naming import named
from .reading import File, Listing

MOST_NAMED = 12  # Files that a flag names for one reason: all obliques and laterals of both tracers.
COPY = "a second copy of another file"
NO_CORRECTIONS = Corrections()


@dataclass(frozen=True)
class Survey:
    plans: list[Plan]
    skipped: dict[Path, str]  # Files that belong to no study, and what they are.
    inputs: list[Path]  # Every image file, skipped or not: no output may take its place.
    notes: list[str]  # What the user gave that no study uses, and why.


class Reading(TypedDict, total=False):
    """The keywords of a `Listing`."""

    jobs: int | None
    digests: bool
    outside: Sequence[Path]
    unwatched: Sequence[Path]


class Surveyor:
    """Finds the studies in some files and folders. After `listing.update()`, it can be asked again at little cost."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: Hints = NO_HINTS,
        manifest: Path | None = None,
        **how: Unpack[Reading],
    ) -> None:
        """Corrections need `digests`."""
        if len(paths) == 1 and paths[0].name.upper() == "DICOMDIR" and paths[0].is_file():
            paths = [paths[0].parent]
        self.listing = Listing(paths, self._dtype_of, **how)
        self._options, self._manifest_path = options, manifest
        self._manifest = Manifest.read(manifest, paths) if manifest else Manifest()
        self._grouper = Grouper(options)
        self._identified: dict[File, tuple[Sequence[Hints], list[Item]]] = {}
        self.listing.update()

    def survey(self, corrections: Corrections = NO_CORRECTIONS) -> Survey:
        """The corrections overrule the manifest."""
        files, manifest, options = self.listing.files, self._manifest, self._options
        everything = [item for file in files.values() for item in self._items(file, corrections)]
        skipped = {path: str(file.content) for path, file in files.items() if isinstance(file.content, NotAnImage)}
        data_files = {item.stack.data_path for item in everything if item.stack.data_path != item.stack.path}
        skipped |= _stray_curves(everything)
        inputs = [path for path in files if path not in skipped or path in data_files]
        originals = originals_of(everything)
        skipped |= dict.fromkeys(originals, COPY)
        copies = defaultdict(list)
        for item in (item for item in everything if item.stack.path in originals):
            copies[originals[item.stack.path]].append(Aside(item, COPY))
        items = [item for item in everything if item.stack.path not in skipped and item.stack.path not in data_files]
        skipped = {path: what for path, what in skipped.items() if path not in data_files}
        if not items:  # What the user named must be answered for, unless it only came along with images.
            for path in [path for path in skipped if files[path].root == path]:
                what = skipped.pop(path)
                error = f"it is {what}" if ";" in what else f"it is {what}; give a {ANY_EXAM}"
                items.append(Item(stack=Stack(path=path, format="unknown", error=error), root=path, home=path.parent))
        plans = named(self._grouper.group(items))
        rows = {p.name: corrections.of_study(p.name, manifest.studies.get(p.name, NO_HINTS)) for p in plans}
        _require_one_patient(plans, options, rows)
        notes = [f"{self._manifest_path}: {note}" for note in (*manifest.notes, *_unmatched(manifest, plans, files))]
        notes += corrections.unused([item.stack for item in everything], rows)
        finished = [_accounted(_with_options(plan, options, rows[plan.name]), copies) for plan in plans]
        return Survey(finished, skipped | self.listing.passed_over, inputs, notes)

    def _dtype_of(self, path: Path) -> str | None:
        return next((row.dtype for row in self._manifest.rows(path) if row.dtype), self._options.dtype)

    def _items(self, file: File, corrections: Corrections) -> list[Item]:
        if isinstance(file.content, NotAnImage):
            return []
        rows = corrections.of_file(file.content, self._manifest.rows(file.path))
        if file not in self._identified or self._identified[file][0] != rows:
            self._identified[file] = rows, identify(file.content, file.root, rows, self._options)
        return self._identified[file][1]


def _with_options(plan: Plan, options: Hints, own_row: Hints) -> Plan:
    """The rows of a study's files override its own row, and that overrides the options."""
    rows = [item.row for item in plan.items]
    by_file = {name: value for row in rows for name, value in row.settings.items()}
    if bad_row := next((row.error for row in (own_row, *rows) if row.error), None):
        return replace(plan, options=options, error=bad_row)
    try:
        for name in (name for row in rows for name, value in row.settings.items() if by_file[name] != value):
            raise InputError(f"the manifest gives this study two values of {name}; keep one")
        general = options.settings_among(EXAMS[plan.exam].settings.declared() if plan.exam else ())
        settings = Settings(**{**general, **own_row.settings, **by_file})
    except InputError as error:
        return replace(plan, options=options, error=plan.error or str(error))
    return replace(plan, options=options, settings=settings)


def _require_one_patient(plans: Sequence[Plan], options: Hints, rows: Mapping[str, Hints]) -> None:
    """A patient's own values must not be spread over a run. Without a true ID, each study counts as a patient."""
    for name in (name for name in given(options.settings) if Settings.declared()[name].personal):
        patients = {
            plan.used[0].stack.patient.key if plan.used[0].stack.patient.known else plan.name
            for plan in plans
            if plan.used and not any(name in row.settings for row in (rows[plan.name], *(i.row for i in plan.items)))
        }
        if len(patients) > 1:
            raise CallError(
                f"{option(name)} is one patient's, but the run has {len(patients)}; "
                f"give each study its own in a manifest with the columns study and {name}"
            )


def _unmatched(rows: Manifest, plans: Sequence[Plan], read: Collection[Path]) -> Iterator[str]:
    if studies := sorted(rows.studies.keys() - {plan.name for plan in plans}):
        yield f"no study is called {listed(studies)}"
    if rows.files and (outside := sorted(rows.files.keys() - {path.resolve() for path in read}, key=natural)):
        yield f"the rows of files that are not among those being read are not used: {listed(outside)}"
    for plan in plans:
        for name, value in rows.studies.get(plan.name, NO_HINTS).settings.items():
            if any(item.row.settings.get(name, value) != value for item in plan.items):
                yield f"the {name} in the row of {plan.name} is not used: the row of one of its files gives another"


def _accounted(plan: Plan, copies: Mapping[Path, Sequence[Aside]]) -> Plan:
    """With flags for each of its images and settings that is not used. Copies come last, as they must not name it."""
    plan = plan.plus(aside=[copy for path in plan.paths for copy in copies.get(path, ())])
    if plan.error or not plan.exam:
        return plan
    scatter = [Aside(item, "its scatter window only") for item in plan.used if item.stack.scatter_windows]
    unused = [
        f"{listed(dict.fromkeys(each.item.label for each in alike), MOST_NAMED)} ({alike[0].reason})"
        for alike in grouped((*plan.aside, *scatter), lambda aside: aside.reason)
    ]
    flags = [InputFlag.LEFT_ASIDE(images="; ".join(unused))] if unused else []
    return plan.plus(flags=[*flags, *unused_settings(plan.settings, EXAMS[plan.exam])])


def _stray_curves(items: Sequence[Item]) -> dict[Path, str]:
    imaged = {item.root for item in items if not item.stack.curves_of}
    strays = (i.stack.path for i in items if i.stack.curves_of and i.root in imaged and not i.row.study)
    return dict.fromkeys(strays, "a curve table among images; name it directly to analyse it")
