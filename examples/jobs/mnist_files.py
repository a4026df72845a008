"""Reads a folder of MNIST's or Fashion-MNIST's four files."""

from __future__ import annotations

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def load(folder: str, part: str) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """Gives the images of `train` or `t10k` as rows of 784 values in [0, 1], and their labels."""
    images = gzip.decompress(Path(folder, f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress(Path(folder, f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return (pixels / 255).astype(np.float32), np.frombuffer(labels, np.uint8, offset=8).astype(
        np.int32
    )
