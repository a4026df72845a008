"""Every format gives the same rows, and each file reads as its own library reads it."""

import csv
import datetime
import decimal
import json
import math
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from format_support import IN_ORDER, awkward_table, cells_in, save, weights_of
from serving_support import run_with

FORMS = ["tsv", "parquet", "arrow", "arrows", "jsonl", "csv.gz", "csv.bz2", "jsonl.zst"]

TO_TFRECORD = """
import json, sys, tensorflow as tf
with tf.io.TFRecordWriter(sys.argv[2], sys.argv[3]) as writer:
    for line in open(sys.argv[1]):
        example = tf.train.Example()
        for name, value in json.loads(line).items():
            feature = example.features.feature[name]
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, str): feature.bytes_list.value.append(item.encode())
                if isinstance(item, int): feature.int64_list.value.append(item)
                if isinstance(item, float): feature.float_list.value.append(item)
        writer.write(example.SerializeToString())
print("{}")
"""

FROM_TFRECORDS = """
import json, sys, tensorflow as tf
def rows(path):
    for record in tf.data.TFRecordDataset(path, "GZIP" if path.endswith(".gz") else ""):
        features = tf.train.Example.FromString(record.numpy()).features.feature
        yield {name: list(getattr(feature, feature.WhichOneof("kind") or "bytes_list").value)
               for name, feature in features.items()}
print(json.dumps([list(rows(path)) for path in sys.argv[1:]], default=bytes.decode))
"""


@pytest.fixture
def table(fitmill):
    """It is in data.csv, and the model `csv` was trained on that."""
    table = awkward_table()
    fitmill("train", save(table, "data.csv"), *IN_ORDER, "--model-dir=csv")
    return table


def assert_is_like_csv(fitmill, name):
    fitmill("train", name, *IN_ORDER, "--model-dir=other", "--overwrite")
    assert weights_of("other") == weights_of("csv")
    assert fitmill("predict", "csv", name).stdout == fitmill("predict", "csv", "data.csv").stdout


def test_every_format_gives_the_same_model_and_scores(fitmill, table):
    for form in FORMS:
        assert_is_like_csv(fitmill, save(table, f"data.{form}"))


@pytest.mark.frameworks
@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_tensorflows_records_give_the_same_model_and_scores(fitmill, table, compression):
    run_with("tensorflow", TO_TFRECORD, save(table, "data.jsonl"), "records", compression)
    assert_is_like_csv(fitmill, "records")


def test_files_may_differ_in_format_order_and_nullability(fitmill, table):
    strict = table.schema.set(0, table.schema[0].with_nullable(False))
    save(table[:500].cast(strict), "parts/0.parquet")
    save(table[500:900].select(table.column_names[::-1]), "parts/1.parquet")
    save(table[900:1200], "parts/2.csv.gz")
    save(table[1200:], "parts/3.jsonl")
    for name in "_SUCCESS", ".0.parquet.crc":
        Path("parts", name).write_text("no data")
    assert_is_like_csv(fitmill, "parts")


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl.gz"])
def test_standard_input_is_like_a_file(fitmill, table, form):
    with subprocess.Popen(["cat", save(table, f"piped.{form}")], stdout=subprocess.PIPE) as cat:
        fitmill("train", "-", *IN_ORDER, "--model-dir=other", stdin=cat.stdout)
    assert weights_of("other") == weights_of("csv")


def test_another_encoding_is_one_option(fitmill, table):
    for encoding in "UTF-16", "Windows-1252":
        Path("other.csv").write_text(Path("data.csv").read_text(), encoding=encoding)
        command = ["train", "other.csv", *IN_ORDER, "--model-dir=other", "--overwrite"]
        assert "data.encoding" in fitmill.error(*command)
        fitmill(*command, f"--set=data.encoding={encoding}")
        assert weights_of("other") == weights_of("csv")


def test_predictions_are_written_in_each_format_with_their_types(fitmill, table):
    expected = fitmill.probabilities("csv", save(table, "data.parquet"))
    for name in "out.parquet", "out.jsonl":
        fitmill("predict", "csv", "data.parquet", "--keep=user_id", "--keep=zip", "-o", name)
    lines = Path("out.jsonl").read_text().splitlines()
    for out in pq.read_table("out.parquet"), pa.Table.from_pylist(list(map(json.loads, lines))):
        assert out.select(["user_id", "zip"]).to_pylist() == table.select([1, 2]).to_pylist()
        assert out["probability"].to_numpy() == pytest.approx(expected, rel=1e-7)


def test_partitions_are_features_only_on_request(fitmill):
    table = awkward_table()
    for hour in 1, 10:
        save(table[hour * 100 :][:200], f"log/hour={hour}/part.parquet")

    def names(*arguments):
        return [column["name"] for column in fitmill.json("inspect", *arguments)["columns"]]

    assert "hour" not in names("log")
    assert "hour" in names("log", "--set=data.partitions=hour")
    assert fitmill.json("inspect", "log/hour=1")["rows"] == 200
    assert cells_in(fitmill, "log", ["hour"])["hour"] == ["1"] * 200 + ["10"] * 200


@pytest.mark.parametrize("row_group_size", [9_000, None])
def test_long_parquet_columns_of_each_kind_of_text(fitmill, row_group_size):
    words = [f"w{row * row % 50_021}" if row % 7 else None for row in range(80_000)]
    kinds = [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())]
    table = pa.table({f"c{i}": pa.array(words, kind) for i, kind in enumerate(kinds)})
    table = table.append_column("row", [range(len(words))])
    pq.write_table(table, "data.parquet", row_group_size, data_page_size=5000)
    expected = {**dict.fromkeys(table.column_names, words), "row": list(range(len(words)))}
    assert cells_in(fitmill, "data.parquet", table.column_names) == expected


