"""The PyTorch peer: one hashed table, with no library beyond PyTorch and NumPy."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from peers import optimizers, torch_loop
from peers.common import BUCKETS


class MergingTable:
    """The same update as nn.Embedding(sparse=True) under a lazy optimizer, but quicker."""

    def __init__(self, width: int) -> None:
        self.weights = torch.zeros(BUCKETS, width)
        self.state = [torch.zeros(BUCKETS, width) for _ in range(optimizers.STATES)]
        self._rule = optimizers.Rule()

    def lookup(self, ids: Tensor) -> Tensor:
        rows = torch.embedding(self.weights, ids).requires_grad_()
        rows.register_hook(partial(self._update, ids))
        return rows

    def _update(self, ids: Tensor, grads: Tensor) -> None:
        # NumPy's SIMD sort of (id, position) pairs is much faster than torch.unique.
        pairs = np.sort(ids.numpy().ravel() << 32 | np.arange(ids.numel()))
        keys = pairs >> 32
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        unique = torch.from_numpy(keys[starts])
        merged = torch.nn.functional.embedding_bag(
            torch.from_numpy(pairs & 0xFFFFFFFF),
            grads.flatten(0, 1),
            torch.from_numpy(starts),
            mode="sum",
        )
        arrays = [self.weights, *self.state]
        rows = [array.index_select(0, unique) for array in arrays]
        self._rule.step(merged, *rows)
        for array, part in zip(arrays, rows, strict=True):
            array.index_copy_(0, unique, part)


if __name__ == "__main__":
    torch_loop.main(__doc__, f"PyTorch {torch.__version__}", MergingTable)
