"""DeepFM as most write it in PyTorch: sparse nn.Embedding, nn.Linear and optim.Adagrad."""

import runpy
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
from torch import nn

from peers import clicks, common

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/python/custom_model.py"


def main() -> None:
    args = common.argument_parser(__doc__, ["deepfm"]).parse_args()
    layout = SimpleNamespace(
        fields=common.FIELDS,
        numbers=common.COUNTS,
        outputs=1,
        embedding=lambda width=common.DIM, **_: width,
    )
    # The very module that Fitmill trains, with PyTorch's own layers.
    with mock.patch("fitmill.Linear", nn.Linear):
        tower = runpy.run_path(str(EXAMPLE))["DeepFm"](layout, common.DEEPFM_LAYERS[1:-1])
    tables = [
        nn.Embedding.from_pretrained(weights, freeze=False, sparse=True)
        for weights in (
            torch.empty(common.BUCKETS, common.DIM).normal_(std=common.INIT_STD),
            torch.zeros(common.BUCKETS, 1),
        )
    ]
    model = nn.ModuleList([tower, *tables])
    optimizer = torch.optim.Adagrad(model.parameters(), common.LEARNING_RATE, eps=common.EPSILON)
    clock = common.StepClock()
    for batch in clicks.batches(args.data):
        clock.start()
        labels, counts, ids = map(torch.from_numpy, batch)
        logits = tower(counts, *(table(ids) for table in tables))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits.view(-1), labels).backward()
        optimizer.step()
        clock.stop(len(labels))
    args.model_dir.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), args.model_dir / "model.pt")
    common.finish(f"PyTorch {torch.__version__}", clock.rows, clock.pass_seconds())


if __name__ == "__main__":
    main()
