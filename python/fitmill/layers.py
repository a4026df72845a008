"""PyTorch layers that train on the engine's kernels."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from fitmill._engine import matmul

type _Context = Any  # Autograd's context takes arbitrary attributes.


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: _Context, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return matmul(x, weight, transpose_b=True, bias=bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        of_x, of_weight, of_bias = ctx.needs_input_grad
        return (
            matmul(gradient, weight) if of_x else None,
            matmul(gradient, x, transpose_a=True) if of_weight else None,
            gradient.sum(0) if of_bias else None,
        )


class Linear(nn.Linear):
    """`torch.nn.Linear`, which trains quicker beside a ReLU, since it skips the zeros.

    It has no second derivative. Outside training, and for any input but a float32 matrix on the
    CPU, it is PyTorch's own.
    """

    def forward(self, input: Tensor) -> Tensor:  # noqa: A002
        if self.training and input.is_cpu and input.dim() == 2 and input.dtype == torch.float32:
            output: Tensor = _Affine.apply(input, self.weight, self.bias)
            return output
        return super().forward(input)
