"""Where the benchmark finds its sources and keeps what it makes."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
BUILD = BENCH.parent / "build"
WORK = BUILD / "bench"


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield an empty folder, removed afterwards. It is not in /tmp, which may be held in memory."""
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=WORK) as folder:
        yield Path(folder)
