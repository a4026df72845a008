"""One job, as Fitmill and its peers do it."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.paths import BUILD
from harness.process import Finished, run

type Timer = Callable[[], float]
"""Does the job once, and returns its seconds."""


@dataclass(frozen=True)
class Row:
    name: str
    interface: str
    fitmill: Timer
    peers: Mapping[str, Timer]
    count: int | None = None  # What the job has of rows or requests, if it is shown as a rate.
    flops: int = 0  # Its dense arithmetic, if that is a limit.


def run_python(code: str, *arguments: str | Path) -> Finished:
    """Run `code` where it can import the package."""
    return run([sys.executable, "-c", code, *arguments], {"PYTHONPATH": str(BUILD / "python")})


def reported_seconds(finished: Finished) -> float:
    """The time of a program that times itself."""
    return float(finished.json("seconds")["seconds"])
