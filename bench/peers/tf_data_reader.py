"""A parallel, prefetching tf.data pipeline, from files to batches of hashed ids and log counts."""

import gzip
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import tensorflow as tf

from peers.common import BATCH, BUCKETS
from peers.timing import report_best

Tensor: TypeAlias = Any
Parser: TypeAlias = Callable[[Tensor], tuple[Tensor, ...]]
BUFFER = 1 << 20


def encode(label: Tensor, counts: Sequence[Tensor], texts: Sequence[Tensor]) -> tuple[Tensor, ...]:
    ids = tf.stack([tf.strings.to_hash_bucket_fast(text, BUCKETS) for text in texts], 1)
    return label, tf.math.log1p(tf.cast(tf.stack(counts, 1), tf.float32)), ids


def csv_parser(first: Path, counts: int, has_quotes: bool) -> Parser:
    with gzip.open(first) if first.suffix == ".gz" else first.open("rb") as file:
        texts = file.readline().count(b",") - counts

    def parse(lines: Tensor) -> tuple[Tensor, ...]:
        defaults = [[0.0]] * (1 + counts) + [[""]] * texts
        label, *rest = tf.io.decode_csv(lines, defaults, use_quote_delim=has_quotes)
        return encode(label, rest[:counts], rest[counts:])

    return parse


def example_parser(records: tf.data.Dataset) -> Parser:
    spec = {}
    for record in records.take(50):
        for name, value in tf.train.Example.FromString(record.numpy()).features.feature.items():
            kind = (tf.string, "") if value.HasField("bytes_list") else (tf.int64, 0)
            spec[name] = tf.io.FixedLenFeature([], *kind)

    def parse(batch: Tensor) -> tuple[Tensor, ...]:
        columns = tf.io.parse_example(batch, spec)
        label = columns.pop("click")
        counts = [column for column in columns.values() if column.dtype == tf.int64]
        texts = [column for column in columns.values() if column.dtype == tf.string]
        return encode(label, counts, texts)

    return parse


def sparse_parser(parts: int) -> Parser:
    def parse(lines: Tensor) -> tuple[Tensor, ...]:
        words = tf.reshape(tf.compat.v1.string_split(lines, " :").values, [tf.shape(lines)[0], -1])
        ids = tf.strings.to_number(words[:, parts - 1 :: parts], tf.int32)
        return tf.strings.to_number(words[:, 0]), ids, tf.strings.to_number(words[:, parts::parts])

    return parse


def main(folder: str, form: str, counts: str) -> None:
    paths = sorted(Path(folder).iterdir())
    compression = "GZIP" if form.endswith(".gz") else ""

    def open_file(name: Tensor) -> tf.data.Dataset:
        if "tfrecord" in form:
            return tf.data.TFRecordDataset(name, compression, BUFFER)
        return tf.data.TextLineDataset(name, compression, BUFFER).skip(int("csv" in form))

    records = tf.data.Dataset.from_tensor_slices(list(map(str, paths))).flat_map(open_file)
    if "tfrecord" in form:
        parse = example_parser(records)
    elif "csv" in form:
        parse = csv_parser(paths[0], int(counts), has_quotes=form == "quoted.csv")
    else:
        parse = sparse_parser(3 if form == "libffm" else 2)
    batches = records.batch(BATCH).map(parse, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
    report_best(lambda: sum(len(batch[0]) for batch in batches))


if __name__ == "__main__":
    main(*sys.argv[1:])
