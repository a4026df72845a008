"""An image classifier on ChainerMN, written for SageMaker's Chainer images."""

import argparse
from pathlib import Path

import chainer
import chainermn
import mnist_files
import sagemaker_containers


def make_network() -> chainer.Sequential:
    links = chainer.links
    return chainer.Sequential(links.Linear(784, 128), chainer.functions.relu, links.Linear(128, 10))


def model_fn(model_dir: str) -> chainer.Sequential:
    """An endpoint calls this. Chainer's default handlers do the rest."""
    network = make_network()
    chainer.serializers.load_npz(Path(model_dir, "model.npz"), network)
    return network


def main() -> None:
    env = sagemaker_containers.training_env()
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=128, help="on each process")
    args = parser.parse_args()

    communicator = chainermn.create_communicator("naive")
    rank, size = communicator.rank, communicator.size
    images, labels = mnist_files.load(env.channel_input_dirs["training"], "train")
    test_images, test_labels = mnist_files.load(env.channel_input_dirs["training"], "t10k")

    network, functions = make_network(), chainer.functions
    optimizer = chainermn.create_multi_node_optimizer(chainer.optimizers.Adam(0.002), communicator)
    optimizer.setup(network)
    share = len(images) // size
    for epoch in range(1, args.epochs + 1):
        for start in range(0, share, args.batch_size):
            rows = slice(rank * share + start, rank * share + min(start + args.batch_size, share))
            loss = functions.softmax_cross_entropy(network(images[rows]), labels[rows])
            network.cleargrads()
            loss.backward()
            optimizer.update()
        accuracy = functions.accuracy(network(test_images), test_labels).item()
        print(f"epoch={epoch}; accuracy={accuracy:.4f};")

    if rank == 0:
        chainer.serializers.save_npz(Path(env.model_dir, "model.npz"), network)


if __name__ == "__main__":
    main()
