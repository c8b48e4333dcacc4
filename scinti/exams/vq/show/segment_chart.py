"""The shapes of the segment chart: each lung from its side, as a fan of wedges around the hilum."""

from typing import NamedTuple

import numpy as np

from scinti.core.study import Floats, Side
from scinti.exams.vq.anatomy import Segment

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
