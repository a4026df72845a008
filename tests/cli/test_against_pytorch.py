"""Whole training runs, beside the same runs in PyTorch."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

OPTIMIZERS = {
    "adagrad": lambda weights: torch.optim.Adagrad(weights, lr=0.05, eps=1e-7),
    "adam": lambda weights: torch.optim.Adam(weights, lr=0.05, eps=1e-7),
    "momentum": lambda weights: torch.optim.SGD(weights, lr=0.05, momentum=0.9),
    # Without L1, FTRL takes Adagrad's steps.
    "ftrl": lambda weights: torch.optim.Adagrad(weights, lr=0.05, eps=1e-7),
}

CONFIG = """
features: {bins: [], exact_values: false, scaling: log}
optimizer: {learning_rate: 0.05, warmup_steps: 0}
train: {epochs: 3, batch_size: 300, shuffle: false, shards: 3}
valid: {fraction: 0}
model: {embedding_decay: 0}
"""


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_logistic_regression_trains_as_in_pytorch(fitmill, clicks, name):
    Path("config.yaml").write_text(CONFIG)
    settings = ["--config", "config.yaml", "--set", f"optimizer.name={name}"]
    fitmill(
        "train", "clicks.csv", "--label", "click", "--model", "lr", "--model-dir", "m", *settings
    )
    offset = json.loads(Path("m/best/manifest.json").read_text())["heads"][0]["offsets"][0]

    rows = [line.split(",") for line in clicks[1:]]
    x = torch.tensor(
        [
            [site == "news", site == "games", site == "shop", np.log1p(int(hour)), 1]
            for _, site, hour, _ in rows
        ]
    )
    y = torch.tensor([float(row[3]) for row in rows], dtype=x.dtype)
    weights = torch.zeros(5, dtype=x.dtype, requires_grad=True)
    optimizer = OPTIMIZERS[name]([weights])
    for _ in range(3):
        for inputs, labels in zip(x.split(300), y.split(300), strict=True):
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                inputs @ weights + offset, labels
            ).backward()
            optimizer.step()

    expected = (x @ weights + offset).sigmoid().detach().numpy()
    assert fitmill.probabilities("m", "clicks.csv") == pytest.approx(expected, abs=1e-4)


def test_weights_are_ordinary_safetensors(fitmill, model):
    summary = fitmill.json("inspect", model)
    arrays = load_file(next(Path("m/best").glob("*.safetensors")))
    assert arrays["table.rows"].shape == (summary["table_rows"], 17)
    assert (
        sum(a.size for name, a in arrays.items() if not name.startswith("table."))
        == summary["dense_weights"]
    )


@pytest.mark.parametrize("decay", [0, 0.003])
def test_decay_acts_on_untouched_rows_as_l2_on_the_whole_table_does(fitmill, decay):
    # The rare site is in the first steps alone, and must shrink through all the others.
    sites = [row % 2 if row < 200 else 0 for row in range(4000)]
    labels = [int(site == 1 or row % 5 < 2) for row, site in enumerate(sites)]
    lines = (
        f"{'rare' if site else 'common'},{label}" for site, label in zip(sites, labels, strict=True)
    )
    Path("rows.csv").write_text("\n".join(["site,click", *lines]))
    Path("config.yaml").write_text(CONFIG)
    settings = ["train.epochs=1", "train.batch_size=20", f"model.embedding_decay={decay}"]
    fitmill(
        "train",
        "rows.csv",
        "--label=click",
        "--model=lr",
        "--model-dir=m",
        "--config=config.yaml",
        *(f"--set={s}" for s in settings),
    )

    weights, bias = torch.zeros(2, requires_grad=True), torch.zeros(1, requires_grad=True)
    optimizer = OPTIMIZERS["adagrad"](
        [{"params": [weights], "weight_decay": decay}, {"params": [bias]}]
    )
    offset = float(np.log((sum(labels) + 0.5) / (4000.5 - sum(labels))))
    for x, y in zip(
        torch.tensor(sites).split(20), torch.tensor(labels).float().split(20), strict=True
    ):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            weights[x] + bias + offset, y
        ).backward()
        optimizer.step()
    expected = (weights + bias + offset).sigmoid().tolist()
    assert fitmill.probabilities("m", "rows.csv")[:2] == pytest.approx(expected, abs=3e-4)
