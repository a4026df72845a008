"""An image classifier on PyTorch's DistributedDataParallel, written for SageMaker.

It saves a checkpoint after each epoch, and a retry goes on from there.
"""

import argparse
import os
from pathlib import Path

import mnist_files
import torch
from torch import distributed, nn


def make_network() -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))


def model_fn(model_dir: str) -> nn.Module:
    """An endpoint calls this. PyTorch's default handlers do the rest."""
    network = make_network()
    network.load_state_dict(torch.load(Path(model_dir, "model.pt")))
    return network


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=128, help="on each process")
    parser.add_argument("--learning-rate", type=float, default=0.002)
    parser.add_argument("--data", default=os.environ["SM_CHANNEL_TRAINING"])
    parser.add_argument("--model-dir", default=os.environ["SM_MODEL_DIR"])
    parser.add_argument(
        "--checkpoint-dir", default=os.environ.get("SM_CHECKPOINT_DIR", "/opt/ml/checkpoints")
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    distributed.init_process_group("gloo")
    rank, world = distributed.get_rank(), distributed.get_world_size()
    images, labels = map(torch.from_numpy, mnist_files.load(args.data, "train"))
    test_images, test_labels = map(torch.from_numpy, mnist_files.load(args.data, "t10k"))

    torch.manual_seed(0)
    network = make_network()
    optimizer = torch.optim.Adam(network.parameters(), args.learning_rate)
    checkpoint, done = Path(args.checkpoint_dir, "latest.pt"), 0
    if checkpoint.exists():
        done, weights, optimizer_state = torch.load(checkpoint)
        network.load_state_dict(weights)
        optimizer.load_state_dict(optimizer_state)
    model = nn.parallel.DistributedDataParallel(network)

    for epoch in range(done + 1, args.epochs + 1):
        order = torch.randperm(len(images), generator=torch.Generator().manual_seed(epoch))
        # Every process must take as many steps.
        for rows in order[rank::world][: len(images) // world].split(args.batch_size):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[rows]), labels[rows].long()).backward()
            optimizer.step()
        accuracy = (network(test_images).argmax(1) == test_labels).float().mean()
        print(f"epoch={epoch}; accuracy={accuracy:.4f};")
        if rank == 0:
            draft = checkpoint.with_suffix(".draft")
            torch.save((epoch, network.state_dict(), optimizer.state_dict()), draft)
            draft.replace(checkpoint)

    if rank == 0:
        torch.save(network.state_dict(), Path(args.model_dir, "model.pt"))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
