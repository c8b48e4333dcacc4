"""A choice of model, lung and readers, applied to one result after another."""

import hashlib
import math
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING, TypeAlias

from .errors import InputError
from .io import labels, tables
from .io.joining import as_text
from .models import Model, Prediction, load_model, predict
from .models.prediction import Lung
from .result import Result
from .study import Side

if TYPE_CHECKING:
    import pandas as pd

Readers: TypeAlias = "float | Mapping[str, float] | pd.DataFrame | str | PathLike[str]"


@dataclass(frozen=True, kw_only=True)
class Predictor:
    model: Model | None = None  # None chooses the bundled model that suits each study.
    model_digest: str = ""
    lung: Lung = "either"
    reader_pct: float | None = None  # For a lone study.
    readers_pct: Mapping[str, float] = field(default_factory=dict)  # By study.

    @classmethod
    def of(
        cls,
        model: Model | str | PathLike[str] | None,
        lung: Lung,
        reader: "Readers | None",
    ) -> "Predictor":
        loaded = model if model is None or isinstance(model, Model) else load_model(str(model))
        made = cls(model=loaded, model_digest=hashlib.sha256(pickle.dumps(loaded)).hexdigest(), lung=lung)
        if isinstance(reader, str | PathLike) or hasattr(reader, "columns"):
            return replace(made, readers_pct=_read_readers(as_text(reader, "the readers' table"), lung))
        if reader is not None and hasattr(reader, "items"):  # A mapping, or a Series.
            given = {study: _percentage(pct) for study, pct in reader.items() if not math.isnan(pct)}
            return replace(made, readers_pct=given)
        return replace(made, reader_pct=None if reader is None else _percentage(reader))

    def __call__(self, result: Result) -> Prediction:
        return predict(result, model=self.model, lung=self.lung, reader_pct=self._reader(result.study))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.model.columns if self.model else ()

    def check_readers(self, studies: Sequence[str]) -> None:
        if self.reader_pct is not None and len(studies) > 1:
            raise InputError(f"one reader's percentage cannot serve {len(studies)} studies; give a table of them")
        if self.readers_pct and studies and not self.readers_pct.keys() & set(studies):
            named = f"it has {labels.listed(self.readers_pct, 3)}, and they are {labels.listed(studies, 3)}"
            raise InputError(f"the readers' table names none of these studies: {named}")

    def only(self, study: str) -> "Predictor":
        """Small enough to send to a worker with each study."""
        return replace(self, reader_pct=self._reader(study), readers_pct={})

    def fingerprint(self, study: str) -> tuple[object, ...]:
        return self.model_digest, self.lung, self._reader(study)

    def _reader(self, study: str) -> float | None:
        return self.readers_pct.get(study, self.reader_pct)


def _percentage(reader: float) -> float:
    if reader and not 1 <= reader <= 100:  # 0.7 would be meant as 70 %.
        raise InputError(f"the reader's likelihood is {reader:g}, but must be a percentage: 0, or from 1 to 100")
    return float(reader)


def _read_readers(table: "pd.DataFrame", lung: Lung) -> dict[str, float]:
    """Each study's percentage; the mean, where several readers gave one."""
    path = table.attrs["name"]
    table = table.rename(columns=lambda heading: f"{heading}_pct" if heading.endswith("reader") else heading)
    side = None if lung == "either" else Side[lung.upper()]
    readers = labels.readers(table, side)
    if not readers:
        raise InputError(f"{path}: no reader's column; name it {f'{side}_' if side else ''}reader_<name>")
    studies = tables.column(table, "study")
    if studies.duplicated().any():
        raise InputError(f"{path}: {labels.listed(studies[studies.duplicated()])} has more than one row; keep one")
    given = ([p for p in row if not math.isnan(p)] for row in zip(*readers.values(), strict=True))
    return {study: round(100 * sum(row) / len(row), 9) for study, row in zip(studies, given, strict=True) if row}
