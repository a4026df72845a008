"""The commands that take a trained model, each as a whole process."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from harness import fitmill
from harness.data import ClickLog, cached
from harness.process import run
from harness.rivals import run_peer
from harness.sweep import models
from harness.sweep.row import Row
from harness.sweep.training import DEEPFM, FM, HUGE, Training


def _command(*arguments: str | Path) -> float:
    return run([fitmill.program("fitmill"), *arguments]).seconds


def _peer(action: str, training: Training, log: ClickLog) -> float:
    arguments = action, training.model, cached(log.path()), models.pytorch(training)
    return run_peer("torch_commands", *arguments, shape=training.shape()).seconds


def _apply(action: str, training: Training, log: ClickLog) -> float:
    output = ["-o", models.own(training).parent / "out.csv"] if action == "predict" else []
    return _command(action, models.own(training), cached(log.path()), *map(str, output))


def _scoring(name: str, action: str, training: Training, log: ClickLog) -> Row:
    peers = {"PyTorch": lambda: _peer(action, training, log)}
    return Row(name, "CLI", lambda: _apply(action, training, log), peers)


def _drop_from_memory(folder: Path) -> None:
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open() as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _first_prediction() -> Row:
    def own() -> float:
        _drop_from_memory(models.own(HUGE))
        return _apply("predict", HUGE, ClickLog(1, keys="unique"))

    def peer() -> float:
        _drop_from_memory(models.pytorch(HUGE))
        return _peer("predict", HUGE, ClickLog(1, keys="unique"))

    return Row("load 4 GB from disk, and predict a row", "CLI", own, {"PyTorch": peer})


def _resume() -> Row:
    def own() -> float:
        more = "--set=train.epochs=2", "--set=train.steps=1"
        return fitmill.run_train(models.own(FM).parent, *FM.arguments(), *more)[0].seconds

    def peer() -> float:
        _peer("checkpoint", FM, ClickLog(1000))
        return _peer("resume", FM, ClickLog(1000))

    return Row("resume `fm`, take a step and save", "CLI", own, {"PyTorch": peer})


def _archives() -> Iterator[Row]:
    def export() -> float:
        return _command("export", models.own(FM), "-o", models.own(FM).parent / "model.tar.gz")

    @cache
    def archive() -> Path:
        export()
        return models.own(FM).parent / "model.tar.gz"

    def pack() -> float:
        target = models.new_folder() / "model.tar.gz"
        return run(["tar", "-I", "gzip -1", "-cf", target, "-C", models.own(FM), "best"]).seconds

    def unpack() -> float:
        return run(["tar", "-xf", archive(), "-C", models.new_folder()]).seconds

    def load() -> float:
        return _command("predict", archive(), ClickLog(1).path())

    yield Row("export `fm`", "CLI", export, {"tar, gzip -1": pack})
    yield Row("load that archive, and predict a row", "CLI", load, {"tar, unpacking alone": unpack})


def rows() -> Iterator[Row]:
    large = ClickLog(10_000_000)
    yield _scoring("evaluate `fm`, 10 million rows", "evaluate", FM, large)
    yield _scoring("predict `fm`, 10 million rows", "predict", FM, large)
    yield _scoring("predict `deepfm`, a million rows", "predict", DEEPFM, FM.log)
    yield _scoring("predict `deepfm`, 1,000 rows", "predict", DEEPFM, ClickLog(1000))
    yield from _archives()
    yield _first_prediction()
    yield _resume()
