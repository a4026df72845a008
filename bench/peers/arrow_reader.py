"""pyarrow reads a folder into a table on all cores. With --encode, NumPy then hashes it."""

import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.dataset
import pyarrow.ipc
import pyarrow.json
import pyarrow.parquet

import make_clicks
from peers import clicks
from peers.timing import report_best

READERS = {
    "csv": pyarrow.csv.read_csv,
    "json": pyarrow.json.read_json,
    "parquet": pyarrow.parquet.read_table,
    "arrow": lambda path: pyarrow.ipc.open_file(path).read_all(),
}


def read(folder: Path, form: str) -> pyarrow.Table:
    kind = next(name for name in READERS if name in form)
    first, *others = folder.iterdir()
    if others:
        return pyarrow.dataset.dataset(folder, format=kind).to_table()
    return READERS[kind](first)


def main(folder: str, form: str, _counts: str, *flags: str) -> None:
    def rows() -> int:
        table = read(Path(folder), form)
        if "--encode" not in flags:
            return len(table)
        if form == "jsonl":  # Its columns are in the order in which they were first seen.
            table = table.select(make_clicks.Layout().columns())
        return sum(len(piece.labels) for piece in clicks.pieces_of(table))

    report_best(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
