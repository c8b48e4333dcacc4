"""Exports a trained torch network to ONNX, for `networks.py` to apply. Only training imports this file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn


def export(
    network: nn.Module,
    path: Path,
    example: Mapping[str, Tensor],
    outputs: Sequence[str],
    varying: dict[str, Any] | None = None,
) -> None:
    """`example` has each input by its name. `varying` names the axes of the inputs whose lengths may differ."""
    program = torch.onnx.export(
        network.eval(), kwargs=dict(example), output_names=list(outputs), dynamic_shapes=varying, verbose=False
    )
    assert program
    graph = program.model.graph
    for part in (graph, *graph):  # The exporter notes the paths of this computer's source files.
        part.metadata_props.clear()
    program.save(path, external_data=False)
