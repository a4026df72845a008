"""Measure the Python package beside the command line, and its custom models beside PyTorch."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from harness import data, report
from harness.fitmill import program
from harness.paths import BENCH, BUILD, scratch
from harness.process import run
from harness.sweep.training import TOWER

type Command = Callable[[Path], Sequence[str | Path]]

ESTIMATOR = """
import fitmill, sys
config, model_dir, data = sys.argv[1:]
"""
TRAIN = ESTIMATOR + "fitmill.Estimator(model_dir, config=config).train(data)"
EVALUATE = ESTIMATOR + "fitmill.Predictor(model_dir).evaluate(data)"
FM, DEEPFM = (BENCH / f"workloads/{name}.yaml" for name in ("fm", "deepfm"))


def compare(title: str, commands: Mapping[str, Command], repeat: int) -> None:
    """Run the commands in turn, each with an empty folder, and print their medians."""

    def seconds_of(command: Command) -> float:
        with scratch() as folder:
            return run(command(folder), {"XDG_CACHE_HOME": str(folder / "cache")}).seconds

    rounds = [[seconds_of(command) for command in commands.values()] for _ in range(repeat)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    rows = [
        [name, f"{seconds:.2f} s", f"{seconds / medians[0]:.2f}"]
        for name, seconds in zip(commands, medians, strict=True)
    ]
    print(report.table([title, "Whole process", "Over the first"], rows), end="\n\n", flush=True)


def beside_the_command_line(model: Path, log: Path, repeat: int) -> None:
    cli, python = program("fitmill"), [sys.executable, "-c"]
    training: dict[str, Command] = {
        "`fitmill train`": lambda at: [cli, "train", log, "--config", FM, "--model-dir", at / "m"],
        "`Estimator.train`": lambda at: [*python, TRAIN, FM, at / "m", log],
    }
    compare("Training `fm`", training, repeat)
    evaluating: dict[str, Command] = {
        "`fitmill evaluate`": lambda _: [cli, "evaluate", model, log],
        "`Predictor.evaluate`": lambda _: [*python, EVALUATE, FM, model, log],
    }
    compare("Evaluating `fm`", evaluating, repeat)


def beside_pytorch(log: Path, repeat: int) -> None:
    def peer(name: str) -> Command:
        return lambda at: [sys.executable, "-m", f"peers.{name}", "train", "deepfm", log, at / "m"]

    commands: dict[str, Command] = {
        "as a custom model": lambda at: [sys.executable, "-c", TOWER, at / "m", DEEPFM, log],
        "in plain PyTorch": peer("plain_torch_peer"),
        "the tuned PyTorch peer": peer("torch_peer"),
        "the built-in `deepfm`": lambda at: [sys.executable, "-c", TRAIN, DEEPFM, at / "m", log],
    }
    compare("Training a PyTorch DeepFM", commands, repeat)


def median_seconds(call: Callable[[], object], repeat: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeat))


def in_memory(model: Path, log: Path, repeat: int) -> None:
    import polars as pl  # noqa: PLC0415  A child's start would pay for the parent's memory.

    import fitmill  # noqa: PLC0415

    names = [f"c{i}" for i in range(40)]
    frame = pl.read_csv(log, separator="\t", has_header=False, new_columns=names)
    arrow = frame.to_arrow()
    estimator = fitmill.Estimator(model)
    kinds = {"its text file": log, "pyarrow": arrow, "pandas": arrow.to_pandas(), "Polars": frame}
    rows = []
    for name, table in kinds.items():
        seconds = median_seconds(lambda table=table: estimator.predict(table), repeat)  # type: ignore[misc]
        rows.append([f"{len(frame):,} rows from {name}", f"{seconds:.2f} s"])
    dicts = iter(frame.head(20_000).to_dicts())
    seconds = median_seconds(lambda: estimator.predict([next(dicts)]), 20_000)
    rows.append(["one row as a dict", f"{seconds * 1e6:.1f} µs"])
    print(report.table(["`Estimator.predict` on `fm`", "Time"], rows), end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["files", "pytorch", "memory"])
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    parts = args.parts or ["files", "pytorch", "memory"]
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    sys.path.append(os.environ["PYTHONPATH"])
    small = data.cached(data.ClickLog(1_000_000).path())
    print(report.machine(), end="\n\n")
    with scratch() as model:
        run([program("fitmill"), "train", small, "--config", FM, "--model-dir", model])
        if "files" in parts:
            large = data.cached(data.ClickLog(5_000_000).path())
            beside_the_command_line(model, large, args.repeat)
        if "pytorch" in parts:
            beside_pytorch(small, args.repeat)
        if "memory" in parts:
            in_memory(model, small, args.repeat)


if __name__ == "__main__":
    main()