def test_a_parquet_column_that_is_not_needed_is_not_read(fitmill):
    pq.write_table(awkward_table(), "data.parquet", write_page_checksum=True)
    column = pq.read_metadata("data.parquet").row_group(0).column(3)
    with Path("data.parquet").open("r+b") as file:
        file.seek(column.data_page_offset + 100)
        file.write(b"damage")
    assert "data.parquet: this file is damaged" in fitmill.error("inspect", "data.parquet")
    fitmill("inspect", "data.parquet", "--set=features.ignore=country")


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv"])
def test_a_column_that_changes_type_late_is_refused_by_name(fitmill, form):
    save(pa.table({"click": [0, 1] * 50_000, "size": list(range(50)) * 2000}), f"d/0.{form}")
    save(pa.table({"click": [0, 1], "size": ["7", "XL"]}), f"d/1.{form}")
    command = ["train", "d", "--label=click", "--model-dir=m"]
    error = fitmill.error(*command)
    assert f"d/1.{form}" in error
    assert "column 'size': expected a number, got 'XL'" in error
    fitmill(*command, "--set=features.category=size", "--set=train.epochs=1", "--overwrite")


def means_the_same(cell, value):
    if value is None or value in ("", b"") or (isinstance(value, float) and math.isnan(value)):
        return cell is None
    if isinstance(value, list):
        items = json.loads(cell) if isinstance(cell, str) else cell
        return len(items) == len(value) and all(map(means_the_same, items, value))
    if isinstance(value, bytes):
        return cell in (value.decode(errors="replace").strip() or None, "0x" + value.hex())
    if isinstance(value, float):
        return cell is None if math.isinf(value) else float(cell) == pytest.approx(value, rel=1e-7)
    if isinstance(value, decimal.Decimal):
        return decimal.Decimal(cell) == value
    if isinstance(value, datetime.datetime):
        return datetime.datetime.fromisoformat(cell) == value.replace(tzinfo=None)
    return cell == ((value.strip() or None) if isinstance(value, str) else value)


def is_flat(kind):
    return not pa.types.is_nested(kind.value_type if pa.types.is_list(kind) else kind)


def test_the_public_parquet_files_read_as_pyarrow_reads_them(fitmill, public_data):
    paths = sorted(public_data.glob("formats/parquet/*.parquet"))
    assert len(paths) > 50
    for path in paths:
        table = pq.read_table(path, coerce_int96_timestamp_unit="us")
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        refused = [field.name for field in table.schema if not is_flat(field.type)]
        if len(table) == 0:
            assert "no rows" in fitmill.error("inspect", path)
            continue
        result = fitmill("inspect", path, status=2 if refused else 0)
        assert not refused or f"column '{refused[0]}' holds" in result.stderr
        table = table.drop_columns(refused)
        for name, cells in cells_in(fitmill, path, table.column_names).items():
            for cell, value in zip(cells, table[name], strict=True):
                try:
                    expected = value.as_py()
                except OverflowError:  # Python's calendar ends in 9999.
                    continue
                assert means_the_same(cell, expected), (path.name, name, cell, expected)


def test_the_public_text_files_read_as_python_reads_them(fitmill, public_data):
    for path in [*public_data.glob("formats/*/*.[ct]sv"), *public_data.glob("formats/jsonl/*")]:
        with path.open(newline="") as file:
            if path.suffix == ".json":
                rows = list(map(json.loads, file))
            elif path.suffix == ".tsv":  # It has no header.
                table = csv.reader(file, delimiter="\t")
                rows = [{f"c{i}": cell for i, cell in enumerate(row)} for row in table]
            else:
                table = csv.DictReader(file)
                rows = [{name.strip(): cell for name, cell in row.items()} for row in table]
        header = f"--set=data.names={','.join(rows[0])}"
        header = header if path.suffix == ".tsv" else "--set=data.header=true"
        for name, cells in cells_in(fitmill, path, list(rows[0]), header).items():
            expected = [row[name] for row in rows]
            assert len(cells) == len(rows)
            assert all(map(means_the_same, cells, expected)), (path.name, name)


@pytest.mark.frameworks
def test_the_public_tfrecords_read_as_tensorflow_reads_them(fitmill, public_data):
    paths = sorted(public_data.glob("formats/tfrecord/*"))
    for path, rows in zip(paths, run_with("tensorflow", FROM_TFRECORDS, *paths), strict=True):
        for name, cells in cells_in(fitmill, path, list(rows[0])).items():
            for cell, row in zip(cells, rows, strict=True):
                (value,) = row.get(name) or [None]
                assert means_the_same(cell, value), (path.name, name, cell, value)


def test_the_public_sparse_files_have_their_rows_labels_and_ids(fitmill, public_data):
    for path in [*public_data.glob("formats/**/*.libsvm"), *public_data.glob("formats/libffm/*")]:
        rows = [line.split() for line in path.read_text().splitlines()]
        flags = ["--model=lr", "--set=valid.fraction=0", "--set=train.epochs=1", "--overwrite"]
        fitmill("train", path, "--model-dir=m", *flags)
        result = fitmill.json("evaluate", "m", path)
        assert (result["rows"], result["positives"]) == (len(rows), sum(r[0] == "1" for r in rows))
        ids = {entry.rpartition(":")[0] for row in rows for entry in row[1:]}
        assert fitmill.json("inspect", "m")["table_rows"] == len(ids)
