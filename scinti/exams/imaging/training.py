"""The one training loop for the image networks. Only training imports this file."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05
WARM_UP = 0.03  # The learning rate rises over this share of the steps, and then falls in a straight line to zero.
LONGEST_GRADIENT = 5.0
SMALLEST_MATRIX = 16  # Muon trains the weight matrices with at least so many rows and columns, and AdamW all else.


def training(network: nn.Module, loss_of_a_batch: Callable[[], Tensor], steps: int) -> Iterator[float]:
    """Trains the network, and yields the loss of each step."""
    layers = (layer.weight for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d | nn.Conv3d))
    # Muon takes only matrices, so it is given flat views of the convolutions' weights.
    flat = {weight: weight.detach().flatten(1) for weight in layers if min(weight.flatten(1).shape) >= SMALLEST_MATRIX}
    others = [parameter for parameter in network.parameters() if parameter not in flat]
    optimisers: tuple[torch.optim.Optimizer, ...] = (
        torch.optim.Muon(flat.values(), LEARNING_RATE, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, LEARNING_RATE, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY / 5, fused=True),
    )
    network.train()
    for step in range(steps):
        network.zero_grad()
        loss = loss_of_a_batch()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT)
        for weight, view in flat.items():
            view.grad = None if weight.grad is None else weight.grad.flatten(1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / (WARM_UP * steps), 1 - step / steps)
            optimiser.step()
        yield loss.item()
    network.eval()
