"""Each image network is defined once, in torch. What is applied is its export."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import torch

from scinti.exams.imaging.networks import applied


@pytest.fixture(scope="module", params=["vq.train", "vq.train.spect", "renogram.train", "dmsa.train"])
def trained(request):
    maker = import_module(f"scinti.exams.{request.param}.__main__").MAKER
    examples = [maker.example(number) for number in range(2)]
    return maker, examples, *replace(maker, batch=4).trained(examples, 16)


def test_a_few_steps_lower_the_loss(trained):
    *_, losses = trained
    assert np.mean(losses[-4:]) < 0.9 * np.mean(losses[:2])


def test_the_export_gives_what_torch_gives(trained, tmp_path):
    maker, examples, network, _ = trained
    maker.export(network, examples, tmp_path / "network.onnx")
    inputs = maker.inputs(examples[::-1])
    answers = applied(tmp_path / "network.onnx", **{name: value.numpy() for name, value in inputs.items()})
    with torch.no_grad():
        for name, expected in zip(maker.outputs, network(**inputs), strict=True):
            np.testing.assert_allclose(answers[name], expected.numpy(), atol=2e-3, rtol=1e-3)


def test_the_bundled_network_is_of_this_definition_and_has_its_card(trained):
    maker, examples, network, _ = trained
    inputs = maker.inputs(examples[::-1])
    answers = applied(maker.path, **{name: value.numpy() for name, value in inputs.items()})
    assert [answers[name].shape for name in maker.outputs] == [each.shape for each in network(**inputs)]
    blank = {name: value.numpy() * (value.ndim < 4) for name, value in inputs.items()}  # As for a view that is absent.
    assert all(np.isfinite(answer).all() for answer in applied(maker.path, **blank).values())
    card = " ".join(maker.path.with_suffix(".md").read_text(encoding="utf-8").split())
    assert f"{maker.module} --cases {maker.cases} --steps {maker.steps}" in card
    assert f"{sum(each.numel() for each in network.parameters()):,} parameters" in card
