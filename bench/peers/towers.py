"""The reference models and DIN in PyTorch, tuned to their sizes, from table rows to the logit."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from peers.collection import MODELS, Dense, Sizes
from peers.common import (
    COUNTS,
    DEEPFM_LAYERS,
    DIM,
    DLRM_BOTTOM_LAYERS,
    DLRM_TOP_LAYERS,
    FIELDS,
    HISTORY,
)
from peers.torch_ops import FactorizationMachine, PairwiseDots


def _sizes(onednn: bool) -> Sizes:
    return Sizes(FIELDS, COUNTS, DIM, DEEPFM_LAYERS[1:-1], onednn=onednn)


class Mlp(nn.Module):
    """Linear layers, each followed by ReLU unless it has a single output: the logit."""

    def __init__(self, widths: Sequence[int], onednn: bool) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Dense(_sizes(onednn), a, b) for a, b in pairwise(widths))

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x).squeeze(1) if layer.out_features == 1 else layer(x, relu=True)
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


class Din(nn.Module):
    """The last rows are a history of the first field's values. None is short, so none is padded."""

    def __init__(self, onednn: bool) -> None:
        super().__init__()
        self.attention = Mlp((3 * DIM, 16, 1), onednn)
        self.deep = Mlp(((FIELDS + 2) * DIM + COUNTS, *DEEPFM_LAYERS[1:]), onednn)

    def forward(self, counts: Tensor, rows: Tensor) -> Tensor:
        fields, items = rows.split([FIELDS, HISTORY], 1)
        candidate = fields[:, :1]
        pairs = torch.cat([items, candidate.expand_as(items), items * candidate], 2)
        interest = torch.bmm(self.attention(pairs.flatten(0, 1)).view(-1, 1, HISTORY), items)
        vectors = [part.flatten(1) for part in (fields, interest, interest * candidate)]
        logit: Tensor = self.deep(torch.cat([*vectors, counts], 1))
        return logit


def row_width(model: str) -> int:
    """Floats in a table row. A first-order weight rides behind its vector, to save a lookup."""
    if model == "lr":
        return 1
    return DIM if model in {"dlrm", "din", "dcn_v2", "final_mlp", "mlp"} else DIM + 1


def make_tower(model: str, onednn: bool) -> nn.Module:
    if model == "fm":
        return Fm()
    if tower := {"deepfm": DeepFm, "dlrm": Dlrm, "din": Din}.get(model):
        return tower(onednn)
    return MODELS[model](_sizes(onednn))
