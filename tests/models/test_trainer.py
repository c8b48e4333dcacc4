from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from scinti.exams.renogram.predict.recipes import NIELSEN
from scinti.exams.vq.predict.recipes import ENG, SCOTT
from scinti.models import trainer
from scinti.models.network import Training
from scinti.models.recipes import ENSEMBLE


def problem(cases, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.random(cases) < 0.4
    return rng.normal(size=(cases, 5)) + labels[:, None], labels


def ordinary_fit(inputs, labels, training, start, noise, member):
    """One member, by autograd and torch's own optimiser."""
    x, y = torch.tensor(inputs, dtype=torch.float32), torch.tensor(labels, dtype=torch.float32)
    net = nn.Sequential(nn.Linear(x.shape[1], training.hidden), nn.Sigmoid(), nn.Linear(training.hidden, 1))

    def add(hidden, output, bias):
        parts = hidden[member, :, :-1], hidden[member, :, -1], output[member], bias[member]
        for weights, part in zip(net.parameters(), parts, strict=True):
            weights.data += part

    for weights in net.parameters():
        weights.data.zero_()
    add(*start)
    optimiser = torch.optim.SGD(net.parameters(), training.learning_rate, training.momentum)
    for step in range(training.iterations):
        optimiser.zero_grad()
        penalty = sum((w**2 / (1 + w**2)).sum() for w in (net[0].weight, net[2].weight))
        loss = nn.functional.binary_cross_entropy_with_logits(net(x)[:, 0], y)
        (loss + training.elimination * penalty / len(y)).backward()
        optimiser.step()
        if noise:
            add(*(kicks[step] for kicks in noise))
    return net(x).sigmoid()[:, 0].detach().numpy()


@pytest.mark.parametrize("training", [SCOTT, ENG, NIELSEN], ids=["scott", "eng", "nielsen"])
def test_stacked_training_and_the_numpy_forward_pass_match_ordinary_torch(training):
    training = replace(training, iterations=80, members=min(training.members, 2))
    problems = [problem(30), problem(41, seed=1)]
    start, noise = trainer.draws(5, training, seed=3)
    for (inputs, labels), ensemble in zip(problems, trainer.fit(problems, training, seed=3), strict=True):
        expected = [ordinary_fit(inputs, labels, training, start, noise, k) for k in range(training.members)]
        np.testing.assert_allclose(ensemble.members(inputs).T, expected, atol=1e-4)


def test_a_fit_depends_on_its_seed_but_not_on_its_neighbours_in_the_stack(monkeypatch):
    training, problems = replace(NIELSEN, members=3, iterations=40), [problem(20 + k, k) for k in range(5)]

    def hidden(seed):
        return np.array([ensemble.hidden for ensemble in trainer.fit(problems, training, seed)])

    together = hidden(1)
    assert np.array_equal(together, hidden(1))
    assert not np.allclose(together, hidden(2), atol=0.01)
    monkeypatch.setattr(trainer, "STACK_ACTIVATIONS", 1)
    np.testing.assert_allclose(hidden(1), together, atol=1e-5)


def test_an_ensemble_learns_what_no_straight_line_can():
    inputs = np.random.default_rng(0).normal(size=(300, 2))
    labels = inputs[:, 0] * inputs[:, 1] > 0
    (ensemble,) = trainer.fit([(inputs, labels)], ENSEMBLE, seed=0)
    assert np.mean((ensemble.probability(inputs) > 0.5) == labels) > 0.9


def test_contributions_add_up_to_the_change_in_probability():
    inputs, labels = problem(60)
    (ensemble,) = trainer.fit([(inputs, labels)], Training(hidden=3, iterations=100, members=4), seed=0)
    case, reference = np.array([2.0, 1, 0, 3, -1]), np.zeros(5)
    parts = ensemble.contributions(case, reference)
    assert parts.sum() == pytest.approx(np.diff(ensemble.probability(np.stack([reference, case])))[0], abs=1e-3)
    assert parts[2] == 0


def test_training_leaves_torch_as_it_was():
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    trainer.fit([problem(10)], replace(NIELSEN, iterations=2), seed=0)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)
