"""Measure Fitmill through its command line."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness import data
from harness.paths import BENCH, BUILD, scratch
from harness.process import Finished, RunError, run
from harness.results import Result
from peers.common import COLLECTION


def program(name: str) -> Path:
    return Path(os.environ.get("FITMILL_BIN") or BUILD / "bin").absolute() / name


def run_train(folder: Path, *arguments: str | Path) -> tuple[Finished, list[dict[str, Any]]]:
    command = [program("fitmill"), "train", *arguments, "--model-dir", folder / "model", "--json"]
    finished = run([*command, "--set", f"cache.dir={folder / 'cache'}"])
    return finished, finished.json("epochs")["epochs"]


def _train(model: str, log: data.ClickLog, folder: Path, epochs: int) -> Result:
    # The collection has DeepFM's settings.
    config = BENCH / "workloads" / f"{'deepfm' if model in COLLECTION else model}.yaml"
    flags = [f"--config={config}", f"--model={model}", f"--set=train.epochs={epochs}"]
    flags.append("--set=model.embedding_decay=0")  # As in the peers, however many the epochs.
    finished, passes = run_train(folder, data.cached(log.path()), *flags)
    rows = [one["rows"] for one in passes]
    if rows != [log.rows] * epochs:
        raise RunError(f"expected epochs of {[log.rows] * epochs} rows, got {rows}")
    return Result(log.rows, finished.seconds, passes[-1]["seconds"], finished.peak_bytes)


def time_command(*arguments: str | Path) -> Result:
    """Time `fitmill train` with an empty cache. The rows and the step time are of all epochs."""
    with scratch() as folder:
        finished, passes = run_train(folder, *arguments)
    rows, seconds = (sum(one[key] for one in passes) for key in ("rows", "seconds"))
    return Result(rows, finished.seconds, seconds, finished.peak_bytes)


def time_only(model: str, log: data.ClickLog, epochs: int = 1) -> Result:
    """Train from text with an empty cache. The step time is that of the last epoch."""
    with scratch() as folder:
        return _train(model, log, folder, epochs)


def measure(model: str, log: data.ClickLog) -> Result:
    """Train one epoch after a warm-up on a small file, as the peers do, and find the test AUC."""
    time_only(model, data.WARM_UP)
    with scratch() as folder:
        result = _train(model, log, folder, epochs=1)
        return replace(result, auc=test_auc(folder / "model"))


def test_auc(model: Path) -> float:
    finished = run([program("fitmill"), "evaluate", model, data.TEST.path(), "--json"])
    return float(finished.json("auc")["auc"])


def peak_gflops() -> float:
    """The fp32 limit of all cores together."""
    return float(run([program("fitmill-peak")]).json("gflops")["gflops"])
