"""The list of peers, and how one is measured."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import data, envs
from harness.paths import BENCH, WORK, scratch
from harness.process import Finished, RunError, run
from harness.results import Result
from peers.common import COLLECTION, CORES, MODELS, SCORES_FILE

# No telemetry, and no search for a cloud's metadata service or the user's credentials.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "unused",
    "AWS_SECRET_ACCESS_KEY": "unused",
    "NO_GCE_CHECK": "true",
    "GOOGLE_AUTH_TOKEN_FOR_TESTING": "unused",
    "DO_NOT_TRACK": "1",
}

TUNING = {
    # Huge pages for the tables, and freed memory kept for the next step.
    "GLIBC_TUNABLES": (
        "glibc.malloc.hugetlb=1"
        f":glibc.malloc.mmap_threshold={32 << 20}"
        f":glibc.malloc.trim_threshold={1 << 30}"
    ),
    "OMP_NUM_THREADS": str(CORES),
    "TF_ENABLE_ONEDNN_OPTS": "1",  # Off by default on AMD processors.
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "TORCHINDUCTOR_CACHE_DIR": str(WORK / "compiled"),
    "TORCHINDUCTOR_COMPILE_THREADS": "1",  # A pool of compilers would start beside the steps.
}


def variables() -> dict[str, str]:
    # torch.compile needs a compiler, and the system may have none.
    compiler = next(Path(sys.prefix, "bin").glob("*-conda-linux-gnu-g++"), None)
    return OFFLINE | TUNING | ({"CXX": str(compiler)} if compiler else {})


def run_peer(
    module: str,
    *arguments: str | Path,
    shape: Mapping[str, int | str] | None = None,
    environment: str | None = None,
) -> Finished:
    """`environment` is None for the project's own."""
    python = envs.python_of(environment) if environment else sys.executable
    added = variables() | {"PEER_SHAPE": json.dumps(shape or {})}
    return run([python, "-m", f"peers.{module}", *arguments], added)


@dataclass(frozen=True)
class Peer:
    module: str
    options: tuple[str, ...] = ()
    environment: str | None = None  # None for the project's own.
    models: tuple[str, ...] = MODELS
    libsvm: bool = False

    def measure(self, model: str, log: data.ClickLog) -> Result:
        """Train one epoch and find the test AUC.

        An untimed run on a small file comes first. It loads the libraries from disk and fills
        torch.compile's cache.
        """
        with scratch() as folder:
            self._run("train", model, self._files(data.WARM_UP)[0], folder)
        train, test = self._files(log)
        with scratch() as folder:
            finished = self._run("train", model, data.cached(train), folder)
            line = finished.json("version", "rows", "step_seconds")
            if line["rows"] not in {None, log.rows}:
                raise RunError(f"trained on {line['rows']} rows of {log.rows}")
            self._run("predict", model, test, folder)
            auc = run([sys.executable, BENCH / "score.py", data.TEST.path(), folder / SCORES_FILE])
        return Result(
            rows=log.rows,
            seconds=finished.seconds,
            step_seconds=line["step_seconds"],
            peak_bytes=finished.peak_bytes,
            auc=float(auc.stdout),
            version=line["version"],
        )

    def _files(self, log: data.ClickLog) -> tuple[Path, Path]:
        return data.as_libsvm(log) if self.libsvm else (log.path(), data.TEST.path())

    def _run(self, *arguments: str | Path) -> Finished:
        return run_peer(self.module, *arguments, *self.options, environment=self.environment)


PEERS = {
    "torch": Peer("torch_peer", models=MODELS + COLLECTION),
    "torch-compiled": Peer("torch_peer", ("--compile",), models=MODELS + COLLECTION),
    "torch-default-matmul": Peer("torch_peer", ("--matmul=default",), models=("deepfm", "dlrm")),
    "fbgemm": Peer("fbgemm_peer", environment="fbgemm"),
    "fbgemm-compiled": Peer("fbgemm_peer", ("--compile",), environment="fbgemm"),
    "estimator": Peer("estimator_peer", environment="estimator"),
    "xlearn": Peer("xlearn_peer", environment="xlearn", models=("fm",), libsvm=True),
}
