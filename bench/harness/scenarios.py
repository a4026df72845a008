"""The comparisons that are not a model of the click log beside its peers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import data, fitmill, report, rivals
from harness.paths import BENCH, BUILD, scratch
from harness.process import RunError
from harness.results import Result

type Runs = dict[str, Callable[[], Result]]

FASHION = Path("/usr/share/datasets/fashion-mnist")
FASHION_FILES = [FASHION / f"train-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1")]


def _peer(environment: str | None, module: str, *arguments: str | Path) -> Result:
    with scratch() as folder:
        finished = rivals.run_peer(module, *arguments, folder, environment=environment)
    line = finished.json("version", "rows", "step_seconds")
    seconds, peak = finished.seconds, finished.peak_bytes
    return Result(line["rows"], seconds, line["step_seconds"], peak, version=line["version"])


def images(model: str, epochs: int) -> Runs:
    if not FASHION.is_dir():
        raise RunError("install Debian's package dataset-fashion-mnist")
    settings = [f"train.epochs={epochs}", "train.batch_size=1024", "valid.fraction=0"]
    flags = [f"--model={model}", *(f"--set={setting}" for setting in settings)]
    peer = partial(_peer, None, "images_peer", f"--epochs={epochs}")
    return {
        report.FITMILL: partial(fitmill.time_command, *FASHION_FILES, *flags),
        "torch": partial(peer, model, *FASHION_FILES),
        "torch-compiled": partial(peer, "--compile", model, *FASHION_FILES),
    }


def submarine(rows: int) -> Runs:
    file = data.submarine_rows(rows)
    config = BENCH / "workloads/submarine.json"
    return {
        report.FITMILL: partial(fitmill.time_command, file, "--config", config),
        "estimator": partial(_peer, "estimator", "submarine_peer", file),
        "estimator-lazy-adam": partial(_peer, "estimator", "submarine_peer", "--lazy", file),
    }


def custom(rows: int) -> Runs:
    """The example plug-in beside its built-in twin, at the size that they have by default."""
    config = BENCH / "workloads/deepfm.yaml"
    train = partial(fitmill.time_command, data.ClickLog(rows).path(), "--config", config)
    return {
        report.FITMILL: partial(train, "--set=model.hidden=128,64"),
        "the plug-in": partial(train, "--plugin", BUILD / "lib/my_deepfm.so"),
    }


def checkpoints(rows: int) -> Runs:
    """Runs with and without checkpoints, in pairs."""
    path = data.ClickLog(rows).path()
    flags = {"default settings": ["--label=c0"]}
    for model in ("deepfm", "fm"):
        flags[f"{model} workload"] = [f"--config={BENCH}/workloads/{model}.yaml"]
    runs: Runs = {}
    for name, own in flags.items():
        runs[name] = train = partial(fitmill.time_command, path, *own)
        runs[f"{name}, without"] = partial(train, "--set=train.keep_checkpoints=0")
    return runs
