"""The TorchRec peer: FBGEMM's table with Adagrad fused into its backward pass.

This is the operator behind TorchRec's FusedEmbeddingBagCollection. Calling it directly saves
TorchRec's import, and its splitting and rejoining of the features at every step.
"""

import fbgemm_gpu
import torch
from fbgemm_gpu import split_table_batched_embeddings_ops_training as tbe
from torch import Tensor

from peers import torch_loop
from peers.common import BATCH, BUCKETS, EPSILON, FIELDS, LEARNING_RATE


class FusedTable:
    def __init__(self, width: int) -> None:
        padded = -(-width // 4) * 4  # FBGEMM takes only multiples of four.
        self._bags = tbe.SplitTableBatchedEmbeddingBagsCodegen(
            [(BUCKETS, padded, tbe.EmbeddingLocation.HOST, tbe.ComputeDevice.CPU)],
            feature_table_map=[0] * FIELDS,
            optimizer=tbe.OptimType.EXACT_ADAGRAD,
            learning_rate=LEARNING_RATE,
            eps=EPSILON,
            bounds_check_mode=tbe.BoundsCheckMode.NONE,
            device="cpu",
        )
        self._offsets = torch.arange(FIELDS * BATCH + 1)
        self.weights: Tensor = self._bags.split_embedding_weights()[0]

    def lookup(self, ids: Tensor) -> Tensor:
        rows: Tensor = self._bags(ids.t().flatten(), self._offsets[: ids.numel() + 1])
        return rows.view(len(ids), FIELDS, -1)


if __name__ == "__main__":
    version = f"FBGEMM {fbgemm_gpu.__version__}, PyTorch {torch.__version__}"
    torch_loop.main(__doc__, version, FusedTable)
