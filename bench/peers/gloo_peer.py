"""PyTorch on two ranks over Gloo: a DistributedDataParallel tower, and a table split by id.

Prints the seconds of the steps alone, on rows that it has read beforehand.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.multiprocessing.spawn import start_processes

from peers import clicks, common
from peers.optimizers import DenseAdagrad
from peers.torch_ops import onednn_is_faster
from peers.torch_peer import MergingTable
from peers.towers import make_tower, row_width

RANKS = 2
BORDERS = np.linspace(0, common.BUCKETS, RANKS + 1)


def trade(values: Tensor, sent: list[int], received: list[int]) -> Tensor:
    result = values.new_empty(sum(received), *values.shape[1:])
    dist.all_to_all_single(result, values, received, sent)
    return result


def train(rank: int, model: str, data: Path, meeting_place: str) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    dist.init_process_group("gloo", f"file://{meeting_place}/ranks", rank=rank, world_size=RANKS)
    share = common.BATCH // RANKS
    batches = [rows.cut(rank * share, (rank + 1) * share) for rows in clicks.batches(data)][:-1]
    table = MergingTable(row_width(model))
    table.weights[:, : common.DIM].normal_(std=common.INIT_STD)
    tower = make_tower(model, onednn=model != "fm" and onednn_is_faster())
    optimizer = DenseAdagrad(tower)
    parallel = nn.parallel.DistributedDataParallel(tower, static_graph=True)

    dist.barrier()
    start = time.perf_counter()
    for batch in batches:
        distinct, places = np.unique(batch.ids, return_inverse=True)
        counts = torch.from_numpy(np.diff(np.searchsorted(distinct, BORDERS)))
        sent, received = counts.tolist(), trade(counts, [1] * RANKS, [1] * RANKS).tolist()
        lent = table.lookup(trade(torch.from_numpy(distinct), sent, received)[:, None])
        rows = trade(lent.detach()[:, 0], received, sent).requires_grad_()
        vectors = rows.index_select(0, torch.from_numpy(places.ravel())).unflatten(0, (share, -1))
        logits = parallel(torch.from_numpy(batch.counts), vectors).view(-1)
        labels = torch.from_numpy(batch.labels)
        torch.autograd.backward(nn.functional.binary_cross_entropy_with_logits(logits, labels))
        assert rows.grad is not None
        torch.autograd.backward(lent, trade(rows.grad / RANKS, sent, received)[:, None])
        optimizer.step()
    seconds = time.perf_counter() - start
    if rank == 0:
        print(json.dumps({"rows": len(batches) * common.BATCH, "seconds": seconds}))
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=common.MODELS)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        start_processes(train, (args.model, args.data, folder), RANKS)


if __name__ == "__main__":
    main()
