"""Train the MLP or the CNN on Fashion-MNIST in PyTorch, at Fitmill's default sizes."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from peers import collection, common
from peers.optimizers import DenseAdagrad
from peers.torch_ops import onednn_is_faster


def read_idx(path: Path, header_bytes: int) -> Tensor:
    data = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)
    return torch.from_numpy(data.copy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["mlp", "cnn"])
    parser.add_argument("images", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("model_dir", type=Path)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_args()

    labels = read_idx(args.labels, 8).long()
    images = read_idx(args.images, 16).view(len(labels), -1).float()
    images.sub_(images[:10_000].mean()).div_(images[:10_000].std())
    sizes = collection.Sizes(0, 784, 0, (128, 64), 10, filters=(32, 64), onednn=onednn_is_faster())
    model = collection.MODELS[args.model](sizes)

    def loss(x: Tensor, y: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(model(x, x), y)

    full_batch_loss = torch.compile(loss, dynamic=False) if args.compile else loss
    optimizer = DenseAdagrad(model)
    clock = common.StepClock()
    for _ in range(args.epochs):
        for rows in torch.randperm(len(labels)).split(common.BATCH):
            clock.start()
            batch_loss = full_batch_loss if len(rows) == common.BATCH else loss
            torch.autograd.backward(batch_loss(images.index_select(0, rows), labels[rows]))
            optimizer.step()
            clock.stop(len(rows))
    torch.save(model.state_dict(), args.model_dir / "model.pt")
    common.finish(f"PyTorch {torch.__version__}", clock.rows, clock.pass_seconds())


if __name__ == "__main__":
    main()
