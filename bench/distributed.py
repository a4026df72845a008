"""Train on several processes of this machine, beside threads and PyTorch, and print tables."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness import fitmill, report
from harness.data import ClickLog, cached
from harness.paths import BENCH, scratch
from harness.process import note, run
from peers.common import CORES

LOGS = {"fm": ClickLog(5_000_000), "deepfm": ClickLog(1_000_000)}
PEER_LOG = ClickLog(300_000)
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMPI_MCA_btl_tcp_if_include": "lo"}
NOTE_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "a"))
"""


def mpirun(ranks: int, transport: str = "sm") -> list[str]:
    binding = ["core"] if ranks <= CORES else ["none", "--oversubscribe"]
    command = ["mpirun", "--allow-run-as-root", "-n", str(ranks), "--bind-to", *binding]
    return [*command, "--mca", "pml", "ob1", "--mca", "btl", f"self,{transport}"]


def train(folder: Path, model: str, log: ClickLog, launcher: Sequence[str], *flags: str) -> Any:  # noqa: ANN401
    command = [*launcher, str(fitmill.program("fitmill")), "train", str(cached(log.path()))]
    command.append("--json")
    command += [f"--config={BENCH}/workloads/{model}.yaml", f"--model-dir={folder}/model", *flags]
    command += ["--distribution=mpi"] if launcher else []
    return json.loads(run(command, LOOPBACK | {"FITMILL_HOME": str(folder)}).stdout)


def speed(model: str, launcher: Sequence[str]) -> float:
    with scratch() as folder:
        threads = f"--set=train.threads={1 if launcher else 2}"
        result = train(folder, model, LOGS[model], launcher, "--set=train.shards=2", threads)
    return float(LOGS[model].rows / result["epochs"][0]["seconds"])


def peer_speed(model: str) -> float:
    command = [sys.executable, "-m", "peers.gloo_peer", model, str(PEER_LOG.path())]
    result = run(command, LOOPBACK).json("rows", "seconds")
    return float(result["rows"] / result["seconds"])


def speeds(model: str, repeat: int) -> str:
    runs: dict[str, Callable[[], float]] = {
        "Two threads": partial(speed, model, []),
        "Two ranks, shared memory": partial(speed, model, mpirun(2)),
        "Two ranks, TCP": partial(speed, model, mpirun(2, "tcp")),
        "PyTorch, two ranks on Gloo": partial(peer_speed, model),
    }
    turns = [[measure() for measure in runs.values()] for _ in range(repeat)]
    rates = [max(column) for column in zip(*turns, strict=True)]
    rows = [
        [name, f"{rate:,.0f}", f"{rate / rates[0]:.0%}", f"{rate / rates[-1]:.1f}x"]
        for name, rate in zip(runs, rates, strict=True)
    ]
    return report.table([model, "Rows/s", "Of two threads", "Over PyTorch"], rows)


def memory() -> str:
    """With a wide table, less what a rank takes with hardly any."""
    rows = []
    for ranks in 1, 2, 4:
        peaks = []
        for log in ClickLog(1_000_000), ClickLog(1_000_000, max_values=10):
            with scratch() as folder:
                timed = [*mpirun(ranks), sys.executable, "-c", NOTE_PEAK, str(folder / "peaks")]
                train(
                    folder,
                    "fm",
                    log,
                    timed,
                    "--set=model.embedding_size=256",
                    "--set=train.shards=4",
                )
                peaks.append(max(map(int, (folder / "peaks").read_text().split())) / 1024)
        rows.append([str(ranks), f"{peaks[0]:,.0f}", f"{peaks[0] - peaks[1]:,.0f}"])
    return report.table(["Ranks", "Largest peak RSS, MiB", "For the table"], rows)


def traffic(model: str) -> str:
    """With 1,024 rows for each rank."""
    rows = []
    for ranks in 2, 4, 8:
        with scratch() as folder:
            flags = [f"--set=train.batch_size={1024 * ranks}", f"--set=train.shards={ranks}"]
            result = train(folder, model, LOGS["deepfm"], mpirun(ranks), *flags)
        sent = {key: count / result["steps"] for key, count in result["traffic"].items()}
        rows.append([str(ranks), f"{sent['messages']:.1f}", f"{sent['bytes'] / 1e6:.2f}"])
    return report.table([f"{model}: ranks", "Messages a step", "MB a step"], rows)


def quality(model: str) -> list[str]:
    aucs = []
    for flags in [], ["--instances=2", "--distribution=parameter-server"]:
        with scratch() as folder:
            train(folder, model, LOGS["deepfm"], [], "--set=train.shards=4", *flags)
            aucs.append(f"{fitmill.test_auc(folder / 'model'):.4f}")
    return [model, *aucs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="keep the best of N")
    repeat = parser.parse_args().repeat
    print(f"{report.machine()}; best of {repeat}.", end="\n\n")
    for model in LOGS:
        note(model)
        print(speeds(model, repeat), traffic(model), sep="\n\n", end="\n\n", flush=True)
    print(memory(), end="\n\n", flush=True)
    header = ["Test AUC", "Synchronous", "Two workers, two servers"]
    print(report.table(header, [quality(model) for model in LOGS]))


if __name__ == "__main__":
    main()
