"""Custom models that are PyTorch modules."""

import runpy
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import ROOT
from safetensors.torch import load_file
from torch import nn

from fitmill import Error, Estimator, InputError, Linear, Predictor

DeepFm = runpy.run_path(ROOT / "examples/python/custom_model.py")["DeepFm"]


class Stateful(nn.Module):
    def __init__(self, layout):
        super().__init__()
        width = layout.fields * layout.embedding(4)
        self.layers = nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(0.2), nn.Linear(width, 1))
        self.frozen = nn.Parameter(torch.ones(1), requires_grad=False)
        self.register_buffer("steps", torch.zeros(()))
        self.register_buffer("mask", torch.ones(1, dtype=torch.bool), persistent=False)

    def forward(self, numbers, vectors):
        if self.training:
            self.steps = self.steps + 1
        return self.layers(vectors.flatten(1)) * self.frozen * self.mask


@pytest.mark.parametrize("shape", [(0, 70), (1, 70), (200, 70), (5, 3, 70)])
@pytest.mark.parametrize("bias", [True, False])
def test_linear_has_the_outputs_and_gradients_of_pytorchs(shape, bias):
    torch.manual_seed(0)
    own, plain = Linear(70, 90, bias), nn.Linear(70, 90, bias)
    plain.load_state_dict(own.state_dict())
    x = (torch.randn(shape) - 1).relu().requires_grad_()

    def results(layer):
        y = layer(x).relu_()
        return y, *torch.autograd.grad(y.square().sum() + layer(x).sum(), [x, *layer.parameters()])

    torch.testing.assert_close(results(own), results(plain), atol=1e-3, rtol=1e-4)
    with pytest.raises(InputError, match="cannot multiply"):
        own(torch.ones(2, 71))


def test_an_exported_module_is_served_without_python(fitmill, clicks, serve):
    estimator = Estimator("m", label="click", model=DeepFm)
    estimator.train("clicks.csv")
    assert estimator.settings["model.name"] == "custom"
    assert estimator.predictor().summary()["settings"]["train.shards"] == 1
    assert estimator.evaluate("clicks.csv")["auc"] > 0.75
    expected = pytest.approx(estimator.predict("clicks.csv"), abs=1e-5)
    assert "once Python has exported it" in fitmill.error("predict", "m", "clicks.csv")

    estimator.export("m.tar.gz")
    assert fitmill.probabilities("m.tar.gz", "clicks.csv") == expected
    rows = pd.read_csv("clicks.csv").to_dict("records")
    assert Predictor("m.tar.gz").predict(rows) == expected
    served = serve("m.tar.gz").predict({"instances": rows[:1]})
    assert np.ravel(served) == pytest.approx(estimator.predict(rows[:1]), abs=1e-5)

    # The archive keeps what PyTorch needs in order to train on.
    Estimator("next", model=DeepFm, warm_start="m.tar.gz").train("clicks.csv", steps=1)
    with tarfile.open("m.tar.gz") as archive:
        archive.extractall("unpacked", filter="data")
    fitmill("export", "unpacked", "-o", "again.tar.gz")
    assert fitmill.probabilities("again.tar.gz", "clicks.csv") == expected
    Path("unpacked/graph.onnx").write_bytes(b"damaged")
    assert "does not match its checksum" in fitmill.error("predict", "unpacked", "clicks.csv")


def test_an_export_that_fails_names_the_operator(fitmill, clicks):
    class Odd(DeepFm):
        def forward(self, *inputs):
            return torch.special.i1e(super().forward(*inputs))

    estimator = Estimator("m", label="click", model=Odd)
    estimator.train("clicks.csv", steps=2)
    with pytest.raises(Error, match="i1e"):
        estimator.export("m.tar.gz")
    assert not Path("m.tar.gz").exists()


def test_a_module_resumes_exactly_with_its_buffers_and_its_dropout(fitmill, clicks):
    settings = {"valid.fraction": 0}
    for name, budgets in ("whole", [40]), ("parts", [15, 40]):
        for steps in budgets:
            estimator = Estimator(name, label="click", model=Stateful, settings=settings)
            estimator.train("clicks.csv", max_steps=steps)
    (whole,), (parts,) = (Path(name, "best").glob("weights-*") for name in ("whole", "parts"))
    assert whole.name == parts.name
    weights = load_file(whole)
    assert weights["steps"] == weights["layers.0.num_batches_tracked"] == 40
    assert weights["frozen"] == 1
    assert weights["layers.0.running_var"].max() < 1


def test_pytorch_keeps_its_threads(fitmill, clicks):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        estimator = Estimator("m", label="click")
        estimator.train("clicks.csv", steps=2)
        estimator.predict("clicks.csv")
        estimator.predict([{"site": "news", "hour": 1}])
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


class Raises(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        raise KeyError("in backward")


@pytest.mark.parametrize(
    ("finish", "kind", "message"),
    [
        (lambda logits: logits.nonsense, AttributeError, "nonsense"),
        (Raises.apply, KeyError, "in backward"),
        (lambda logits: (logits,), InputError, "expected a tensor from forward, got a tuple"),
        (lambda logits: logits.repeat(1, 2), InputError, "expected logits of"),
    ],
)
def test_a_mistake_in_a_module_comes_out_as_it_is(fitmill, clicks, finish, kind, message):
    class Wrong(DeepFm):
        def forward(self, *inputs):
            return finish(super().forward(*inputs))

    with pytest.raises(kind, match=message):
        Estimator("m", label="click", model=Wrong).train("clicks.csv")
