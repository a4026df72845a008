"""Layers with hand-written gradients, for where PyTorch's own are slow on a CPU."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.autograd import Function

from peers.common import BATCH, DIM, FIELDS

Context: TypeAlias = Any  # Autograd's context takes arbitrary attributes.


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None, then: str = "none") -> Tensor:
    """Return `x @ weight.T + bias` in full fp32."""
    out: Tensor
    if torch.compiler.is_compiling():
        out = torch.ops.peers.onednn(x, weight, bias, then)
    else:
        out = torch.ops.mkldnn._linear_pointwise(x, weight, bias, then, [], "")
    return out


# torch.compile cannot trace oneDNN's operator in training, so it gets an opaque wrapper.
torch.library.define("peers::onednn", "(Tensor x, Tensor weight, Tensor? bias, str then) -> Tensor")
torch.library.impl("peers::onednn", "cpu", _onednn)
torch.library.register_fake("peers::onednn", lambda x, weight, *_: x.new_empty(len(x), len(weight)))


def onednn_is_faster() -> bool:
    """Time both back ends: the default one, MKL, leaves AVX-512 unused on AMD processors."""
    if not torch.backends.mkldnn.is_available():
        return False
    x, weight = torch.ones(BATCH, 400), torch.ones(400, 400)

    def seconds(product: Callable[[Tensor, Tensor], Tensor]) -> float:
        start = time.perf_counter()
        product(x, weight)
        return time.perf_counter() - start

    trials = [(seconds(_onednn), seconds(torch.nn.functional.linear)) for _ in range(10)]
    onednn, default = map(min, zip(*trials, strict=True))
    return bool(onednn < default)


class OneDnnLinear(Function):
    """x @ weight.T + bias and perhaps a ReLU, with all three products done by oneDNN."""

    @staticmethod
    def forward(ctx: Context, x: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        out = _onednn(x, weight, bias, "relu" if relu else "none")
        ctx.relu = relu
        ctx.save_for_backward(x, weight, out)
        return out

    @staticmethod
    def backward(ctx: Context, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        x, weight, out = ctx.saved_tensors
        grad = torch.ops.aten.threshold_backward(grad, out, 0) if ctx.relu else grad.contiguous()
        grad_x = _onednn(grad, weight.t()) if ctx.needs_input_grad[0] else None
        return grad_x, _onednn(grad.t(), x.t()), grad.sum(0), None


class FactorizationMachine(Function):
    """First- and second-order terms of table rows: a vector, then its weight, then any padding."""

    @staticmethod
    def forward(ctx: Context, rows: Tensor) -> Tensor:
        total = rows.sum(1)
        ctx.save_for_backward(rows, total)
        pairs = total.square() - rows.square().sum(1)
        return total[:, DIM] + 0.5 * pairs[:, :DIM].sum(1)

    @staticmethod
    def backward(ctx: Context, grad: Tensor) -> Tensor:
        rows, total = ctx.saved_tensors
        column = torch.arange(rows.shape[2])
        scale = grad[:, None] * (column < DIM)
        shared = scale * total + grad[:, None] * (column == DIM)
        return torch.addcmul(shared[:, None], rows, scale[:, None], value=-1)


_VECTORS = FIELDS + 1
_ROW, _COLUMN = torch.tril_indices(_VECTORS, _VECTORS, -1)
_CELL_OF_PAIR = _ROW * _VECTORS + _COLUMN
# Both cells of a pair name it; the diagonal names pair 0 and is cleared after use.
_PAIR_OF_CELL = torch.zeros(_VECTORS * _VECTORS, dtype=torch.int64)
_PAIR_OF_CELL[_CELL_OF_PAIR] = _PAIR_OF_CELL[_COLUMN * _VECTORS + _ROW] = torch.arange(len(_ROW))


class PairwiseDots(Function):
    """The dot product of each pair of vectors. Backward is one gather and one product."""

    @staticmethod
    def forward(ctx: Context, vectors: Tensor) -> Tensor:
        ctx.save_for_backward(vectors)
        dots = torch.bmm(vectors, vectors.mT).flatten(1)
        return dots.gather(1, _CELL_OF_PAIR.expand(len(dots), -1))

    @staticmethod
    def backward(ctx: Context, grad: Tensor) -> Tensor:
        (vectors,) = ctx.saved_tensors
        cells = grad.gather(1, _PAIR_OF_CELL.expand(len(grad), -1))
        cells[:, :: _VECTORS + 1] = 0
        return torch.bmm(cells.view(-1, _VECTORS, _VECTORS), vectors)
