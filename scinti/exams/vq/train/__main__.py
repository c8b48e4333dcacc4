"""Makes the network that reads planar lung scans: `python -m scinti.exams.vq.train`."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from scinti.exams.imaging.making import Maker
from scinti.exams.vq.find.read_views import NETWORK

from .accuracy import accuracy_of
from .examples import Example, example
from .losses import planar_loss
from .network import OUTPUTS, PlanarNetwork
from .variations import plain_batch, varied_batch


def _inputs(examples: Sequence[Example]) -> dict[str, Tensor]:
    batch = plain_batch(examples)
    return {"images": batch.images, "views": batch.views, "studies": batch.studies}


MAKER = Maker(
    module="scinti.exams.vq.train",
    path=NETWORK,
    purpose="This network reads planar lung scans. It gives each segment's mismatch and share, and maps of them in "
    "each view. docs/lung.md has its method, and its accuracy on a real scan and on another simulator's.",
    example=example,
    network=PlanarNetwork,
    loss=lambda network, examples: planar_loss(network, varied_batch(examples)),
    inputs=_inputs,
    varying={"images": {0: "views"}, "views": {0: "views"}, "studies": {0: "studies", 1: "views"}},
    outputs=OUTPUTS,
    accuracy=partial(accuracy_of, _inputs),
    batch=32,
    cases=30_000,
    steps=15_000,
)

if __name__ == "__main__":
    MAKER.command()()
