"""The commands' verbs, for Python. Keywords are the commands' options: `pixel_mm=4.8`, `frames="30x2,84x15"`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from . import batch
from .errors import InputError
from .io import formats, inspection
from .io.assemble import assemble
from .io.hints import Hints
from .io.joining import as_text
from .io.plan import Plan
from .io.plan_renal import ASSUMED
from .io.results import read_results, results_in
from .io.survey import survey
from .pipeline import examine
from .result import Result
from .study import Study
from .task import Folders
from .workers import mapped

if TYPE_CHECKING:
    import pandas as pd

    from .models import Model, Prediction
    from .models.prediction import Lung
    from .predictor import Predictor, Readers
    from .renal import Comparison

AnyPath = str | PathLike[str]
Source: TypeAlias = "AnyPath | Study | Result | pd.DataFrame"


def load(paths: AnyPath | Iterable[AnyPath], **options: Any) -> list[Study]:
    """The studies in these files or folders. Unlike `extract`, it raises `InputError` at one that cannot be read."""
    return [assemble(plan) for plan in plans_in(_listed(paths), options)]


def inspect(paths: AnyPath | Iterable[AnyPath], **options: Any) -> list[dict[str, Any]]:
    """What each file holds, which clue decided its view and tracer, and which study it joined."""
    return list(described(plans_in(_listed(paths), options)))


def extract(sources: "Source | Iterable[Source]", **options: Any) -> list[Result]:
    """One result for each study in these files, folders or `Study` objects. A bad study is a failed result."""
    return _results(_listed(sources), None, options)


def predict(
    sources: "Source | Iterable[Source]" = ".",
    *,
    model: "Model | AnyPath | None" = None,
    lung: "Lung" = "either",
    reader: "Readers | None" = None,
    **options: Any,
) -> list["Prediction"]:
    """One likelihood for each study in these images, results or tables of results.

    `reader` is a percentage for one study; for many, a table or a mapping from study names.
    """
    from .predictor import Predictor

    predictor = Predictor.of(model, lung, reader)
    results = _results(_listed(sources), predictor, options)
    predictor.check_readers([result.study for result in results])
    return list(map(predictor, results))


def compare(baseline: Source, captopril: Source, **options: Any) -> "Comparison":
    """The change from one renogram to another."""
    from . import pairs

    report = options.pop("report", None)
    find = pairs.finder(None, options)
    return pairs.compare(find(baseline), find(captopril), report and Path(report))


def described(plans: Sequence[Plan]) -> Iterator[dict[str, Any]]:
    def crashed(plan: Plan) -> list[dict[str, Any]]:
        return [{"file": str(plan.paths[0]), "error": "its study crashed the decoder; export it uncompressed"}]

    native_decoder = any(item.scan.compressed for plan in plans for item in plan.items)
    for rows in mapped(_describe, plans, crashed=crashed, isolate=native_decoder):
        yield from rows


def _describe(plan: Plan) -> list[dict[str, Any]]:
    error = examine(plan).result.error if any(item.view == ASSUMED for item in plan.used) else None
    return list(inspection.describe(replace(plan, error=error or plan.error), anatomy_agrees=not error))


def _listed(sources: Any) -> list[Any]:
    single = isinstance(sources, str | PathLike | Study | Result) or hasattr(sources, "shape")  # An array or DataFrame.
    return [sources] if single else list(sources)


def plans_in(paths: Sequence[AnyPath], options: Mapping[str, Any], leave: Sequence[Path] = ()) -> list[Plan]:
    hints = Hints.parse({name: value for name, value in options.items() if name not in ("manifest", "jobs")})
    manifest = options.get("manifest")
    found = survey(list(map(Path, paths)), hints, manifest and Path(manifest), leave=leave, jobs=options.get("jobs", 1))
    if not found.plans:
        raise InputError(f"no study was found in {', '.join(map(str, paths))}")
    return found.plans


def _results(sources: Sequence[Source], predictor: "Predictor | None", options: dict[str, Any]) -> list[Result]:
    places = {f.name: Path(place) for f in fields(Folders) if (place := options.pop(f.name, None))}
    results: list[Result] = []
    studies, images = [], []
    for source in sources:
        if isinstance(source, Result):
            results.append(source)
        elif isinstance(source, Study):
            studies.append(source)
        elif predictor and hasattr(source, "columns"):
            results += results_in(as_text(source), predictor.columns)
        elif not isinstance(source, str | PathLike):
            raise InputError(f"give a path or a Study, not a {type(source).__name__}; arrays go into an Acquisition")
        elif predictor and formats.is_result_table(Path(source)):
            results += read_results(Path(source), predictor.columns)
        else:
            images.append(source)
    if studies and (unfit := set(options) - {"jobs"}):
        raise InputError(f"{unfit.pop()} is for files; a Study carries its own sizes, times and Settings")
    if results and (unfit := (set(places) | set(() if images else options)) - {"jobs"}):
        raise InputError(f"{unfit.pop()} needs the images, not results or a table of them")
    plans = plans_in(images, options, list(places.values())) if images else []
    return [
        *results,
        *batch.run([*studies, *plans], Folders(**places), predictor=predictor, jobs=options.get("jobs", 1)),
    ]
