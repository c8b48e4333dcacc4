"""Makes an image network from the simulator to its ONNX file and its card. Only training imports this file."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import click
import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor, nn

from .training import training

Example = TypeVar("Example")
Network = TypeVar("Network", bound=nn.Module)

HELD_OUT = 1000  # The first so many examples are kept from training, and measure the accuracy on the card.


@dataclass(frozen=True, kw_only=True)
class Maker(Generic[Example, Network]):
    module: str  # The one that runs it.
    path: Path
    purpose: str  # The first paragraph of the card.
    example: Callable[[int], Example]  # From its number.
    network: Callable[[], Network]
    loss: Callable[[Network, Sequence[Example]], Tensor]  # It varies the examples afresh each time.
    inputs: Callable[[Sequence[Example]], dict[str, Tensor]]  # By name, as the analysis gives them.
    varying: Mapping[str, Mapping[int, str]]  # For each input, a name for every axis whose length may differ.
    outputs: Sequence[str]
    accuracy: Callable[[Network, Sequence[Example]], Mapping[str, str]]
    batch: int
    cases: int
    steps: int

    def trained(self, examples: Sequence[Example], steps: int) -> tuple[Network, list[float]]:
        """The network, and its loss at each step."""
        torch.manual_seed(0)
        rng, network = np.random.default_rng(0), self.network()

        def loss() -> Tensor:
            return self.loss(network, [examples[k] for k in rng.integers(len(examples), size=self.batch)])

        return network, list(training(network, loss, steps))

    def export(self, network: Network, examples: Sequence[Example], path: Path) -> None:
        inputs = self.inputs(examples)
        varying: dict[str, Any] = {name: dict(self.varying.get(name, {})) for name in inputs}
        program = torch.onnx.export(
            network.eval(), kwargs=inputs, output_names=list(self.outputs), dynamic_shapes=varying, verbose=False
        )
        assert program
        graph = program.model.graph
        for part in (graph, *graph):  # The exporter notes the paths of this computer's source files.
            part.metadata_props.clear()
        program.save(path, external_data=False)

    def card(self, network: Network, held_out: Sequence[Example], cases: int, steps: int) -> str:
        paragraphs = (
            self.purpose,
            f"It has {sum(each.numel() for each in network.parameters()):,} parameters. It was trained on "
            f"{cases - len(held_out):,} patients from scinti's own simulator, and on no real one, by this command:",
        )
        torch.manual_seed(0)
        with torch.no_grad():
            rows = "".join(f"| {title} | {value} |\n" for title, value in self.accuracy(network, held_out).items())
        return (
            f"# {self.path.name}\n\n"
            + "".join(f"{textwrap.fill(each, 120, break_long_words=False)}\n\n" for each in paragraphs)
            + f"    python -m {self.module} --cases {cases} --steps {steps}\n\n"
            + f"These figures are **from simulation**, on {len(held_out):,} more such patients, kept from training.\n\n"
            + f"| Measure | Result |\n|---|---|\n{rows}"
        )

    def command(self) -> click.Command:
        @click.command()
        @click.option("--cases", type=click.IntRange(HELD_OUT + 1), default=self.cases, show_default=True)
        @click.option("--steps", type=click.IntRange(1), default=self.steps, show_default=True)
        @click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=self.path)
        def main(cases: int, steps: int, output: Path) -> None:
            """Simulate patients, train the network on them, and write it with its card."""
            examples = Parallel(-1)(delayed(self.example)(number) for number in range(cases))
            network, _ = self.trained(examples[HELD_OUT:], steps)
            self.export(network, examples[:2], output)
            output.with_suffix(".md").write_text(
                self.card(network, examples[:HELD_OUT], cases, steps), encoding="utf-8"
            )

        return main
