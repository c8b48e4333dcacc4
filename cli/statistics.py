"""Writes what `evaluate` and `roc` found."""

import csv
import io
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.console import Console

from scinti.io.atomic import replacing
from scinti.io.tables import protect

from .statistics_tables import Summary, against_first, tables

if TYPE_CHECKING:
    from scinti.models.evaluation import Evaluation

FILE_WIDTH = 120


def write(summary: Summary, form: str, output: Path | None) -> None:
    for note in summary["notes"]:
        click.echo(note, err=True)
    if form == "json":
        text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
    elif form == "csv":
        text = _csv(_rows(summary))
    else:
        at_terminal = output is None and Console().is_terminal
        console = Console(width=None if at_terminal else FILE_WIDTH, force_terminal=at_terminal, markup=False)
        with console.capture() as captured:
            for table in tables(summary):
                console.print(table, highlight=False)
        text = "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())
    _put(text, output)


def write_scores(evaluation: "Evaluation", path: Path) -> None:
    """A row a study: each label, then the scores. Those of a further validation or of one lung say so in front."""
    columns: dict[str, Iterable[Any]] = {"study": evaluation.studies}
    for target, labels in evaluation.labels.items():
        columns[target] = [None if math.isnan(label) else int(label) for label in labels]
    for k, (validation, scores) in enumerate(evaluation.out_of_fold.items()):
        front = f"{validation}_".replace(" ", "_").replace("-", "_") if k else ""
        for target, methods in scores.items():
            side = target.removesuffix(evaluation.cohort.recipe.target)
            columns |= {front + side + name.removeprefix(side): values.tolist() for name, values in methods.items()}
    if evaluation.cohort.simulated:
        columns["simulated"] = [1] * len(evaluation.studies)
    _put(_csv(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)), path)


def _rows(summary: Summary) -> Iterator[dict[str, Any]]:
    for section in [summary, *summary.get("sections", ())]:
        about = {key: section[key] for key in ("validation", "target", "cases") if key in section}
        for name, score in section["scores"].items():
            low, high = score["ci95"] or (None, None)
            pair, point = against_first(section, name), score["at_specificity"]
            yield {
                **about,
                "score": name,
                "auc": score["auc"],
                "se": score["se"],
                "ci95_low": low,
                "ci95_high": high,
                "p_chance": score["p"],
                "p_against_first": pair.get("p"),
                "bootstrap_p_against_first": pair.get("bootstrap_p"),
                "overall_p": section["overall"]["p"],
                "sensitivity": point["sensitivity"],
                "specificity": point["specificity"],
                "positives": section["positives"],
                "negatives": section["negatives"],
                **({"simulated": int(summary["simulated"])} if "simulated" in summary else {}),
            }


def _csv(rows: Iterable[dict[str, Any]]) -> str:
    rows = list(rows)
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([protect(c) if isinstance(c, str) else c for c in r] for r in lines)
    return text.getvalue()


def _put(text: str, output: Path | None) -> None:
    if output is None:
        click.echo(text, nl=False)
        return
    with replacing(output) as draft:
        draft.write_text(text, encoding="utf-8")
