"""Put a server under load with wrk."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONNECTIONS = 32

# Sends the lines of a file in turn, and then prints the figures as JSON.
SCRIPT = """
local requests, turn = {}, 0
function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(total, latency)
  local e = total.errors
  print(string.format('{"rate": %f, "p99_ms": %f, "requests": %d, "failed": %d}',
    total.requests / total.duration * 1e6, latency:percentile(99) / 1000, total.requests,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass(frozen=True)
class Load:
    rate: float
    p99_ms: float
    requests: int
    failed: int


def start_wrk(
    url: str, bodies: Sequence[str], seconds: int, pause_ms: int = 0
) -> subprocess.Popen[str]:
    """Each connection waits `pause_ms` between a reply and its next request."""
    Path("bodies.txt").write_text("\n".join(bodies))
    pause = f"function delay() return {pause_ms} end" if pause_ms else ""
    Path("load.lua").write_text(SCRIPT + pause)
    flags = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}", "--timeout=30", "-s", "load.lua"]
    return subprocess.Popen(
        ["wrk", *flags, url, "--", "bodies.txt"], stdout=subprocess.PIPE, text=True
    )


def result_of(wrk: subprocess.Popen[str]) -> Load:
    return Load(**json.loads(wrk.communicate()[0].splitlines()[-1]))


def fetch(url: str, body: str | None = None) -> bytes:
    request = urllib.request.Request(
        url, body.encode() if body else None, {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return bytes(reply.read())


@contextmanager
def running(
    command: Sequence[str | Path], env: Mapping[str, str], probe: Callable[[], Any]
) -> Iterator[None]:
    """Keep a server up from when `probe` first succeeds."""
    with Path("server.log").open("w") as log:
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log)
    try:
        while True:
            try:
                probe()
                break
            except OSError:
                if server.poll() is not None:
                    raise SystemExit(Path("server.log").read_text()) from None
                time.sleep(0.1)
        yield
    finally:
        server.terminate()
        server.wait()
