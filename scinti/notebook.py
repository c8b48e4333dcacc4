"""For notebooks: results as flat tables, and their figures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .core.errors import InputError
from .core.result import Result
from .exams import EXAMS
from .formats.rows import flat
from .models import Prediction
from .models.evaluation import Evaluation
from .run.batch import Batch
from .run.examine import examine
from .stats import tables
from .stats.accuracy import Accuracy

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MOST_SHOWN = 6

_Row = TypeVar("_Row")


class Rows(list[_Row]):
    """A list that prints briefly, and knows where its studies' images are."""

    def __init__(self, rows: Iterable[_Row], batch: Batch) -> None:
        super().__init__(rows)
        self.batch = batch

    def __repr__(self) -> str:
        more = [f"and {len(self) - MOST_SHOWN} more"] * (len(self) > MOST_SHOWN)
        return "[" + ",\n ".join([*map(repr, self[:MOST_SHOWN]), *more]) + "]"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # The batch holds the patients' identifiers, which must not be stored with it.


def to_frame(found: Sequence[Result | Prediction] | Result | Prediction | Evaluation | Accuracy) -> "pd.DataFrame":
    """A flat table, with the columns of the command's CSV.

    Parameters
    ----------
    found
        What `extract`, `predict`, `evaluate` or `roc` gave.

    Returns
    -------
    pandas.DataFrame
        A row for each study or, of an evaluation, for each score in each section.
    """
    import pandas as pd

    if isinstance(found, Evaluation | Accuracy):
        return pd.DataFrame(tables.flat(found.to_dict()))
    rows = [found] if isinstance(found, Result | Prediction) else found
    frame = pd.DataFrame(flat(row.to_dict()) for row in rows)
    numbers = {name for row in rows for name in getattr(row, "features", ())} | {c for c in frame if c.endswith("_pct")}
    return frame.astype(dict.fromkeys(numbers, float))  # Or a column that no study has would be of objects.


def figures(
    found: Sequence[Result | Prediction] | Evaluation | Accuracy, study: str | None = None
) -> Mapping[str, "Figure"]:
    """The figures of a report.

    Parameters
    ----------
    found
        What `extract`, `predict`, `evaluate` or `roc` gave.
    study
        Whose figures to draw, where there are several studies.

    Returns
    -------
    dict of matplotlib.figure.Figure
        By the file names of an evaluation's figures, or by the descriptions of a study's.
    """
    if isinstance(found, Evaluation | Accuracy):
        from .outputs.report.evaluation import pictures, stamp

        footnote = stamp(found.to_dict())
        return {name: picture.figure(footnote) for name, picture in pictures(found).items()}
    if not (isinstance(found, Rows) and found.batch.sources):
        raise InputError("figures need the images; give the whole list that `extract` or `predict` made from them")
    tasks = [task for task in found.batch.tasks if study in (None, task.source.name)]
    if len(tasks) != 1:
        raise InputError(f"name one study, such as {found.batch.sources[0].name!r}")
    findings = examine(tasks[0].source, tasks[0].rois)
    if not findings.analysis:
        raise InputError(f"{findings.result.study} has no figures: {findings.result.error}")
    return {
        picture.alt: picture.figure()
        for picture in EXAMS[str(findings.result.exam)].display.pictures(findings.analysis)
    }
