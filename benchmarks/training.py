"""The stacked trainer against a loop of ordinary torch fits, on the three papers' experiments.

    python benchmarks/training.py

Both run on one thread, with the same data, shapes, iterations and update rule, and both scale each fold. The stacked
trainer runs every fit. The loop is timed on a sample of its fits, which all cost the same, and scaled up.
Exits 1 if a ratio or the memory misses its target.
"""

import resource
import sys
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import nn

from scinti.exams.renogram.predict.recipes import NIELSEN
from scinti.exams.vq.predict.recipes import ENG, SCOTT
from scinti.models.network import Training
from scinti.models.scaling import Scaling
from scinti.models.trainer import Problem, fit, one_thread

SAMPLED_FITS = 20
RUNS = 3  # The quickest counts, on both sides.
MOST_MB = 1000

# Name, training, cases, inputs, folds, and the ratio to reach.
EXPERIMENTS = (
    ("Scott, 6-2-1, leave one out", SCOTT, 100, 6, 100, 50),
    ("Nielsen, 100 × 8-4-1, 8-fold", NIELSEN, 250, 8, 8, 50),
    ("Eng, 21-15-1, leave one out", ENG, 1064, 21, 1064, 2),
)


def problems(cases: int, inputs: int, folds: int) -> Iterator[Problem]:
    rng = np.random.default_rng(0)
    labels = rng.random(cases) < 0.3
    values = rng.normal(size=(cases, inputs)) + 0.5 * labels[:, None]
    for fold in range(folds):
        train = np.arange(cases) % folds != fold
        yield Scaling.of(values[train]).apply(values[train]), labels[train]


def ordinary_fit(problem: Problem, training: Training) -> None:
    x, y = (torch.as_tensor(array, dtype=torch.float32) for array in problem)
    layers = nn.Linear(x.shape[1], training.hidden), nn.Linear(training.hidden, 1)
    net, cross_entropy = nn.Sequential(layers[0], nn.Sigmoid(), layers[1]), nn.BCEWithLogitsLoss()
    optimiser = torch.optim.SGD(net.parameters(), training.learning_rate, training.momentum)
    for noise in np.linspace(training.noise, 0, training.iterations):
        optimiser.zero_grad()
        loss = cross_entropy(net(x)[:, 0], y)
        if training.elimination:
            squares = torch.cat([layer.weight.flatten() for layer in layers]).square()
            loss = loss + training.elimination / len(y) * (squares / (1 + squares)).sum()
        loss.backward()
        optimiser.step()
        if training.noise:
            with torch.no_grad():
                for weights in net.parameters():
                    weights.add_(torch.randn_like(weights), alpha=noise)


def seconds(training: Training, cases: int, inputs: int, folds: int) -> tuple[float, float]:
    """Processor time of the loop, and of the stacked trainer."""
    start = time.process_time()
    sample = list(islice(problems(cases, inputs, folds), SAMPLED_FITS))
    with one_thread():
        for k in range(SAMPLED_FITS):
            ordinary_fit(sample[k % len(sample)], training)
    middle = time.process_time()
    fit(problems(cases, inputs, folds), training, seed=0)
    return (middle - start) * folds * training.members / SAMPLED_FITS, time.process_time() - middle


def main() -> int:
    ordinary_fit(next(problems(10, 2, 2)), ENG)  # The first fit imports half of torch.
    missed = False
    print(f"{'':30}{'fits':>6}{'loop, s':>10}{'stacked, s':>12}{'ratio':>8}{'target':>8}")
    for name, training, cases, inputs, folds, target in EXPERIMENTS:
        loop, stacked = np.min([seconds(training, cases, inputs, folds) for _ in range(RUNS)], axis=0)
        print(f"{name:30}{folds * training.members:6}{loop:10.1f}{stacked:12.2f}{loop / stacked:8.1f}{target:8}")
        missed |= loop / stacked < target
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"Peak memory {peak_mb:.0f} MB (target {MOST_MB}). The loop is scaled up from {SAMPLED_FITS} of its fits.")
    return int(missed or peak_mb > MOST_MB)


if __name__ == "__main__":
    sys.exit(main())
