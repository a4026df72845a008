"""Reading: each format, from its file to hashed batches."""

from collections.abc import Iterator
from functools import partial

from harness import fitmill, tables
from harness.process import run
from harness.rivals import run_peer
from harness.sweep.row import Row, reported_seconds

ROWS = 1_000_000
FORMATS = ("csv", "csv.gz", "jsonl", "parquet", "arrow", "tfrecord", "libsvm", "libffm")


def _own(case: tables.Case) -> float:
    label = [] if case.format in tables.SPARSE else ["click"]
    return reported_seconds(run([fitmill.program("fitmill-read"), case.path(ROWS), *label]))


def _peer(case: tables.Case) -> float:
    arguments = case.path(ROWS), case.format, str(case.counts)
    if case.format in tables.READ_BY_ARROW:
        return reported_seconds(run_peer("arrow_reader", *arguments, "--encode"))
    return reported_seconds(run_peer("tf_data_reader", *arguments, environment="estimator"))


def rows() -> Iterator[Row]:
    for case in map(tables.Case, FORMATS):
        peer = "pyarrow, NumPy" if case.format in tables.READ_BY_ARROW else "tf.data"
        yield Row(
            f"read {case.format}", "C++", partial(_own, case), {peer: partial(_peer, case)}, ROWS
        )
