"""Training: every model and optimizer, and shapes that the workloads do not have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness import fitmill, scenarios, workloads
from harness.data import ClickLog, cached
from harness.paths import BENCH, BUILD, scratch
from harness.process import Finished
from harness.rivals import run_peer
from harness.sweep.row import Row, run_python
from peers.common import COLLECTION, COUNTS, MODELS

TOWER = f"""
import fitmill, functools, runpy, sys
DeepFm = runpy.run_path("{BENCH.parent}/examples/python/custom_model.py")["DeepFm"]
tower = functools.partial(DeepFm, hidden=(400, 400, 400))
report = fitmill.Estimator(sys.argv[1], config=sys.argv[2], model=tower).train(sys.argv[3])
print(report["epochs"][0]["seconds"])
"""


@dataclass(frozen=True)
class Training:
    model: str
    log: ClickLog
    batch: int = 1024
    width: int = 16
    optimizer: str = "adagrad"
    bucket_bits: int = 22  # Of the peer's hashed table.
    flags: tuple[str, ...] = ()

    @property
    def fields(self) -> int:
        return self.log.fields or 26

    def arguments(self) -> list[str | Path]:
        config = BENCH / f"workloads/{self.model if self.model in MODELS else 'deepfm'}.yaml"
        categories = [f"c{1 + COUNTS + field}" for field in range(self.fields)]
        settings = {
            "model.name": self.model,
            "model.embedding_size": self.width,
            "optimizer.name": self.optimizer,
            "train.batch_size": self.batch,
            "features.category": ",".join(categories),
        }
        if self.log.history:
            history = f"c{1 + COUNTS + self.fields}"
            settings |= {"features.list": history, "features.shared": f"{categories[0]}={history}"}
        flags = [f"--set={key}={value}" for key, value in settings.items()]
        return [cached(self.log.path()), "--config", config, *flags, *self.flags]

    def shape(self) -> dict[str, int | str]:
        sizes = {"fields": self.fields, "history": self.log.history or 0, "width": self.width}
        rest = {"batch": self.batch, "bucket_bits": self.bucket_bits}
        return {**sizes, **rest, "optimizer": self.optimizer}

    def run_peer(self, folder: Path, *flags: str) -> Finished:
        data = cached(self.log.path())
        return run_peer("torch_peer", "train", self.model, data, folder, *flags, shape=self.shape())

    def whole(self, name: str) -> Row:
        """From the start of the process to a saved model."""

        def peer() -> float:
            with scratch() as folder:
                return self.run_peer(folder).seconds

        def own() -> float:
            return fitmill.time_command(*self.arguments()).seconds

        return Row(name, "CLI", own, {"PyTorch": peer})

    def steps(self, name: str) -> Row:
        """Fitmill's epoch, with its reading, beside the peer's steps alone."""

        def peer(*flags: str) -> float:
            with scratch() as folder:
                return float(self.run_peer(folder, *flags).json("step_seconds")["step_seconds"])

        def own() -> float:
            return fitmill.time_command(*self.arguments()).step_seconds

        flops = workloads.FLOPS_PER_ROW.get(self.model, 0)
        if self.model == "deepfm":
            flops = workloads.deepfm_flops(self.fields, self.width)
        peers = {"PyTorch": partial(peer), "PyTorch, compiled": partial(peer, "--compile")}
        return Row(name, "CLI", own, peers, self.log.rows, flops * self.log.rows)


FM = Training("fm", ClickLog(1_000_000))
DEEPFM = Training("deepfm", ClickLog(200_000))
# The peer saves no optimizer's state either.
HUGE = Training(
    "fm",
    ClickLog(2_000_000, keys="unique"),
    bucket_bits=26,
    flags=("--set=train.keep_checkpoints=0",),
)


def _images(model: str, epochs: int) -> Row:
    def seconds(name: str) -> float:
        return scenarios.images(model, epochs)[name]().step_seconds

    peers = {
        "PyTorch": partial(seconds, "torch"),
        "PyTorch, compiled": partial(seconds, "torch-compiled"),
    }
    count = epochs * workloads.FASHION_ROWS
    flops = workloads.IMAGE_MLP_FLOPS * count if model == "mlp" else 0
    return Row(f"train `{model}`, images", "CLI", partial(seconds, "Fitmill"), peers, count, flops)


def _custom_models() -> Iterator[Row]:
    twin = DEEPFM.steps("")
    flags = "--set=model.name=custom", "--set=params.layers=400,400,400"
    plugin = replace(DEEPFM, flags=(*flags, f"--plugin={BUILD}/lib/my_deepfm.so"))

    def tower() -> float:
        with scratch() as folder:
            config = BENCH / "workloads/deepfm.yaml"
            return float(run_python(TOWER, folder, config, DEEPFM.log.path()).stdout)

    yield replace(twin, name="train a plug-in", interface="C++", fitmill=plugin.steps("").fitmill)
    yield replace(twin, name="train a PyTorch module", interface="Python", fitmill=tower)


def rows() -> Iterator[Row]:
    yield replace(DEEPFM, log=ClickLog(1000)).whole("train `deepfm`, 1,000 rows")
    yield replace(FM, log=ClickLog(10_000_000)).whole("train `fm`, 10 million rows")
    yield HUGE.whole("train `fm`, 52 million distinct values")
    for model in (*MODELS, *COLLECTION):
        like = FM if model in {"lr", "fm"} else DEEPFM
        yield replace(like, model=model).steps(f"train `{model}`")
    items = workloads.HISTORY_ITEMS
    yield Training("din", ClickLog(200_000, history=items)).steps(f"train `din`, {items} items")
    yield _images("mlp", epochs=5)
    yield _images("cnn", epochs=1)
    yield from _custom_models()
    for optimizer in "adam", "momentum", "ftrl":
        yield replace(FM, optimizer=optimizer).steps(f"train `fm`, {optimizer}")
    for base, rows in (FM, 200_000), (DEEPFM, 50_000):
        name, small = f"train `{base.model}`", ClickLog(rows)
        yield replace(base, batch=64, log=small).steps(f"{name}, batch 64")
        yield replace(base, batch=16_384).steps(f"{name}, batch 16,384")
        yield replace(base, width=10).steps(f"{name}, width 10")
        yield replace(base, width=256, log=small, bucket_bits=20).steps(f"{name}, width 256")
        yield replace(base, log=replace(base.log, fields=5)).steps(f"{name}, 5 fields")
        wide = ClickLog(50_000, max_values=10_000, fields=500)
        yield replace(base, log=wide).steps(f"{name}, 500 fields")
    yield replace(FM, log=replace(FM.log, keys="uniform")).steps("train `fm`, uniform keys")
