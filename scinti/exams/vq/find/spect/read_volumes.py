"""Lets the network read a SPECT. `train/spect/network.py` defines it, and `bundled/spect.md` is its card."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scinti.core.study import Floats, Side
from scinti.exams.imaging.networks import applied
from scinti.exams.vq.estimate import Estimate
from scinti.exams.vq.find.read_views import ViewMaps

NETWORK = Path(__file__).parents[1] / "bundled" / "spect.onnx"


@dataclass(frozen=True, eq=False)
class VolumeReading:
    estimate: Estimate
    maps: ViewMaps  # In three dimensions, on the chest's grid.

    @property
    def lungs(self) -> Floats:
        return np.minimum(self.maps.lung(Side.RIGHT) + self.maps.lung(Side.LEFT), 1)


def read_volumes(layers: Floats) -> VolumeReading:
    """The network knows chests with the heart at the front and on the left.

    It reads any other in a mirror, so that the result keeps the sides that the headers give.
    """
    as_labelled = _read(layers)
    mirrored, back_to_front = as_labelled.estimate.mirrored > 0.5, as_labelled.estimate.back_to_front > 0.5
    if not (axes := (-1,) * mirrored + (-2,) * back_to_front):
        return as_labelled
    reading = _read(np.flip(layers, axes).copy())
    estimate, maps = reading.estimate, reading.maps
    if mirrored:
        estimate, maps = estimate.of_the_mirror_image(), maps.with_sides_exchanged()
    faults = {name: getattr(as_labelled.estimate, name) for name in ("mirrored", "back_to_front")}
    return VolumeReading(
        replace(estimate, **faults), ViewMaps(np.flip(maps.logits, axes), np.flip(maps.place_logits, axes))
    )


def _read(layers: Floats) -> VolumeReading:
    said = {name: answer[0] for name, answer in applied(NETWORK, volumes=layers[None]).items()}
    return VolumeReading(
        Estimate.of(said["segments"], said["chest"]), ViewMaps(said["maps"], np.log(said["places"] + 1e-9))
    )
