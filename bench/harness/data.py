"""The click logs, made on first use and kept in build/bench/data."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from harness.paths import BENCH, WORK, scratch
from harness.process import note, run
from peers.common import SUBMARINE_FIELDS, SUBMARINE_IDS

DATA = WORK / "data"


@dataclass(frozen=True)
class ClickLog:
    rows: int
    seed: int = 1
    max_values: int | None = None
    fields: int | None = None
    keys: str | None = None
    history: int | None = None

    def path(self) -> Path:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        rest = "".join(f"-{name}{value}" for name, value in given.items() if name != "rows")
        path = DATA / f"clicks-{self.rows}{rest}.tsv"
        if not path.exists():
            note(f"making {path.name}")
            options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
            with scratch() as folder:
                run([sys.executable, BENCH / "make_clicks.py", folder / path.name, *options])
                DATA.mkdir(exist_ok=True)
                (folder / path.name).rename(path)
        return path


TEST = ClickLog(200_000, seed=2)
WARM_UP = ClickLog(20_000)


def as_libsvm(train: ClickLog) -> tuple[Path, Path]:
    """Return `train` and the test log as libsvm text, with one numbering of the features."""
    source = train.path()
    targets = source.with_suffix(".libsvm"), source.with_suffix(".test.libsvm")
    if not all(target.exists() for target in targets):
        note(f"making {targets[0].name}")
        with scratch() as folder:
            drafts = [folder / target.name for target in targets]
            run([sys.executable, "-m", "peers.to_libsvm", source, TEST.path(), *drafts])
            for draft, target in zip(drafts, targets, strict=True):
                draft.rename(target)
    return targets


def submarine_rows(rows: int) -> Path:
    """Return libsvm rows of the shape of Submarine's defaults, with Zipf's law in each field."""
    path = DATA / f"submarine-{rows}.libsvm"
    if not path.exists():
        random = np.random.default_rng(1)
        values = SUBMARINE_IDS // SUBMARINE_FIELDS
        ranks = (values ** random.random((rows, SUBMARINE_FIELDS))).astype(int) - 1
        ids = ranks + values * np.arange(SUBMARINE_FIELDS)
        effects = random.normal(0, 0.3, SUBMARINE_IDS)[ids].sum(1)
        labels = effects + random.logistic(size=rows) > np.median(effects)
        with scratch() as folder:
            layout = "%d" + " %d:1" * SUBMARINE_FIELDS
            np.savetxt(folder / path.name, np.column_stack([labels, ids]), layout)
            DATA.mkdir(exist_ok=True)
            (folder / path.name).rename(path)
    return path


def cached(path: Path) -> Path:
    """Read `path` into the page cache, so that no contestant waits for the disk."""
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass
    return path
