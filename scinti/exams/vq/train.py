"""Trains the network that reads lobes on simulated chests: `python -m scinti.exams.vq.train`."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor, nn
from torch.nn import functional as F

from scinti.core.study import Floats, Side, View
from scinti.exams.imaging.exporting import export
from scinti.exams.vq.find.leftover_aerosol import without_leftover
from scinti.exams.vq.find.lobe_estimates import HEADS, NETWORK, POOL, SMALL
from scinti.exams.vq.find.still_images import PERFUSION_POSTERIOR, still_images
from scinti.exams.vq.find.view_stack import SHAPE, ViewStack, level_of

from .anatomy import Lobe
from .simulate.chest import simulate
from .simulate.spec import PROTOCOLS, images_of, random_spec
from .tracers import LungTracer

SEED = 3000  # Not that of `scinti simulate` or of the bundled models, whose studies should be new to the network.
BATCH, LEARNING_RATE, WEIGHT_DECAY = 48, 3e-3, 0.1
VIEWS = len(View)
# Which views an example keeps, and how often: the usual protocols, and the posterior or the anterior view alone.
SUBSETS = {**PROTOCOLS, (View.POSTERIOR,): 0.05, (View.ANTERIOR,): 0.02}
# How views get wrong names, as the view that each place is then given: angles counted the other way round, two heads
# swapped, or the posterior obliques confused.
MIX_UPS = torch.tensor(
    [list(map(int, order)) for order in ("07654321", "05234167", "01274563", "01634527", "07234561")]
)
MIXED_UP, WITHOUT_VENTILATION, POSTERIOR_VENTILATION = 0.08, 0.2, 0.1  # Shares of the examples.
WARP = 0.05  # The SD of a smooth random warp, in half widths of the grid. It adds shapes that the simulator lacks.


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.view = nn.Parameter(torch.zeros(VIEWS, 32))
        self.fine, self.coarse = nn.Conv2d(3, 16, 4, 2, 1), nn.Conv2d(16, 32, 3, 2, 1)
        self.near, self.far = nn.Conv2d(32, 32, 3, 1, 1), nn.Conv2d(32, 32, 3, 1, 1)
        self.summary, self.lost = nn.Conv2d(32, 15, 3, 2, 1), nn.Conv2d(32, 1, 1)
        self.across, self.chest = nn.Conv2d(16 * VIEWS, 96, 3, 1, 1), nn.Conv2d(96, 64, 3, 2, 1)
        self.first, self.second = nn.Linear(64 * 9, 192), nn.Linear(192, 192)
        self.out = nn.Linear(192, sum(HEADS.values()))
        for layer in (self.fine, self.coarse, self.summary, self.across, self.chest, self.first):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, perfusion: Tensor, ventilation: Tensor) -> tuple[Tensor, Tensor]:
        """The heads; and, only to guide training, where each view has lost counts to emboli."""
        seen, ventilated = (images.amax((2, 3), keepdim=True) > 0 for images in (perfusion, ventilation))
        roots = perfusion.sqrt(), ventilation.sqrt()  # Roots have the same noise in thick lung and in thin.
        x = torch.stack([*roots, 3 * (roots[1] - roots[0]) * ventilated], 2).flatten(0, 1)
        x = (self.coarse(self.fine(x).relu()) + self.view.repeat(len(perfusion), 1)[..., None, None]).relu()
        x = x + self.near(x).relu()
        x = x + self.far(x).relu()
        lost, x = self.lost(x)[:, 0], self.summary(x).relu()
        encoded = x.unflatten(0, (-1, VIEWS)) * seen[..., None]
        x = torch.cat([encoded.flatten(1, 2), F.avg_pool2d(perfusion, POOL).to(x.dtype)], 1)
        x = self.first(self.chest(self.across(x).relu()).relu().flatten(1)).relu()
        return self.out(x + self.second(x).relu()).float(), lost.float()


def example(number: int) -> tuple[Floats, Floats]:
    """Images `[perfusion, ventilation, lost counts or the two lungs; view, row, column]`, and the true values."""
    rng = np.random.default_rng([SEED, number])
    spec = random_spec(rng)
    # A small matrix saves time, and a sharp camera makes up for the blur that it adds.
    pixel_mm = max(spec.build.width_mm * 1.55, spec.build.height_mm * 1.7) / 80
    camera = replace(spec.camera, matrix=80, pixel_mm=pixel_mm, hole_mm=rng.uniform(0.5, 1.5))
    case = simulate(replace(spec, images=images_of(list(View), spec.ventilation_nuclide), camera=camera), rng)
    view_stack = ViewStack.of(still_images(case.study))
    view_stack = view_stack.showing(without_leftover(view_stack.planes))
    lost = np.zeros((VIEWS + len(Side), *SHAPE))
    for k, view in enumerate(View if spec.emboli else ()):
        plane = view_stack.planes[LungTracer.PERFUSION, view]
        counts = case.lost(view)[:, :: -1 if view.from_front else 1]
        lost[k] = replace(plane, image=replace(plane.image, acquired=counts, leftover=None)).values
        lost[k] /= level_of(plane.values)
    lungs = view_stack.planes[PERFUSION_POSTERIOR].to_grid(case.outlines["perfusion-posterior"])
    lost[VIEWS:] = [lungs == side for side in Side]
    names = [f"{lobe.prefix}_{kind}" for kind in ("share", "mismatch") for lobe in Lobe] + ["vascular_obstruction"]
    truth = np.array([case.truth[f"true_{name}_pct"] for name in names], np.float32) / 100
    return np.concatenate([*map(view_stack.stack, LungTracer), lost]).astype(np.float16), truth


def varied(images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Perfusion, ventilation, lost counts and the lungs' ends, warped and with fewer views; and which are mixed up."""
    size = len(images)
    warp = WARP * torch.randn(size, 2, 3, 3) + 0.6 * WARP * torch.randn(size, 2, 1, 1)
    grid = F.affine_grid(torch.eye(2, 3).expand(size, 2, 3), [size, 1, *SHAPE], align_corners=False)
    grid = grid + F.interpolate(warp, SHAPE, mode="bicubic", align_corners=True).permute(0, 2, 3, 1)
    warped = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False).clamp(min=0)
    perfusion, ventilation, lost, lungs = warped.split(VIEWS, 1)

    subsets = torch.tensor([[view in subset for view in View] for subset in SUBSETS])
    kept = subsets[torch.multinomial(torch.tensor(list(SUBSETS.values())), size, replacement=True)]
    kept = kept ^ ((torch.rand(size, VIEWS) < 0.03) & (torch.arange(VIEWS) % 4 > 0))
    draw = torch.rand(size, 1)
    ventilated = (draw > WITHOUT_VENTILATION) & ((draw < 1 - POSTERIOR_VENTILATION) | (torch.arange(VIEWS) == 0))
    order = torch.where(
        torch.rand(size, 1) < MIXED_UP, MIX_UPS[torch.randint(len(MIX_UPS), (size,))], torch.arange(VIEWS)
    )
    front = torch.tensor([view.from_front for view in View])

    def shown(stack: Tensor, has: Tensor) -> Tensor:
        stack = stack[torch.arange(size)[:, None], order]
        return torch.where((front[order] != front)[..., None, None], stack.flip(-1), stack) * has[..., None, None]

    rows = (lungs.amax(3) > 0.5).float()
    ends = torch.stack([rows.argmax(2), SHAPE[0] - rows.flip(2).argmax(2)], 2) / SHAPE[0]
    ends[rows.sum(2) == 0] = torch.nan
    mixed = ((order != torch.arange(VIEWS)) & kept).any(1)
    return shown(perfusion, kept), shown(ventilation, kept & ventilated), shown(lost, kept), ends.flatten(1), mixed


