"""Train DeepFM or DLRM with compiled PyTorch on a GPU, from batches that wait in pinned memory.

Prints the mean seconds of an epoch after the first, and the test AUC after the first.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn

from peers import clicks, common
from peers.common import BUCKETS, DIM, EPSILON, FIELDS, LEARNING_RATE

Batch = Sequence[Tensor]  # Labels, counts and ids.
Step = Callable[[Batch], None]


def mlp(widths: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU() if outputs > 1 else nn.Flatten(0)]
    return nn.Sequential(*layers)


class DeepFm(nn.Module):
    width = DIM + 1  # A first-order weight rides behind its vector.

    def __init__(self) -> None:
        super().__init__()
        self.slopes = nn.Parameter(torch.zeros(common.COUNTS))
        self.deep = mlp(common.DEEPFM_LAYERS)

    def forward(self, counts: Tensor, rows: Tensor) -> Tensor:
        vectors = rows[:, :, :DIM]
        pairs = 0.5 * (vectors.sum(1).square() - vectors.square().sum(1)).sum(1)
        deep: Tensor = self.deep(torch.cat([vectors.flatten(1), counts], 1))
        return (counts * self.slopes).sum(1) + rows[:, :, DIM].sum(1) + pairs + deep


class Dlrm(nn.Module):
    width = DIM

    def __init__(self) -> None:
        super().__init__()
        self.bottom = mlp(common.DLRM_BOTTOM_LAYERS)
        self.top = mlp(common.DLRM_TOP_LAYERS)
        row, column = torch.tril_indices(FIELDS + 1, FIELDS + 1, -1)
        self.cells = nn.Buffer(row * (FIELDS + 1) + column)

    def forward(self, counts: Tensor, rows: Tensor) -> Tensor:
        bottom = self.bottom(counts)
        vectors = torch.cat([bottom[:, None], rows.to(bottom.dtype)], 1)
        dots = torch.bmm(vectors, vectors.mT).flatten(1)[:, self.cells]
        logit: Tensor = self.top(torch.cat([bottom, dots], 1))
        return logit


def compiled_loss(tower: nn.Module, bf16: bool) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    def loss(labels: Tensor, counts: Tensor, rows: Tensor) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=bf16, cache_enabled=False):
            logits = tower(counts, rows)
        return nn.functional.binary_cross_entropy_with_logits(logits.float(), labels)

    return torch.compile(loss, dynamic=False, fullgraph=True)


def usual_step(tower: nn.Module, table: Tensor, bf16: bool) -> Step:
    """As PyTorch's manual has it: a sparse embedding and optim.Adagrad, and a compiled tower."""
    loss = compiled_loss(tower, bf16)
    groups = [[table.requires_grad_()], list(tower.parameters())]
    optimizer = torch.optim.Adagrad(
        [{"params": group} for group in groups], LEARNING_RATE, eps=EPSILON
    )

    def step(batch: Batch) -> None:
        labels, counts, ids = batch
        loss(labels, counts, nn.functional.embedding(ids, table, sparse=True)).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def graphed_step(tower: nn.Module, table: Tensor, bf16: bool, example: Batch) -> Step:
    """The same update with no sparse tensor or sort, all compiled, and replayed as one graph."""
    loss = compiled_loss(tower, bf16)
    look_up = torch.compile(lambda ids: table[ids], dynamic=False)
    parameters = list(tower.parameters())
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    table_squares, merged = torch.zeros_like(table), torch.zeros_like(table)

    @torch.compile(dynamic=False)
    def merge(ids: Tensor, gradients: Tensor) -> None:
        merged.index_put_((ids,), gradients, accumulate=True)

    @torch.compile(dynamic=False)
    def update(ids: Tensor, rows: Tensor, gradients: Sequence[Tensor]) -> None:
        # Entries that share a row all write the same values to it.
        gradient = merged[ids]
        square = table_squares[ids] + gradient * gradient
        table_squares[ids] = square
        table[ids] = rows - LEARNING_RATE * gradient / (square.sqrt() + EPSILON)
        merged[ids] = 0
        torch._foreach_addcmul_(squares, list(gradients), list(gradients))
        roots = torch._foreach_add(torch._foreach_sqrt(squares), EPSILON)
        torch._foreach_addcdiv_(list(parameters), list(gradients), roots, -LEARNING_RATE)

    inbox = [part.cuda() for part in example]

    def run() -> None:
        labels, counts, ids = inbox
        rows = look_up(ids).requires_grad_()
        *gradients, of_rows = torch.autograd.grad(loss(labels, counts, rows), [*parameters, rows])
        with torch.no_grad():
            merge(ids, of_rows)
            update(ids, rows.detach(), gradients)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        run()
    with torch.cuda.graph(graph):
        run()

    def step(batch: Batch) -> None:
        torch._foreach_copy_(inbox, list(batch))
        graph.replay()

    return step


def read(path: Path) -> list[Tensor]:
    parts = zip(*clicks.pieces(path), strict=True)
    labels, counts, ids = (torch.from_numpy(np.concatenate(arrays)) for arrays in parts)
    return [labels.pin_memory(), counts.pin_memory(), ids.int().pin_memory()]


def time_epoch(step: Step, batches: Sequence[Batch]) -> float:
    """Copies each batch on another stream, while earlier steps run."""
    copying, stepping = torch.cuda.Stream(), torch.cuda.current_stream()
    slots = [([part.cuda() for part in batches[0]], torch.cuda.Event()) for _ in range(4)]
    torch.cuda.synchronize()
    start = time.perf_counter()
    for number, batch in enumerate(batches):
        slot, used = slots[number % len(slots)]
        copying.wait_event(used)
        with torch.cuda.stream(copying):
            for target, part in zip(slot, batch, strict=True):
                target.copy_(part, non_blocking=True)
        stepping.wait_stream(copying)
        step(slot)
        used.record(stepping)
    torch.cuda.synchronize()
    return time.perf_counter() - start


@torch.no_grad()
def test_auc(tower: nn.Module, table: Tensor, path: Path) -> float:
    labels, counts, ids = read(path)
    return float(roc_auc_score(labels, tower(counts.cuda(), table[ids.cuda()]).cpu()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", choices=["usual", "graphed"])
    parser.add_argument("model", choices=["deepfm", "dlrm"])
    parser.add_argument("precision", choices=["tf32", "bf16"])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    args = parser.parse_args()

    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high")
    batches = list(zip(*(part.split(args.batch) for part in read(args.train)), strict=True))
    tower = (DeepFm() if args.model == "deepfm" else Dlrm()).cuda()
    table = torch.zeros(BUCKETS, tower.width, device="cuda")
    table[:, :DIM].normal_(std=common.INIT_STD)
    bf16 = args.precision == "bf16"
    if args.style == "usual":
        step = usual_step(tower, table, bf16)
    else:
        step = graphed_step(tower, table, bf16, batches[0])

    time_epoch(step, batches)
    auc = test_auc(tower, table, args.test)
    seconds = np.mean([time_epoch(step, batches) for _ in range(args.epochs - 1)])
    print(json.dumps({"seconds": seconds, "auc": auc, "version": torch.__version__}))


if __name__ == "__main__":
    main()
