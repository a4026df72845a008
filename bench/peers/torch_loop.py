"""Training and prediction in PyTorch, for any kind of embedding table."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import torch
from torch import Tensor, nn

from peers import clicks, common
from peers.optimizers import dense_optimizer
from peers.torch_ops import onednn_is_faster
from peers.towers import make_tower, row_width

MODEL_FILE = "model.pt"


class Table(Protocol):
    weights: Tensor  # [BUCKETS, at least the width asked for], zero at first

    def lookup(self, ids: Tensor) -> Tensor:
        """Return [rows, FIELDS, width]. The backward pass takes a step on the table."""


def train(tower: nn.Module, table: Table, data: Path, compiled: bool) -> common.StepClock:
    def loss(labels: Tensor, counts: Tensor, rows: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(tower(counts, rows).view(-1), labels)

    full_batch_loss = torch.compile(loss, dynamic=False, fullgraph=True) if compiled else loss
    optimizer = dense_optimizer(tower)
    clock = common.StepClock()
    for batch in clicks.batches(data):
        clock.start()
        labels, counts, ids = map(torch.from_numpy, batch)
        # A short last batch is not worth a second compilation.
        batch_loss = full_batch_loss if len(labels) == common.BATCH else loss
        torch.autograd.backward(batch_loss(labels, counts, table.lookup(ids)))
        optimizer.step()
        clock.stop(len(labels))
    return clock


@torch.no_grad()
def predict(args: argparse.Namespace) -> None:
    saved = torch.load(args.model_dir / MODEL_FILE, mmap=True)
    tower = make_tower(args.model, onednn=False)
    tower.load_state_dict(saved["tower"])
    logits = [
        tower(torch.from_numpy(batch.counts), saved["table"][batch.ids])
        for batch in clicks.batches(args.data)
    ]
    common.write_scores(args.model_dir, torch.cat(logits).view(-1).tolist())


def main(description: str | None, version: str, make_table: Callable[[int], Table]) -> None:
    """Run a peer whose table `make_table` builds, given the width of a row."""
    parser = common.argument_parser(description, common.TORCH_MODELS)
    parser.add_argument("--compile", action="store_true", help="torch.compile the dense part")
    parser.add_argument(
        "--matmul",
        choices=["fastest", "default", "onednn"],
        default="fastest",
        help="the fp32 back end of the dense layers; `fastest` times the other two",
    )
    args = parser.parse_args()
    if args.action == "predict":
        predict(args)
        return

    torch.manual_seed(0)
    onednn = args.model not in {"lr", "fm"} and (
        onednn_is_faster() if args.matmul == "fastest" else args.matmul == "onednn"
    )
    table = make_table(row_width(args.model))
    # Filling a strided view at random is far slower than in blocks.
    for block in table.weights.split(1 << 14) if args.model != "lr" else ():
        block[:, : common.DIM] = torch.empty(len(block), common.DIM).normal_(std=common.INIT_STD)
    tower = make_tower(args.model, onednn)
    clock = train(tower, table, args.data, args.compile)

    args.model_dir.mkdir(parents=True, exist_ok=True)
    torch.serialization.set_crc32_options(False)
    torch.save({"tower": tower.state_dict(), "table": table.weights}, args.model_dir / MODEL_FILE)
    common.finish(version + (", oneDNN" if onednn else ""), clock.rows, clock.pass_seconds())
