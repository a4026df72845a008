"""Measure Fitmill through its command line."""

import os
from dataclasses import replace
from pathlib import Path

from harness import data
from harness.paths import BENCH, BUILD, scratch
from harness.process import RunError, run
from harness.results import Result


def _program(name: str) -> Path:
    return Path(os.environ.get("FITMILL_BIN") or BUILD / "bin").absolute() / name


def _train(model: str, log: data.ClickLog, folder: Path, epochs: int) -> Result:
    command: list[str | Path] = [_program("fitmill"), "train", data.cached(log.path())]
    command += ["--model-dir", folder / "model", "--config", BENCH / "workloads" / f"{model}.yaml"]
    (folder / "cache").mkdir()
    command += ["--set", f"cache.dir={folder / 'cache'}", "--json"]
    if epochs != 1:
        command += ["--set", f"train.epochs={epochs}"]
    finished = run(command)
    passes = finished.json("epochs")["epochs"]
    rows = [one["rows"] for one in passes]
    if rows != [log.rows] * epochs:
        raise RunError(f"expected epochs of {[log.rows] * epochs} rows, got {rows}")
    return Result(log.rows, finished.seconds, passes[-1]["seconds"], finished.peak_bytes)


def time_only(model: str, log: data.ClickLog, epochs: int = 1) -> Result:
    """Train from text with an empty cache. The step time is that of the last epoch."""
    with scratch() as folder:
        return _train(model, log, folder, epochs)


def measure(model: str, log: data.ClickLog) -> Result:
    """Train one epoch after a warm-up on a small file, as the peers do, and find the test AUC."""
    time_only(model, data.WARM_UP)
    with scratch() as folder:
        result = _train(model, log, folder, epochs=1)
        test = run([_program("fitmill"), "evaluate", folder / "model", data.TEST.path(), "--json"])
    return replace(result, auc=test.json("auc")["auc"])


def peak_gflops() -> float:
    """The fp32 limit of all cores together."""
    return float(run([_program("fitmill-peak")]).json("gflops")["gflops"])
