"""An experiment, as data: which networks are trained on what, and whose answer is the likelihood."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeAlias

from scinti.core.errors import InputError
from scinti.core.result import Result
from scinti.core.study import Floats
from scinti.formats.labels import Outcomes

from .inputs import Rules
from .network import Training

if TYPE_CHECKING:
    import pandas as pd

CUSTOM = "custom"
ENSEMBLE = Training(hidden=4, iterations=300, members=20, elimination=0.5)
CAUTIOUS = replace(ENSEMBLE, learning_rate=0.2)  # For any table: most are nearly linear, and overfit if pushed further.

# From the table of labels, each study's own label, the positive and negative words, and that label's heading.
Grading: TypeAlias = "Callable[[pd.DataFrame, Floats | None, str | None, str | None, str], dict[str, Outcomes]]"


@dataclass(frozen=True, kw_only=True)
class Net:
    name: str
    target: str  # A label's name.
    inputs: tuple[str, ...]
    training: Training
    segmental_only: bool = False  # Milder cases stay out of training.


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    target: str
    population: str | None = None  # That the recipe is meant for.
    main: tuple[Net, ...]  # The likelihood is the highest of their answers: with one for each side, Scott's ANNMAX.
    others: tuple[Net, ...] = ()  # Evaluated for comparison.
    unsided: Net | None = None  # Stands in for `main` where the labels do not name the side.
    organ: str | None = None
    paper_folds: int | None = None  # The paper's validation; 0 leaves one out.
    rules: Rules = field(default_factory=Rules)
    grading: "Grading | None" = None  # Where the side, size and age of a lesion count.
    grading_columns: tuple[str, ...] = ()  # That it reads, each also after `right_` and `left_`.
    usual_trait: str | None = None  # Presumed of a cohort that records none.
    optional: tuple[str, ...] = ()  # Inputs that it does without, if no study has them. The labels may hold them.
    unfit: Callable[[Result], str | None] = lambda _: None  # Why a study must not train it.

    @classmethod
    def custom(cls, label: str | None, inputs: Sequence[str], rules: Rules) -> "Recipe":
        if not (label and inputs):
            raise InputError("the custom recipe needs --label COLUMN and --inputs A,B,C")
        net = Net(name="network", target=label, inputs=tuple(inputs), training=CAUTIOUS)
        return cls(name=CUSTOM, target=label, main=(net,), rules=rules)

    @property
    def nets(self) -> tuple[Net, ...]:
        return self.main + self.others

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for net in self.nets for name in net.inputs))

    def without(self, absent: Collection[str]) -> "Recipe":
        def fewer(net: Net) -> Net:
            return replace(net, inputs=tuple(name for name in net.inputs if name not in absent))

        return replace(self, main=tuple(map(fewer, self.main)), others=tuple(map(fewer, self.others)))

    def resized(self, hidden: int) -> "Recipe":
        """With so many hidden units in the main networks."""
        if hidden < 1:
            raise InputError("a network needs at least one hidden unit")

        def resized(net: Net) -> Net:
            return replace(net, training=replace(net.training, hidden=hidden))

        return replace(self, main=tuple(map(resized, self.main)), unsided=self.unsided and resized(self.unsided))
