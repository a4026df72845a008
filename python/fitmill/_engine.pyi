import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from fitmill.hooks import Hook
from fitmill.towers import Tower

class Run:
    """A training run, as its hooks see it. It is valid only during the call that is given it."""

    @property
    def step(self) -> int:
        """How many steps have run, over all calls of `train`."""
    @property
    def last_step(self) -> int: ...
    @property
    def steps_per_epoch(self) -> int: ...
    @property
    def loss(self) -> float:
        """The mean of the last loop."""
    @property
    def is_best(self) -> bool:
        """Whether this step has been validated, with the best result so far."""
    @property
    def settings(self) -> dict[str, Any]:
        """With a value chosen for each that was left open."""
    def request_stop(self) -> None:
        """End the run before another step. Its last step is still validated and saved."""
    def request_checkpoint(self) -> None: ...
    def end_loop_by(self, step: int, /) -> None:
        """From `before_loop`, end the coming loop at this step if it would pass it."""
    def save_model(self, folder: str | os.PathLike[str], /) -> None: ...

class Layout:
    """What a custom model is told, and may ask for, while it is made."""

    @property
    def fields(self) -> int: ...
    @property
    def numbers(self) -> int: ...
    @property
    def shape(self) -> list[int]:
        """The dimensions of a row's numbers, such as an image's height and width."""
    @property
    def outputs(self) -> int:
        """The logits of all heads."""
    @property
    def widths(self) -> list[int]:
        """Those of the embeddings so far."""
    def field(self, column: str, /) -> int:
        """A column's place among the fields."""
    def number(self, column: str, /) -> int:
        """A column's place among the numbers."""
    def embedding(self, width: int | None = None, deviation: float | None = None) -> int:
        """Give `forward` one more argument, of [rows, fields, width], and return the width."""

class MemoryFile:
    @staticmethod
    def of_table(kind: str, stream: object, /) -> MemoryFile: ...
    @staticmethod
    def of_array(header: bytes, array: NDArray[Any], /) -> MemoryFile: ...
    @property
    def path(self) -> str: ...

class Config:
    def __init__(
        self, file: str | os.PathLike[str] | None, settings: dict[str, Any], /
    ) -> None: ...
    def values(self) -> dict[str, Any]: ...

class Predictor:
    def __init__(
        self, model: str, make_tower: Callable[[Layout], Tower] | None, config: Config, /
    ) -> None: ...
    def outputs(self) -> list[str]: ...
    def summary(self) -> dict[str, Any]: ...
    def predict_rows(self, rows: list[dict[str, Any]], /) -> NDArray[np.float32]: ...
    def predict(self, paths: list[str], config: Config, /) -> NDArray[np.float32]: ...
    def evaluate(self, paths: list[str], config: Config, /) -> dict[str, Any]: ...
    def export(
        self, archive: str, allow_unfinished: bool, onnx: bytes, widths: list[int], /
    ) -> None: ...

def train(
    config: Config,
    make_tower: Callable[[Layout], Tower] | None,
    data: list[str],
    valid: list[str],
    steps: int | None,
    max_steps: int | None,
    hooks: list[Hook],
    check_interrupt: Callable[[], None],
    /,
) -> dict[str, Any]: ...
def matmul(
    a: Tensor,
    b: Tensor,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    bias: Tensor | None = None,
) -> Tensor: ...
def redirect_log(write: Callable[[str], object] | None, /) -> None:
    """Send the engine's messages to `write`, or with None to standard error again."""
