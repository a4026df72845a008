"""Train on 20 GB, and refuse hostile files, under a cap of 2 GB on the process's memory."""

import argparse
import gzip
import shutil
from pathlib import Path

from harness import report, tables
from harness.paths import BUILD, scratch
from harness.process import Finished, run

CAP = 2 * 10**9
ROWS = 1_000_000


def train(data: Path, status: int = 0) -> Finished:
    with scratch() as folder:
        expecting = ["sh", "-c", f'"$@"; test $? = {status}', "sh"]
        capped = ["prlimit", f"--data={CAP}", str(BUILD / "bin/fitmill"), "train", str(data)]
        flags = ["--label=click", "--model=fm", "--set=train.epochs=1", f"--model-dir={folder}/m"]
        return run([*expecting, *capped, *flags, "--json"], {"TMPDIR": str(folder)})


def show(name: str, outcome: str, finished: Finished) -> None:
    figures = f"{finished.seconds:,.1f} s | {finished.peak_bytes >> 20:,}"
    print(f"| {name} | {outcome} | {figures} |", flush=True)


def part_of(form: str) -> Path:
    return next(tables.Case(form).path(ROWS).iterdir())


def train_on_copies(form: str, copies: int) -> None:
    part = part_of(form)
    with scratch() as folder:
        for copy in range(copies):
            shutil.copy(part, folder / f"{copy}.{form}")
        finished = train(folder)
    rows = sum(file["used"] for file in finished.json("files")["files"])
    show(f"{form}, {copies * part.stat().st_size / 1e9:.1f} GB", f"{rows:,} rows", finished)


def refuse(name: str, contents: bytes, size: int | None = None) -> None:
    with scratch() as folder:
        with (folder / "data").open("wb") as file:
            file.write(contents)
            file.truncate(size)
        show(name, "refused", train(folder / "data", status=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=int, default=20, help="as CSV; the disk needs room")
    copies = parser.parse_args().gigabytes * 10**9 // part_of("csv").stat().st_size + 1
    print(f"{report.machine()}\n\n| Input | Outcome | Time | Peak memory, MiB |")
    print("|---|---|---:|---:|")
    rows = b"click,a\n" + b"1,a\n0,b\n" * 9999
    refuse("a line of 1 GB", rows + b"x" * (20 << 20), 10**9)
    refuse("a gzip bomb of 16 GB", gzip.compress(rows) + gzip.compress(b"1,a\n" * 4 * 10**6) * 1000)
    refuse("a false length", part_of("parquet").read_bytes()[:-8] + b"\xff\xff\xff\x7fPAR1")
    for form in "csv", "parquet":
        train_on_copies(form, copies)


if __name__ == "__main__":
    main()
