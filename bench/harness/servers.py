"""Fitmill's server and its peers, and the requests that they are sent."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from harness import data
from harness.fitmill import program
from harness.load import Load, fetch, result_of, start_wrk
from harness.paths import BENCH
from peers.common import CORES, COUNTS

FITMILL = program("fitmill")
TRAINING = data.ClickLog(1_000_000)
URL = "http://127.0.0.1:8080"
CANDIDATES = 300
# The last columns describe a candidate, and the others the user and the page.
CANDIDATE_COLUMNS = 10


@dataclass(frozen=True)
class Server:
    command: Sequence[str | Path]
    path: str = "/invocations"
    wrap: Callable[[str], str] = str

    def scores(self, body: str) -> list[float]:
        reply = json.loads(fetch(URL + self.path, self.wrap(body)))
        return list(reply.get("predictions") or reply["outputs"][0]["data"])

    def load(self, bodies: Sequence[str], seconds: int, pause_ms: int = 0) -> Load:
        load = result_of(
            start_wrk(URL + self.path, list(map(self.wrap, bodies)), seconds, pause_ms)
        )
        if load.failed:
            raise SystemExit(f"{load.failed} requests to {self.command[0]} failed")
        return load


def as_one_value(body: str) -> str:
    return json.dumps(
        {"inputs": [{"name": "r", "shape": [1], "datatype": "BYTES", "data": [body]}]}
    )


def named_rows(log: Path) -> Iterator[list[tuple[str, int | str | None]]]:
    with log.open() as lines:
        for line in lines:
            cells = line.rstrip("\n").split("\t")[1:]
            values = [int(cell) if cell else None for cell in cells[:COUNTS]] + [*cells[COUNTS:]]
            yield [(f"c{place + 1}", value) for place, value in enumerate(values)]


def make_bodies() -> dict[str, list[str]]:
    """Requests for rows that the models were not trained on."""
    rows = list(islice(named_rows(data.TEST.path()), 30 * CANDIDATES))
    rankings = [
        {
            "context": dict(rows[start][:-CANDIDATE_COLUMNS]),
            "instances": [
                dict(row[-CANDIDATE_COLUMNS:]) for row in rows[start : start + CANDIDATES]
            ],
        }
        for start in range(0, len(rows), CANDIDATES)
    ]
    compact = partial(json.dumps, separators=(",", ":"))
    return {
        "one row": [compact({"instances": [dict(row)]}) for row in rows],
        f"{CANDIDATES} candidates": list(map(compact, rankings)),
    }


def servers_of(folder: Path, python: Path) -> dict[str, Server]:
    """The peers run in the folder to which `serving_peer` has exported the model."""
    uvicorn = [
        "--factory",
        "--port=8080",
        f"--workers={CORES}",
        "--no-access-log",
        "--log-level=error",
    ]
    return {
        "FastAPI": Server([python, "-m", "uvicorn", "peers.serving_peer:make_app", *uvicorn]),
        "MLServer": Server(
            [python.with_name("mlserver"), "start", "."], "/v2/models/model/infer", as_one_value
        ),
        "Fitmill": Server([FITMILL, "serve", folder]),
    }


def variables() -> dict[str, str]:
    # With no pool of workers, which on few cores only slows it.
    settings = {
        "HOST": "127.0.0.1",
        "DEBUG": "false",
        "PARALLEL_WORKERS": "0",
        "METRICS_ENDPOINT": "",
    }
    return {**os.environ, "PYTHONPATH": str(BENCH)} | {
        f"MLSERVER_{k}": v for k, v in settings.items()
    }
