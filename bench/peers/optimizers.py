"""The optimizers of the PyTorch peers, without torch.optim, which takes a second to import."""

import torch
from torch import Tensor, nn

from peers.common import EPSILON, LEARNING_RATE, OPTIMIZER

STATES = {"adagrad": 1, "momentum": 1, "adam": 2, "ftrl": 2}[OPTIMIZER]


class Rule:
    """Updates weights and their STATES tensors in place."""

    def __init__(self) -> None:
        self._steps = 0

    def step(self, grad: Tensor, weights: Tensor, *state: Tensor) -> None:
        self._steps += 1
        getattr(self, f"_{OPTIMIZER}")(grad, weights, *state)

    def _adagrad(self, grad: Tensor, weights: Tensor, sums: Tensor) -> None:
        weights.addcdiv_(grad, sums.addcmul_(grad, grad).sqrt().add_(EPSILON), value=-LEARNING_RATE)

    def _momentum(self, grad: Tensor, weights: Tensor, velocity: Tensor) -> None:
        weights.sub_(torch.add(grad, velocity, alpha=0.9, out=velocity), alpha=LEARNING_RATE)

    def _adam(self, grad: Tensor, weights: Tensor, mean: Tensor, square: Tensor) -> None:
        rate = LEARNING_RATE * (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        root = square.mul_(0.999).addcmul_(grad, grad, value=0.001).sqrt().add_(EPSILON)
        weights.addcdiv_(mean.lerp_(grad, 0.1), root, value=-rate)

    def _ftrl(self, grad: Tensor, weights: Tensor, sums: Tensor, linear: Tensor) -> None:
        old = sums.sqrt()
        root = sums.addcmul_(grad, grad).sqrt()
        linear.add_(grad).addcmul_(old.sub_(root), weights, value=1 / LEARNING_RATE)
        torch.div(linear, root.add_(EPSILON), out=weights).mul_(-LEARNING_RATE)


class DenseAdagrad:
    """One fused kernel for all parameters."""

    def __init__(self, module: nn.Module) -> None:
        self._parameters: list[Tensor] = list(module.parameters())
        self._sums = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._steps = [torch.ones(()) for _ in self._parameters]

    @torch.no_grad()
    def step(self) -> None:
        grads = [parameter.grad for parameter in self._parameters]
        torch.ops.aten._fused_adagrad_(
            self._parameters,
            grads,
            self._sums,
            self._steps,
            lr=LEARNING_RATE,
            lr_decay=0.0,
            weight_decay=0.0,
            eps=EPSILON,
            maximize=False,
        )
        for parameter in self._parameters:
            parameter.grad = None


class DenseByRule:
    def __init__(self, module: nn.Module) -> None:
        self._parts = [
            (Rule(), parameter, [torch.zeros_like(parameter) for _ in range(STATES)])
            for parameter in module.parameters()
        ]

    @torch.no_grad()
    def step(self) -> None:
        for rule, parameter, state in self._parts:
            assert parameter.grad is not None
            rule.step(parameter.grad, parameter, *state)
            parameter.grad = None


def dense_optimizer(module: nn.Module) -> DenseAdagrad | DenseByRule:
    return DenseAdagrad(module) if OPTIMIZER == "adagrad" else DenseByRule(module)
