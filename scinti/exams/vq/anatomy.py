"""The five lobes and the eighteen segments."""

from enum import StrEnum

import numpy as np

from scinti.core.study import Floats, Side


class Lobe(StrEnum):
    RIGHT_UPPER = "right-upper"
    RIGHT_MIDDLE = "right-middle"
    RIGHT_LOWER = "right-lower"
    LEFT_UPPER = "left-upper"  # With the lingula.
    LEFT_LOWER = "left-lower"

    @property
    def side(self) -> Side:
        return Side[self.name.partition("_")[0]]

    @property
    def prefix(self) -> str:
        """The start of its features' names."""
        return f"{self.name.lower()}_lobe"

    @property
    def words(self) -> str:
        return self.prefix.replace("_", " ")

    @property
    def level(self) -> str:
        return self.partition("-")[2]

    @property
    def initials(self) -> str:
        return "".join(word[0] for word in self.words.split()).upper()

    @property
    def segments(self) -> list["Segment"]:
        return [segment for segment in Segment if segment.lobe is self]

    @property
    def surgical_segments(self) -> int:
        """The number of its segments as surgeons count them, 19 in all (Brunelli and others, Chest 2013; 143:e166S)."""
        return (3, 2, 5, 5, 4)[list(Lobe).index(self)]


class Segment(StrEnum):
    RIGHT_UPPER_APICAL = "right-upper-apical"
    RIGHT_UPPER_POSTERIOR = "right-upper-posterior"
    RIGHT_UPPER_ANTERIOR = "right-upper-anterior"
    RIGHT_MIDDLE_LATERAL = "right-middle-lateral"
    RIGHT_MIDDLE_MEDIAL = "right-middle-medial"
    RIGHT_LOWER_SUPERIOR = "right-lower-superior"
    RIGHT_LOWER_MEDIAL_BASAL = "right-lower-medial-basal"
    RIGHT_LOWER_ANTERIOR_BASAL = "right-lower-anterior-basal"
    RIGHT_LOWER_LATERAL_BASAL = "right-lower-lateral-basal"
    RIGHT_LOWER_POSTERIOR_BASAL = "right-lower-posterior-basal"
    LEFT_UPPER_APICOPOSTERIOR = "left-upper-apicoposterior"
    LEFT_UPPER_ANTERIOR = "left-upper-anterior"
    LEFT_UPPER_SUPERIOR_LINGULAR = "left-upper-superior-lingular"
    LEFT_UPPER_INFERIOR_LINGULAR = "left-upper-inferior-lingular"
    LEFT_LOWER_SUPERIOR = "left-lower-superior"
    LEFT_LOWER_ANTEROMEDIAL_BASAL = "left-lower-anteromedial-basal"
    LEFT_LOWER_LATERAL_BASAL = "left-lower-lateral-basal"
    LEFT_LOWER_POSTERIOR_BASAL = "left-lower-posterior-basal"

    @property
    def lobe(self) -> Lobe:
        return Lobe("-".join(self.split("-")[:2]))

    @property
    def side(self) -> Side:
        return self.lobe.side

    @property
    def prefix(self) -> str:
        """The start of its features' names."""
        return f"{self.name.lower()}_segment"

    @property
    def own_name(self) -> str:
        """Its name within its lobe, such as "posterior basal"."""
        return " ".join(self.split("-")[2:])

    @property
    def words(self) -> str:
        """As a physician names it. The lobe is named only where the segment's own name does not tell it."""
        if self.own_name.endswith(("basal", "lingular", "apical", "apicoposterior")):
            return f"{self.side} {self.own_name} segment"
        return f"{self.own_name} segment of the {self.lobe.words}"

    @property
    def centre(self) -> tuple[float, float, float]:
        """Where it lies in its lung's bounding box, from 0 to 1 towards the patient's left, back and head."""
        return _CENTRES[list(Segment).index(self)]


# Computed from the two bodies of the Human Reference Atlas (HuBMAP, CC BY 4.0), in the order of `Segment`.
_CENTRES = (
    *((0.64, 0.52, 0.87), (0.41, 0.66, 0.71), (0.48, 0.30, 0.61)),
    *((0.28, 0.38, 0.43), (0.52, 0.20, 0.32)),
    *((0.56, 0.79, 0.55), (0.78, 0.53, 0.28), (0.26, 0.46, 0.33), (0.26, 0.72, 0.23), (0.61, 0.82, 0.22)),
    *((0.39, 0.60, 0.84), (0.51, 0.38, 0.67), (0.57, 0.28, 0.40), (0.67, 0.30, 0.26)),
    *((0.37, 0.82, 0.58), (0.72, 0.51, 0.35), (0.79, 0.76, 0.27), (0.39, 0.83, 0.24)),
)
# Each lobe's share of the lungs' volume on supine CT, in the order of `Lobe` (Yamada and others, Respiration 2020;
# 99:598).
USUAL_LOBES_PCT = (17.9, 9.3, 26.5, 23.1, 23.2)
SUBSEGMENTS = 3  # A segment has two or three subsegments. Each is counted as a third of it.

# Multiplying by these sums the segments' values, in the order of `Segment`, for each lobe or each lung.
IN_LOBE = np.array([[segment.lobe is lobe for lobe in Lobe] for segment in Segment], np.float32)
IN_LUNG = np.array([[segment.side is side for side in Side] for segment in Segment], np.float32)


# The left segment that mirrors each right one, as its index in `Segment`. Two of the left's have two counterparts.
_OPPOSITE = np.eye(len(Segment))[[10, 10, 11, 12, 13, 14, 15, 15, 16, 17]]
COUNTERPARTS = np.pad(_OPPOSITE, ((0, 8), (0, 0))) + np.pad(_OPPOSITE, ((0, 8), (0, 0))).T
# A segment with more than the first share of it affected has a large defect, and from the second share a moderate one.
LARGE, MODERATE = 0.75, 0.25


def segment_equivalents(sizes: Floats) -> float:
    """As PIOPED counts defects: a large one is 1, a moderate one is 0.5, and a small one is nothing."""
    return float(np.sum(sizes > LARGE) + np.sum(sizes >= MODERATE)) / 2
