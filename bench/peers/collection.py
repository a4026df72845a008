"""Each of Fitmill's built-in models in PyTorch, with its parameters under the same names.

The tests take these as oracles, and the benchmark as peers. A model gets the numbers, and the table
rows of each field: a vector, and then a weight for each logit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from peers.torch_ops import OneDnnLinear


@dataclass(frozen=True)
class Sizes:
    fields: int
    numbers: int
    width: int
    hidden: Sequence[int]
    outputs: int = 1
    bottom: Sequence[int] = (64,)
    cross_layers: int = 2
    attention_size: int = 16
    fusion_heads: int = 1
    filters: Sequence[int] = (4, 4)
    filter_width: int = 5
    image: tuple[int, int, int] = (28, 28, 1)
    batch_norm: bool = False
    onednn: bool = False

    @property
    def features(self) -> int:
        return self.fields * self.width + self.numbers


class Dense(nn.Linear):
    def __init__(self, sizes: Sizes, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.onednn = sizes.onednn and outputs >= 16

    def forward(self, input: Tensor, relu: bool = False) -> Tensor:  # noqa: A002
        if self.onednn:
            out: Tensor = OneDnnLinear.apply(input, self.weight, self.bias, relu)
            return out
        return super().forward(input).relu_() if relu else super().forward(input)


class Mlp(nn.Module):
    def __init__(self, sizes: Sizes, inputs: int, layers: Sequence[int]) -> None:
        super().__init__()
        self.depth, self.has_norms, self.outputs = len(layers), sizes.batch_norm, inputs
        for i, size in enumerate(layers):
            self.add_module(f"dense{i}", Dense(sizes, self.outputs, size))
            if self.has_norms:
                self.add_module(f"norm{i}", nn.BatchNorm1d(size))
            self.outputs = size

    def forward(self, x: Tensor) -> Tensor:
        for i in range(self.depth):
            x = self.get_submodule(f"dense{i}")(x, relu=not self.has_norms)
            if self.has_norms:
                x = self.get_submodule(f"norm{i}")(x).relu()
        return x


class Model(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes

    def add_top(self, inputs: int) -> None:
        self.deep = Mlp(self.sizes, inputs, self.sizes.hidden)
        self.logit = Dense(self.sizes, self.deep.outputs, self.sizes.outputs)

    def through_top(self, x: Tensor) -> Tensor:
        logits: Tensor = self.logit(self.deep(x))
        return logits

    def vectors(self, rows: Tensor) -> Tensor:
        return rows[:, :, : self.sizes.width]

    def features(self, numbers: Tensor, rows: Tensor) -> Tensor:
        if self.sizes.fields == 0:
            return numbers
        return torch.cat([self.vectors(rows).flatten(1), numbers], 1)

    def pair_products(self, rows: Tensor) -> Tensor:
        vectors = self.vectors(rows)
        return (vectors.sum(1).square() - vectors.square().sum(1)) / 2


class Linear(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.numbers = nn.Linear(sizes.numbers, sizes.outputs)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        logits: Tensor = self.numbers(numbers) + rows[:, :, -self.sizes.outputs :].sum(1)
        return logits


class PlusLinear(Model):
    """A model whose logits are the linear model's, plus its own `rest`."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.linear = Linear(sizes)

    def rest(self, numbers: Tensor, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        logits: Tensor = self.linear(numbers, rows) + self.rest(numbers, rows)
        return logits


class Fm(PlusLinear):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.mix = nn.Linear(sizes.width, sizes.outputs) if sizes.outputs > 1 else None

    def rest(self, numbers: Tensor, rows: Tensor) -> Tensor:
        products = self.pair_products(rows)
        return self.mix(products) if self.mix else products.sum(1, keepdim=True)


class DeepFm(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.fm = Fm(sizes)
        self.add_top(sizes.features)

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        logits: Tensor = self.fm(numbers, rows) + self.through_top(self.features(numbers, rows))
        return logits


class Dlrm(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.pairs = torch.tril_indices(sizes.fields + 1, sizes.fields + 1, -1)
        self.bottom = Mlp(sizes, sizes.numbers, [*sizes.bottom, sizes.width])
        self.top = Mlp(sizes, self.pairs.shape[1] + sizes.width, sizes.hidden)
        self.logit = Dense(sizes, self.top.outputs, sizes.outputs)

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        bottom = self.bottom(numbers)
        vectors = torch.cat([rows, bottom[:, None]], 1)
        dots = (vectors @ vectors.mT)[:, self.pairs[0], self.pairs[1]]
        logits: Tensor = self.logit(self.top(torch.cat([dots, bottom], 1)))
        return logits


class Perceptron(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.add_top(sizes.features)

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        return self.through_top(self.features(numbers, rows))


class WideAndDeep(PlusLinear):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.mlp = Perceptron(sizes)

    def rest(self, numbers: Tensor, rows: Tensor) -> Tensor:
        return self.mlp.forward(numbers, rows)


class Nfm(PlusLinear):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.add_top(sizes.width + sizes.numbers)

    def rest(self, numbers: Tensor, rows: Tensor) -> Tensor:
        return self.through_top(torch.cat([self.pair_products(rows), numbers], 1))


class Afm(PlusLinear):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        width, size = sizes.width, sizes.attention_size
        self.pairs = torch.triu_indices(sizes.fields, sizes.fields, 1)
        self.attention_weight = nn.Parameter((torch.rand(width, size) * 2 - 1) / width**0.5)
        self.attention_bias = nn.Parameter(torch.zeros(size))
        self.attention_query = nn.Parameter((torch.rand(size) * 2 - 1) / size**0.5)
        self.logit = Dense(sizes, width, sizes.outputs)

    def rest(self, numbers: Tensor, rows: Tensor) -> Tensor:
        # With the fields first, picking pairs copies whole blocks.
        vectors = self.vectors(rows).transpose(0, 1).contiguous()
        products = vectors.index_select(0, self.pairs[0]) * vectors.index_select(0, self.pairs[1])
        hidden = torch.addmm(self.attention_bias, products.flatten(0, 1), self.attention_weight)
        shares = (hidden.relu_() @ self.attention_query).view(len(products), -1).softmax(0)
        return self.logit.forward((shares[:, :, None] * products).sum(0))


class Ccpm(PlusLinear):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        self.keeps: list[int] = []
        fields, channels, rounds = sizes.fields, 1, len(sizes.filters)
        for i, count in enumerate(sizes.filters, 1):
            self.add_module(
                f"convolution{i - 1}", nn.Conv2d(channels, count, (sizes.filter_width, 1))
            )
            wanted = 3 if i == rounds else int((1 - (i / rounds) ** (rounds - i)) * sizes.fields)
            fields, channels = min(max(wanted, 1), fields), count
            self.keeps.append(fields)
        self.add_top(fields * channels * sizes.width)

    def rest(self, numbers: Tensor, rows: Tensor) -> Tensor:
        x = self.vectors(rows)[:, None]
        padding = (0, 0, (self.sizes.filter_width - 1) // 2, self.sizes.filter_width // 2)
        for i, keep in enumerate(self.keeps):
            x = self.get_submodule(f"convolution{i}")(functional.pad(x, padding))
            x = x.topk(keep, 2).values.tanh()
        return self.through_top(x.transpose(1, 2).flatten(1))


class DcnV2(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        for i in range(sizes.cross_layers):
            self.add_module(f"cross{i}", Dense(sizes, sizes.features, sizes.features))
        self.cross_logit = Dense(sizes, sizes.features, sizes.outputs)
        self.add_top(sizes.features)

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        x = features = self.features(numbers, rows)
        for i in range(self.sizes.cross_layers):
            x = torch.addcmul(x, features, self.get_submodule(f"cross{i}")(x))
        return self.cross_logit.forward(x) + self.through_top(features)


class FinalMlp(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        for i in range(2):
            self.register_parameter(f"gate{i}", nn.Parameter(torch.zeros(1, sizes.features)))
            self.add_module(f"stream{i}", Mlp(sizes, sizes.features, sizes.hidden))
            self.add_module(f"logit{i}", Dense(sizes, sizes.hidden[-1], sizes.outputs))
        size = sizes.hidden[-1] // sizes.fusion_heads
        for part in range(sizes.fusion_heads):
            self.add_module(f"form{part}", Dense(sizes, size, sizes.outputs * size))

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        features, layer = self.features(numbers, rows), self.get_submodule
        gates = [2 * self.get_parameter(f"gate{i}").sigmoid() for i in range(2)]
        first, second = (layer(f"stream{i}")(features * gate) for i, gate in enumerate(gates))
        logits: Tensor = layer("logit0")(first) + layer("logit1")(second)
        parts = (x.chunk(self.sizes.fusion_heads, 1) for x in (first, second))
        for part, (left, right) in enumerate(zip(*parts, strict=True)):
            form = layer(f"form{part}")(left).unflatten(1, (self.sizes.outputs, -1))
            logits = logits + (form * right[:, None]).sum(2)
        return logits


class Cnn(Model):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__(sizes)
        height, width, channels = sizes.image
        for i, count in enumerate(sizes.filters):
            self.add_module(f"convolution{i}", nn.Conv2d(channels, count, 3, padding=1))
            height, width, channels = (height + 1) // 2, (width + 1) // 2, count
        self.add_top(height * width * channels)
        self.to(memory_format=torch.channels_last)

    def forward(self, numbers: Tensor, rows: Tensor) -> Tensor:
        x = numbers.unflatten(1, self.sizes.image).permute(0, 3, 1, 2)
        for i in range(len(self.sizes.filters)):
            x = self.get_submodule(f"convolution{i}")(x)
            x = functional.max_pool2d(x, 2, ceil_mode=True).relu()
        return self.through_top(x.permute(0, 2, 3, 1).flatten(1))


MODELS: dict[str, Callable[[Sizes], Model]] = {
    "lr": Linear,
    "fm": Fm,
    "deepfm": DeepFm,
    "dlrm": Dlrm,
    "nfm": Nfm,
    "afm": Afm,
    "ccpm": Ccpm,
    "wide_deep": WideAndDeep,
    "dcn_v2": DcnV2,
    "final_mlp": FinalMlp,
    "mlp": Perceptron,
    "cnn": Cnn,
}
