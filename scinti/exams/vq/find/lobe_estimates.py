"""The network that reads lobes from the views. `train.py` defines it, and exports it to ONNX.

One small convolutional encoder looks at each view's perfusion and ventilation. Its outputs are stacked, row on row,
and a second stage combines the views. docs/lung.md gives its accuracy.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from scinti.core.study import FACING, Floats, Side, View
from scinti.exams.imaging.networks import applied
from scinti.exams.vq.tracers import LungTracer

from .chest_grid import Plane
from .view_stack import SHAPE, ViewStack

NETWORK = Path(__file__).with_name("bundled") / "lobes.onnx"
# The parts of the network's output, with their lengths.
HEADS = {"share": 5, "spread": 5, "struck": 5, "loss": 5, "obstruction": 1, "ends": 4, "mislabelled": 1}
# Taken off the heads for spread and obstruction, so that an untrained network starts near their usual size, e⁻³ or 5 %.
SMALL = 3
POOL = 8  # Cells in each of the second stage's.


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    """Shares run from 0 to 1. Lobes are in the order of `Lobe`."""

    shares: Floats
    share_sds: Floats
    losses: Floats  # Of each lobe's perfusion: the chance that emboli took some, times the share if they did.
    obstruction: float  # Of both lungs' perfusion, lost to emboli. `simulate.chest._lobar_truth` has the formula.
    ends: Floats  # [side, apex or base], in heights of the grid: where each lung is, with or without tracer.
    mislabelled: float  # The chance that obliques or laterals are not the views that they are said to be.


def read(perfusion: Floats, ventilation: Floats) -> Reading:
    """From two of `ViewStack.stack`."""
    # Where the grid happened to fall should not matter, so the answers for three places are averaged.
    moved = np.array([np.roll([perfusion, ventilation], step, (2, 3)) for step in (-1, 0, 1)])
    output = applied(NETWORK, perfusion=moved[:, 0], ventilation=moved[:, 1])["heads"].mean(axis=0)
    heads = dict(zip(HEADS, np.split(output.astype(float), np.cumsum(list(HEADS.values()))), strict=False))
    return Reading(
        shares=softmax(heads["share"]),
        share_sds=np.sqrt(2) * np.exp(heads["spread"] - SMALL),
        losses=expit(heads["struck"]) * expit(heads["loss"]),
        obstruction=float(expit(heads["obstruction"][0] - SMALL)),
        ends=expit(heads["ends"]).reshape(2, 2),
        mislabelled=float(expit(heads["mislabelled"][0])),
    )


MISLABELLED = 0.5  # The network's chance of a wrong name, above which the obliques and laterals are not used.


@dataclass(frozen=True, kw_only=True, eq=False)
class Lobes:
    view_stack: ViewStack
    perfusion: Reading | None  # Of perfusion alone, and likewise of ventilation.
    ventilation: Reading | None
    both: Reading | None  # Of both tracers together.
    mislabelled: bool

    @classmethod
    def of(cls, view_stack: ViewStack, *, comparable: bool) -> "Lobes":
        """`comparable` says whether ventilation can be laid on perfusion."""
        perfusion, ventilation = map(view_stack.stack, LungTracer)
        facing, none = np.array([view in FACING for view in View]), np.zeros_like(perfusion)
        first = perfusion if perfusion[facing].any() else ventilation
        alone = read(first, none)
        if mislabelled := bool(first[~facing].any()) and alone.mislabelled > MISLABELLED:
            perfusion[~facing] = ventilation[~facing] = 0
            alone = read(first, none)
        return cls(
            view_stack=view_stack,
            perfusion=alone if first is perfusion else None,
            # From one side, ventilation is mostly xenon, whose background the network knows only beside perfusion.
            ventilation=read(ventilation, none) if ventilation[facing].any(axis=(1, 2)).all() else None,
            both=read(perfusion, ventilation) if comparable else None,
            mislabelled=mislabelled,
        )

    def ends_on(self, plane: Plane) -> dict[Side, Floats]:
        """The rows, on another grid over a perfusion image, of each lung's apex and base, with or without tracer."""
        reading, own = self.both or self.perfusion, self.view_stack.planes[plane.image.role]
        assert reading
        rows, columns = own.on_image(reading.ends * SHAPE[0] - 0.5, np.array(SHAPE[1] / 2))
        return dict(zip(Side, plane.on_grid(rows, columns)[0], strict=True))
