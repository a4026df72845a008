"""What all peers share: the workloads' sizes, the command line, the clock and the result line.

    PEER train MODEL TRAIN_FILE MODEL_DIR    one pass, saves, prints one JSON line last
    PEER predict MODEL TEST_FILE MODEL_DIR   writes a score per row to MODEL_DIR/scores.txt

Predicting is a process of its own, so that it adds nothing to training's time or peak memory.
PEER_SHAPE may hold JSON with other sizes than the workloads'.
Every peer's environment imports this file: it needs Python 3.10 and nothing else.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

_SHAPE = json.loads(os.environ.get("PEER_SHAPE", "{}"))

COUNTS = 13
FIELDS: int = _SHAPE.get("fields", 26)
HISTORY: int = _SHAPE.get("history", 0)  # The items of a list in the last column.
DIM: int = _SHAPE.get("width", 16)
BUCKET_BITS: int = _SHAPE.get("bucket_bits", 22)
BUCKETS = 1 << BUCKET_BITS
BATCH: int = _SHAPE.get("batch", 1024)
OPTIMIZER: str = _SHAPE.get("optimizer", "adagrad")
LEARNING_RATE = 0.01
EPSILON = 1e-7
INIT_STD = 0.01

# Layer widths, from the input on.
DEEPFM_LAYERS = (FIELDS * DIM + COUNTS, 400, 400, 400, 1)
DLRM_BOTTOM_LAYERS = (COUNTS, 512, 256, 64, DIM)
DLRM_TOP_LAYERS = (DIM + (FIELDS + 1) * FIELDS // 2, 512, 256, 1)

MODELS = ("fm", "deepfm", "dlrm")
COLLECTION = ("lr", "nfm", "afm", "ccpm", "wide_deep", "dcn_v2", "final_mlp", "mlp")
TORCH_MODELS = (*MODELS, *COLLECTION, "din")

SUBMARINE_FIELDS = 39
SUBMARINE_IDS = 117_581
SUBMARINE_BATCH = 512

SCORES_FILE = "scores.txt"
CORES = len(os.sched_getaffinity(0))
WARM_UP_STEPS = 5


def argument_parser(
    description: str | None, models: Sequence[str] = MODELS
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("action", choices=["train", "predict"])
    parser.add_argument("model", choices=models)
    parser.add_argument("data", type=Path)
    parser.add_argument("model_dir", type=Path)
    return parser


class StepClock:
    """Times training steps, apart from what happens between them.

    The first few steps and short batches are left out: they pay for compiling and cold caches.
    """

    def __init__(self, batch: int = BATCH) -> None:
        self._batch = batch
        self.rows = 0
        self._timed_rows = 0
        self._seconds = 0.0
        self._started = 0.0

    def start(self) -> None:
        self._started = time.perf_counter()

    def stop(self, rows: int) -> None:
        if rows == self._batch and self.rows >= WARM_UP_STEPS * rows:
            self._seconds += time.perf_counter() - self._started
            self._timed_rows += rows
        self.rows += rows

    def pass_seconds(self) -> float:
        """The time that all rows take at the measured rate; 0 if no step was timed."""
        return self._seconds * self.rows / max(self._timed_rows, 1)


def exit_at_once() -> NoReturn:
    """The interpreter's teardown is no part of a peer's work."""
    sys.stdout.flush()
    os._exit(0)


def finish(version: str, rows: int | None, step_seconds: float) -> NoReturn:
    """Print the result line and exit. `rows` is None if the peer does not say how many it took."""
    print(json.dumps({"version": version, "rows": rows, "step_seconds": step_seconds}))
    exit_at_once()


def write_scores(model_dir: Path, scores: Iterable[float]) -> None:
    (model_dir / SCORES_FILE).write_text("".join(f"{score:.9g}\n" for score in scores))
