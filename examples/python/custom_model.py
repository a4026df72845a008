"""DeepFM as a PyTorch module, on Fitmill's input and table. Its export is served without Python.

python custom_model.py CLICKS.csv MODEL_DIR
fitmill serve MODEL_DIR.tar.gz
"""

import sys
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

import fitmill


class DeepFm(nn.Module):
    def __init__(self, layout: fitmill.Layout, hidden: Sequence[int] = (128, 64)) -> None:
        super().__init__()
        width = layout.embedding()  # This becomes `vectors`,
        layout.embedding(1, deviation=0)  # and this `weights`.
        widths = [layout.fields * width + layout.numbers, *hidden]
        self.deep = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.deep.extend([fitmill.Linear(inputs, outputs), nn.ReLU(inplace=True)])
        self.deep.append(nn.Linear(widths[-1], layout.outputs))
        self.slopes = nn.Parameter(torch.zeros(layout.numbers, 1))

    def forward(self, numbers: Tensor, vectors: Tensor, weights: Tensor) -> Tensor:
        linear = weights.sum(1) + numbers @ self.slopes
        pairs = (vectors.sum(1).square() - (vectors * vectors).sum(1)).sum(1, keepdim=True) / 2
        deep: Tensor = self.deep(torch.cat([vectors.flatten(1), numbers], 1))
        return linear + pairs + deep


if __name__ == "__main__":
    estimator = fitmill.Estimator(sys.argv[2], label="click", model=DeepFm)
    estimator.train(sys.argv[1])
    estimator.export(f"{sys.argv[2]}.tar.gz")
