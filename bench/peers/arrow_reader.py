"""Bare pyarrow: it reads a folder into a table on all cores, and encodes nothing."""

import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.dataset
import pyarrow.ipc
import pyarrow.json
import pyarrow.parquet

from peers.timing import report_best

READERS = {
    "csv": pyarrow.csv.read_csv,
    "json": pyarrow.json.read_json,
    "parquet": pyarrow.parquet.read_table,
    "arrow": lambda path: pyarrow.ipc.open_file(path).read_all(),
}


def main(folder: str, form: str, _counts: str) -> None:
    kind = next(name for name in READERS if name in form)
    first, *others = Path(folder).iterdir()
    if others:
        report_best(lambda: len(pyarrow.dataset.dataset(folder, format=kind).to_table()))
    else:
        report_best(lambda: len(READERS[kind](first)))


if __name__ == "__main__":
    main(*sys.argv[1:])
