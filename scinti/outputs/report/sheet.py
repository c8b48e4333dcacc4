"""What is shown of one study, on its page and its result screen alike."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from scinti.core import summary
from scinti.core.input_flags import InputFlag
from scinti.core.ranges import Range
from scinti.core.result import Result, Status
from scinti.core.version import __version__
from scinti.drawing import style
from scinti.drawing.panel import plate_of
from scinti.drawing.plate import Plate
from scinti.drawing.timeline import Timeline
from scinti.exams import EXAMS
from scinti.models import Prediction
from scinti.outputs.filing import FIRST, Edition
from scinti.outputs.findings import Findings

LONGEST_DESCRIPTION = 64  # DICOM's limit.
MOST_AS_READ = 16


@dataclass(frozen=True)
class Sheet:
    findings: Findings
    prediction: Prediction | None = None
    edition: Edition = FIRST
    withdrawn: bool = False  # It only tells the PACS that an earlier result no longer holds.

    @property
    def verdict(self) -> Result | Prediction:
        """What carries the status, flags and error: a prediction adds its own to the result's."""
        return self.prediction or self.findings.result

    @property
    def shows_numbers(self) -> bool:
        return not self.withdrawn and self.verdict.status is not Status.REJECTED

    @property
    def rests_on(self) -> str:
        """A few words, where more images may follow."""
        return (
            self.findings.exam.rests_on(self.findings.result) if self.findings.analysis and self.shows_numbers else ""
        )

    @property
    def remarks(self) -> list[tuple[str, bool]]:
        """For DICOM, each with whether it is stressed."""
        heading = f"scinti {__version__}. Status: {self.verdict.status}. Result #{self.tag}"
        replaced = ", ".join(f"#{each.tag}" for each in self.edition.replaces)
        heading = (
            f"{self.institution}. " * bool(self.institution) + heading + f", which replaces {replaced}" * bool(replaced)
        )
        method = self.findings.analysis.method if self.findings.analysis and self.shows_numbers else ""
        return [(heading, True), *self._statements, *[(method, False)] * bool(method)]

    @cached_property
    def content(self) -> str:
        """A checksum of all that the DICOM objects say of the study, whichever release of scinti says it."""
        result = self.findings.result
        numbers = dict(result.features) if self.shows_numbers else {}
        decided = result.provenance.get("decisions", [])[-1:]
        said = [self.verdict.status, self._statements, numbers, result.sources, decided]
        return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:24]

    @property
    def tag(self) -> str:
        """Four characters that tell this result from the study's others."""
        return hashlib.sha256(json.dumps([self.content, self.edition]).encode()).hexdigest()[:4]

    def description(self, kind: str) -> str:
        """For a PACS's list of series. Where it is too long, the least important words give way."""
        corrected = ", corrected" * (self.shows_numbers and any(each.edited for each in self.findings.maps.values()))
        status = f"{self.verdict.status}{f', {self.rests_on}' * bool(self.rests_on)}"
        tags = f"#{self.tag}" + "".join(f", replaces #{each.tag}" for each in self.edition.replaces[-1:])
        choices = (
            f"scinti {kind}, for research: {status}{corrected} {tags}",
            f"scinti {kind}: {status}{corrected} {tags}",
            f"scinti {kind}: {status} {tags}",
        )
        return next((text for text in choices if len(text) <= LONGEST_DESCRIPTION), choices[-1][:LONGEST_DESCRIPTION])

    @property
    def _statements(self) -> list[tuple[str, bool]]:
        """The conclusion, then doubts, then notes. None names a file, as folders bear patients' names."""
        found, verdict, prediction = self.findings, self.verdict, self.prediction
        texts = [("The earlier result is withdrawn. A new one follows a review.", True)] * self.withdrawn
        texts += [(f"This result rests on part of an examination: {self.rests_on}.", True)] * bool(self.rests_on)
        of_files = found.study.flags if found.study else ()
        kinds = (
            *InputFlag,
            *(kind for exam in EXAMS.values() if exam.name == found.result.exam for kind in exam.flags),
        )
        meanings = {kind.code: kind.meaning for kind in kinds}
        flags = sorted(verdict.flags, key=lambda flag: not flag.review)
        remarks = [(meanings.get(f.code, f.code) if f in of_files else f.message, f.review) for f in flags]
        if not self.shows_numbers:
            return [*texts, *remarks, (style.NOTICE, False)]
        texts += [(sentence, True) for sentence in (found.analysis.findings if found.analysis else ())]
        if prediction and prediction.likelihood_pct is not None:
            others = {
                "on the right": prediction.right_likelihood_pct,
                "on the left": prediction.left_likelihood_pct,
                "the reader's": prediction.reader_pct,
                "consult score": prediction.consult_pct,
            }
            parts = "".join(f"; {name} {summary.percent(pct)}" for name, pct in others.items() if pct is not None)
            target = str(prediction.target).replace("_", " ")
            texts += [(f"Likelihood of {target}: {summary.percent(prediction.likelihood_pct)}{parts}.", True)]
            texts += [(f"Model {prediction.model}, trained on {prediction.trained_on}.", False)]
        return list(dict.fromkeys([*texts, *remarks, (style.NOTICE, False)]))

    @cached_property
    def tables(self) -> dict[str, list[summary.Line]]:
        result = self.findings.result
        if result.error or not result.exam:
            return {}
        exam = EXAMS[result.exam]
        filled = {
            title: summary.lines(exam.definitions, names, result.features, result.missing, self.normal)
            for title, names in exam.display.tables.items()
        }
        return {title: lines for title, lines in filled.items() if lines}

    @cached_property
    def timeline(self) -> Timeline | None:
        draw = self.findings.exam.display.timeline if self.findings.analysis else None
        return draw(self.findings.analysis) if draw else None

    @property
    def plates(self) -> list[Plate]:
        """A failed study has its images as they were read, since seeing them often explains it."""
        found = self.findings
        if found.analysis:
            return found.exam.display.plates(found.analysis)
        panels = found.images_as_read()[:MOST_AS_READ]
        return [plate_of("The images as they were read", panels, min(len(panels), 4))] if panels else []

    @property
    def institution(self) -> str:
        return self.findings.result.provenance.get("protocol", {}).get("institution", "")

    @property
    def normal(self) -> dict[str, Range]:
        """The protocol's range for a feature replaces scinti's own, for both sides."""
        own = self.findings.result.provenance.get("protocol", {}).get("normal", {})
        usual = self.findings.analysis.normal if self.findings.analysis else {}
        kept = {name: each for name, each in usual.items() if name.partition("_")[2] not in own or name in own}
        return kept | {name: Range.of(*ends) for name, ends in own.items()}
