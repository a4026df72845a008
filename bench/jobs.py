"""Measure what running a script as a job costs, beside the bare script and torchrun."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import report
from harness.offline import go_offline
from harness.paths import BUILD, scratch

Command = Sequence[str | Path]

JOB: Command = [BUILD / "bin/fitmill", "job"]
SUBMIT: Command = [*JOB, "submit", "--python", sys.executable]
GIGABYTE = 10**9

# Writes lines, and then tells how much memory its agent has ever used.
PRINTER = """
import os, re, sys
block = (b"step 1234 loss=0.4321; " + b"x" * 76 + b"\\n") * 1000
for _ in range(int(sys.argv[1]) // len(block)):
    sys.stdout.buffer.write(block)
print("peak_kib=" + re.search(r"VmHWM:\\s*(\\d+)", open(f"/proc/{os.getppid()}/status").read())[1])
"""


def seconds_of(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def medians(commands: Mapping[str, Command], repeat: int) -> dict[str, float]:
    """Run the commands in turn, `repeat` times over, and give each one's median in ms."""
    rounds = [[seconds_of(command) for command in commands.values()] for _ in range(repeat)]
    times = zip(commands, zip(*rounds, strict=True), strict=True)
    return {name: statistics.median(seconds) * 1000 for name, seconds in times}


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in [header, ["---", *["---:"] * (len(header) - 1)], *rows]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def launching(repeat: int) -> None:
    Path("nothing.py").touch()
    Path("data").mkdir()
    for part in range(10):
        with Path(f"data/part-{part}").open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, GIGABYTE)
    os.sync()
    job = [*SUBMIT, "nothing.py"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
    commands: dict[str, Command] = {
        "`python nothing.py`": [sys.executable, "nothing.py"],
        "as a job": job,
        "as a job with a 10 GB channel": [*job, "--input=data"],
        "as a job of 2 `torch` ranks": [*job, "--distribution=torch", "--instances=2"],
        "`torchrun`, 2 ranks": [*torchrun, "--nproc-per-node=2", "nothing.py"],
    }
    times = medians(commands, repeat)
    bare = next(iter(times.values()))
    rows = [[name, f"{ms:,.0f} ms", f"{ms - bare:,.0f} ms"] for name, ms in times.items()]
    print_table(["An empty script", "Time", "Over the bare script"], rows)


def printing() -> None:
    Path("printer.py").write_text(PRINTER)
    metrics = ["--metric=loss=loss=(.*?);", r"--metric=peak=peak_kib=(\d+)"]
    rows = []
    for size in GIGABYTE // 1000, GIGABYTE:
        name = f"prints-{size}"
        seconds = seconds_of([*SUBMIT, "printer.py", "--name", name, *metrics, "--", str(size)])
        job = json.loads(subprocess.check_output([*JOB, "show", name, "--json"]))
        peak = job["metrics"]["peak"] / 1024
        rows.append([f"{size // 10**6:,} MB", f"{seconds:.2f} s", f"{peak:.1f} MiB"])
    print_table(["Printed, with two metrics", "Time", "The agent's peak memory"], rows)


def listing(count: int, repeat: int) -> None:
    os.environ["FITMILL_HOME"] = str(Path("crowded").absolute())
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        list(pool.map(seconds_of, [[*SUBMIT, "true", "--no-wait"]] * count))
    time.sleep(1)
    commands: dict[str, Command] = {
        "`job list`": [*JOB, "list"],
        "`job list --json`": [*JOB, "list", "--json"],
        "an empty script, as a job": [*SUBMIT, "nothing.py"],
    }
    rows = [[name, f"{ms:,.0f} ms"] for name, ms in medians(commands, repeat).items()]
    print_table([f"Among {count:,} jobs", "Time"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000, help="how many to submit and list")
    parser.add_argument("--repeat", type=int, default=15, help="give the median of this many")
    args = parser.parse_args()
    print(f"{report.machine()}; medians of {args.repeat}.\n")
    go_offline()
    with scratch() as folder:
        os.chdir(folder)
        os.environ["FITMILL_HOME"] = str(folder / "home")
        launching(args.repeat)
        printing()
        listing(args.jobs, args.repeat)


if __name__ == "__main__":
    main()
