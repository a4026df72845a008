"""Keep a model's server and a script's under good and bad clients, and show their memory."""

import argparse
import contextlib
import json
import os
import random
import re
import socket
import subprocess
import sys
import time
from collections import deque
from functools import partial
from pathlib import Path

from harness.load import fetch, running
from harness.offline import go_offline
from harness.paths import BENCH, BUILD, scratch

FITMILL = BUILD / "bin/fitmill"
PORTS = {"bundle": 8080, "script": 8081}
SCRIPT = """
import os
def model_fn(folder): pass
def transform_fn(model, body, content_type, accept):
    return str(os.getpid())
"""


def post(body: bytes, length: int) -> bytes:
    head = (
        f"POST /invocations HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {length}"
    )
    return head.encode() + b"\r\n\r\n" + body


def misbehave(port: int, body: bytes, chance: random.Random, held: deque[socket.socket]) -> None:
    garbled = bytearray(body)
    for _ in range(3):
        garbled[chance.randrange(len(garbled))] = chance.randrange(256)
    stalled, vanishing = post(body[: len(body) // 2], len(body)), post(body, len(body))
    for data in stalled, vanishing, post(bytes(garbled), len(body)), chance.randbytes(200):
        connection = socket.create_connection(("127.0.0.1", port))
        connection.sendall(data)
        if data is stalled:
            held.append(connection)
        else:
            connection.close()
    while len(held) > 200:
        held.popleft().close()


def megabytes_of(port: int) -> str:
    [size] = re.findall(
        r"\nprocess_resident_memory_bytes (\d+)", fetch(f"http://127.0.0.1:{port}/metrics").decode()
    )
    return f"{int(size) / 1e6:.1f} MB"


def soak(minutes: int, row: dict[str, str]) -> None:
    chance, held = random.Random(1), deque[socket.socket]()
    answered = failed = killed = 0
    print("| Minute | Answered | Failed | Workers killed | A bundle's server | A script's |")
    print("|---:|---:|---:|---:|---:|---:|")
    for minute in range(1, minutes + 1):
        end = time.monotonic() + 60
        while time.monotonic() < end:
            body = json.dumps([row] * chance.choice([1, 1, 1, 10, 300]))
            for name, port in PORTS.items():
                misbehave(port, body.encode(), chance, held)
                try:
                    reply = fetch(f"http://127.0.0.1:{port}/invocations", body)
                    answered += 1
                except OSError:
                    failed += 1
                    continue
                if name == "script" and chance.random() < 0.002:
                    os.kill(int(reply), 9)
                    killed += 1
            time.sleep(0.01)
        sizes = " | ".join(map(megabytes_of, PORTS.values()))
        print(f"| {minute} | {answered:,} | {failed} | {killed} | {sizes} |", flush=True)
    for connection in held:
        connection.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    minutes = parser.parse_args().minutes
    go_offline()
    with scratch() as folder, contextlib.ExitStack() as servers:
        os.chdir(folder)
        subprocess.run(
            [sys.executable, BENCH / "make_clicks.py", "log.csv", "--header", "--rows=50000"],
            check=True,
        )
        subprocess.run(
            [FITMILL, "train", "log.csv", "--label=click", "--model-dir=m"],
            check=True,
            capture_output=True,
        )
        Path("script.py").write_text(SCRIPT)
        for port, flags in zip(PORTS.values(), (["m"], [".", "--entry=script.py"]), strict=True):
            command = [str(FITMILL), "serve", *flags, f"--port={port}"]
            servers.enter_context(
                running(command, os.environ, partial(fetch, f"http://127.0.0.1:{port}/ping"))
            )
        names, cells = (line.split(",") for line in Path("log.csv").read_text().splitlines()[:2])
        soak(minutes, dict(zip(names, cells, strict=True)))


if __name__ == "__main__":
    main()