def loss_of(network: Network, images: Tensor, truth: Tensor) -> Tensor:
    perfusion, ventilation, lost, ends, mixed = varied(images)
    with torch.autocast("cpu", torch.bfloat16):
        output, found = network(perfusion, ventilation)
    heads = dict(zip(HEADS, output.split(list(HEADS.values()), 1), strict=True))
    shares, losses, obstruction = truth.split(len(Lobe), 1)
    struck, error = (losses > 0).float(), (heads["share"].softmax(1) - shares).abs()
    by_example = (
        10 * error.sum(1)
        + 0.1 * (error.detach() * (SMALL - heads["spread"]).exp() + heads["spread"]).sum(1)  # Laplace's likelihood.
        + F.binary_cross_entropy_with_logits(heads["struck"], struck, reduction="none").sum(1)
        + (F.binary_cross_entropy_with_logits(heads["loss"], losses, reduction="none") * struck).sum(1)
        + 10 * ((heads["obstruction"] - SMALL).sigmoid() - obstruction).abs().sum(1)
        + 4 * ((heads["ends"].sigmoid() - ends.nan_to_num()).abs() * ends.isfinite()).sum(1)
    )
    where = (4 * F.avg_pool2d(lost[perfusion.amax((2, 3)) > 0], 4)).clamp(max=1)
    mislabelled = F.binary_cross_entropy_with_logits(heads["mislabelled"][:, 0], mixed.float())
    total: torch.Tensor = (by_example * ~mixed).mean() + mislabelled
    return total + 30 * F.binary_cross_entropy_with_logits(found[perfusion.amax((2, 3)).flatten() > 0], where)


def train(images: Tensor, truth: Tensor, steps: int) -> Network:
    torch.manual_seed(SEED)
    network = Network()
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1, cycle_momentum=False)
    for _ in range(steps):
        batch = torch.randint(len(images), (BATCH,))
        optimiser.zero_grad()
        loss_of(network, images[batch], truth[batch]).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        schedule.step()
    return network


def write(network: Network, path: Path) -> None:
    example = {name: torch.rand(3, VIEWS, *SHAPE) for name in ("perfusion", "ventilation")}
    export(network, path, example, ["heads", "lost"])


@click.command()
@click.option("--cases", type=click.IntRange(1), default=12_000, show_default=True)
@click.option("--steps", type=click.IntRange(20), default=22_000, show_default=True)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), default=NETWORK)
def main(cases: int, steps: int, output: Path) -> None:
    """Simulate chests, train the network on them, and write its weights."""
    images, truth = zip(*Parallel(-1)(delayed(example)(number) for number in range(cases)), strict=True)
    write(train(torch.from_numpy(np.array(images)), torch.from_numpy(np.array(truth)), steps), output)


if __name__ == "__main__":
    main()
