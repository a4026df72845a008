"""The trained models that the sweep's later rows use, each made when it is first asked for."""

import tempfile
from functools import cache
from pathlib import Path

from harness import fitmill
from harness.paths import WORK
from harness.rivals import run_peer
from harness.sweep.training import Training


@cache
def _keeper() -> tempfile.TemporaryDirectory[str]:
    """Removed when the process exits."""
    return tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK)


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_keeper().name))


@cache
def own(training: Training) -> Path:
    """A model dir."""
    fitmill.run_train(folder := new_folder(), *training.arguments())
    return folder / "model"


@cache
def pytorch(training: Training) -> Path:
    training.run_peer(folder := new_folder())
    return folder


@cache
def onnx(training: Training) -> Path:
    """Fitmill's own weights, as the serving peers take them."""
    folder = new_folder()
    arguments = own(training) / "best", training.log.path(), folder
    run_peer("serving_peer", *arguments, environment="serving")
    return folder
