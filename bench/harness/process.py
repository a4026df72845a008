"""Run a command and measure it from outside."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.paths import BENCH

SHOWN_LINES = 20


class RunError(Exception):
    """A step failed. The message is one line, fit for a table."""


@dataclass(frozen=True)
class Finished:
    stdout: str
    seconds: float
    peak_bytes: int

    def json(self, *keys: str) -> dict[str, Any]:
        """Parse stdout, or failing that its last line, as an object that has `keys`."""
        for text in (self.stdout, self.stdout.rstrip().rpartition("\n")[2]):
            try:
                result = json.loads(text)
            except json.JSONDecodeError:
                continue
            if isinstance(result, dict) and all(key in result for key in keys):
                return result
        raise RunError(f"expected JSON with {', '.join(keys)}, got {self.stdout[-80:]!r}")


def note(message: str) -> None:
    """Report progress. Stdout is kept for the tables."""
    print(message, file=sys.stderr, flush=True)


def run(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Finished:
    """Run `command` in bench/ with `env` added. Raises RunError unless it exits with 0."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        start = time.perf_counter()
        try:
            child = subprocess.Popen(
                words,
                cwd=BENCH,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        except OSError as error:
            raise RunError(f"cannot run {words[0]}: {error.strerror}") from error
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            child.kill()
            child.wait()
            raise
        seconds = time.perf_counter() - start
        code = child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        stdout, stderr = out.read(), err.read()

    if code == 0:
        return Finished(stdout, seconds, usage.ru_maxrss * 1024)
    lines = (stderr.strip() or stdout.strip() or "no output").splitlines()[-SHOWN_LINES:]
    note("\n    ".join([f"failed: {shlex.join(words)}", *lines]))
    how = f"exit status {code}" if code > 0 else signal.strsignal(-code)
    reason = next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])
    raise RunError(f"{how}: {reason.strip()}")
