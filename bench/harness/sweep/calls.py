"""Scoring in a process that is already up: through C++, Python and HTTP."""

import contextlib
import json
import time
from collections.abc import Iterator
from functools import cache, partial
from itertools import batched
from pathlib import Path

from harness import envs, fitmill, servers, tables
from harness.data import ClickLog
from harness.load import running
from harness.process import run
from harness.rivals import run_peer
from harness.sweep import models
from harness.sweep.row import Row, reported_seconds, run_python
from harness.sweep.training import DEEPFM, FM, Training

LOG = ClickLog(9000, seed=2)
TABLE_ROWS = 1_000_000
SECONDS_OF_LOAD = 3

PREDICT_DICTS = """
import fitmill, json, sys
from peers.timing import report_best
model = fitmill.Predictor(sys.argv[1])
calls = [json.loads(line)["instances"] for line in open(sys.argv[2])]
report_best(lambda: sum(len(model.predict(rows)) for rows in calls))
"""
PREDICT_TABLE = """
import fitmill, pyarrow.ipc, sys
from peers.timing import report_best
model = fitmill.Predictor(sys.argv[1])
table = pyarrow.ipc.open_file(sys.argv[2]).read_all().rename_columns([f"c{i}" for i in range(40)])
report_best(lambda: len(model.predict(table)))
"""


@cache
def _calls(size: int) -> Path:
    """The rows of LOG as JSON, `size` to a line."""
    path = models.new_folder() / "calls.jsonl"
    calls = batched(map(dict, servers.named_rows(LOG.path())), size, strict=True)
    path.write_text("\n".join(json.dumps({"instances": call}) for call in calls))
    return path


def _onnx_runtime(training: Training, size: int) -> float:
    arguments = models.onnx(training), _calls(size)
    return reported_seconds(run_peer("serving_peer", *arguments, environment="serving"))


def _in_process(training: Training, size: int) -> Iterator[Row]:
    def cpp() -> float:
        program = fitmill.program("fitmill-score")
        return reported_seconds(run([program, models.own(training), LOG.path(), str(size)]))

    def python() -> float:
        return reported_seconds(run_python(PREDICT_DICTS, models.own(training), _calls(size)))

    name = f"predict `{training.model}`, calls of {size:,}"
    peers = {"ONNX Runtime": partial(_onnx_runtime, training, size)}
    yield Row(name, "C++", cpp, peers, LOG.rows)
    yield Row(name, "Python", python, peers, LOG.rows)


def _arrow_table() -> Row:
    def file() -> Path:
        return next(tables.Case("arrow").path(TABLE_ROWS).iterdir())

    def own() -> float:
        return reported_seconds(run_python(PREDICT_TABLE, models.own(FM), file()))

    def peer() -> float:
        arguments = "predict_table", "fm", file(), models.pytorch(FM)
        return reported_seconds(run_peer("torch_commands", *arguments))

    return Row("predict `fm`, an Arrow table", "Python", own, {"PyTorch": peer}, TABLE_ROWS)


def _served(training: Training, kind: str) -> Row:
    def seconds(name: str) -> float:
        server = servers.servers_of(models.own(training), envs.python_of("serving"))[name]
        bodies = servers.make_bodies()[kind]
        with (
            contextlib.chdir(models.new_folder() if name == "Fitmill" else models.onnx(training)),
            running(server.command, servers.variables(), partial(server.scores, bodies[0])),
        ):
            time.sleep(3)  # Every worker must be up, or the first takes all the connections.
            return 1 / max(server.load(bodies, SECONDS_OF_LOAD).rate for _ in range(3))

    peers = {"FastAPI, ONNX Runtime": partial(seconds, "FastAPI")}
    return Row(f"serve `{training.model}`, {kind}", "HTTP", partial(seconds, "Fitmill"), peers, 1)


def rows() -> Iterator[Row]:
    yield from _in_process(FM, 1)
    yield from _in_process(DEEPFM, 1000)
    yield _arrow_table()
    yield _served(FM, "one row")
    yield _served(DEEPFM, f"{servers.CANDIDATES} candidates")
