"""The commands' verbs, for Python. Keywords are the commands' options: `pixel_mm=4.8`, `frames="30x2,84x15"`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import batch
from .errors import InputError, ScintiError
from .io import formats, inspection
from .io.assemble import assemble
from .io.hints import Hints
from .io.plan import Plan
from .io.plan_renal import ASSUMED
from .io.results import read_results
from .io.survey import survey
from .pipeline import Folders, measure, result_of
from .result import Result
from .study import Study
from .workers import mapped

if TYPE_CHECKING:
    from .models import Model, Prediction
    from .models.prediction import Lung
    from .predictor import Predictor
    from .renal import Comparison

AnyPath = str | PathLike[str]
Source = AnyPath | Study | Result


def load(paths: AnyPath | Iterable[AnyPath], **options: Any) -> list[Study]:
    """The studies in these files or folders. Unlike `extract`, it raises `InputError` at one that cannot be read."""
    return [assemble(plan) for plan in _plans(_listed(paths), options)]


def inspect(paths: AnyPath | Iterable[AnyPath], **options: Any) -> list[dict[str, Any]]:
    """What each file holds, which clue decided its view and tracer, and which study it joined."""
    return list(described(_plans(_listed(paths), options)))


def extract(sources: Source | Iterable[Source], **options: Any) -> list[Result]:
    """One result for each study in these files, folders or `Study` objects. A bad study is a failed result."""
    return _results(_listed(sources), None, options)


def predict(
    sources: Source | Iterable[Source] = ".",
    *,
    model: "Model | AnyPath | None" = None,
    lung: "Lung" = "either",
    reader: float | Mapping[str, float] | AnyPath | None = None,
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
    from . import renal

    return renal.compare(only(extract(baseline, **options), baseline), only(extract(captopril, **options), captopril))


def only(results: Sequence[Result], source: object) -> Result:
    if len(results) != 1:
        raise InputError(f"{source} holds {len(results)} studies, but one is needed; name its own file or folder")
    return results[0]


def described(plans: Sequence[Plan]) -> Iterator[dict[str, Any]]:
    def crashed(plan: Plan) -> list[dict[str, Any]]:
        return [{"file": str(plan.paths[0]), "error": "its study crashed the decoder; export it uncompressed"}]

    native_decoder = any(item.scan.compressed for plan in plans for item in plan.items)
    for rows in mapped(_describe, plans, crashed=crashed, isolate=native_decoder):
        yield from rows


def _describe(plan: Plan) -> list[dict[str, Any]]:
    try:
        if any(item.view == ASSUMED for item in plan.used):
            measure(plan, {})
    except ScintiError as error:
        return list(inspection.describe(replace(plan, error=str(error)), anatomy_agrees=False))
    return list(inspection.describe(plan, anatomy_agrees=True))


def _listed(sources: Any) -> list[Any]:
    return [sources] if isinstance(sources, str | PathLike | Study | Result) else list(sources)


def _plans(paths: Sequence[AnyPath], options: Mapping[str, Any], leave: Sequence[Path] = ()) -> list[Plan]:
    hints = Hints.parse({name: value for name, value in options.items() if name not in ("manifest", "jobs")})
    manifest = options.get("manifest")
    found = survey(list(map(Path, paths)), hints, manifest and Path(manifest), leave=leave, jobs=options.get("jobs", 1))
    if not found.plans:
        raise InputError(f"no study was found in {', '.join(map(str, paths))}")
    return found.plans


def _results(sources: Sequence[Source], predictor: "Predictor | None", options: dict[str, Any]) -> list[Result]:
    places = {f.name: Path(place) for f in fields(Folders) if (place := options.pop(f.name, None))}
    folders, columns = Folders(**places), predictor.columns if predictor else ()
    results, images = [], []
    for source in sources:
        if isinstance(source, Study):
            if options:
                raise InputError(f"{next(iter(options))} is for files; a Study carries its own Settings")
            results.append(result_of(source, folders, predictor))
        elif isinstance(source, Result):
            results.append(source)
        elif formats.is_result_table(Path(source)):
            results += read_results(Path(source), columns)
        else:
            images.append(source)
    if images:
        plans = _plans(images, options, list(places.values()))
        results += batch.run(plans, folders, predictor=predictor, jobs=options.get("jobs", 1))
    return results
