"""Each built-in model beside its PyTorch version, in its outputs and its gradients."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import DEVICE
from safetensors.torch import load_file
from torch import nn

from peers.collection import MODELS, Sizes

FIELDS, VALUES, ROWS = 6, 4, 96
SIZES = {"hidden": (12, 6), "bottom": (7,), "attention_size": 3, "fusion_heads": 2}
CONFIG = {
    "features": {"bins": [], "exact_values": False, "scaling": "none"},
    "model": {
        **SIZES,
        "embedding_size": 5,
        "filters": (3, 2),
        "filter_widths": 4,
        "initial_deviation": 0.4,
    },
    "optimizer": {"name": "momentum", "momentum": 0, "learning_rate": 0.1, "warmup_steps": 0},
    "train": {"batch_size": ROWS, "shuffle": False, "epochs": 3, "shards": 1},
    "train.precision": "fp32",
    "valid": {"fraction": 0},
    "model.embedding_decay": 0,
}


def train(fitmill, data, folder, *flags):
    Path("config.json").write_text(json.dumps(CONFIG))
    fitmill("train", data, "--model-dir", folder, "--config", "config.json", *flags)
    manifest = json.loads(Path(folder, "best/manifest.json").read_text())
    return manifest["heads"], load_file(Path(folder, "best", manifest["weights"]))


def in_pytorch_layout(module, name, tensor):
    path, _, leaf = name.rpartition(".")
    layer = module.get_submodule(path)
    if leaf == "weight" and isinstance(layer, nn.Linear):
        return tensor.T
    if leaf == "weight" and isinstance(layer, nn.Conv2d):
        return tensor.view(len(tensor), *layer.kernel_size, -1).permute(0, 3, 1, 2)
    return tensor


def table_rows_of(fitmill, labels):
    """[field, value] to a row of the table. Every model has its rows in the same order, and the
    linear one gives away which is whose."""
    (head,), arrays = train(
        fitmill,
        "rows.csv",
        "linear",
        "--model=lr",
        "--label=price",
        "--set=features.ignore=" + labels,
    )
    header = ",".join(f"f{field}" for field in range(FIELDS)) + ",x0,x1"
    lines = [
        ",".join(f"v{value}" if other == field else "new" for other in range(FIELDS)) + ",0,0"
        for field in range(FIELDS)
        for value in range(VALUES)
    ]
    Path("probe.csv").write_text("\n".join([header, *lines]))
    logits = (
        fitmill.table("linear", "probe.csv")["prediction"].astype(float) - head["offsets"][0]
    ) / head["scale"]
    weights = logits - arrays["numbers.bias"].item()
    places = np.abs(weights[:, None] - arrays["table.rows"].numpy().T).argmin(1)
    assert sorted(places) == list(range(FIELDS * VALUES))
    return torch.tensor(places).view(FIELDS, VALUES)


def compare(fitmill, place, data, flags, module, numbers, ids, labels, weights):
    """Check the predictions, and then the step of plain SGD that a warm start takes."""
    flags = [*flags, f"--device={place}"]
    heads, before = train(fitmill, data, "before", *flags)
    _, after = train(fitmill, data, "after", *flags, "--warm-start=before", "--set=train.epochs=1")
    parameters = dict(module.double().named_parameters())
    assert set(parameters) == {
        name
        for name in before
        if not name.startswith("table.") and not name.endswith(("mean", "variance"))
    }
    with torch.no_grad():
        for name, parameter in parameters.items():
            parameter.copy_(in_pytorch_layout(module, name, before[name]))
        for name, layer in module.named_modules():
            if isinstance(layer, nn.BatchNorm1d):
                layer.running_mean.copy_(before[f"{name}.mean"])
                layer.running_var.copy_(before[f"{name}.variance"])
    table = parameters["table.rows"] = before["table.rows"].double().requires_grad_()

    def outputs():
        parts = module(numbers, table[ids]).split([len(head["offsets"]) for head in heads], 1)
        return [
            part * head["scale"] + torch.tensor(head["offsets"])
            for part, head in zip(parts, heads, strict=True)
        ]

    tasks = list(labels)
    module.eval()
    links = {
        "binary": torch.sigmoid,
        "multiclass": lambda x: x.softmax(1),
        "regression": lambda x: x,
    }
    expected = torch.cat(
        [links[task](part) for task, part in zip(tasks, outputs(), strict=True)], 1
    )
    columns = fitmill.table("before", data, f"--device={place}")
    actual = [
        values.astype(float)
        for name, values in columns.items()
        if name not in {"kind_prediction", "prediction"}
    ]
    assert pytest.approx(expected.detach().numpy(), abs=2e-5) == np.array(actual).T

    module.train()
    loss = 0
    for task, part, head in zip(tasks, outputs(), heads, strict=True):
        if task == "binary":
            terms = nn.functional.binary_cross_entropy_with_logits(
                part[:, 0], labels[task].double(), reduction="none"
            )
        elif task == "multiclass":
            terms = nn.functional.cross_entropy(part, labels[task], reduction="none")
        else:
            terms = ((part[:, 0] - labels[task]) / head["scale"]).square()
        loss += head["weight"] * (terms * weights).sum() / weights.sum()
    loss.backward()
    for name, parameter in parameters.items():
        if parameter.numel() == 0:
            continue
        step = (before[name] - after[name]) / 0.1
        step = step if name == "table.rows" else in_pytorch_layout(module, name, step)
        assert step.numpy() == pytest.approx(parameter.grad.numpy(), abs=2e-5, rel=1e-3), name
    moving = sum(p.grad.abs().max() > 1e-4 for p in parameters.values() if p.numel())
    assert moving >= 0.7 * len(parameters)


@pytest.mark.parametrize("place", ["cpu", DEVICE])
@pytest.mark.parametrize("has_many_heads", [False, True])
@pytest.mark.parametrize("name", [name for name in MODELS if name != "cnn"])
def test_a_model_of_tables_matches_pytorch(fitmill, name, has_many_heads, place):
    torch.manual_seed(1)
    values = torch.randint(VALUES, (ROWS, FIELDS))
    numbers = torch.randn(ROWS, 2).double()
    labels = {
        "binary": torch.randint(2, (ROWS,)),
        "multiclass": torch.randint(3, (ROWS,)),
        "regression": torch.randn(ROWS).double() * 3 + 1,
    }
    weights = torch.rand(ROWS).double() * 5 if has_many_heads else torch.ones(ROWS)
    lines = [",".join([*(f"f{field}" for field in range(FIELDS)), "x0,x1,click,kind,price,weight"])]
    for row in range(ROWS):
        others = [*numbers[row], *(column[row] for column in labels.values()), weights[row]]
        lines.append(
            ",".join([*(f"v{v}" for v in values[row].tolist()), *(str(x.item()) for x in others)])
        )
    Path("rows.csv").write_text("\n".join(lines))
    ids = table_rows_of(fitmill, "click,kind,weight")[torch.arange(FIELDS), values]

    flags = [f"--model={name}", "--label=click"]
    if has_many_heads:
        flags += ["--label=kind", "--label=price", "--weight=weight", "--set=model.batch_norm=true"]
        flags += [
            "--set=data.task=binary,multiclass,regression",
            "--set=model.head_weights=1,0.5,0.25",
        ]
    else:
        flags += ["--set=features.ignore=kind,price,weight"]
        labels = {"binary": labels["binary"]}
    outputs = 5 if has_many_heads else 1
    sizes = Sizes(
        FIELDS,
        2,
        5,
        outputs=outputs,
        filters=(3, 2),
        filter_width=4,
        batch_norm=has_many_heads,
        **SIZES,
    )
    compare(fitmill, place, "rows.csv", flags, MODELS[name](sizes), numbers, ids, labels, weights)


@pytest.mark.parametrize("place", ["cpu", DEVICE])
@pytest.mark.parametrize(
    ("name", "axes"), [("mlp", (0, 1, 2, 3)), ("cnn", (0, 1, 2, 3)), ("cnn", (0, 3, 1, 2))]
)
def test_a_model_of_images_matches_pytorch(fitmill, name, axes, place):
    torch.manual_seed(1)
    images, labels = torch.randn(ROWS, 7, 6, 3), torch.randint(4, (ROWS,))
    np.savez("images.npz", x=images.permute(axes).numpy(), y=labels.numpy())
    module = MODELS[name](Sizes(0, 126, 0, outputs=4, filters=(3, 2), image=(7, 6, 3), **SIZES))
    no_ids = torch.zeros(ROWS, 0).long()
    compare(
        fitmill,
        place,
        "images.npz",
        [f"--model={name}"],
        module,
        images.flatten(1).double(),
        no_ids,
        {"multiclass": labels},
        torch.ones(ROWS),
    )
