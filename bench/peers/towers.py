"""The three models in PyTorch, from the looked-up table rows to the logit."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from peers.common import COUNTS, DEEPFM_LAYERS, DIM, DLRM_BOTTOM_LAYERS, DLRM_TOP_LAYERS
from peers.torch_ops import FactorizationMachine, OneDnnLinearRelu, PairwiseDots


class Mlp(nn.Module):
    """Linear layers, each followed by ReLU unless it has a single output: the logit."""

    def __init__(self, widths: Sequence[int], onednn: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))
        self.onednn = onednn

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            if layer.out_features == 1:
                x = layer(x).squeeze(1)
            elif self.onednn:
                x = OneDnnLinearRelu.apply(x, layer.weight, layer.bias)
            else:
                x = layer(x).relu_()
        return x


class Fm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(COUNTS, 1)
        for parameter in self.linear.parameters():
            nn.init.zeros_(parameter)  # Adagrad is too slow to undo a random start in one pass.

    def forward(self, counts: Tensor, rows: Tensor) -> Tensor:
        logit: Tensor = self.linear(counts).squeeze(1) + FactorizationMachine.apply(rows)
        return logit


class DeepFm(nn.Module):
    def __init__(self, onednn: bool) -> None:
        super().__init__()
        self.fm = Fm()
        self.deep = Mlp(DEEPFM_LAYERS, onednn)

    def forward(self, counts: Tensor, rows: Tensor) -> Tensor:
        features = torch.cat([rows[:, :, :DIM].flatten(1), counts], 1)
        logit: Tensor = self.fm(counts, rows) + self.deep(features)
        return logit


class Dlrm(nn.Module):
    def __init__(self, onednn: bool) -> None:
        super().__init__()
        self.bottom = Mlp(DLRM_BOTTOM_LAYERS, onednn)
        self.top = Mlp(DLRM_TOP_LAYERS, onednn)

    def forward(self, counts: Tensor, rows: Tensor) -> Tensor:
        bottom = self.bottom(counts)
        dots = PairwiseDots.apply(torch.cat([bottom[:, None], rows], 1))
        logit: Tensor = self.top(torch.cat([bottom, dots], 1))
        return logit


def row_width(model: str) -> int:
    """Floats in a table row. A first-order weight rides behind its vector, to save a lookup."""
    return DIM if model == "dlrm" else DIM + 1


def make_tower(model: str, onednn: bool) -> nn.Module:
    if model == "fm":
        return Fm()
    return DeepFm(onednn) if model == "deepfm" else Dlrm(onednn)
