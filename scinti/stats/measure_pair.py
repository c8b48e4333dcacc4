"""One measure by two methods: its agreement, and that in words and tables."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scinti.core.result import Status
from scinti.core.study import Floats
from scinti.core.text import listed

from .agreement import Agreement, Kappa, agreement, kappa
from .patients import Interval

WORST = 8
GROUPS = {"ok": (Status.OK, Status.ACCEPTED), "review": (Status.REVIEW,)}
HEADINGS = ("Studies", "n", "Bias", "SD", "Lower limit", "Upper limit", "Trend with size", "ICC")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Pair:
    """Of the studies that have both values. Differences are ours less the reference's."""

    measure: str
    reference: str
    title: str
    unit: str
    studies: Sequence[str]
    statuses: Sequence[str]
    ours: Floats
    theirs: Floats
    graded: bool
    sides_swapped: bool = False  # The reference agrees far better with our other side.
    swapped_studies: Sequence[str] = ()  # The same of single studies.
    notes: Sequence[str] = ()

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.ours, self.theirs)

    @cached_property
    def by_status(self) -> dict[str, Agreement]:
        members = {name: np.isin(self.statuses, own) for name, own in GROUPS.items()}
        return {name: agreement(self.ours[own], self.theirs[own]) for name, own in members.items() if own.any()}

    @cached_property
    def kappa(self) -> Kappa | None:
        return kappa(self.ours, self.theirs) if self.graded else None

    @property
    def worst(self) -> list[dict[str, Any]]:
        differences = self.ours - self.theirs
        return [
            {
                "study": self.studies[k],
                "status": self.statuses[k],
                "ours": float(self.ours[k]),
                "theirs": float(self.theirs[k]),
                "difference": float(differences[k]),
                "sides_swapped": self.studies[k] in self.swapped_studies,
            }
            for k in np.argsort(-np.abs(differences), kind="stable")[:WORST]
            if differences[k]
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "reference": self.reference,
            **asdict(self.agreement),
            **(asdict(self.kappa) if self.kappa else {}),
            "by_status": {name: asdict(own) for name, own in self.by_status.items()},
            "sides_swapped": self.sides_swapped,
            "worst": self.worst,
            "answer": self.answer,
        }

    def __repr__(self) -> str:
        return f"<Pair: {self.answer}>"

    @property
    def answer(self) -> str:
        found, unit = self.agreement, {"%": " points", "": ""}.get(self.unit, f" {self.unit}")
        start = f"{self.title}, against {self.reference}:"
        if found.bias is None or not found.bias_ci95:
            return f"{start} only {found.n} studies have both values, which is too few."
        sentences = [
            start,
            *["The sides seem to be swapped, as the other side agrees far better."] * self.sides_swapped,
        ]
        if self.kappa:
            sentences += [f"The grade is the same in {self.kappa.same_pct:.0f} % of {found.n} studies."]
            if self.kappa.kappa is not None:
                plain, weighted = self.kappa.kappa, self.kappa.weighted_kappa
                sentences += [f"Kappa is {_shown(plain, self.kappa.kappa_ci95, 2)}, and {weighted:.2f} if weighted."]
        else:
            clear, way = not found.bias_ci95[0] <= 0 <= found.bias_ci95[1], "higher" if found.bias > 0 else "lower"
            size, digits = f"{abs(found.bias):.{self.decimals}f}{unit} {way}", self.decimals
            sentences += [
                f"In {found.n} studies it reads {size} on average{', which chance can explain' * (not clear)}."
            ]
            sentences += [
                f"95 % of differences lie from {found.lower:+z.{digits}f} to {found.upper:+z.{digits}f}{unit}."
            ]
            if found.slope and found.slope_ci95 and not found.slope_ci95[0] <= 0 <= found.slope_ci95[1]:
                sentences += [f"The difference {'rises' if found.slope > 0 else 'falls'} as the value rises."]
        if self.swapped_studies:
            sentences += [f"The sides may be swapped in {listed(self.swapped_studies)}."]
        return " ".join(sentences)

    @property
    def decimals(self) -> int:
        """Enough for two digits of the SD."""
        return int(np.clip(1 - np.floor(np.log10(self.agreement.sd or 1)), 0, 4))

    @property
    def rows(self) -> list[list[str]]:
        """Under `HEADINGS`, with each 95 % interval in brackets."""
        groups = {"All": self.agreement} | (self.by_status if len(self.by_status) > 1 else {})
        return [
            [
                name,
                str(own.n),
                _shown(own.bias, own.bias_ci95, self.decimals),
                _shown(own.sd, None, self.decimals),
                _shown(own.lower, own.lower_ci95, self.decimals),
                _shown(own.upper, own.upper_ci95, self.decimals),
                _shown(own.slope, own.slope_ci95, 2),
                _shown(own.icc, own.icc_ci95, 3),
            ]
            for name, own in groups.items()
        ]


def _shown(value: float | None, interval: Interval | None, decimals: int) -> str:
    ends = f" ({interval[0]:z.{decimals}f} to {interval[1]:z.{decimals}f})" if interval else ""
    return "–" if value is None else f"{value:z.{decimals}f}{ends}"
