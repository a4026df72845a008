"""The click log in each format, made on first use."""

import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

import make_clicks
from harness.data import DATA
from harness.envs import python_of
from harness.paths import scratch
from harness.process import note, run

SPARSE = {"libsvm", "libffm"}
READ_BY_ARROW = {"csv", "quoted.csv", "csv.gz", "csv.zst", "jsonl", "parquet", "arrow"}
READ_BY_TF_DATA = {"csv", "quoted.csv", "csv.gz", "tfrecord", "tfrecord.gz", *SPARSE}
WIDENING = 50


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(pa.string())


def _write_lines(path: Path, separator: str, *parts: pa.ChunkedArray | str) -> None:
    lines = pc.binary_join_element_wise(*parts, separator, null_handling="skip")
    with path.open("w") as file:
        for chunk in lines.chunks:
            file.write("\n".join(chunk.to_pylist()) + "\n")


def _write_json_lines(table: pa.Table, path: Path) -> None:
    members = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        quote = '"' if column.type == pa.string() else ""
        members.append(pc.binary_join_element_wise(f'"{name}":{quote}', _text(column), quote, ""))
    inner = pc.binary_join_element_wise(*members, ",", null_handling="skip")
    _write_lines(path, "", "{", inner, "}")


def _write_sparse(table: pa.Table, path: Path, names_fields: bool) -> None:
    entries = []
    for field, column in enumerate(table.columns[1:]):
        codes = column.combine_chunks().dictionary_encode(null_encoding="encode").indices
        ids = _text(pc.add(pc.multiply(codes, table.num_columns), field))
        start = f"{field}:" if names_fields else ""
        entries.append(pc.binary_join_element_wise(start, ids, ":1", ""))
    _write_lines(path, " ", _text(table["click"]), *entries)


def _write(table: pa.Table, path: Path, form: str) -> None:
    if form == "parquet":
        pyarrow.parquet.write_table(table, path, row_group_size=make_clicks.CHUNK)
    elif form == "arrow":
        packed = pa.ipc.IpcWriteOptions(compression="lz4")  # As Feather files are.
        with pa.ipc.new_file(path, table.schema, options=packed) as writer:
            writer.write_table(table, 1 << 16)
    elif form == "jsonl":
        _write_json_lines(table, path)
    elif form in SPARSE:
        _write_sparse(table, path, names_fields=form == "libffm")
    else:
        style = "needed" if form == "quoted.csv" else "none"
        options = pyarrow.csv.WriteOptions(quoting_style=style, quoting_header=style)
        with pa.output_stream(path) as stream:  # It compresses by the name.
            pyarrow.csv.write_csv(table, stream, options)


def _widen(table: pa.Table) -> pa.Table:
    """Lay runs of rows side by side, with all the counts before the categories."""
    rows = len(table) // WIDENING
    columns = {"click": table["click"][:rows]}
    for name, copy in itertools.product(table.column_names[1:], range(WIDENING)):
        columns[f"{name}_{copy}"] = table[name][copy * rows : (copy + 1) * rows]
    for copy in range(WIDENING - 1):
        columns[f"extra{copy}"] = table["category1"][copy + 1 : copy + 1 + rows]
    return pa.table(columns)


@dataclass(frozen=True)
class Case:
    format: str
    is_wide: bool = False
    files: int = 1

    @property
    def name(self) -> str:
        return self.format + "-wide" * self.is_wide + "-files" * (self.files > 1)

    @property
    def counts(self) -> int:
        return make_clicks.COUNTS * (WIDENING if self.is_wide else 1)

    def path(self, rows: int) -> Path:
        """A folder of files."""
        path = DATA / f"{self.name}-{rows}"
        if not path.exists():
            with scratch() as folder:
                self._fill(folder, rows)
                shutil.copytree(folder, path, copy_function=shutil.move)
        return path

    def _fill(self, folder: Path, rows: int) -> None:
        if self.format.startswith("tfrecord"):
            source = Case("jsonl", self.is_wide, self.files).path(rows)
            note(f"making {self.name}")
            run([python_of("estimator"), "-m", "peers.to_tfrecord", source, folder, self.format])
            return
        note(f"making {self.name}")
        table = pa.concat_tables(make_clicks.chunks(rows, 1, 0, make_clicks.Layout()))
        table = _widen(table) if self.is_wide else table
        each = len(table) // self.files
        for part in range(self.files):
            _write(table.slice(part * each, each), folder / f"{part:05}.{self.format}", self.format)


CASES = {
    case.name: case
    for case in [
        *map(Case, ["csv", "quoted.csv", "csv.gz", "csv.zst", "jsonl", "parquet", "arrow"]),
        *map(Case, ["tfrecord", "tfrecord.gz", "libsvm", "libffm"]),
        *(Case(form, is_wide=True) for form in ["csv", "jsonl", "parquet", "tfrecord"]),
        *(Case(form, files=10_000) for form in ["csv", "jsonl", "parquet", "tfrecord"]),
    ]
}
