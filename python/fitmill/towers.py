"""Custom models, which are PyTorch modules on top of the engine's input and table."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from fitmill._engine import Layout
from fitmill.errors import Error, InputError

type ModelFn = Callable[[Layout], nn.Module]

# More than one, which the exporter would take for a constant.
_EXAMPLE_ROWS = 3


class Tower:
    """A module, as the engine drives it."""

    def __init__(self, model_fn: ModelFn, layout: Layout) -> None:
        module = model_fn(layout)
        if not isinstance(module, nn.Module):
            raise InputError(f"expected a torch.nn.Module as the model, got {module!r}")
        # The engine points its tensors at memory of its own, which the caller must never hold.
        self.module = copy.deepcopy(module)
        self.parameters = dict(self.module.named_parameters())
        stored = self.module.state_dict().keys()
        self.buffers = {name: one for name, one in self.module.named_buffers() if name in stored}
        self.widths = layout.widths
        self._row_shapes = [(layout.numbers,), *((layout.fields, width) for width in self.widths)]

    def __call__(self, inputs: list[Tensor]) -> Tensor:
        logits = self.module(*inputs)
        if not isinstance(logits, Tensor):
            raise InputError(f"expected a tensor from forward, got a {type(logits).__name__}")
        if self.module.training:
            self._keep_buffers()
        return logits.float()

    def _keep_buffers(self) -> None:
        """The engine saves the tensors that it was given, so it must see an assignment to one."""
        for name, buffer in self.buffers.items():
            if (assigned := self.module.get_buffer(name)) is not buffer:
                buffer.data.copy_(assigned)
                owner, _, own_name = name.rpartition(".")
                setattr(self.module.get_submodule(owner), own_name, buffer)

    def to_onnx(self) -> bytes:
        """Raise Error, naming the operator, if the module has no form in ONNX."""
        example = [torch.zeros(_EXAMPLE_ROWS, *shape) for shape in self._row_shapes]
        try:
            program = torch.onnx.export(
                _Exported(self.module).eval(),
                (example,),
                input_names=["numbers", *(f"vectors{i}" for i in range(len(self.widths)))],
                output_names=["logits"],
                dynamic_shapes=([{0: torch.export.Dim.DYNAMIC}] * len(example),),
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise Error(f"cannot export the model as ONNX: {_first_cause(error)}") from error
        assert program is not None
        return bytes(program.model_proto.SerializeToString())


class _Exported(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, inputs: list[Tensor]) -> Tensor:
        logits: Tensor = self.module(*inputs)
        return logits.float()


def _first_cause(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    return str(error).partition("\n")[0]
