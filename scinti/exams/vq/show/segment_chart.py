"""The segment chart: each lung from its side, as a fan of wedges around the hilum."""

from typing import Literal, NamedTuple

import numpy as np

from scinti.core.study import Floats, Side
from scinti.drawing import style
from scinti.drawing.plate import LINE_PT, WIDTH_PT, Mark, Plate, Stroke, Text, legend
from scinti.exams.vq.analysis import LungAnalysis
from scinti.exams.vq.anatomy import Lobe, Segment

from .views import DEFECT_LINES, drawn_kinds

FILLS = {kind: colour for kind, (colour, _) in DEFECT_LINES.items()}
RADIUS_PT = 76.0  # From a hilum to the apex.

# A lung's outline, as its distance from the hilum at each angle. 0° points to the front, and 90° to the head.
_ANGLES_DEG = (0, 30, 60, 80, 95, 110, 135, 180, 210, 232, 242, 255, 275, 300, 322, 335, 360)
_DISTANCES = (0.9, 0.82, 0.89, 0.99, 1.03, 0.99, 0.86, 0.78, 0.92, 1.25, 1.22, 1.02, 0.92, 1.0, 1.2, 1.07, 0.9)


class Wedge(NamedTuple):
    label: str
    angles_deg: tuple[float, float]
    reach: tuple[float, float] = (0.0, 1.0)  # From the hilum to the outline.

    def corners(self, side: Side) -> Floats:
        """`[corner, x or y]` from the hilum, with y upwards. The two lungs face each other."""
        angles = np.linspace(*self.angles_deg, 16)
        return _points(np.append(angles, angles[::-1]), np.repeat(self.reach[::-1], len(angles)), side)

    def middle(self, side: Side) -> Floats:
        reach = 0.35 * self.reach[0] + 0.65 * self.reach[1]
        middle: Floats = _points(np.mean(self.angles_deg, keepdims=True), np.array([reach]), side)[0]
        return middle


def _points(angles_deg: Floats, reach: Floats, side: Side) -> Floats:
    distance, angles = reach * np.interp(angles_deg % 360, _ANGLES_DEG, _DISTANCES), np.radians(angles_deg)
    return np.column_stack([distance * np.cos(angles) * (1 if side is Side.RIGHT else -1), distance * np.sin(angles)])


WEDGES = dict(
    zip(
        Segment,
        (
            Wedge("Apical", (62, 112)),
            Wedge("Posterior", (112, 152)),
            Wedge("Anterior", (10, 62)),
            Wedge("Lateral", (312, 370), (0, 0.55)),
            Wedge("Medial", (312, 370), (0.55, 1)),
            Wedge("Superior", (152, 200)),
            Wedge("Medial\nbasal", (243, 312), (0, 0.56)),
            Wedge("Anterior\nbasal", (277, 312), (0.56, 1)),
            Wedge("Lateral\nbasal", (243, 277), (0.56, 1)),
            Wedge("Posterior\nbasal", (200, 243)),
            Wedge("Apico-\nposterior", (70, 148)),
            Wedge("Anterior", (20, 70)),
            Wedge("Superior\nlingular", (345, 380)),
            Wedge("Inferior\nlingular", (314, 345)),
            Wedge("Superior", (148, 198)),
            Wedge("Antero-\nmedial\nbasal", (274, 314)),
            Wedge("Lateral\nbasal", (240, 274)),
            Wedge("Posterior\nbasal", (198, 240)),
        ),
        strict=True,
    )
)


def segment_chart(analysis: LungAnalysis, *, shares: bool = True) -> Plate:
    """A diagram, and not this patient's anatomy. The lungs face each other, with the right one on the left."""
    width, kinds, marks = WIDTH_PT if shares else 4.3 * RADIUS_PT, drawn_kinds(analysis), list[Mark]()
    scale = RADIUS_PT * np.array([1, -1])
    for segment, wedge in WEDGES.items():
        side = segment.side
        hilum = np.array([width / 2 + RADIUS_PT * (-1.1 if side is Side.RIGHT else 1.1), 1.06 * RADIUS_PT])
        kind = next((kind for kind in kinds if segment in analysis.defects[kind]), None)
        size, corners = analysis.defects[kind][segment] if kind else 0.0, hilum + scale * wedge.corners(side)
        fill, opacity = (FILLS[kind], 0.15 + 0.5 * size) if kind else (style.PAPER, 0.0)
        marks.append(Stroke([np.vstack([corners, corners[0]])], style.COLOURS[side], 0.6, "-", fill, opacity, segment))
        (x, y), lines = hilum + scale * wedge.middle(side), wedge.label.split() + [f"{100 * size:.0f} %"] * bool(kind)
        marks += [
            Text(text, x, y + 6 * (k - (len(lines) - 1) / 2), 5.5, anchor="middle") for k, text in enumerate(lines)
        ]
    for side, x in zip(Side, (2.0, width - 2), strict=True):
        lobes = [lobe for lobe in Lobe if lobe.side is side]
        lines = ["Share of perfusion:", *(_share(analysis, lobe) for lobe in lobes)] * shares
        anchor: Literal["start", "end"] = "start" if side is Side.RIGHT else "end"
        marks.append(Text(f"{side.name.title()} lung", x, 6, 8, style.COLOURS[side], anchor, bold=True))
        marks += [Text(text, x, 6 + LINE_PT * k, 7, anchor=anchor) for k, text in enumerate(lines, 1)]
    entries = ((kind.words.capitalize(), Stroke([], None, fill=FILLS[kind], opacity=0.6)) for kind in kinds)
    key, foot = legend(entries, width / 2 - 85, 2.14 * RADIUS_PT, width)
    return Plate("The defects by segment" + ", and each lobe's share" * shares, foot, [*marks, *key], width)


def _share(analysis: LungAnalysis, lobe: Lobe) -> str:
    share, sd = (analysis.values[f"{lobe.prefix}_share{ending}_pct"] for ending in ("", "_sd"))
    return f"{lobe.level.title()} lobe {share:.0f} ± {sd:.0f} %"
